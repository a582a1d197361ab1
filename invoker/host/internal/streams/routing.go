package streams

import (
	"context"
	"fmt"
	"reflect"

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

// Route has the event stream route new events among partitions that are placed like the given one,
// or stop routing if NATS cannot place them. A failure costs only speed.
func (b *Bus) Route(ctx context.Context, share record.Partition) error {
	return b.try(ctx, "route events", func(ctx context.Context) error {
		info, err := b.info(ctx, b.events)
		if err != nil {
			return err
		}
		cfg := info.Config
		if cfg.SubjectTransform = nil; share.Routed && share.Count > 1 && cfg.Metadata[routingKey] != "off" {
			cfg.SubjectTransform = transformFor(b.cfg.World, share.Count)
		}
		if reflect.DeepEqual(cfg, info.Config) {
			return nil
		}
		if info.Config.SubjectTransform == nil {
			if err := checkOnlyReaders(ctx, b.events); err != nil {
				return err
			}
		}
		_, err = b.js.UpdateStream(ctx, cfg)
		return err
	})
}

// checkOnlyReaders fails if a stream has a consumer of somebody else's, which may rely on its subjects.
func checkOnlyReaders(ctx context.Context, s jetstream.Stream) (err error) {
	consumers := s.ListConsumers(ctx)
	for c := range consumers.Info() {
		if c.Config.Metadata[readerKey] == "" {
			err = fmt.Errorf("the consumer %q of %s may rely on the subjects that routing changes: delete it and restart a process, "+
				"or set %s=off in the stream's metadata", c.Name, c.Stream, routingKey)
		}
	}
	if err != nil {
		return err
	}
	return consumers.Err()
}
