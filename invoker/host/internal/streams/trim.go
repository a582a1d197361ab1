package streams

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

// Trim removes what is old and no longer needed.
//
// Events go after Keep, or after DedupeWindow if that is longer or the stream is
// over 80% full. The one at cursor, which must be committed, and all later ones
// stay. Commands go after KeepCommands, except those that a durable consumer has
// not acknowledged and those that [Publisher.Position] reads.
//
// If all went well but the event stream still has no room, the error matches [backend.ErrFull].
func (b *Bus) Trim(ctx context.Context, now time.Time, cursor uint64) error {
	return b.try(ctx, "trim streams", func(ctx context.Context) error {
		if err := errors.Join(b.trimEvents(ctx, now, cursor), b.trimCommands(ctx, now)); err != nil {
			return err
		}
		info, err := b.info(ctx, b.events)
		if err == nil && isFull(info) {
			return backend.ErrFull
		}
		return err
	})
}

// isFull allows for the room that is left when an event does not fit: that of the largest event, or
// a hundredth of a small stream.
func isFull(info *jetstream.StreamInfo) bool {
	limit := info.Config.MaxBytes
	return limit > 0 && info.State.Bytes >= uint64(limit-min(minPayload, limit/100)) //nolint:gosec // the limit is positive
}

// ForgetPositions deletes those of the partitions from one to just before another, which a
// world no longer has. That shuts out a holder of one that is only paused.
func (b *Bus) ForgetPositions(ctx context.Context, from, to int) error {
	for partition := from; partition < to; partition++ {
		if err := b.commands.Purge(ctx, jetstream.WithPurgeSubject(b.cfg.markSubject(strconv.Itoa(partition)))); err != nil {
			return b.failed("forget command positions", err)
		}
	}
	return nil
}

func (b *Bus) trimEvents(ctx context.Context, now time.Time, cursor uint64) error {
	info, err := b.info(ctx, b.events)
	if err != nil {
		return err
	}
	// A restarted server learns the ids to dedupe from the messages it holds.
	keep := info.Config.Duplicates
	if limit := info.Config.MaxBytes; limit <= 0 || info.State.Bytes <= uint64(limit)/5*4 {
		keep = max(keep, b.cfg.Keep)
	}
	return purge(ctx, b.events, info.State, now, keep, cursor)
}

func (b *Bus) trimCommands(ctx context.Context, now time.Time) error {
	if b.cfg.KeepCommands <= 0 {
		return nil
	}
	stream, err := b.js.Stream(ctx, b.cfg.World.CommandStream()) // a handle of its own, for Info to write to
	if err != nil {
		return err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(b.cfg.markSubject("*")))
	if err != nil {
		return err
	}
	needed := info.State.LastSeq + 1
	for subject := range info.State.Subjects {
		if index, _ := strconv.Atoi(strings.TrimPrefix(subject, b.cfg.markSubject(""))); b.cfg.Partitions > 0 && index >= b.cfg.Partitions {
			continue
		}
		mark, err := stream.GetLastMsgForSubject(ctx, subject)
		if err != nil {
			return err
		}
		needed = min(needed, mark.Sequence)
	}
	if !b.cfg.Partitioned {
		// A power loss may take a single server's newest watermarks, so one that is surely on disk stays too.
		synced := now.Add(-b.cfg.KeepCommands / 2)
		after, err := firstLate(ctx, stream, b.cfg.markSubject("*"), func(mark *jetstream.RawStreamMsg) bool { return mark.Time.After(synced) })
		if err != nil {
			return err
		}
		needed = min(needed, after-1)
	}
	consumers, listed := stream.ListConsumers(ctx), 0
	for c := range consumers.Info() {
		listed++
		if c.Config.Durable != "" {
			if needed, err = firstOwed(ctx, stream, c, needed); err != nil {
				return err
			}
		}
	}
	if err := consumers.Err(); err != nil {
		return err
	}
	if listed < info.State.Consumers {
		return nil // a cluster leaves out those that did not answer; wait for the next trim
	}
	return purge(ctx, stream, info.State, now, b.cfg.KeepCommands, needed)
}

// firstOwed returns the sequence of the first message that a consumer has yet to
// acknowledge, or limit if that is lower. The limit must be no further than just
// past the stream's end as it was before the call, so that later messages stay.
//
// It asks the stream, since an ack floor stands still while a filter matches
// nothing, and a consumer's count of pending messages lags behind the stream.
func firstOwed(ctx context.Context, s jetstream.Stream, c *jetstream.ConsumerInfo, limit uint64) (uint64, error) {
	from := c.AckFloor.Stream + 1
	if c.NumAckPending == 0 {
		from = max(from, c.Delivered.Stream+1)
	}
	if held, err := strconv.ParseUint(c.Config.Metadata[events.HoldKey], 10, 64); err == nil {
		from = held + 1
	}
	filters := c.Config.FilterSubjects
	if len(filters) == 0 {
		filters = []string{cmp.Or(c.Config.FilterSubject, ">")}
	}
	for _, filter := range filters {
		if limit <= from {
			break
		}
		switch msg, err := next(ctx, s, filter, from); {
		case err != nil:
			return 0, err
		case msg != nil:
			limit = min(limit, msg.Sequence)
		}
	}
	return limit, nil
}

// purge removes the messages that are both older than keep and before needed.
func purge(ctx context.Context, s jetstream.Stream, state jetstream.StreamState, now time.Time, keep time.Duration, needed uint64) error {
	cutoff := now.Add(-keep)
	// A first message from the future says nothing of the age of those behind it.
	young := !state.FirstTime.Before(cutoff) && !state.FirstTime.After(now)
	if state.Msgs == 0 || needed <= state.FirstSeq || young {
		return nil
	}
	old, err := newest(ctx, s, ">", state.FirstSeq, needed-1, func(msg *jetstream.RawStreamMsg) bool {
		return msg.Time.Before(cutoff)
	})
	if err != nil || old == nil {
		return err
	}
	return s.Purge(ctx, jetstream.WithPurgeSequence(old.Sequence+1))
}
