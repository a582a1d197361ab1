package gameserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/admin"
)

const (
	game          = events.DefaultWorld
	pollInterval  = 10 * time.Millisecond
	answerTimeout = 2 * time.Second
)

// A Connection reaches the default world from outside, so that the demo and the tests
// judge it by what a game server would see.
type Connection struct {
	*nats.Conn
	JS     jetstream.JetStream
	Client *client.Client
}

// Dial returns a Connection that never reconnects, since a restarted orchestrator may be on
// another port. So what the stream has of its events is always a prefix of what it sent.
func Dial(url string) (*Connection, error) {
	conn, err := nats.Connect(url, nats.NoReconnect())
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	js, jsErr := natsbus.JetStream(conn, "")
	c, clientErr := client.New(conn, client.Config{})
	if err := errors.Join(jsErr, clientErr); err != nil {
		conn.Close()
		return nil, err
	}
	return &Connection{conn, js, c}, nil
}

// Status asks how far the orchestrator has got.
func (c *Connection) Status(ctx context.Context) (admin.Status, error) {
	return admin.GetStatus.Send(ctx, admin.Client{Conn: c.Conn, World: game, Timeout: answerTimeout}, struct{}{})
}

// Settle waits until every event now in the stream is committed, and all
// commands but the given number are published.
func (c *Connection) Settle(ctx context.Context, unsent uint64) error {
	stream, err := c.JS.Stream(ctx, game.EventStream())
	if err != nil {
		return fmt.Errorf("find event stream: %w", err)
	}
	last := stream.CachedInfo().State.LastSeq
	for tick := time.Tick(pollInterval); ; {
		status, err := c.Status(ctx)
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

// pullSize keeps a consumer's requests within the server's max_request_batch.
func pullSize(consumer jetstream.Consumer) jetstream.PullMaxMessages {
	return jetstream.PullMaxMessages(min(jetstream.DefaultMaxMessages, cmp.Or(consumer.CachedInfo().Config.MaxRequestBatch, math.MaxInt)))
}

// Commands returns all that the command stream holds, repeats included.
func (c *Connection) Commands(ctx context.Context) ([]events.Command, error) {
	consumer, err := c.JS.CreateConsumer(ctx, game.CommandStream(), jetstream.ConsumerConfig{
		FilterSubject: game.CommandSubject("*.*", ">"),
		AckPolicy:     jetstream.AckNonePolicy,
		MemoryStorage: true,
	})
	if err != nil {
		return nil, fmt.Errorf("read commands: %w", err)
	}
	messages, err := consumer.Messages(pullSize(consumer))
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
