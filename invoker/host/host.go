package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/metrics"
	"github.com/throughline-engine/throughline/invoker/host/internal/partition"
	"github.com/throughline-engine/throughline/invoker/host/internal/reload"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/persist"
)

// A Host is a running orchestrator. By itself it holds the one partition that is the whole
// world. In a cluster it holds some, and its methods reach the rest through NATS.
type Host struct {
	cfg     Config
	library *reload.Library
	meters  *metrics.Meters
	conn    *nats.Conn
	js      jetstream.JetStream
	natsURL string
	// server is nil unless NATS is embedded.
	server   *natsbus.Server
	router   *route.Router
	commands *commands.Handlers
	// serveCommands answers queries and admin commands.
	serveCommands func(context.Context) error
	// http is nil if the HTTP routes are off.
	http *net.TCPListener
	// api is where the game's routes are served, which may be http, or nil if they are off.
	api *net.TCPListener
	// closers release the above, last first.
	closers []func() error

	// done closes when err is set.
	done chan struct{}
	err  error
}

// Start opens the store, connects to NATS and returns once events are being read, or in a
// cluster once it has joined. When ctx ends the host commits what it has read, publishes
// what it can, hands on its partitions and stops.
func Start(ctx context.Context, cfg Config) (*Host, error) {
	h := &Host{cfg: cfg.withDefaults(), meters: metrics.New(), done: make(chan struct{})}
	if err := h.cfg.validate(); err != nil {
		return nil, fmt.Errorf("start host: %w", err)
	}
	play, ready, err := h.open(ctx)
	if err != nil {
		_ = h.close() // the first error is the cause
		close(h.done)
		return nil, err
	}
	go func() {
		defer close(h.done)
		err := h.run(ctx, play)
		if closing := h.close(); err == nil {
			err = closing
		}
		h.err = err
	}()
	select {
	case <-ready:
		return h, nil
	case <-h.done:
		if h.err == nil {
			return nil, ctx.Err()
		}
		return nil, h.err
	}
}

// A player runs until it fails or ctx ends, or has finished its work after stop.
type player func(ctx, stop context.Context) error

func (h *Host) open(ctx context.Context) (play player, ready <-chan struct{}, err error) {
	if h.library, err = h.cfg.openLibrary(); err != nil {
		return nil, nil, err
	}
	if h.cfg.Partitions == 0 {
		play, ready, err = h.openSingle()
	} else {
		play, ready, err = h.openMember(ctx)
	}
	if err == nil {
		h.serveCommands, err = h.commands.Listen(h.done)
	}
	if err == nil && h.cfg.HTTP != "" {
		err = h.listenHTTP()
	}
	if h.api = h.http; err == nil && h.cfg.API != "" {
		err = h.listenAPI()
	}
	return play, ready, err
}

// runnerConfig has all that is the same for a partition of a cluster and for a whole world.
func (h *Host) runnerConfig(store *persist.Store, log *slog.Logger) runner.Config {
	c := h.cfg
	return runner.Config{
		Store: store, Streams: c.streams(), Committed: h.meters.Committed, Thought: h.meters.Thought,
		Partition: partition.Config{
			Content: h.library.Current().Content, World: c.World, AcceptLoss: c.AcceptLoss,
			DedupeWindow: c.Streams.DedupeWindow, RepairWindow: c.repairWindow(), IdleAfter: c.IdleAfter,
			MaxMemory: h.memoryShare, Parallel: OnAllCores,
			Logger: log, InvokerLogger: h.meters.CountFaults(log), ClockStepped: h.meters.ClockStepped,
		},
	}
}

// memoryShare divides the limit on memory among the partitions that this process holds.
func (h *Host) memoryShare() int {
	if h.cfg.Partitions == 0 {
		return h.cfg.MaxMemoryBytes
	}
	return h.cfg.MaxMemoryBytes / max(h.router.Held(), 1)
}

func (h *Host) connect() (err error) {
	if h.cfg.NATS.URL != "" {
		if h.conn, err = natsbus.Connect(h.cfg.NATS); err == nil {
			h.natsURL = "nats://" + h.conn.ConnectedAddr()
		}
	} else {
		var server *natsbus.Server
		if server, err = natsbus.StartServer(h.cfg.Server); err != nil {
			return err
		}
		h.closers = append(h.closers, func() error { server.Close(); return nil })
		if h.cfg.Streams, err = server.Fit(context.Background(), h.cfg.Streams); err != nil {
			return err
		}
		h.server, h.natsURL = server, server.URL()
		h.conn, err = server.Connect()
	}
	if err == nil {
		h.closers = append(h.closers, func() error { h.conn.Close(); return nil })
		h.js, err = natsbus.JetStream(h.conn, h.cfg.NATS.Domain)
	}
	return err
}

func (h *Host) close() (err error) {
	for _, release := range slices.Backward(h.closers) {
		err = errors.Join(err, release())
	}
	return err
}

// run returns the first error of any part. Requests are answered until play has finished.
func (h *Host) run(stop context.Context, play player) error {
	running, finish := context.WithCancel(context.WithoutCancel(stop))
	defer finish()
	parts, ctx := errgroup.WithContext(running)
	if h.api != nil {
		parts.Go(func() error { return h.serveHTTP(ctx) })
	}
	if h.server != nil {
		parts.Go(func() error { return h.server.Watch(ctx) })
	}
	parts.Go(func() error { return h.serveCommands(ctx) })
	parts.Go(func() error {
		defer finish()
		return play(ctx, stop)
	})
	return parts.Wait()
}

// NATSURL returns the address that game servers connect to. It holds no
// password or token, so it is safe to show.
func (h *Host) NATSURL() string { return h.natsURL }

// HTTPAddr returns the host and port of the HTTP routes, or "" if they are off.
func (h *Host) HTTPAddr() string {
	if h.http == nil {
		return ""
	}
	return h.http.Addr().String()
}

// APIAddr returns the host and port of the game's routes under /v1/, or "" if they are off.
func (h *Host) APIAddr() string {
	if h.api == nil {
		return ""
	}
	return h.api.Addr().String()
}

// Stuck reports that play is blocked inside this process, in a node or on its disk, so that a restart
// may help. A process that only waits for NATS is not stuck, although it is not ready.
func (h *Host) Stuck() bool { return slices.ContainsFunc(h.router.Runners(), (*runner.Runner).Stuck) }

// Wait returns when the host has stopped and released everything: nil after its
// context ended, or else the reason why it could not go on.
func (h *Host) Wait() error {
	<-h.done
	return h.err
}
