package streams

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

// maxBatch bounds how long one batch keeps a partition from its other inputs.
const maxBatch = 256

// A reader is the client's ordered consumer without its self-repair, which would carry on in a
// stream that was replaced or had lost its tail.
type reader struct {
	bus      *Bus
	ctx      context.Context
	close    func()
	messages *puller
	// after is the stream's sequence of the last event read, and delivered the consumer's.
	after, delivered uint64
	batch            []events.Event
	// err waits until the events that came before it have been returned.
	err                 error
	reserved, broadcast string
}

func (b *Bus) Read(ctx context.Context, after uint64) (backend.Reader, error) {
	ctx, cancel := b.whileIntact(ctx)
	r := &reader{bus: b, ctx: ctx, close: cancel, after: after, reserved: b.reservedPrefix(), broadcast: b.cfg.World.BroadcastSubject("")}
	if err := r.open(); err != nil {
		return nil, r.fail(err)
	}
	return r, nil
}

func (r *reader) open() error {
	consumer, err := r.bus.events.CreateConsumer(r.ctx, jetstream.ConsumerConfig{
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       r.after + 1,
		AckPolicy:         jetstream.AckNonePolicy,
		MemoryStorage:     true,
		Replicas:          1,
		InactiveThreshold: 5 * time.Minute,
	})
	if err != nil {
		return err
	}
	cancel := r.close
	r.close = sync.OnceFunc(func() {
		cancel()
		dropConsumer(r.ctx, r.bus.events, consumer.CachedInfo().Name)
	})
	context.AfterFunc(r.ctx, r.close)
	// The bounds are checked once the consumer exists, since from then on it shares the stream's fate.
	switch first, last, err := r.bus.Bounds(r.ctx); {
	case err != nil:
		return err
	case r.after > last:
		return fmt.Errorf("%w: it ends at %d, before the cursor at %d", backend.ErrMismatch, last, r.after)
	case r.after+1 < first:
		return &backend.GapError{From: r.after + 1, To: first - 1}
	}
	r.messages, err = pull(r.ctx, r.bus.conn, consumer.CachedInfo())
	return err
}

func (r *reader) fail(err error) error {
	err = r.bus.failed("read events", cmp.Or(context.Cause(r.ctx), err))
	r.close()
	return err
}

func (r *reader) Next() (batch []events.Event, waiting uint64, err error) {
	r.batch, r.err = r.batch[:0], cmp.Or(r.err, r.ctx.Err())
	for r.err == nil && len(r.batch) < maxBatch {
		var msg *nats.Msg
		if msg, r.err = r.messages.next(r.ctx, len(r.batch) == 0); msg == nil {
			break
		}
		var pending uint64
		if pending, r.err = r.add(msg); r.err == nil {
			waiting = pending
		}
	}
	// A reconnect may have brought events of a stream that has lost its tail.
	if err := r.bus.intact(); err != nil || len(r.batch) == 0 {
		return nil, 0, r.fail(cmp.Or(err, r.err))
	}
	return r.batch, waiting, nil
}

// add puts a message in the batch, and returns how many the stream held behind it.
func (r *reader) add(msg *nats.Msg) (waiting uint64, _ error) {
	meta, err := msg.Metadata()
	switch {
	case err != nil:
		return 0, err
	case meta.Sequence.Consumer != r.delivered+1:
		return 0, fmt.Errorf("the event after %d was dropped in transit", r.after)
	case meta.Sequence.Stream != r.after+1:
		return 0, &backend.GapError{From: r.after + 1, To: meta.Sequence.Stream - 1}
	}
	r.after, r.delivered = r.after+1, r.delivered+1
	e := events.Event{Data: events.Body(msg.Data), Time: meta.Timestamp.UTC(), Sequence: r.after, ID: msg.Header.Get(nats.MsgIdHdr)}
	if rest, ok := strings.CutPrefix(msg.Subject, r.reserved); ok {
		kind, owner, _ := strings.Cut(rest, ".")
		e.Owner, e.Name = events.Owner(owner), backend.ReservedPrefix+kind
	} else if e.Name, e.Broadcast = strings.CutPrefix(msg.Subject, r.broadcast); !e.Broadcast {
		e.Owner, e.Name = events.ParseSubject(msg.Subject)
	}
	r.batch = append(r.batch, e)
	return meta.NumPending, nil
}

// dropConsumer is a courtesy: the server removes an idle consumer by itself.
func dropConsumer(ctx context.Context, s jetstream.Stream, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = s.DeleteConsumer(ctx, name)
}
