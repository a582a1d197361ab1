package api

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/throughline-engine/throughline/events/client"
)

// A backend serves the routes that need NATS, on one connection.
type backend struct {
	cfg    Config
	conn   *nats.Conn
	client *client.Client
	poller *client.Poller
	zones  *zones
	// polls counts the requests for commands, and bodies the bytes of all other requests.
	polls, bodies *semaphore.Weighted
}

func openBackend(ctx context.Context, connect func() (*nats.Conn, error), cfg Config) (*backend, error) {
	conn, err := connect()
	if err != nil {
		return nil, err
	}
	// A failure that lasts is told to the game. Logged, it would come once for each request that is held.
	c, err := client.New(conn, client.Config{World: cfg.World, Domain: cfg.Domain, Patience: cfg.Patience, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		conn.Close()
		return nil, err
	}
	context.AfterFunc(ctx, conn.Close)
	return &backend{
		cfg: cfg, conn: conn, client: c, poller: c.NewPoller(ctx), zones: newZones(conn, cfg.World),
		polls: semaphore.NewWeighted(cfg.MaxPolls), bodies: semaphore.NewWeighted(maxHeldBytes),
	}, nil
}

// onceItWorks is [sync.OnceValues], except that the next call tries again after a failure.
func onceItWorks(open func() (*backend, error)) func() (*backend, error) {
	var (
		opened  atomic.Pointer[backend]
		opening singleflight.Group
	)
	return func() (*backend, error) {
		if b := opened.Load(); b != nil {
			return b, nil
		}
		_, err, _ := opening.Do("", func() (any, error) {
			if opened.Load() != nil {
				return nil, nil
			}
			b, err := open()
			opened.Store(b)
			return nil, err
		})
		return opened.Load(), err
	}
}

// watchDenials returns a check of whether NATS has denied this login a subject since. NATS says so only
// to the connection, so without the check a denied message looks like one that nobody answered.
func (b *backend) watchDenials() (denied func() error) {
	before := b.conn.LastError()
	return func() error {
		if last := b.conn.LastError(); errors.Is(last, nats.ErrPermissionViolation) && !errors.Is(last, before) {
			return unavailable("the orchestrator's NATS login lacks a permission that the HTTP API needs: %v", last)
		}
		return nil
	}
}
