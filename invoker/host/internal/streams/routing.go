package streams

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

// A routed event stream stores <world>.event.<owner>.<name> as
// <world>.routed.<count>.<partition>.<owner>.<name>. A partition's consumer leaves out only the events
// that were routed to another partition of the same count. So it misses none of its own, whatever
// the stream's transform is or was when they were stored.

// routingKey is in the event stream's metadata, with the value "off", if a studio wants its subjects left alone.
const routingKey = "throughline.routing"

// transformFor returns the transform that routes events among a count of partitions. NATS's
// partition function must agree with [record.Partition.Home].
func transformFor(world events.World, count int) *jetstream.SubjectTransformConfig {
	return &jetstream.SubjectTransformConfig{
		Source:      world.EventSubject("*.*", ">"),
		Destination: fmt.Sprintf("%s.routed.%d.{{partition(%[2]d,1,2)}}.{{wildcard(1)}}.{{wildcard(2)}}.>", world, count),
	}
}

// isRouting reports whether a stream's transform is one of ours.
func isRouting(world events.World, transform *jetstream.SubjectTransformConfig) bool {
	for count := 2; count <= backend.MaxPartitions && transform != nil; count++ {
		if *transform == *transformFor(world, count) {
			return true
		}
	}
	return false
}

// filtersFor returns the subjects that may hold an event for a partition.
func (c Config) filtersFor(share record.Partition) []string {
	filters := c.eventSubjects()
	for count := 2; count <= backend.MaxPartitions; count++ {
		if count == share.Count {
			filters = append(filters, fmt.Sprintf("%s.routed.%d.%d.>", c.World, count, share.Index))
		} else {
			filters = append(filters, fmt.Sprintf("%s.routed.%d.>", c.World, count))
		}
	}
	return filters
}

// storedAs returns the filters that match an owner's events of a name. Either may hold wildcards.
func (c Config) storedAs(owner events.Owner, name string) []string {
	filters := []string{c.World.EventSubject(owner, name)}
	if c.Partitioned {
		filters = append(filters, fmt.Sprintf("%s.routed.*.*.%s.%s", c.World, owner, name))
	}
	return filters
}

// Route has the event stream route new events among partitions that are placed like the given one.
// It stops the routing if NATS cannot place them, or if a studio's consumer stands in the way, which
// is then the error. A failure costs only speed.
func (b *Bus) Route(ctx context.Context, share record.Partition) error {
	return b.try(ctx, "route events", func(ctx context.Context) error {
		info, err := b.info(ctx, b.events)
		if err != nil {
			return err
		}
		cfg := info.Config
		cfg.SubjectTransform = nil
		var refusal error
		if share.Routed && share.Count > 1 && cfg.Metadata[routingKey] != "off" {
			name, err := b.consumerAgainstRouting(ctx, info.Config.SubjectTransform != nil)
			if err != nil {
				return err
			}
			if name == "" {
				cfg.SubjectTransform = transformFor(b.cfg.World, share.Count)
			} else {
				refusal = fmt.Errorf("the consumer %q of %s may rely on the subjects that routing changes: add %s.routed.> to its filters "+
					"and restart a process, or set %s=off in the stream's metadata", name, cfg.Name, b.cfg.World, routingKey)
			}
		}
		if !reflect.DeepEqual(cfg, info.Config) {
			_, err = b.js.UpdateStream(ctx, cfg)
		}
		return cmp.Or(err, refusal)
	})
}

// consumerAgainstRouting names a studio's consumer of the event stream that routing may harm, or returns "".
func (b *Bus) consumerAgainstRouting(ctx context.Context, routing bool) (name string, _ error) {
	consumers := b.events.ListConsumers(ctx)
	for c := range consumers.Info() {
		if c.Config.Metadata[readerKey] == "" && reliesOnSubjects(c.Config, routing) {
			name = c.Name
		}
	}
	return name, consumers.Err()
}

// reliesOnSubjects reports whether a consumer may need events to be stored as the game sent them.
// One that takes every subject misses nothing, so it counts only if routing would be new to it.
func reliesOnSubjects(cfg jetstream.ConsumerConfig, routing bool) bool {
	classes := map[string]bool{}
	for _, filter := range append([]string{cfg.FilterSubject}, cfg.FilterSubjects...) {
		if tokens := strings.Split(filter, "."); len(tokens) > 1 {
			classes[tokens[1]] = true
		}
	}
	switch {
	case classes["routed"]:
		return false
	case classes["event"] || classes["*"]:
		return true
	default:
		return !routing && (len(classes) == 0 || classes[">"])
	}
}
