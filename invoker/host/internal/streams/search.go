package streams

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

func (b *Bus) MarkFrom(ctx context.Context, sequence uint64) (events.Mark, error) {
	msg, err := next(ctx, b.events, sequence)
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
	msg, err := newest(ctx, b.events, first, last, func(msg *jetstream.RawStreamMsg) bool { return msg.Time.UnixNano() <= at })
	switch {
	case err != nil:
		return events.Mark{}, b.failed("search event stream", err)
	case msg == nil:
		return events.Mark{Sequence: first - 1}, nil
	}
	return events.Mark{Sequence: msg.Sequence, Time: msg.Time.UnixNano()}, nil
}

// next returns the first message at or after seq, or nil if there is none.
func next(ctx context.Context, s jetstream.Stream, seq uint64) (*jetstream.RawStreamMsg, error) {
	msg, err := s.GetMsg(ctx, seq, jetstream.WithGetMsgSubject(">"))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return msg, err
}

// newest returns the last message from first to last that passes test, or nil.
// Those that pass must all precede those that do not.
func newest(ctx context.Context, s jetstream.Stream, first, last uint64, test func(*jetstream.RawStreamMsg) bool) (*jetstream.RawStreamMsg, error) {
	if last < first {
		return nil, nil
	}
	var found *jetstream.RawStreamMsg
	_, err := backend.CountPassing(int(last-first+1), func(i int) (bool, error) {
		msg, err := next(ctx, s, first+uint64(i))
		if msg == nil || msg.Sequence > last || !test(msg) {
			return false, err
		}
		found = msg
		return true, nil
	})
	return found, err
}
