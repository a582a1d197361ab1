package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
)

type sendCommand struct {
	Owner events.Owner `arg:"" help:"Whom it happened to, such as player.42."`
	Event eventArgs    `embed:""`
}

func (c *sendCommand) Run(ctx context.Context, con console) error {
	return c.Event.publish(ctx, con, c.Event.Remote.World.EventSubject(c.Owner, c.Event.Name))
}

type broadcastCommand struct {
	Event eventArgs `embed:""`
}

func (c *broadcastCommand) Run(ctx context.Context, con console) error {
	return c.Event.publish(ctx, con, c.Event.Remote.World.BroadcastSubject(c.Event.Name))
}

// eventArgs are what send and broadcast share.
type eventArgs struct {
	Name   string      `arg:"" help:"The event's name, such as kill."`
	Data   string      `arg:"" optional:"" name:"json" help:"Its data, a JSON object."`
	ID     string      `name:"id" help:"Events with one id count once within the dedupe window."`
	Remote remoteFlags `embed:""`
}

func (e eventArgs) validate() error {
	if e.ID != printable(strings.TrimSpace(e.ID)) {
		return errors.New("--id must be printable, with no space at either end")
	}
	return errors.Join(events.ValidateName(e.Name), events.Body(e.Data).Validate())
}

// publish returns once the stream has the event, which may not have run yet.
func (e eventArgs) publish(ctx context.Context, con console, subject string) error {
	if err := e.validate(); err != nil {
		return fmt.Errorf("send event: %w", err)
	}
	r, err := e.Remote.connect()
	if err != nil {
		return err
	}
	defer r.conn.Close()

	limited, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	ack, err := r.js.Publish(limited, subject, []byte(e.Data), jetstream.WithMsgID(e.ID))
	switch {
	case err != nil && ctx.Err() != nil:
		return errors.New("send event: interrupted before the stream confirmed it")
	case err != nil:
		return fmt.Errorf("send event: %w", r.describe(err))
	case ack.Duplicate:
		return con.printf("already sent as event %d", ack.Sequence)
	}
	return con.printf("sent as event %d", ack.Sequence)
}

type watchCommand struct {
	Owner  string      `help:"Show only this owner's commands."`
	All    bool        `help:"Start at the oldest command kept, instead of now."`
	Output jsonFlag    `embed:""`
	Remote remoteFlags `embed:""`
}

func (c *watchCommand) Validate() error {
	if c.Owner == "" {
		return nil
	}
	return events.Owner(c.Owner).Validate()
}

func (c *watchCommand) Run(ctx context.Context, con console) error {
	r, err := c.Remote.connect()
	if err != nil {
		return err
	}
	defer r.conn.Close()
	if err := c.follow(ctx, con, r); err != nil {
		return fmt.Errorf("watch commands: %w", err)
	}
	return nil
}

func (c *watchCommand) follow(ctx context.Context, con console, r *remote) error {
	subject := r.world.CommandSubject(events.Owner(cmp.Or(c.Owner, "*.*")), ">")
	limited, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	stream, err := r.js.Stream(limited, r.world.CommandStream())
	if err != nil {
		return r.describe(err)
	}
	// "Now" is fixed as a sequence, or a reconnect before the first command would move it and skip some.
	cfg := jetstream.OrderedConsumerConfig{
		FilterSubjects: []string{subject}, InactiveThreshold: stream.CachedInfo().Config.ConsumerLimits.InactiveThreshold,
	}
	if !c.All {
		cfg.DeliverPolicy, cfg.OptStartSeq = jetstream.DeliverByStartSequencePolicy, stream.CachedInfo().State.LastSeq+1
	}
	consumer, err := stream.OrderedConsumer(limited, cfg)
	if err != nil {
		return r.describe(err)
	}
	// The server ignores a request for more than its max_request_batch.
	messages, err := consumer.Messages(jetstream.PullMaxMessages(min(jetstream.DefaultMaxMessages, cmp.Or(consumer.CachedInfo().Config.MaxRequestBatch, math.MaxInt))))
	if err != nil {
		return err
	}
	// Next ignores its context while it waits for a server to come back,
	// but gives up when the connection closes.
	defer context.AfterFunc(ctx, r.conn.Close)()
	con.note("watching %s", subject)
	for {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		if err := c.show(con, msg); err != nil {
			return err
		}
	}
}

func (c *watchCommand) show(con console, msg jetstream.Msg) error {
	var cmd events.Command
	if err := json.Unmarshal(msg.Data(), &cmd); err != nil {
		con.note("skipped a message on %s: %v", msg.Subject(), err)
		return nil
	}
	if c.Output.JSON {
		return con.json(json.RawMessage(msg.Data()))
	}
	return con.printf("%s  %s  %s  %s", cmd.At.Local().Format("2006-01-02 15:04:05.000"), cmd.Owner, cmd.Name, cmd.Data)
}
