// Package runner drives a partition in a real process: with goroutines, the machine's clock, a
// bbolt store and NATS.
package runner

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/partition"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/invoker/host/internal/watchdog"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// Config describes a [Runner]. Every function in it is required.
type Config struct {
	// New fills in Partition's Store, Connect, NewID and Committing.
	Partition partition.Config
	Store     *persist.Store
	// Disk times the partition's uses of the Store.
	Disk    *watchdog.Watchdog
	Streams streams.Config
	// Current reports that no other process can have taken the partition.
	Current func() bool
	// Committed is told of each entry, and of how long it took to write.
	Committed func(*record.Entry, time.Duration)
	// Thought is told how overdue the brains were when they got a turn.
	Thought func(late time.Duration)
}

// A Runner is a partition in this process. It is safe for concurrent use.
type Runner struct {
	partition.Client
	cfg    Config
	driver *driver
	conn   *nats.Conn
	// life ends when the partition has stopped, for whatever reason.
	life context.Context
	end  context.CancelFunc
	// committed holds a token if there has been a commit since it was last read.
	committed chan struct{}
	// exclusive holds a token while a long operation is running.
	exclusive chan struct{}
}

// New restores a partition from its store.
func New(cfg Config, conn *nats.Conn) (*Runner, error) {
	r := &Runner{cfg: cfg, conn: conn, committed: make(chan struct{}, 1), exclusive: make(chan struct{}, 1)}
	wired := cfg.Partition
	wired.Store, wired.NewID, wired.Committing = cfg.Disk.Store(cfg.Store), rand.Text, r.committing
	cfg.Streams.Logger = wired.Logger
	wired.Connect = func(ctx context.Context) (backend.Bus, error) { return streams.Open(ctx, r.conn, cfg.Streams) }
	p, err := partition.New(wired, clock.Now())
	if err != nil {
		return nil, err
	}
	r.driver = newDriver(p)
	r.Client = r.driver.client
	r.life, r.end = context.WithCancel(context.Background())
	return r, nil
}

func (r *Runner) committing(entry *record.Entry) (done func()) {
	began := time.Now()
	return func() {
		r.cfg.Committed(entry, time.Since(began))
		select {
		case r.committed <- struct{}{}:
		default:
		}
	}
}

// Run plays until the partition fails or ctx ends, or until it has finished its work after stop.
// The store may be closed once it returns.
func (r *Runner) Run(ctx, stop context.Context) error {
	d := r.driver
	defer context.AfterFunc(ctx, func() { d.step(partition.Abort{}) })()
	defer context.AfterFunc(stop, func() { d.step(partition.Shutdown{}) })()
	var beside sync.WaitGroup
	beside.Go(func() {
		if err := r.cfg.Store.Maintain(r.life); err != nil {
			d.step(partition.Abort{Err: backend.LocalError{Err: err}})
		}
	})
	if senses, err := r.subscribeToSense(); err != nil {
		d.step(partition.Abort{Err: err})
	} else {
		beside.Go(func() { r.serveLive(senses) })
	}
	d.step(partition.Wake{})

	<-d.stopped
	r.end()
	d.tasks.Wait()
	beside.Wait()
	r.exclusive <- struct{}{} // a long operation may still be reading the store
	if err := r.cfg.Store.Err(); err != nil {
		return backend.LocalError{Err: err}
	}
	return d.err
}

// Store returns the partition's store.
func (r *Runner) Store() *persist.Store { return r.cfg.Store }

// Logger returns the partition's logger.
func (r *Runner) Logger() *slog.Logger { return r.cfg.Partition.Logger }

// Share says which owners are the partition's.
func (r *Runner) Share() record.Partition { return r.cfg.Partition.Share }

// Current reports that no other process can have taken the partition.
func (r *Runner) Current() bool { return r.cfg.Current() }

// Ready closes when events are first being read.
func (r *Runner) Ready() <-chan struct{} { return r.driver.ready }

// Bus returns the streams while events are being read, and otherwise nil. It does not wait for Step.
func (r *Runner) Bus() *streams.Bus { return r.driver.bus.Load() }

// WhileRunning returns a context that also ends with the partition.
func (r *Runner) WhileRunning(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	detach := context.AfterFunc(r.life, cancel)
	return ctx, func() {
		detach()
		cancel()
	}
}

// Exclusive runs a long operation, such as a save, a load or a census, once any other has ended.
// Its context also ends with the partition.
func (r *Runner) Exclusive(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := r.WhileRunning(ctx)
	defer cancel()
	select {
	case r.exclusive <- struct{}{}:
		defer func() { <-r.exclusive }()
		return work(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}
