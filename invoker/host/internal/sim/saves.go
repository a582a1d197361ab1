package sim

import (
	"context"
	"errors"
	"slices"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/persist/record"
)

// A save is a whole world, with what the model makes of it.
type save struct {
	keys    table
	tallies tallies
	// moved says that it is of a world that is still halted.
	moved bool
}

func (w *world) keepSave(keys table, f Fault) {
	w.saves = append(w.saves, save{keys: keys, tallies: w.model.saved(keys)})
	w.count(f)
}

func (w *world) anySave() save { return w.saves[w.random.IntN(len(w.saves))] }

// exclusively runs a save or a load in a holder's process, unless one is running.
func (h *holder) exclusively(name string, work func() error) {
	if !h.playing() || h.saving {
		return
	}
	h.saving = true
	h.spawn(h.process, name, func() {
		h.tracef("begins")
		h.tracef("ends: %v", work())
		h.saving = false
	})
}

func saveWorld(w *world, h *holder) {
	switch {
	case w.backup != nil: // The operator is making one already.
	case !w.model.begun(): // Loading this save would skip the events that start the trees.
	case w.logs != nil:
		saveCluster(w)
	default:
		h.exclusively("save", func() error {
			if err := h.driver.client.CatchUpClock(h.ctx); err != nil {
				return err
			}
			keys, err := collect(record.WorldOf(func(visit record.Visit) error {
				_, err := h.driver.client.Snapshot(h.ctx, visit)
				return err
			}))
			if err == nil {
				w.keepSave(keys, singleSave)
			}
			return err
		})
	}
}

// saveCluster has every partition take a snapshot at one barrier, and merges those.
func saveCluster(w *world) {
	holders := slices.Clone(w.holders)
	if slices.ContainsFunc(holders, func(h *holder) bool { return !h.playing() || h.saving }) {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	barrier, parts := w.newID(), make([]record.Walk, len(holders))
	var expecting, taken int
	for i, h := range holders {
		h.exclusively("save", func() error {
			keys, err := collect(record.WorldOf(func(visit record.Visit) error {
				_, err := h.driver.client.SnapshotAt(ctx, barrier, func() { expecting++ }, visit)
				return err
			}))
			if err != nil {
				cancel()
				return err
			}
			parts[i], taken = keys.walk, taken+1
			return nil
		})
	}
	w.meanwhile("save", func() {
		defer cancel()
		failed := func() bool {
			return ctx.Err() != nil || slices.ContainsFunc(holders, func(h *holder) bool { return h.dead })
		}
		w.await(func() bool { return expecting == len(holders) || failed() })
		bus, err := w.server.connect(ctx, w.network)
		if err == nil {
			_, err = bus.PublishReserved(ctx, backend.Barrier, "", []byte(barrier))
		}
		if w.await(func() bool { return err != nil || taken == len(holders) || failed() }); taken < len(holders) {
			return
		}
		keys, err := merge(parts)
		if err != nil {
			w.failf("the snapshots of a save cannot be merged: %v", err)
		}
		w.keepSave(keys, clusterSave)
	})
}

func merge(parts []record.Walk) (table, error) {
	keys, err := collect(record.Merge(parts))
	if !errors.Is(err, record.ErrClocksDiffer) {
		return keys, err
	}
	if parts, err = record.Align(parts); err != nil {
		return nil, err
	}
	return collect(record.Merge(parts))
}

// loadSave replaces the world of a single process while it runs.
func loadSave(w *world, h *holder) {
	if w.logs != nil || len(w.saves) == 0 {
		return
	}
	saved, name := w.anySave(), w.newID()
	h.exclusively("load", func() error {
		saveOld := func() error { return h.onDisk("save the former world", func() error { return nil }) }
		return h.driver.client.Load(h.ctx, saveOld, func() error {
			h.store.load(name, saved.keys)
			w.model.expectLoad(name, saved.tallies)
			w.count(load)
			return nil
		})
	})
}

// restoreSave stops the world, and replaces it.
func restoreSave(w *world, h *holder) {
	if len(w.saves) == 0 || w.backup != nil {
		return
	}
	w.offline = true
	if w.logs == nil {
		restoreFolder(w, h, w.anySave())
	} else {
		restoreCluster(w, w.anySave())
	}
	w.offline = false
}

// awaitFreshClock waits until the calendar clock shows a time that it never has. A world that is
// restored without its store has only that to keep its command ids new.
func (w *world) awaitFreshClock() {
	w.sleep(max(0, w.latestWall.Sub(w.wall())) + 2*syncInterval + 2*maxSkew)
}

func restoreFolder(w *world, h *holder, saved save) {
	h.dead = true
	if w.oneIn(3) {
		// The folder is new, and what the old one had yet to publish is gone.
		// Nor does it know which retries are of events that were counted and then lost.
		w.awaitFreshClock()
		w.await(func() bool { return w.game.sending == 0 })
		w.disks[0][0] = newDisk()
		w.model.abandonLostCommands(&w.server.events)
	}
	name := w.newID()
	w.disks[0][0].open(h.process).load(name, saved.keys)
	w.model.expectLoad(name, saved.tallies)
	w.count(folderRestore)
}

// restoreCluster takes a holder that is only paused for one that has stopped, as a real restore does.
func restoreCluster(w *world, saved save) {
	for _, h := range w.alive {
		if !h.dead && w.oneIn(2) {
			pauseHolder(w, h)
		}
		h.dead = h.dead || !h.paused
	}
	w.awaitFreshClock()
	ctx, cluster := context.Background(), w.logs.cluster(w.network)
	name, partitions := w.newID(), 1+w.random.IntN(maxPartitions)
	before := w.logs.last("world").Sequence
	for {
		err := tryRestore(ctx, w, cluster, saved, name, partitions)
		if w.tracef("the restore ends: %v", err); err == nil {
			break
		}
		// One that has failed must leave the former world whole, or else be run again.
		if w.sleep(maxLateness); w.logs.last("world").Sequence == before && !saved.moved && w.oneIn(2) {
			return
		}
	}
	switch {
	case saved.moved:
		w.model.moved(name)
		w.count(clusterMove)
	case partitions == len(w.holders):
		w.model.restored(name, saved.tallies)
		w.count(restore)
	default:
		w.model.restored(name, saved.tallies)
		w.count(repartition)
	}
	for _, h := range w.holders {
		if h != nil {
			h.loseLease()
		}
	}
	w.holders = make([]*holder, partitions)
}

func tryRestore(ctx context.Context, w *world, cluster *eventlog.Cluster, saved save, name string, partitions int) error {
	was, err := cluster.Generation(ctx)
	if err != nil {
		return err
	}
	bus, err := w.server.connect(ctx, w.network)
	if err != nil {
		return err
	}
	halts := haltsIn(saved.keys)
	resumable, _, err := halts.Resumable(ctx, bus, was.After)
	if err != nil {
		return err
	}
	if !resumable {
		halts = nil
	}
	prepared, err := cluster.PrepareRestore(ctx, partitions, func(int) record.Walk { return saved.keys.walk }, halts...)
	if err != nil {
		return err
	}
	return prepared.Commit(ctx, bus, was, backend.WorldLoaded(w.newID(), w.wall(), name))
}
