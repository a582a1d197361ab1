package cli

import (
	"context"
	"errors"
	"fmt"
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
	defer r.close()

	var ack *jetstream.PubAck
	err = r.within(ctx, func(ctx context.Context) (err error) {
		ack, err = r.js.Publish(ctx, subject, []byte(e.Data), jetstream.WithMsgID(e.ID))
		return err
	})
	switch {
	case err != nil && ctx.Err() != nil:
		return errors.New("send event: interrupted before the stream confirmed it")
	case err != nil:
		return fmt.Errorf("send event: %w", err)
	case ack.Duplicate:
		return con.printf("already sent as event %d", ack.Sequence)
	}
	return con.printf("sent as event %d", ack.Sequence)
}
