package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/invoker/host/admin"
)

// remoteFlags are embedded by the commands that talk to a running orchestrator.
type remoteFlags struct {
	NATS    string        `name:"nats" env:"THROUGHLINE_NATS,NATS_URL" default:"nats://127.0.0.1:4222" help:"Where the orchestrator's NATS is."`
	World   events.World  `default:"game" help:"The world's name."`
	Timeout time.Duration `env:"THROUGHLINE_TIMEOUT,NATS_TIMEOUT" default:"5s" help:"How long to wait for an answer."`
	Login   loginFlags    `embed:"" group:"login"`
}

// A remote is a connection to a running world.
type remote struct {
	conn    *nats.Conn
	js      jetstream.JetStream
	world   events.World
	timeout time.Duration
}

func (f remoteFlags) connect() (*remote, error) {
	conn, err := natsbus.Connect(f.Login.clientConfig(f.NATS))
	if err != nil {
		return nil, err
	}
	js, err := natsbus.JetStream(conn, f.Login.Domain)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &remote{conn: conn, js: js, world: f.World, timeout: f.Timeout}, nil
}

// describe puts a failure of NATS in the user's terms.
func (r *remote) describe(err error) error {
	is := func(target error) bool { return errors.Is(err, target) }
	switch {
	case is(nats.ErrNoResponders), is(jetstream.ErrNoStreamResponse), is(jetstream.ErrStreamNotFound):
		return fmt.Errorf("nothing serves the world %q at %s", r.world, r.conn.ConnectedAddr())
	case is(context.DeadlineExceeded):
		// NATS reports a forbidden subject on the connection, and leaves the request unanswered.
		if refusal := r.conn.LastError(); errors.Is(refusal, nats.ErrPermissionViolation) {
			return refusal
		}
		return fmt.Errorf("no answer in %s", r.timeout)
	}
	return err
}

// runAdmin connects for one admin command.
func runAdmin[Q, A any](ctx context.Context, con console, flags remoteFlags, command admin.Command[Q, A], request Q) (none A, _ error) {
	r, err := flags.connect()
	if err != nil {
		return none, err
	}
	defer r.conn.Close()
	return sendAdmin(ctx, r, con.progress(), command, request)
}

// sendAdmin sends an admin command. If no answer comes, its error says whether the work may be done.
func sendAdmin[Q, A any](ctx context.Context, r *remote, progress host.Progress, command admin.Command[Q, A], request Q) (A, error) {
	begun := false
	client := admin.Client{Conn: r.conn, World: r.world, Timeout: r.timeout, Progress: func(stage string, done int) {
		begun = true
		progress(stage, done)
	}}
	answer, err := command.Send(ctx, client, request)
	switch _, refused := errors.AsType[*invoker.QueryError](err); {
	case err == nil || refused:
		return answer, err
	case ctx.Err() != nil:
		return answer, errors.New("interrupted, but the server may still finish it")
	case begun:
		return answer, fmt.Errorf("lost the server, which may or may not have finished it: %w", r.describe(err))
	}
	return answer, r.describe(err)
}

// query returns the answer to a query, or the error in it.
func (r *remote) query(ctx context.Context, subject, args string) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	msg, err := r.conn.RequestWithContext(ctx, subject, []byte(args))
	if err != nil {
		return nil, r.describe(err)
	}
	var failure struct{ Error *invoker.QueryError }
	if json.Unmarshal(msg.Data, &failure) == nil && failure.Error != nil {
		return nil, failure.Error
	}
	return msg.Data, nil
}
