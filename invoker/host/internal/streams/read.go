package streams

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
)

// Deliver takes an event, and how many more the stream held when it sent that one.
type Deliver func(e events.Event, waiting uint64)

// Read hands deliver each event after the given sequence, in order and
// unvalidated, on the calling goroutine. deliver may block.
//
// Read always ends with an error: that of ctx, a [*GapError] in place of the
// event that follows a gap, or whatever broke the connection or the stream.
func (b *Bus) Read(ctx context.Context, after uint64, deliver Deliver) error {
	ctx, cancel := b.whileIntact(ctx)
	defer cancel()
	err := b.read(ctx, after, deliver)
	return b.failed("read events", cmp.Or(context.Cause(ctx), err))
}

func (b *Bus) read(ctx context.Context, after uint64, deliver Deliver) error {
	// This is the client's ordered consumer without its self-repair, which
	// would carry on in a stream that was replaced or had lost its tail.
	consumer, err := b.events.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       after + 1,
		AckPolicy:         jetstream.AckNonePolicy,
		MemoryStorage:     true,
		Replicas:          1,
		InactiveThreshold: 5 * time.Minute,
	})
	if err != nil {
		return err
	}
	defer dropConsumer(ctx, b.events, consumer.CachedInfo().Name)

	// Checked once the consumer exists, since from then on it shares the
	// stream's fate.
	switch first, last, err := b.Bounds(ctx); {
	case err != nil:
		return err
	case after > last:
		return fmt.Errorf("%w: it ends at %d, before the cursor at %d", ErrMismatch, last, after)
	case after+1 < first:
		return &GapError{From: after + 1, To: first - 1}
	}

	messages, err := pull(ctx, b.conn, consumer.CachedInfo())
	if err != nil {
		return err
	}

	reserved, broadcast := b.reservedPrefix(), b.cfg.World.BroadcastSubject("")
	for delivered := uint64(1); ctx.Err() == nil; delivered++ {
		msg, err := messages.next(ctx)
		if err != nil {
			return err
		}
		meta, err := msg.Metadata()
		switch {
		case err != nil:
			return err
		case b.conn.Stats().Reconnects != b.reconnects:
			return errInterrupted
		case meta.Sequence.Consumer != delivered:
			return fmt.Errorf("the event after %d was dropped in transit", after)
		case meta.Sequence.Stream != after+1:
			return &GapError{From: after + 1, To: meta.Sequence.Stream - 1}
		}
		after++
		e := events.Event{
			Data:     events.Body(msg.Data),
			Time:     meta.Timestamp.UTC(),
			Sequence: after,
			ID:       msg.Header.Get(nats.MsgIdHdr),
		}
		if rest, ok := strings.CutPrefix(msg.Subject, reserved); ok {
			kind, owner, _ := strings.Cut(rest, ".")
			e.Owner, e.Name = events.Owner(owner), reservedMark+kind
		} else if e.Name, e.Broadcast = strings.CutPrefix(msg.Subject, broadcast); !e.Broadcast {
			e.Owner, e.Name = events.ParseSubject(msg.Subject)
		}
		deliver(e, meta.NumPending)
	}
	return ctx.Err()
}

// dropConsumer is a courtesy: the server removes an idle consumer by itself.
func dropConsumer(ctx context.Context, s jetstream.Stream, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = s.DeleteConsumer(ctx, name)
}
