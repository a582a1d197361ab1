package probe

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host"
)

const (
	world        = events.DefaultWorld
	pollInterval = 10 * time.Millisecond
	askTimeout   = 2 * time.Second
)

// A Probe is one connection to the default world. It never reconnects, so what
// the stream has of its events is always a prefix of what it sent.
type Probe struct {
	Conn *nats.Conn
	JS   jetstream.JetStream
}

// Dial connects to a NATS server.
func Dial(url string) (*Probe, error) {
	conn, err := nats.Connect(url, nats.NoReconnect())
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	js, err := jetstream.New(conn)
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("open JetStream: %w", err)
	}
	return &Probe{Conn: conn, JS: js}, nil
}

// Close ends the connection.
func (p *Probe) Close() { p.Conn.Close() }

// State asks for an owner's committed state.
func (p *Probe) State(ctx context.Context, owner events.Owner) (invoker.State, error) {
	return ask[invoker.State](ctx, p, world.QuerySubject(owner, "state"))
}

// Status asks how far the orchestrator has got.
func (p *Probe) Status(ctx context.Context) (host.Status, error) {
	return ask[host.Status](ctx, p, world.AdminSubject("status"))
}

func ask[T any](ctx context.Context, p *Probe, subject string) (answer T, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	msg, err := p.Conn.RequestWithContext(ctx, subject, nil)
	if err != nil {
		return answer, fmt.Errorf("ask %s: %w", subject, err)
	}
	if strings.HasPrefix(string(msg.Data), `{"error":`) {
		return answer, fmt.Errorf("ask %s: %s", subject, msg.Data)
	}
	return answer, json.Unmarshal(msg.Data, &answer)
}

// Settle waits until every event now in the stream is committed, and all
// commands but the given number are published.
func (p *Probe) Settle(ctx context.Context, unsent uint64) error {
	stream, err := p.JS.Stream(ctx, world.EventStream())
	if err != nil {
		return fmt.Errorf("find event stream: %w", err)
	}
	last := stream.CachedInfo().State.LastSeq
	for tick := time.Tick(pollInterval); ; {
		status, err := p.Status(ctx)
		if err == nil && status.Cursor >= last && status.Lag == 0 && status.Outbox == unsent && (status.Ready || unsent > 0) {
			return nil
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return fmt.Errorf("wait for event %d at %+v: %w", last, status, ctx.Err())
		}
	}
}

// Commands returns all that the command stream holds, repeats included.
func (p *Probe) Commands(ctx context.Context) ([]events.Command, error) {
	consumer, err := p.JS.CreateConsumer(ctx, world.CommandStream(), jetstream.ConsumerConfig{
		FilterSubject: world.CommandSubject("*.*", ">"),
		AckPolicy:     jetstream.AckNonePolicy,
		MemoryStorage: true,
	})
	if err != nil {
		return nil, fmt.Errorf("read commands: %w", err)
	}
	messages, err := consumer.Messages()
	if err != nil {
		return nil, fmt.Errorf("read commands: %w", err)
	}
	defer messages.Stop()
	commands := make([]events.Command, consumer.CachedInfo().NumPending)
	for i := range commands {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err == nil {
			err = json.Unmarshal(msg.Data(), &commands[i])
		}
		if err != nil {
			return nil, fmt.Errorf("read command %d of %d: %w", i+1, len(commands), err)
		}
	}
	return commands, nil
}
