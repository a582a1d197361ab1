package streams

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

// A History looks back through a world's streams, for the people who support its players.
type History struct{ bus *Bus }

// History returns one that works for as long as the Bus does.
func (b *Bus) History() History { return History{b} }

// RecentEvents returns an owner's newest n events and repairs, oldest first and unvalidated.
// Unless before is zero, they are the newest with a lower sequence than that.
func (h History) RecentEvents(ctx context.Context, owner events.Owner, n int, before uint64) ([]events.Event, error) {
	return h.eventsBefore(ctx, owner, h.bus.cfg.storedAs(owner, ">"), n, before)
}

// RecentRepairs is RecentEvents for repairs alone.
func (h History) RecentRepairs(ctx context.Context, owner events.Owner, n int, before uint64) ([]events.Event, error) {
	return h.eventsBefore(ctx, owner, nil, n, before)
}

// eventsBefore searches an owner's repairs, and its events that match some filters.
func (h History) eventsBefore(ctx context.Context, owner events.Owner, filters []string, n int, before uint64) ([]events.Event, error) {
	if err := owner.Validate(); err != nil {
		return nil, err
	}
	var found []events.Event
	repairs := h.bus.cfg.reservedSubject(backend.Repair, owner)
	for _, filter := range append(filters, repairs) {
		msgs, err := recent(ctx, h.bus.events, filter, n, before)
		if err != nil {
			return nil, h.bus.failed("read recent events", err)
		}
		for _, msg := range msgs {
			name := backend.Repair
			if filter != repairs {
				_, name = events.ParseSubject(msg.Subject)
			}
			found = append(found, events.Event{
				Owner: owner, Name: name, Data: events.Body(msg.Data),
				Time: msg.Time.UTC(), Sequence: msg.Sequence, ID: msg.Header.Get(nats.MsgIdHdr),
			})
		}
	}
	slices.SortFunc(found, func(a, b events.Event) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return tail(found, n), nil
}

// RecentCommands returns an owner's newest n commands, oldest first: those of one name,
// or of any if that is empty.
func (h History) RecentCommands(ctx context.Context, owner events.Owner, name string, n int) ([]events.Command, error) {
	return withoutSequences(h.CommandsBefore(ctx, owner, name, n, 0))
}

// A StoredCommand is a command with its place in the command stream.
type StoredCommand struct {
	events.Command
	Sequence uint64
}

// CommandsBefore is RecentCommands for those with a lower sequence than before, unless that is zero.
func (h History) CommandsBefore(ctx context.Context, owner events.Owner, name string, n int, before uint64) ([]StoredCommand, error) {
	if err := owner.Validate(); err != nil {
		return nil, err
	}
	msgs, err := recent(ctx, h.bus.commands, h.bus.cfg.World.CommandSubject(owner, cmp.Or(name, ">")), n, before)
	if err != nil {
		return nil, h.bus.failed("read recent commands", err)
	}
	commands := make([]StoredCommand, len(msgs))
	for i, msg := range msgs {
		commands[i].Sequence = msg.Sequence
		if err := json.Unmarshal(msg.Data, &commands[i].Command); err != nil {
			return nil, fmt.Errorf("read command %d: %w", msg.Sequence, err)
		}
	}
	return commands, nil
}

func withoutSequences(stored []StoredCommand, err error) ([]events.Command, error) {
	commands := make([]events.Command, len(stored))
	for i, c := range stored {
		commands[i] = c.Command
	}
	return commands, err
}

// RecentRejections returns an owner's newest n event.rejected, oldest first. Unless before
// is zero, they are the newest for events with a lower sequence than that.
func (h History) RecentRejections(ctx context.Context, owner events.Owner, n int, before uint64) (_ []events.Command, err error) {
	if err := owner.Validate(); err != nil {
		return nil, err
	}
	filter, end := h.bus.cfg.World.CommandSubject(owner, events.EventRejected), uint64(0)
	if before != 0 {
		end, err = firstLate(ctx, h.bus.commands, filter, func(msg *jetstream.RawStreamMsg) bool {
			return uint64(events.Body(msg.Data).Get("data").Get("sequence").Int()) >= before
		})
		if err != nil {
			return nil, h.bus.failed("read recent commands", err)
		}
	}
	return withoutSequences(h.CommandsBefore(ctx, owner, events.EventRejected, n, end))
}

// SequenceAt returns the sequence that divides the events before a time from the rest.
func (h History) SequenceAt(ctx context.Context, at time.Time) (uint64, error) {
	sequence, err := firstLate(ctx, h.bus.events, ">", func(msg *jetstream.RawStreamMsg) bool { return !msg.Time.Before(at) })
	if err != nil {
		return 0, h.bus.failed("find a time among the events", err)
	}
	return sequence, nil
}

// CommandSequenceAt returns the sequence that divides an owner's commands from the steps before a
// time from the rest.
func (h History) CommandSequenceAt(ctx context.Context, owner events.Owner, at time.Time) (uint64, error) {
	if err := owner.Validate(); err != nil {
		return 0, err
	}
	sequence, err := firstLate(ctx, h.bus.commands, h.bus.cfg.World.CommandSubject(owner, ">"), func(msg *jetstream.RawStreamMsg) bool {
		var c events.Command
		return json.Unmarshal(msg.Data, &c) != nil || !c.At.Before(at)
	})
	if err != nil {
		return 0, h.bus.failed("find a time among the commands", err)
	}
	return sequence, nil
}

// A Reach says how far back a stream goes.
type Reach struct {
	// Since is the time of its first message, or zero if it has none.
	Since time.Time
	// Trimmed says that it has dropped older ones.
	Trimmed bool
}

// Reach returns that of each stream.
func (h History) Reach(ctx context.Context) (ofEvents, ofCommands Reach, err error) {
	if ofEvents, err = h.reach(ctx, h.bus.events); err == nil {
		ofCommands, err = h.reach(ctx, h.bus.commands)
	}
	return ofEvents, ofCommands, err
}

func (h History) reach(ctx context.Context, s jetstream.Stream) (Reach, error) {
	info, err := h.bus.info(ctx, s)
	if err != nil {
		return Reach{}, h.bus.failed("see how far back the streams go", err)
	}
	r := Reach{Trimmed: info.State.FirstSeq > 1}
	if info.State.Msgs > 0 {
		r.Since = info.State.FirstTime.UTC()
	}
	return r, nil
}
