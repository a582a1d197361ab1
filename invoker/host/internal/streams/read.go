package streams

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

// maxBatch bounds how long one batch keeps a partition from its other inputs.
const maxBatch = 256

// maxBatchBytes ends a batch of large events early.
const maxBatchBytes = 1 << 20

// A reader is the client's ordered consumer without its self-repair, which would carry on in a
// stream that was replaced or had lost its tail.
type reader struct {
	bus      *Bus
	ctx      context.Context
	cancel   func()
	messages *puller
	// after is the stream's sequence of the last event read.
	after uint64
	batch []events.Event
	// err waits until the events that came before it have been returned.
	err                 error
	reserved, broadcast string
}

func (b *Bus) Read(ctx context.Context, after uint64) (backend.Reader, error) {
	ctx, cancel := b.whileIntact(ctx)
	r := &reader{bus: b, ctx: ctx, cancel: cancel, after: after, reserved: b.cfg.reservedPrefix(), broadcast: b.cfg.World.BroadcastSubject("")}
	if err := r.open(); err != nil {
		return nil, r.fail(err)
	}
	return r, nil
}

func (r *reader) open() (err error) {
	r.messages, err = pull(r.ctx, r.bus.js, r.bus.events, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: r.after + 1, InactiveThreshold: 5 * time.Minute,
	})
	if err != nil {
		return err
	}
	// The bounds are checked once the consumer exists, since from then on it shares the stream's fate.
	switch first, last, err := r.bus.Bounds(r.ctx); {
	case err != nil:
		return err
	case r.after > last:
		return fmt.Errorf("%w: it ends at %d, before the cursor at %d", backend.ErrMismatch, last, r.after)
	case r.after+1 < first:
		return &backend.GapError{From: r.after + 1, To: first - 1}
	}
	return nil
}

func (r *reader) fail(err error) error {
	err = r.bus.failed("read events", cmp.Or(context.Cause(r.ctx), err))
	r.cancel()
	if r.messages != nil {
		r.messages.close()
	}
	return err
}

func (r *reader) Next() (batch []events.Event, waiting uint64, err error) {
	clear(r.batch) // or a short batch would keep the data of a longer one
	r.batch, r.err = r.batch[:0], cmp.Or(r.err, r.ctx.Err())
	for size := 0; r.err == nil && len(r.batch) < maxBatch && size < maxBatchBytes; {
		var msg *nats.Msg
		var meta *nats.MsgMetadata
		if msg, meta, r.err = r.messages.next(r.ctx, len(r.batch) == 0); msg == nil {
			break
		}
		if r.err = r.add(msg, meta); r.err == nil {
			waiting, size = meta.NumPending, size+len(msg.Data)
		}
	}
	// A reconnect may have brought events of a stream that has lost its tail.
	if err := r.bus.intact(); err != nil || len(r.batch) == 0 {
		return nil, 0, r.fail(cmp.Or(err, r.err))
	}
	return r.batch, waiting, nil
}

// add puts a message in the batch, unless the stream has lost events before it.
func (r *reader) add(msg *nats.Msg, meta *nats.MsgMetadata) error {
	if meta.Sequence.Stream != r.after+1 {
		return &backend.GapError{From: r.after + 1, To: meta.Sequence.Stream - 1}
	}
	r.after++
	e := events.Event{Data: events.Body(msg.Data), Time: meta.Timestamp.UTC(), Sequence: r.after, ID: msg.Header.Get(nats.MsgIdHdr)}
	if rest, ok := strings.CutPrefix(msg.Subject, r.reserved); ok {
		kind, owner, _ := strings.Cut(rest, ".")
		e.Owner, e.Name = events.Owner(owner), backend.ReservedPrefix+kind
	} else if e.Name, e.Broadcast = strings.CutPrefix(msg.Subject, r.broadcast); !e.Broadcast {
		e.Owner, e.Name = events.ParseSubject(msg.Subject)
	}
	r.batch = append(r.batch, e)
	return nil
}

func (b *Bus) EachCommand(ctx context.Context, name string, visit func(cmd events.Command, sequence uint64) error) error {
	return b.scan(ctx, b.commands, b.cfg.World.CommandSubject("*.*", name), func(msg *nats.Msg, sequence uint64) error {
		var cmd events.Command
		if json.Unmarshal(msg.Data, &cmd) != nil {
			return nil //nolint:nilerr // no orchestrator sent it
		}
		return visit(cmd, sequence)
	})
}

func (b *Bus) EachEvent(ctx context.Context, name string, visit func(events.Event) error) error {
	return b.scan(ctx, b.events, b.cfg.World.EventSubject("*.*", name), func(msg *nats.Msg, sequence uint64) error {
		owner, _ := events.ParseSubject(msg.Subject)
		return visit(events.Event{Owner: owner, Name: name, Data: events.Body(msg.Data), Sequence: sequence})
	})
}

// scan visits the messages that matched a filter when it began.
func (b *Bus) scan(ctx context.Context, s jetstream.Stream, filter string, visit func(msg *nats.Msg, sequence uint64) error) error {
	return b.try(ctx, "read "+filter, func(ctx context.Context) error {
		last, err := orNone(s.GetLastMsgForSubject(ctx, filter))
		if last == nil {
			return err
		}
		messages, err := pull(ctx, b.js, s, jetstream.ConsumerConfig{FilterSubject: filter, InactiveThreshold: time.Minute})
		if err != nil {
			return err
		}
		defer messages.close()
		for {
			msg, meta, err := messages.next(ctx, true)
			if err != nil {
				return err
			}
			if err := visit(msg, meta.Sequence.Stream); err != nil || meta.Sequence.Stream >= last.Sequence {
				return err
			}
		}
	})
}
