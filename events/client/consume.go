package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
)

const (
	// ackWait is how long a dead process holds up the command it was handling.
	ackWait   = 5 * time.Second
	heartbeat = time.Second
	// readAhead keeps a fetch of the largest commands below what the server
	// buffers for a client.
	readAhead = 128
)

// Consume passes every command to handle, one at a time and in order, until ctx
// ends or it cannot go on. It always returns an error.
//
// The name is that of a durable consumer, which is made if absent and starts at
// the oldest command. The orchestrator trims nothing that it has yet to handle.
// Processes that share a name take turns.
//
// If handle fails it is called again, and later commands wait: return nil to give
// a command up. One may come again after a crash, so store its ID with its effect.
func (c *Client) Consume(ctx context.Context, name string, handle func(context.Context, events.Command) error) error {
	if name == "" {
		return errors.New("consume commands: the consumer needs a name")
	}
	return c.retry(ctx, "consume commands", c.isFinal, func() error {
		consumer, err := c.durable(ctx, name)
		if err != nil {
			return err
		}
		return each(ctx, consumer, func(msg jetstream.Msg) error {
			cmd, err := decode(msg.Subject(), msg.Data())
			if err != nil {
				return err
			}
			release := delayRedelivery(msg)
			defer release()
			if err := c.apply(ctx, cmd, func() error { return handle(ctx, cmd) }); err != nil {
				return err
			}
			return msg.Ack()
		})
	})
}

func (c *Client) durable(ctx context.Context, name string) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	consumer, err := c.js.CreateOrUpdateConsumer(ctx, c.world.CommandStream(), jetstream.ConsumerConfig{
		Durable:       name,
		FilterSubject: string(c.world) + ".command.>",
		AckPolicy:     jetstream.AckExplicitPolicy,
		AckWait:       ackWait,
		// With more in flight, a redelivery would arrive after newer commands.
		MaxAckPending: 1,
	})
	if errors.Is(err, jetstream.ErrInvalidConsumerName) {
		err = finalError{err}
	}
	return consumer, err
}

// delayRedelivery keeps the server from delivering msg again until it is released.
func delayRedelivery(msg jetstream.Msg) (release func()) {
	released := make(chan struct{})
	go func() {
		for tick := time.Tick(heartbeat); ; {
			select {
			case <-tick:
				_ = msg.InProgress() // at worst the command is repeated
			case <-released:
				return
			}
		}
	}()
	return func() { close(released) }
}

// each passes on a consumer's messages until the first error.
func each(ctx context.Context, consumer jetstream.Consumer, take func(jetstream.Msg) error) error {
	messages, err := consumer.Messages(jetstream.PullMaxMessages(readAhead), jetstream.PullHeartbeat(heartbeat))
	if err != nil {
		return err
	}
	defer messages.Stop()
	for ctx.Err() == nil {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		switch {
		case err == nil:
			err = take(msg)
		case errors.Is(err, jetstream.ErrConnectionClosed):
			err = nats.ErrConnectionClosed // as every other call has it
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func decode(subject string, data []byte) (cmd events.Command, err error) {
	if err := json.Unmarshal(data, &cmd); err != nil {
		return cmd, finalError{fmt.Errorf("decode command on %q: %w", subject, err)}
	}
	return cmd, nil
}
