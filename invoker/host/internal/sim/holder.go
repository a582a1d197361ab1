package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/invoker/host/internal/partition"
	"github.com/throughline-engine/throughline/persist/record"
)

// These are far smaller than a real world's, so that a short run forgets, trims and compacts.
const (
	dedupeWindow  = time.Minute
	keepCommands  = 40 * time.Second
	repairWindow  = 2 * syncInterval
	snapshotBytes = 4 << 10
)

// A holder is a process that tries to play one partition.
type holder struct {
	*process
	world *world
	share record.Partition
	store *store
	// ctx ends when the holder is told to give up.
	ctx    context.Context
	cancel context.CancelFunc
	// driver is nil until the partition is being played, and reading is set once it has read the stream.
	driver  *driver
	reading bool
	// saving is set during a save or a load, which run one at a time.
	saving bool
}

// startHolder gives a partition to a new process, whether or not the last one has ended.
func (w *world) startHolder(index int) {
	h := &holder{world: w, share: record.Partition{Index: index, Count: len(w.holders)}}
	h.process = w.newProcess(fmt.Sprintf("p%d/%s", index, w.newID()))
	h.chooseSkew()
	h.ctx, h.cancel = context.WithCancel(context.Background())
	h.store = w.chooseDisk(index).open(h.process)
	w.holders[index] = h
	w.alive = append(slices.DeleteFunc(w.alive, func(h *holder) bool { return h.dead }), h)
	w.spawn(h.process, "main", func() {
		h.sleep(h.upTo(50 * time.Millisecond))
		err := h.run()
		h.tracef("exits: %v", err)
		if h.mustNotEndWith(err) {
			h.failf("%s stopped: %v", h.name, err)
		}
		h.dead = true
	})
}

// chooseDisk returns the only disk of a single process. In a cluster it returns any free copy of
// the partition, however old, or an empty disk.
func (w *world) chooseDisk(index int) *disk {
	if w.logs == nil {
		return w.disks[0][0]
	}
	at := w.random.IntN(len(w.disks[index]))
	if d := w.disks[index][at]; d.locked() || w.oneIn(8) {
		w.disks[index][at] = newDisk()
	}
	return w.disks[index][at]
}

// mustNotEndWith reports whether an error would need an operator. No injected fault excuses that.
func (h *holder) mustNotEndWith(err error) bool {
	if errors.Is(err, backend.ErrUnusable) {
		return h.world.holds(h) // A process from before a restore may be refused.
	}
	return errors.As(err, new(*backend.LossError)) || errors.Is(err, eventlog.ErrForked) ||
		errors.As(err, new(backend.LocalError)) && !errors.Is(err, errDisk)
}

func (h *holder) run() (err error) {
	w := h.world
	cfg := partition.Config{
		World: worldName, Share: h.share, Log: backend.NoLog{}, NewID: h.newID, SlowestCursor: w.slowestCursor,
		DedupeWindow: dedupeWindow, RepairWindow: repairWindow, IdleAfter: w.idleAfter,
		Logger: h.logger(), InvokerLogger: h.logger(), Seed: 1,
		Connect:      func(ctx context.Context) (backend.Bus, error) { return w.server.connect(ctx, h.process) },
		Committing:   func(e *record.Entry) func() { h.reading = h.reading || len(e.Read) > 0; return func() {} },
		ClockStepped: func() {},
		MaxMemory:    func() int { return w.maxMemory },
	}
	var log *eventlog.Writer
	if w.logs != nil {
		if log, err = h.takeOver(); err != nil {
			return err
		}
		cfg.Log, cfg.Generation, cfg.Seed = log, log.Generation.Name, log.Generation.Seed()
		cfg.Share, h.share = log.Generation.Share(h.share.Index), log.Generation.Share(h.share.Index)
	}
	cfg.Store, cfg.Content = h.store, contentOf(w.version)
	if h.driver, err = newDriver(h.process, cfg); err != nil {
		return backend.LocalError{Err: err}
	}
	if w.version > w.playedVersion {
		w.playedVersion = w.version
		h.count(patch)
	}
	if log != nil {
		h.spawn(h.process, "compact", func() { log.Maintain(h.ctx, h.store, snapshotBytes, h.driver.client.Snapshot) })
	}
	return h.driver.run()
}

// takeOver brings the store up to date with the partition's log, and fences that.
func (h *holder) takeOver() (*eventlog.Writer, error) {
	cluster := h.world.logs.cluster(h.process)
	generation, err := cluster.Join(h.ctx, h.share.Count)
	if err != nil {
		return nil, err
	}
	// A process that has slept through a restore sets the routing of the former world.
	if h.world.server.routeAmong = 0; generation.Routed && h.oneIn(8) {
		h.count(notRouted)
	} else if generation.Routed {
		h.world.server.routeAmong = generation.Partitions
	}
	emptied := false
	replica, err := cluster.Log(generation, h.share.Index).OpenReplica(h.ctx, h.store, func() (backend.Store, error) {
		*h.store.disk, emptied = *newDisk(), true
		h.store = h.store.disk.open(h.process)
		return h.store, nil
	})
	if err != nil {
		return nil, err
	}
	defer replica.Close()
	seeded := emptied && h.store.Head().Log.Entries > 0
	if err := replica.CatchUp(h.ctx); err != nil {
		return nil, err
	}
	log, err := replica.TakeOver(h.ctx)
	switch {
	case err != nil || log.Start == 0:
	case seeded:
		h.count(failoverFromSnapshot)
	default:
		h.count(failover)
	}
	return log, err
}

// playing reports whether the partition has been opened, and has not stopped.
func (h *holder) playing() bool {
	return h != nil && !h.dead && h.driver != nil && h.driver.stop == nil
}

// loseLease stops a holder that has been replaced, as it would on finding that its lease is gone.
func (h *holder) loseLease() {
	h.spawn(h.process, "lease", func() {
		h.sleep(h.upTo(4 * time.Second))
		if h.cancel(); h.driver != nil {
			h.driver.step(partition.Abort{})
		}
	})
}
