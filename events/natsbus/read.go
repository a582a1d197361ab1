package natsbus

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

// Tick is the Name of an event that only carries the stream's time. It holds a
// space, so no subject yields it.
const Tick = "clock tick"

// Repair is the Name of an operator's change to its Owner, and likewise no game's.
const Repair = "operator repair"

func (b *Bus) repairPrefix() string { return string(b.cfg.World) + ".internal.event.repair." }

// PublishRepair adds a [Repair] to the event stream, and returns its sequence.
func (b *Bus) PublishRepair(ctx context.Context, owner events.Owner, data []byte) (uint64, error) {
	ack, err := b.js.Publish(ctx, b.repairPrefix()+string(owner), data)
	if err != nil {
		return 0, b.failed("publish repair", err)
	}
	return ack.Sequence, nil
}

func (b *Bus) tickSubject() string { return string(b.cfg.World) + ".internal.event.tick" }

// PublishTick adds a [Tick] to the event stream.
func (b *Bus) PublishTick(ctx context.Context) error {
	ctx, cancel := b.whileIntact(ctx)
	defer cancel()
	if _, err := b.js.Publish(ctx, b.tickSubject(), nil); err != nil {
		return b.failed("publish tick", cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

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
	defer b.dropConsumer(ctx, consumer.CachedInfo().Name)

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

	tick, repair, broadcast := b.tickSubject(), b.repairPrefix(), b.cfg.World.BroadcastSubject("")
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
		if subject := msg.Subject; subject == tick {
			e.Name = Tick
		} else if owner, ok := strings.CutPrefix(subject, repair); ok {
			e.Owner, e.Name = events.Owner(owner), Repair
		} else if e.Name, e.Broadcast = strings.CutPrefix(subject, broadcast); !e.Broadcast {
			e.Owner, e.Name = events.ParseSubject(subject)
		}
		deliver(e, meta.NumPending)
	}
	return ctx.Err()
}

// dropConsumer is a courtesy: the server removes an idle consumer by itself.
func (b *Bus) dropConsumer(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = b.events.DeleteConsumer(ctx, name)
}
