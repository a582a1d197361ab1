package membership

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/persist"
)

// leasePoll is how often a worker that has caught up asks for the lease.
const leasePoll = 100 * time.Millisecond

// A worker is one attempt to hold a partition. It copies the log while another process may still
// be writing, acquires the lease, takes the log over, and plays until it is stopped or fenced.
type worker struct {
	cfg       Config
	leases    Leases
	process   string
	partition int
	stop      context.CancelFunc

	// vacant says that no live process claims the partition. vacated gets a token when it turns true.
	vacant  atomic.Bool
	vacated chan struct{}

	// The worker sets these in order, and the Process reads them when changed has a token.
	changed  chan<- struct{}
	caughtUp atomic.Bool
	lease    atomic.Pointer[Lease]
	playing  atomic.Pointer[persist.Store]
	err      error
	ended    atomic.Bool
}

// addTo adds the worker's partition to its process's announcement.
func (w *worker) addTo(self *Member) {
	lease := w.lease.Load()
	if lease == nil {
		self.Copies[w.partition] = w.caughtUp.Load()
		return
	}
	hold := Hold{Since: lease.Since}
	if store := w.playing.Load(); store != nil {
		hold.Cursor = store.Head().Cursor.Sequence
	}
	self.Holds[w.partition] = hold
}

func (w *worker) setVacant(vacant bool) {
	if was := w.vacant.Swap(vacant); vacant && !was {
		signal(w.vacated)
	}
}

// run returns once the lease is released and the store is closed. stop must end when ctx does.
func (w *worker) run(ctx, stop context.Context) error {
	switch err := w.copyAndPlay(ctx, stop); {
	case errors.Is(err, eventlog.ErrForked) && !w.cfg.AcceptLoss:
		return &backend.LossError{Cause: err}
	case errors.Is(err, eventlog.ErrForked), errors.Is(err, persist.ErrDamaged):
		// The cause is not wrapped, so that it does not stop the process.
		return errors.Join(errors.New("dropped the local copy: "+err.Error()), w.cfg.Folder.remove(w.partition))
	case stop.Err() != nil:
		return nil
	default:
		return err
	}
}

func (w *worker) copyAndPlay(ctx, stop context.Context) error {
	generation, err := w.cfg.Cluster.Join(stop, w.cfg.Partitions)
	if err != nil {
		return err
	}
	store, err := w.cfg.Folder.open(w.partition)
	if err != nil {
		return backend.LocalError{Err: err}
	}
	// An error in closing loses nothing, since the log has every commit.
	defer func() {
		if store != nil {
			_ = store.Close()
		}
	}()
	replica, err := w.cfg.Cluster.Log(generation, w.partition).OpenReplica(stop, store, func() (_ backend.Store, err error) {
		_ = store.Close()
		store, err = w.cfg.Folder.openEmpty(w.partition)
		return store, err
	})
	if err != nil {
		return err
	}
	defer replica.Close()
	lease, err := w.awaitLease(stop, replica)
	if err != nil {
		return err
	}
	w.lease.Store(lease)
	signal(w.changed)
	return w.whileLeased(ctx, stop, lease, func(ctx context.Context) error {
		log, err := replica.TakeOver(ctx)
		if err != nil {
			return err
		}
		w.playing.Store(store)
		defer w.playing.Store(nil)
		return w.cfg.Play(ctx, stop, Assignment{Log: log, Store: store, Lease: lease})
	})
}

// awaitLease keeps the replica up to date until it has the lease.
func (w *worker) awaitLease(ctx context.Context, replica *eventlog.Replica) (*Lease, error) {
	for {
		if err := replica.CatchUp(ctx); err != nil {
			return nil, err
		}
		if !w.caughtUp.Swap(true) {
			signal(w.changed)
		}
		if w.vacant.Load() {
			if lease, err := w.leases.Acquire(ctx, w.partition, w.process); err == nil {
				return lease, nil
			}
		}
		select {
		case <-w.vacated:
		case <-time.After(leasePoll):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// whileLeased renews the lease while work runs, and then releases it. The work's context ends
// if the lease is lost, or if the work takes too long to stop, as it may while NATS is down.
func (w *worker) whileLeased(ctx, stop context.Context, lease *Lease, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() { cancel(lease.Keep(ctx)) })
	defer context.AfterFunc(stop, func() { time.AfterFunc(w.cfg.StopWait, func() { cancel(nil) }) })()

	err := work(ctx)
	if lost := context.Cause(ctx); errors.Is(lost, ErrLeased) {
		err = lost
	}
	cancel(nil)
	renewing.Wait()
	lease.Release(ctx)
	return err
}
