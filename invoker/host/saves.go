package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// worldLoaded is the command that tells the game of a load or a restore.
	worldLoaded = "world.loaded"
	// clockWait bounds how long a save waits for the clock to reach the present.
	clockWait = time.Second
)

// Progress is told now and then of long work: its stage, and how many keys or owners
// that stage has passed. It may be nil.
type Progress func(stage string, done int)

// watch returns a walk that reports its progress, and stops when ctx ends.
func (p Progress) watch(ctx context.Context, stage string, walk record.Walk) record.Walk {
	return func(visit record.Visit) error {
		done := 0
		return walk(func(key string, value []byte) error {
			if done++; done%4096 == 1 {
				if err := ctx.Err(); err != nil {
					return err
				}
				p.report(stage, done-1)
			}
			return visit(key, value)
		})
	}
}

func (p Progress) report(stage string, done int) {
	if p != nil {
		p(stage, done)
	}
}

// alone runs long work once any other has ended. Its context also ends with the host.
func (h *Host) alone(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.life, cancel)()
	select {
	case h.chore <- struct{}{}:
		defer func() { <-h.chore }()
		return work(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Save writes a consistent picture of the world under a name, while play goes on.
func (h *Host) Save(ctx context.Context, name string, p Progress) (save persist.Save, err error) {
	err = h.alone(ctx, func(ctx context.Context) error {
		if err := h.catchUpClock(ctx); err != nil {
			return err
		}
		save, err = h.store.Save(name, func(visit record.Visit) error {
			if err := p.watch(ctx, "saving", h.store.Walk)(visit); err != nil {
				return err
			}
			return h.engine.sync(ctx) // a save holds nothing that was not committed
		})
		return err
	})
	return save, err
}

// catchUpClock commits the present time, which a quiet world has not been told, so
// that a picture has each timer's true time left.
func (h *Host) catchUpClock(ctx context.Context) error {
	e := h.engine
	_, _, _, ticks := e.schedule()
	wait, cancel := context.WithTimeout(ctx, clockWait)
	defer cancel()
	if bus := h.bus.Load(); bus != nil && bus.PublishTick(wait) == nil {
		_ = e.until(wait, func() bool { return e.ticks != ticks }) // behind a backlog, the clock is rightly behind too
	}
	return e.sync(ctx)
}

// Saves lists the saves by name.
func (h *Host) Saves() ([]persist.Save, error) { return h.store.Saves() }

// DeleteSave deletes a save.
func (h *Host) DeleteSave(name string) error { return h.store.DeleteSave(name) }

// Load replaces the world with a save, or refuses it and changes nothing. It returns
// the automatic save of what it replaced, for the writing of which play pauses. Events
// not yet read are skipped, and the game is sent world.loaded.
//
// If ctx ends after the world has been replaced, the load still completes.
func (h *Host) Load(ctx context.Context, name string, p Progress) (replaced persist.Save, err error) {
	e := h.engine
	err = h.alone(ctx, func(ctx context.Context) error {
		file, err := h.store.OpenSave(name)
		if err != nil {
			return err
		}
		defer file.Close()
		draft, err := h.store.Draft(name, p.watch(ctx, "reading", func(visit record.Visit) error {
			return record.ReadArchive(file, visit)
		}))
		if err != nil {
			return fmt.Errorf("load %s: %w", name, err)
		}
		if replaced, err = h.replace(ctx, draft, p); err != nil {
			draft.Discard()
			return err
		}
		if err := e.until(ctx, e.playing); err != nil {
			return err
		}
		return e.sync(ctx)
	})
	return replaced, err
}

func (h *Host) replace(ctx context.Context, draft *persist.Draft, p Progress) (replaced persist.Save, err error) {
	e := h.engine
	if err := h.catchUpClock(ctx); err != nil {
		return replaced, err
	}
	e.pause(true)
	defer e.pause(false)
	if err := e.sync(ctx); err != nil {
		return replaced, err
	}
	if replaced, err = h.store.Autosave(p.watch(ctx, "saving", h.store.Walk)); err != nil {
		return replaced, err
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.await(ctx, func() bool { return !e.pending && e.durable == e.flushed }); err != nil {
		return replaced, err
	}
	// The last chance to give up. The host's end reaches ctx only a moment later.
	if err := cmp.Or(ctx.Err(), h.life.Err()); err != nil {
		return replaced, err
	}
	if err = h.store.Replace(draft); err == nil {
		err = e.openWorld()
	}
	e.changed(err)
	(*h.rejoin.Load())()
	return replaced, err
}

func (e *engine) pause(paused bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.paused = paused
	e.moved.Broadcast()
}

// finishLoad goes in one commit with the move of the cursor to the stream's end.
func (e *engine) finishLoad() {
	e.inv.Rebase(time.Now())
	e.announce(worldLoaded, events.Body(events.Map(map[string]events.Value{"save": events.String(e.loaded)}).String()))
	e.open.Changes = append(e.open.Changes, record.Change{Key: record.LoadedKey, Delete: true})
	e.loaded = ""
	e.moved.Broadcast()
}

// Restore replaces the world of a store that is not in use with a backup, or refuses
// it and changes nothing. It makes the store if there is none, and otherwise returns
// the automatic save of what it replaced. The next start carries on as after a Load.
func Restore(ctx context.Context, backup, data string, p Progress) (replaced persist.Save, err error) {
	world := persist.ReadArchive(backup)
	// Checked first, so that a bad backup leaves no new store behind.
	if err := p.watch(ctx, "checking", persist.Checked(world))(func(string, []byte) error { return nil }); err != nil {
		return replaced, fmt.Errorf("restore %s: %w", backup, err)
	}
	replaced, err = restoreInto(ctx, backup, data, p)
	if errors.Is(err, persist.ErrDamaged) {
		if err := persist.Abandon(data); err != nil {
			return replaced, err
		}
		return restoreInto(ctx, backup, data, p)
	}
	return replaced, err
}

func restoreInto(ctx context.Context, backup, data string, p Progress) (replaced persist.Save, err error) {
	store, err := persist.Open(data, persist.Options{})
	if err != nil {
		return replaced, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	draft, err := store.Draft(filepath.Base(backup), p.watch(ctx, "reading", persist.ReadArchive(backup)))
	if err != nil {
		return replaced, fmt.Errorf("restore %s: %w", backup, err)
	}
	old, err := store.Get(record.WorldKey)
	if old != nil {
		replaced, err = store.Autosave(p.watch(ctx, "saving", store.Walk))
	}
	if err != nil {
		draft.Discard()
		return replaced, err
	}
	return replaced, store.Replace(draft)
}
