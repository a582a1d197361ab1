package streams

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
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
	if err := owner.Validate(); err != nil {
		return nil, err
	}
	var found []events.Event
	repairs := h.bus.cfg.reservedSubject(backend.Repair, owner)
	for _, filter := range append(h.bus.cfg.storedAs(owner, ">"), repairs) {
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
	if err := owner.Validate(); err != nil {
		return nil, err
	}
	return h.commandsBefore(ctx, h.bus.cfg.World.CommandSubject(owner, cmp.Or(name, ">")), n, 0)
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
	return h.commandsBefore(ctx, filter, n, end)
}

// SequenceAt returns the sequence that divides the events before a time from the rest.
func (h History) SequenceAt(ctx context.Context, at time.Time) (uint64, error) {
	sequence, err := firstLate(ctx, h.bus.events, ">", func(msg *jetstream.RawStreamMsg) bool { return !msg.Time.Before(at) })
	if err != nil {
		return 0, h.bus.failed("find a time among the events", err)
	}
	return sequence, nil
}

func (h History) commandsBefore(ctx context.Context, filter string, n int, before uint64) ([]events.Command, error) {
	msgs, err := recent(ctx, h.bus.commands, filter, n, before)
	if err != nil {
		return nil, h.bus.failed("read recent commands", err)
	}
	commands := make([]events.Command, len(msgs))
	for i, msg := range msgs {
		if err := json.Unmarshal(msg.Data, &commands[i]); err != nil {
			return nil, fmt.Errorf("read command %d: %w", msg.Sequence, err)
		}
	}
	return commands, nil
}

// firstLate returns the sequence, 1 or more, that divides the messages that match a filter
// into those that are not late and those that are.
func firstLate(ctx context.Context, s jetstream.Stream, filter string, late func(*jetstream.RawStreamMsg) bool) (uint64, error) {
	last, err := orNone(s.GetLastMsgForSubject(ctx, filter))
	if last == nil {
		return 1, err
	}
	early, err := newest(ctx, s, filter, 1, last.Sequence, func(msg *jetstream.RawStreamMsg) bool { return !late(msg) })
	if early == nil {
		return 1, err
	}
	return early.Sequence + 1, err
}

// recent returns the newest n messages that match a filter, oldest first, and below a
// sequence unless that is zero.
//
// The server's index of subjects gives the first and the last match at once, but it can
// only search forwards. So this reads windows that go back from the last match and
// double, and its cost follows the span of the answer, not the size of the stream.
func recent(ctx context.Context, s jetstream.Stream, filter string, n int, before uint64) ([]*jetstream.RawStreamMsg, error) {
	if n <= 0 {
		return nil, nil
	}
	last, err := orNone(s.GetLastMsgForSubject(ctx, filter))
	if last == nil {
		return nil, err
	}
	first, err := next(ctx, s, filter, 1)
	if first == nil {
		return nil, err
	}
	found, end := []*jetstream.RawStreamMsg{last}, last.Sequence
	if before != 0 && before <= end {
		found, end = nil, before
	}
	for width := uint64(n); len(found) < n && end > first.Sequence; {
		width = min(width, end-first.Sequence)
		window, err := between(ctx, s, filter, end-width, end, 4*n)
		switch {
		case err != nil:
			return nil, err
		case len(window) == 4*n: // a burst, of which only the end is wanted
			width /= 4
		default:
			found, end, width = append(window, found...), end-width, 2*width
		}
	}
	return tail(found, n), nil
}

// between returns up to limit matches from one sequence to just before another.
func between(ctx context.Context, s jetstream.Stream, filter string, from, end uint64, limit int) (found []*jetstream.RawStreamMsg, _ error) {
	for from < end && len(found) < limit {
		msg, err := next(ctx, s, filter, from)
		if msg == nil || msg.Sequence >= end {
			return found, err
		}
		found, from = append(found, msg), msg.Sequence+1
	}
	return found, nil
}

func orNone(msg *jetstream.RawStreamMsg, err error) (*jetstream.RawStreamMsg, error) {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return msg, err
}

func tail[T any](items []T, n int) []T { return items[max(0, len(items)-max(n, 0)):] }

func (b *Bus) MarkFrom(ctx context.Context, sequence uint64) (events.Mark, error) {
	msg, err := next(ctx, b.events, ">", sequence)
	switch {
	case err != nil:
		return events.Mark{}, b.failed("locate cursor", err)
	case msg == nil:
		return events.Mark{}, nil
	}
	return events.Mark{Sequence: msg.Sequence, Time: msg.Time.UnixNano()}, nil
}

func (b *Bus) MarkAt(ctx context.Context, at int64) (events.Mark, error) {
	first, last, err := b.Bounds(ctx)
	if err != nil {
		return events.Mark{}, err
	}
	msg, err := newest(ctx, b.events, ">", first, last, func(msg *jetstream.RawStreamMsg) bool { return msg.Time.UnixNano() <= at })
	switch {
	case err != nil:
		return events.Mark{}, b.failed("search event stream", err)
	case msg == nil:
		return events.Mark{Sequence: first - 1}, nil
	}
	return events.Mark{Sequence: msg.Sequence, Time: msg.Time.UnixNano()}, nil
}

// next returns the first match of a filter at or after a sequence, or nil if there is none.
func next(ctx context.Context, s jetstream.Stream, filter string, from uint64) (*jetstream.RawStreamMsg, error) {
	return orNone(s.GetMsg(ctx, from, jetstream.WithGetMsgSubject(filter)))
}

// newest returns the last match of a filter from first to last that passes test, or nil.
// Those that pass must all precede those that do not.
func newest(ctx context.Context, s jetstream.Stream, filter string, first, last uint64, test func(*jetstream.RawStreamMsg) bool) (*jetstream.RawStreamMsg, error) {
	if last < first {
		return nil, nil
	}
	var found *jetstream.RawStreamMsg
	_, err := backend.CountPassing(int(last-first+1), func(i int) (bool, error) {
		msg, err := next(ctx, s, filter, first+uint64(i))
		if msg == nil || msg.Sequence > last || !test(msg) {
			return false, err
		}
		found = msg
		return true, nil
	})
	return found, err
}
