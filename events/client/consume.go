package client

import (
	"cmp"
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
	// ackWait is how long a dead process holds up the command it was handling. It is over
	// a second, since a game built on the first release reports its progress only that
	// often, and may share the consumer.
	ackWait       = 1250 * time.Millisecond
	progressEvery = 250 * time.Millisecond
	heartbeat     = time.Second
	// pullExpiry is how long a machine that hangs is still offered commands, each of
	// which then waits for ackWait.
	pullExpiry = 2 * heartbeat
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
// a command up. It may take as long as it needs. A command comes again if its process
// crashes or is cut off for over a second, so store its ID with its effect.
func (c *Client) Consume(ctx context.Context, name string, handle func(context.Context, events.Command) error) error {
	if name == "" {
		return errors.New("consume commands: the consumer needs a name")
	}
	// A command whose acknowledgement or progress came late is delivered again before the next.
	var handled jetstream.MsgMetadata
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
			meta, err := msg.Metadata()
			if err != nil {
				return err
			}
			if meta.Sequence.Stream == handled.Sequence.Stream && meta.Timestamp.Equal(handled.Timestamp) {
				return msg.Ack()
			}
			release := delayRedelivery(msg)
			defer release()
			if err := c.apply(ctx, cmd, func() error { return handle(ctx, cmd) }); err != nil {
				return err
			}
			handled = *meta
			return msg.Ack()
		}, jetstream.PullExpiry(pullExpiry))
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
	return consumer, explainCap(err)
}

// explainCap adds the settings to change to an error that says the stream has too many consumers.
func explainCap(err error) error {
	if errors.Is(err, jetstream.ErrMaximumConsumersLimit) {
		return fmt.Errorf("%w (if this lasts, raise max_consumers of the stream or the account, or the server's default_max_consumers)", err)
	}
	return err
}

// delayRedelivery keeps the server from delivering msg again until it is released.
func delayRedelivery(msg jetstream.Msg) (release func()) {
	released := make(chan struct{})
	go func() {
		for tick := time.Tick(progressEvery); ; {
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

// pullSize is the most messages to ask of a consumer at once. The server refuses a pull
// that is over its max_request_batch.
func pullSize(consumer jetstream.Consumer) int {
	return min(readAhead, cmp.Or(consumer.CachedInfo().Config.MaxRequestBatch, readAhead))
}

// each passes on a consumer's messages until the first error.
func each(ctx context.Context, consumer jetstream.Consumer, take func(jetstream.Msg) error, options ...jetstream.PullMessagesOpt) error {
	messages, err := consumer.Messages(append(options, jetstream.PullMaxMessages(pullSize(consumer)), jetstream.PullHeartbeat(heartbeat))...)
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
