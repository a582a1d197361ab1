package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
)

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
	defer r.close()
	if err := c.follow(ctx, con, r); err != nil {
		return fmt.Errorf("watch commands: %w", err)
	}
	return nil
}

func (c *watchCommand) follow(ctx context.Context, con console, r *remote) error {
	subject := r.world.CommandSubject(events.Owner(cmp.Or(c.Owner, "*.*")), ">")
	var consumer jetstream.Consumer
	err := r.within(ctx, func(ctx context.Context) error {
		stream, err := r.js.Stream(ctx, r.world.CommandStream())
		if err != nil {
			return err
		}
		// "Now" is fixed as a sequence, or a reconnect before the first command
		// would move it and skip some.
		cfg := jetstream.OrderedConsumerConfig{FilterSubjects: []string{subject}}
		if !c.All {
			cfg.DeliverPolicy, cfg.OptStartSeq = jetstream.DeliverByStartSequencePolicy, stream.CachedInfo().State.LastSeq+1
		}
		consumer, err = stream.OrderedConsumer(ctx, cfg)
		return err
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages()
	if err != nil {
		return err
	}
	// Next does not heed its context while it waits for a server to come back,
	// but gives up when the connection closes.
	defer context.AfterFunc(ctx, r.close)()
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
