package host

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/throughline-engine/throughline/invoker/host/internal/cluster"
	"github.com/throughline-engine/throughline/persist"
)

// leasePoll is how often a process that is ready for a partition asks for its lease.
const leasePoll = 100 * time.Millisecond

// A fatal error is this process's own, so it stops and leaves its partitions to others. Any
// other ends only a tenure, and the next starts afresh from the log.
type fatal struct{ error }

func (f fatal) Unwrap() error { return f.error }

// A seat is a partition's place in a cluster, for as long as this process holds it.
type seat struct {
	*member
	index      int
	generation cluster.Generation
	lease      *cluster.Lease
	log        *cluster.Writer
	// snapshot is one that was the latest when the tenure began.
	snapshot cluster.Snapshot
}

// epochAfter returns one that no other partition uses, since command ids are made from it.
func (s *seat) epochAfter(epoch uint64) uint64 {
	return (epoch/cluster.MaxPartitions+1)*cluster.MaxPartitions + uint64(s.index)
}

// seed is the same for all partitions, as it would be for a whole world.
func (s *seat) seed() uint64 { return xxhash.Sum64String(s.generation.Name) }

// A tenure is this process's work on one partition: it copies it while another still writes,
// then takes the lease, fences the log, and plays until it is stopped or shut out.
type tenure struct {
	*member
	index int
	stop  context.CancelFunc
	// vacant says that no live process claims the partition, and vacated is told when it turns so.
	vacant  atomic.Bool
	vacated chan struct{}
	// warm says that the copy has caught up.
	warm  atomic.Bool
	lease atomic.Pointer[cluster.Lease]
	// over is set, after err, once the lease has been released.
	over atomic.Bool
	err  error
}

func (m *member) dirOf(index int) string {
	return filepath.Join(m.cfg.Data, "partitions", strconv.Itoa(index))
}

func (t *tenure) run(ctx, stop context.Context) error {
	// Until it plays, it has no work to finish.
	preparing, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(stop, cancel)()
	generation, err := t.cluster.Join(preparing, t.cfg.Partitions)
	if err != nil {
		return unlessEnded(preparing, err)
	}
	log := t.cluster.Log(generation, t.index)
	local, err := openReplica(preparing, t.cluster, log, t.dirOf(t.index), t.cfg.Store)
	if err != nil {
		return unlessEnded(preparing, err)
	}
	err = t.hold(ctx, preparing, &seat{member: t.member, index: t.index, generation: generation, snapshot: local.snapshot}, log, local)
	_ = local.close() // nothing counts that is only there

	switch {
	case errors.Is(err, errForked) && !t.cfg.AcceptLoss:
		return &lossError{cause: err}
	case errors.Is(err, errForked), errors.Is(err, persist.ErrDamaged):
		return errors.Join(errors.New("dropped the local copy: "+err.Error()), os.RemoveAll(t.dirOf(t.index)))
	}
	return unlessEnded(preparing, err)
}

func (t *tenure) hold(ctx, stop context.Context, s *seat, log cluster.Log, local *replica) (err error) {
	if s.lease, err = t.awaitLease(stop, log, local); err != nil {
		return err
	}
	t.lease.Store(s.lease)
	signal(t.nudged)
	ctx, cancel := context.WithCancelCause(ctx)
	kept := make(chan struct{})
	go func() {
		defer close(kept)
		cancel(s.lease.Keep(ctx))
	}()
	defer func() {
		if lost := context.Cause(ctx); errors.Is(lost, cluster.ErrLeased) {
			err = lost
		}
		cancel(nil)
		<-kept
		s.lease.Release(ctx)
	}()
	// A stop that NATS does not let finish is given up. What was not committed is read again.
	defer context.AfterFunc(stop, func() { time.AfterFunc(2*drainWait, func() { cancel(nil) }) })()

	if s.log, err = log.Fence(ctx); err != nil {
		return err
	}
	// A restore empties the old logs, so a fence there meets no resistance.
	if present, err := t.cluster.Generation(ctx); err != nil || present != s.generation {
		return cmp.Or(err, errors.New("a restore has replaced the world"))
	}
	if err := local.follow(ctx, s.log.Start); err != nil {
		return err
	}
	if local.reader.Close(); !local.met {
		return errForked
	}
	return t.play(ctx, stop, s, local.Store)
}

// awaitLease keeps the copy up with the log until it has the lease.
func (t *tenure) awaitLease(ctx context.Context, log cluster.Log, local *replica) (*cluster.Lease, error) {
	for {
		end, err := log.End(ctx)
		if err == nil {
			err = local.follow(ctx, end)
		}
		if err != nil {
			return nil, err
		}
		if !t.warm.Swap(true) {
			signal(t.nudged)
		}
		if t.vacant.Load() {
			if lease, err := t.cluster.Acquire(ctx, t.index, t.id); err == nil {
				return lease, nil
			}
		}
		select {
		case <-t.vacated:
		case <-time.After(leasePoll):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (t *tenure) play(ctx, stop context.Context, s *seat, store *persist.Store) error {
	cfg := t.cfg
	cfg.Logger = cfg.Logger.With("partition", t.index)
	e, err := newEngine(store, cfg, t.meters, s)
	if err != nil {
		return fatal{err}
	}
	p := newPartition(e, t.conn)
	t.held[t.index].Store(p)
	defer t.held[t.index].Store(nil)
	cfg.Logger.Info("took a partition")
	defer cfg.Logger.Info("gave up a partition")
	err = p.run(ctx, stop)
	e.mu.Lock()
	defer e.mu.Unlock()
	if own := cmp.Or(e.err, store.Err()); own != nil {
		return fatal{own}
	}
	return err
}
