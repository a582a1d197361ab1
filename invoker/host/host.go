package host

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/persist"
)

// A Host is a running orchestrator.
type Host struct {
	cfg     Config
	store   *persist.Store
	engine  *engine
	conn    *nats.Conn
	natsURL string
	// queries, orders and senses carry query, admin and sense messages.
	queries, orders, senses <-chan *nats.Msg
	listener                net.Listener
	// closers release the above, last first.
	closers []func() error

	// bus is set while events are being read, which is what "ready" means.
	bus atomic.Pointer[natsbus.Bus]
	// life ends when the host begins to stop, for whatever reason.
	life context.Context
	// rejoin ends the present link to the streams, so that a new one reconciles.
	rejoin atomic.Pointer[context.CancelFunc]
	// chore is held by the one save, load, sweep or census that is running.
	chore   chan struct{}
	counted censusCache
	// lastEvent is the end of the event stream, as last seen.
	lastEvent atomic.Uint64
	// ready closes the first time that bus is set, and done when err is set.
	ready, done chan struct{}
	err         error
}

// Start opens the store, connects to NATS and returns once events are being
// read. When ctx ends the host commits what it has read, publishes what it can
// and stops.
func Start(ctx context.Context, cfg Config) (*Host, error) {
	h := &Host{cfg: cfg.withDefaults(), ready: make(chan struct{}), done: make(chan struct{}), chore: make(chan struct{}, 1)}
	if err := h.open(); err != nil {
		_ = h.close() // the first error is the cause
		return nil, err
	}
	go func() {
		defer close(h.done)
		err := h.run(ctx)
		if closing := h.close(); err == nil {
			err = closing
		}
		h.err = err
	}()
	select {
	case <-h.ready:
		return h, nil
	case <-h.done:
		if h.err == nil {
			return nil, ctx.Err()
		}
		return nil, h.err
	}
}

// open takes the store's lock first, since the embedded server has none.
func (h *Host) open() (err error) {
	if err := h.cfg.World.Validate(); err != nil {
		return err
	}
	if h.cfg.Data == "" || h.cfg.IdleAfter < 0 {
		return errors.New("start host: want a data folder, and an idle time that is not negative")
	}
	if h.store, err = persist.Open(h.cfg.Data, h.cfg.Store); err != nil {
		return err
	}
	h.closers = append(h.closers, h.store.Close)
	if h.engine, err = newEngine(h.store, h.cfg); err != nil {
		return err
	}
	if err := h.connect(); err != nil {
		return err
	}
	h.closers = append(h.closers, func() error { h.conn.Close(); return nil })
	if err := h.subscribe(); err != nil {
		return err
	}
	return h.listenHTTP()
}

func (h *Host) connect() (err error) {
	if h.cfg.NATS.URL != "" {
		if h.conn, err = natsbus.Connect(h.cfg.NATS); err == nil {
			h.natsURL = "nats://" + h.conn.ConnectedAddr()
		}
		return err
	}
	server, err := natsbus.StartServer(h.cfg.Server)
	if err != nil {
		return err
	}
	h.closers = append(h.closers, func() error { server.Close(); return nil })
	h.natsURL = server.URL()
	h.conn, err = server.Connect()
	return err
}

func (h *Host) close() (err error) {
	for _, release := range slices.Backward(h.closers) {
		err = errors.Join(err, release())
	}
	return err
}

// run returns the first error of any part. The parts outlive stop, because the
// link needs them to finish its work.
func (h *Host) run(stop context.Context) error {
	running, finish := context.WithCancel(context.WithoutCancel(stop))
	defer finish()
	parts, ctx := errgroup.WithContext(running)
	h.life = ctx
	// The store is closed next, and long work may still be reading it.
	defer func() { h.chore <- struct{}{} }()
	defer h.engine.stop()
	parts.Go(func() error { return h.engine.commitLoop(ctx) })
	parts.Go(func() error { return h.store.Maintain(ctx) })
	parts.Go(func() error { return every(ctx, h.cfg.IdleAfter, h.engine.evict) })
	parts.Go(func() error { return h.serveHTTP(ctx) })
	parts.Go(func() error { return h.serveLive(ctx) })
	parts.Go(func() error { return h.serveRequests(ctx, h.queries, h.query) })
	parts.Go(func() error { return h.serveRequests(ctx, h.orders, h.admin) })
	parts.Go(func() error {
		err := h.link(ctx, stop)
		if err == nil {
			finish()
		}
		return err
	})
	return parts.Wait()
}

// NATSURL returns the address that game servers connect to. It holds no
// password or token, so it is safe to show.
func (h *Host) NATSURL() string { return h.natsURL }

// HTTPAddr returns the host and port of the HTTP routes, or "" if they are off.
func (h *Host) HTTPAddr() string {
	if h.listener == nil {
		return ""
	}
	return h.listener.Addr().String()
}

// Wait returns when the host has stopped and released everything: nil after its
// context ended, or else the reason why it could not go on.
func (h *Host) Wait() error {
	<-h.done
	return h.err
}
