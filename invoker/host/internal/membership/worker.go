package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/invoker/host/internal/watchdog"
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
	disk      watchdog.Watchdog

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
	// It may set these at any time.
	answering, hung atomic.Bool
}

// addTo adds the worker's partition to its process's announcement.
func (w *worker) addTo(self *Member) {
	lease := w.lease.Load()
	if lease == nil {
		self.Copies[w.partition] = w.caughtUp.Load()
		return
	}
	hold := Hold{Since: lease.Since, Silent: !w.answering.Load() || !lease.Fresh()}
	if store := w.playing.Load(); store != nil {
		hold.Cursor = store.Head().Cursor.Sequence
	}
	self.Holds[w.partition] = hold
}

func (w *worker) setAnswering(answering bool) {
	w.answering.Store(answering)
	signal(w.changed)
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
		defer w.disk.Begin(watchdog.Bulk).End()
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
	opening := w.disk.Begin(watchdog.Bulk)
	store, err := w.cfg.Folder.open(w.partition)
	opening.End()
	if err != nil {
		return backend.LocalError{Err: err}
	}
	// An error in closing loses nothing, since the log has every commit.
	defer func() {
		if store != nil {
			defer w.disk.Begin(0).End()
			_ = store.Close()
		}
	}()
	replica, err := w.cfg.Cluster.Log(generation, w.partition).OpenReplica(stop, w.disk.Store(store), func() (_ backend.Store, err error) {
		defer w.disk.Begin(watchdog.Bulk).End()
		_ = store.Close()
		store, err = w.cfg.Folder.openEmpty(w.partition)
		return w.disk.Store(store), err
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
		return w.cfg.Play(ctx, stop, Assignment{Log: log, Store: store, Lease: lease, Disk: &w.disk, Answering: w.setAnswering})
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

// whileLeased renews the lease while work runs. The work's context ends if the lease is lost, or if
// the work takes too long to stop, as it may while NATS is down. The lease is then released without
// waiting for the work, which a hung disk may hold for ever.
func (w *worker) whileLeased(ctx, stop context.Context, lease *Lease, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	var stopping watchdog.Operation
	renewing.Go(func() {
		cancel(lease.Keep(ctx))
		lease.Release(ctx)
		stopping = w.disk.Begin(0) // The work waits for all that uses the store.
	})
	defer context.AfterFunc(stop, func() { time.AfterFunc(w.cfg.StopWait, func() { cancel(nil) }) })()

	err := work(ctx)
	if lost := context.Cause(ctx); errors.Is(lost, ErrLeased) {
		err = lost
	}
	cancel(nil)
	renewing.Wait()
	stopping.End()
	return err
}

// A Folder holds a process's local stores, one for each partition. They are only copies of the logs.
type Folder struct {
	// Scratch is a folder for temporary files, which is emptied at each start.
	Scratch string

	dir     string
	options persist.Options
	lock    *flock.Flock
}

// OpenFolder locks a data folder against other processes, until Close.
func OpenFolder(data string, options persist.Options) (*Folder, error) {
	if persist.Exists(data) {
		return nil, fmt.Errorf("%s holds the store of a single process: restore a backup of it with --partitions, and give another --data", data)
	}
	dir := filepath.Join(data, "partitions")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f := &Folder{Scratch: filepath.Join(dir, "scratch"), dir: dir, options: options, lock: flock.New(filepath.Join(dir, "lock"))}
	if locked, err := f.lock.TryLock(); !locked {
		return nil, fmt.Errorf("open %s: %w", data, cmp.Or(err, persist.ErrLocked))
	}
	if err := errors.Join(os.RemoveAll(f.Scratch), os.Mkdir(f.Scratch, 0o700)); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *Folder) Close() error { return f.lock.Close() }

func (f *Folder) path(partition int) string { return filepath.Join(f.dir, strconv.Itoa(partition)) }

func (f *Folder) remove(partition int) error { return os.RemoveAll(f.path(partition)) }

// open returns a partition's store, or an empty one in place of one that is damaged.
func (f *Folder) open(partition int) (*persist.Store, error) {
	store, err := persist.Open(f.path(partition), f.options)
	if errors.Is(err, persist.ErrDamaged) {
		return f.openEmpty(partition)
	}
	return store, err
}

func (f *Folder) openEmpty(partition int) (*persist.Store, error) {
	if err := f.remove(partition); err != nil {
		return nil, err
	}
	return persist.Open(f.path(partition), f.options)
}
