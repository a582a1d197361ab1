package streams

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
)

func (b *Bus) CommandBounds(ctx context.Context) (first, last uint64, err error) {
	info, err := b.info(ctx, b.commands)
	if err != nil {
		return 0, 0, b.failed("inspect command stream", err)
	}
	return max(info.State.FirstSeq, 1), info.State.LastSeq, nil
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

func (p *Publisher) SequenceOf(ctx context.Context, writer string, number uint64) (last uint64, err error) {
	err = p.bus.scan(ctx, p.bus.commands, p.subject, func(msg *nats.Msg, sequence uint64) error {
		var mark watermark
		if json.Unmarshal(msg.Data, &mark) == nil && mark.Writer == writer && mark.Count <= number {
			last = sequence + number - mark.Count // a run has no other message inside it
		} else {
			last = min(last, sequence-1)
		}
		return nil
	})
	return last, err
}

// scan visits the messages that matched a filter when it began.
func (b *Bus) scan(ctx context.Context, s jetstream.Stream, filter string, visit func(msg *nats.Msg, sequence uint64) error) error {
	ctx, cancel := b.whileIntact(ctx)
	defer cancel()
	if err := b.scanIntact(ctx, s, filter, visit); err != nil {
		return b.failed("read "+filter, cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

func (b *Bus) scanIntact(ctx context.Context, s jetstream.Stream, filter string, visit func(*nats.Msg, uint64) error) error {
	last, err := orNone(s.GetLastMsgForSubject(ctx, filter))
	if last == nil {
		return err
	}
	consumer, err := s.CreateConsumer(ctx, jetstream.ConsumerConfig{
		FilterSubject: filter, AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: time.Minute,
	})
	if err != nil {
		return err
	}
	defer dropConsumer(ctx, s, consumer.CachedInfo().Name)
	messages, err := pull(ctx, b.conn, consumer.CachedInfo())
	if err != nil {
		return err
	}
	for delivered := uint64(1); ; delivered++ {
		msg, err := messages.next(ctx, true)
		if err != nil {
			return err
		}
		meta, err := msg.Metadata()
		if err != nil {
			return err
		}
		if meta.Sequence.Consumer != delivered {
			return errors.New("a message was dropped in transit")
		}
		if err := visit(msg, meta.Sequence.Stream); err != nil || meta.Sequence.Stream >= last.Sequence {
			return err
		}
	}
}
