package client

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/internal/jsapi"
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
	// catchingUp has an element for each owner whose turn it is to use a temporary consumer.
	catchingUp chan struct{}
}

// New returns a Client on conn, which stays the caller's to close. Connect with
// nats.MaxReconnects(-1), or a long outage closes the connection for good.
func New(conn *nats.Conn, cfg Config) (*Client, error) {
	c := &Client{
		conn:       conn,
		world:      cmp.Or(cfg.World, events.DefaultWorld),
		patience:   cmp.Or(cfg.Patience, time.Minute),
		log:        cmp.Or(cfg.Logger, slog.Default()),
		catchingUp: make(chan struct{}, maxCatchingUp),
	}
	err := c.world.Validate()
	if err == nil {
		c.js, err = jsapi.Open(conn, cfg.Domain, jetstream.WithPublishAsyncTimeout(attemptTimeout))
	}
	if err != nil {
		return nil, fmt.Errorf("make client: %w", err)
	}
	return c, nil
}
