package streams

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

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
