package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/internal/jsapi"
)

const (
	attemptTimeout = 5 * time.Second
	firstPause     = 20 * time.Millisecond
	longestPause   = 2 * time.Second
)

// Config describes a Client. Its zero value is ready to use.
type Config struct {
	// World defaults to [events.DefaultWorld].
	World events.World
	// Domain is the JetStream domain that holds the world's streams. It is needed only if the
	// connection is to a leaf node outside that domain.
	Domain string
	// Patience is how long a call retries before it fails, a minute by default.
	// Keep it below the orchestrator's dedupe window, past which a retried event
	// could count twice.
	Patience time.Duration
	// Logger hears of each failure that is retried. The default is [slog.Default].
	Logger *slog.Logger
}

// A Client speaks to one world. It is safe for concurrent use.
type Client struct {
	conn     *nats.Conn
	js       jetstream.JetStream
	world    events.World
	patience time.Duration
	log      *slog.Logger
}

// New returns a Client on conn, which stays the caller's to close. Connect with
// nats.MaxReconnects(-1), or a long outage closes the connection for good.
func New(conn *nats.Conn, cfg Config) (*Client, error) {
	c := &Client{
		conn:     conn,
		world:    cmp.Or(cfg.World, events.DefaultWorld),
		patience: cmp.Or(cfg.Patience, time.Minute),
		log:      cmp.Or(cfg.Logger, slog.Default()),
	}
	err := c.world.Validate()
	if err == nil {
		c.js, err = jsapi.Open(conn, cfg.Domain)
	}
	if err != nil {
		return nil, fmt.Errorf("make client: %w", err)
	}
	return c, nil
}

// A finalError is one that trying again cannot fix.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

func (c *Client) isFinal(err error) bool {
	if _, final := errors.AsType[finalError](err); final || c.conn.IsClosed() {
		return true
	}
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && api.Code < http.StatusInternalServerError && !errors.Is(err, jetstream.ErrConsumerNotFound)
}

// call retries one exchange with the server for as long as the Client's patience.
func (c *Client) call(ctx context.Context, what string, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	return c.retry(ctx, what, c.isFinal, func() error {
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		return attempt(ctx)
	})
}

// retry repeats attempt until it succeeds, its error is final, or ctx ends.
func (c *Client) retry(ctx context.Context, what string, final func(error) bool, attempt func() error) error {
	var last error
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		if last = attempt(); last == nil {
			return nil
		}
		if ctx.Err() != nil {
			break
		}
		if final(last) {
			return fmt.Errorf("%s: %w", what, last)
		}
		c.log.WarnContext(ctx, "trying again", "to", what, "error", last)
		select {
		case <-time.After(pause/2 + rand.N(pause/2)): // so that shards do not return in step
		case <-ctx.Done():
		}
	}
	if last == nil || errors.Is(last, ctx.Err()) {
		return fmt.Errorf("%s: %w", what, context.Cause(ctx))
	}
	return fmt.Errorf("%s: %w, after: %w", what, context.Cause(ctx), last)
}

// apply repeats a game's handler until it succeeds or ctx ends.
func (c *Client) apply(ctx context.Context, cmd events.Command, handle func() error) error {
	return c.retry(ctx, "handle command "+cmd.ID, func(error) bool { return false }, handle)
}
