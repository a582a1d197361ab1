package host

import (
	"context"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/persist"
)

// A partition is a store and its engine, with the goroutines that join them to NATS.
type partition struct {
	cfg    Config
	store  *persist.Store
	engine *engine
	conn   *nats.Conn
	router *route.Router
	// seat is nil outside a cluster.
	seat *seat

	// bus is set while events are being read, which is what "ready" means, and ready
	// closes the first time.
	bus   atomic.Pointer[streams.Bus]
	ready chan struct{}
	// life ends when the partition begins to stop, for whatever reason.
	life context.Context
	end  context.CancelFunc
	// rejoin ends the present link to the streams, so that a new one reconciles.
	rejoin atomic.Pointer[context.CancelFunc]
	// chore is held by the one save, load, sweep or census that is running.
	chore chan struct{}
}

func newPartition(e *engine, conn *nats.Conn) *partition {
	p := &partition{
		cfg: e.cfg, store: e.store, engine: e, conn: conn, seat: e.seat,
		ready: make(chan struct{}), chore: make(chan struct{}, 1),
	}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

// run returns the first error of any part. The parts outlive stop, because the link needs
// them to finish its work.
func (p *partition) run(ctx, stop context.Context) error {
	defer context.AfterFunc(ctx, p.end)()
	// The store is closed next, and long work may still be reading it.
	defer func() { p.chore <- struct{}{} }()
	defer p.engine.stop()
	defer p.end()
	senses, err := gather(p.conn, p.cfg.World.SenseSubject("*"), p.life.Done(), p.holdsZone)
	if err != nil {
		return err
	}
	parts, running := errgroup.WithContext(p.life)
	context.AfterFunc(running, p.end)
	start := func(part func(context.Context) error) { parts.Go(func() error { return part(running) }) }
	start(p.engine.commitLoop)
	start(p.store.Maintain)
	start(func(ctx context.Context) error { return every(ctx, p.cfg.IdleAfter, p.engine.evict) })
	start(func(ctx context.Context) error { return p.serveLive(ctx, senses) })
	if p.seat != nil {
		start(p.snapshotLoop)
		start(p.serveVerbs)
	}
	start(func(ctx context.Context) error {
		err := p.link(ctx, stop)
		if err == nil {
			p.end()
		}
		return err
	})
	return parts.Wait()
}

// current reports that no other process can have taken the partition.
func (p *partition) current() bool { return p.seat == nil || p.seat.lease.Fresh() }

// whileAlive returns a context that also ends with the partition.
func (p *partition) whileAlive(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	detach := context.AfterFunc(p.life, cancel)
	return ctx, func() {
		detach()
		cancel()
	}
}

// alone runs long work once any other has ended. Its context also ends with the partition.
func (p *partition) alone(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := p.whileAlive(ctx)
	defer cancel()
	release, err := take(ctx, p.chore)
	if err != nil {
		return err
	}
	defer release()
	return work(ctx)
}
