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
	// filters is nil unless the reader is a [filteredReader]'s, which then looks for the gaps.
	filters []string
	pace    pace
	// after is the stream's sequence of the last event read or passed over, and pending is how
	// many more the server had for the reader then.
	after, pending uint64
	batch          []events.Event
	// err waits until the events that came before it have been returned.
	err                 error
	reserved, broadcast string
}

func (b *Bus) Read(ctx context.Context, after uint64) (backend.Reader, error) {
	r, err := b.read(ctx, after, nil)
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (b *Bus) read(ctx context.Context, after uint64, filters []string) (*reader, error) {
	ctx, cancel := b.whileIntact(ctx)
	r := &reader{bus: b, ctx: ctx, cancel: cancel, after: after, filters: filters, reserved: b.cfg.reservedPrefix(), broadcast: b.cfg.World.BroadcastSubject("")}
	if err := r.open(); err != nil {
		return nil, r.fail(err)
	}
	return r, nil
}

func (r *reader) open() (err error) {
	r.messages, err = pull(r.ctx, r.bus.js, r.bus.events, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: r.after + 1, InactiveThreshold: 5 * time.Minute,
		FilterSubjects: r.filters,
	})
	if err != nil {
		return err
	}
	if r.filters != nil {
		r.messages.heartbeat, r.messages.demand = quietHeartbeat, &demand{}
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
	r.close()
	return err
}

func (r *reader) close() {
	r.cancel()
	if r.messages != nil {
		r.messages.close()
	}
}

func (r *reader) Next() (batch []events.Event, waiting uint64, err error) {
	clear(r.batch) // or a short batch would keep the data of a longer one
	r.batch, r.err = r.batch[:0], cmp.Or(r.err, r.ctx.Err())
	for size := 0; r.err == nil && len(r.batch) < maxBatch && size < maxBatchBytes; {
		var msg *nats.Msg
		var meta *nats.MsgMetadata
		if msg, meta, r.err = r.next(len(r.batch) == 0); msg == nil {
			break
		}
		if r.err = r.add(msg, meta); r.err == nil {
			waiting, size = meta.NumPending, size+len(msg.Data)
		}
	}
	// A reconnect may have brought events of a stream that has lost its tail.
	if err := r.bus.intact(); err != nil || len(r.batch) == 0 && r.err != nil {
		return nil, 0, r.fail(cmp.Or(err, r.err))
	}
	return r.batch, waiting, nil
}

// next is [puller.next]. With filters, it also returns nil once the server has passed over events.
func (r *reader) next(wait bool) (*nats.Msg, *nats.MsgMetadata, error) {
	if r.filters == nil {
		return r.messages.next(r.ctx, wait)
	}
	r.messages.wakeAfter = r.after
	began := time.Now()
	msg, meta, err := r.messages.next(r.ctx, wait)
	if msg != nil {
		r.pace.note(time.Since(began), r.pending, meta.Sequence.Stream-r.after)
		r.pending = meta.NumPending
	} else if wait && err == nil {
		r.after, r.pending = r.messages.passed, 0
	}
	return msg, meta, err
}

// add puts a message in the batch, unless the stream has lost events before it.
func (r *reader) add(msg *nats.Msg, meta *nats.MsgMetadata) error {
	if meta.Sequence.Stream != r.after+1 && r.filters == nil {
		return &backend.GapError{From: r.after + 1, To: meta.Sequence.Stream - 1}
	}
	r.after = meta.Sequence.Stream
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
	return b.scan(ctx, b.commands, []string{b.cfg.World.CommandSubject("*.*", name)}, func(msg *nats.Msg, sequence uint64) error {
		var cmd events.Command
		if json.Unmarshal(msg.Data, &cmd) != nil {
			return nil //nolint:nilerr // no orchestrator sent it
		}
		return visit(cmd, sequence)
	})
}

func (b *Bus) EachEvent(ctx context.Context, name string, visit func(events.Event) error) error {
	return b.scan(ctx, b.events, b.cfg.storedAs("*.*", name), func(msg *nats.Msg, sequence uint64) error {
		owner, _ := events.ParseSubject(msg.Subject)
		return visit(events.Event{Owner: owner, Name: name, Data: events.Body(msg.Data), Sequence: sequence})
	})
}

// scan visits the messages that matched any of the filters when it began.
func (b *Bus) scan(ctx context.Context, s jetstream.Stream, filters []string, visit func(msg *nats.Msg, sequence uint64) error) error {
	return b.try(ctx, "read "+filters[0], func(ctx context.Context) error {
		var end uint64
		var matching []string
		for _, filter := range filters {
			switch last, err := orNone(s.GetLastMsgForSubject(ctx, filter)); {
			case err != nil:
				return err
			case last != nil:
				end, matching = max(end, last.Sequence), append(matching, filter)
			}
		}
		if end == 0 {
			return nil
		}
		messages, err := pull(ctx, b.js, s, jetstream.ConsumerConfig{FilterSubjects: matching, InactiveThreshold: time.Minute})
		if err != nil {
			return err
		}
		defer messages.close()
		for {
			msg, meta, err := messages.next(ctx, true)
			if err != nil {
				return err
			}
			if err := visit(msg, meta.Sequence.Stream); err != nil || meta.Sequence.Stream >= end {
				return err
			}
		}
	})
}
