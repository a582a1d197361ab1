package host

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// worldLoaded is the command that tells the game of a load or a restore.
const worldLoaded = "world.loaded"

func loadedFrom(save string) events.Body {
	return events.Body(events.Value{}.With("save", events.String(save)).String())
}

// Load replaces the world with a save, or refuses it and changes nothing. It returns
// the automatic save of what it replaced, for the writing of which play pauses. Events
// not yet read are skipped, and the game is sent world.loaded. A cluster refuses.
//
// If ctx ends after the world has been replaced, the load still completes.
func (h *Host) Load(ctx context.Context, name string, p Progress) (replaced persist.Save, err error) {
	if h.member != nil {
		return replaced, &invoker.QueryError{Code: "unsupported", Message: "a cluster cannot load while it runs: " +
			"stop every process, and restore the save or a backup with --partitions"}
	}
	return h.local(0).load(ctx, name, p)
}

func (p *partition) load(ctx context.Context, name string, progress Progress) (replaced persist.Save, err error) {
	e := p.engine
	err = p.alone(ctx, func(ctx context.Context) error {
		file, err := p.store.OpenSave(name)
		if err != nil {
			return err
		}
		defer file.Close()
		draft, err := p.store.Draft(name, progress.watch(ctx, "reading", admitted(p.cfg.Definitions, func(visit record.Visit) error {
			return record.ReadArchive(file, visit)
		})))
		if err != nil {
			return fmt.Errorf("load %s: %w", name, err)
		}
		if replaced, err = p.replace(ctx, draft, progress); err != nil {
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

// admitted returns a walk that fails at its end if an Invoker would refuse the world for the
// editions that have run in it. After a load it would be too late to keep the old world.
func admitted(definitions []nodes.Definition, world record.Walk) record.Walk {
	return func(visit record.Visit) error {
		var editions bytes.Buffer
		archive := record.NewArchiveWriter(&editions)
		err := world(func(key string, value []byte) error {
			switch key[:min(len(key), 1)] {
			case record.RevisionPrefix, record.FormerPrefix, record.ShapePrefix:
				if err := archive.Add(key, value); err != nil {
					return err
				}
			}
			return visit(key, value)
		})
		if err = cmp.Or(err, archive.Close()); err != nil {
			return err
		}
		inv, err := invoker.New(definitions, invoker.Config{})
		if err != nil {
			return err
		}
		return inv.Restore(editions.Bytes())
	}
}

func (p *partition) replace(ctx context.Context, draft *persist.Draft, progress Progress) (replaced persist.Save, err error) {
	e := p.engine
	if err := p.catchUpClock(ctx); err != nil {
		return replaced, err
	}
	e.pause(true)
	defer e.pause(false)
	if err := e.sync(ctx); err != nil {
		return replaced, err
	}
	if replaced, err = p.store.AutosaveBefore(draft, progress.watch(ctx, "saving", record.Named(p.cfg.World, p.store.Walk))); err != nil {
		return replaced, err
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.await(ctx, func() bool { return !e.pending && e.durable == e.flushed }); err != nil {
		return replaced, err
	}
	// The last chance to give up. The host's end reaches ctx only a moment later.
	if err := cmp.Or(ctx.Err(), p.life.Err()); err != nil {
		return replaced, err
	}
	if err = p.store.Replace(draft); err == nil {
		err = e.openWorld()
	}
	e.changed(err)
	(*p.rejoin.Load())()
	return replaced, err
}

func (e *engine) pause(paused bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.paused = paused
	e.moved.Broadcast()
}

// otherWorld returns a warning if a world that was saved under one name is given another, and
// otherwise "". The oldest saves have no name.
func otherWorld(saved, now events.World) string {
	if saved == "" || now == "" || saved == now {
		return ""
	}
	return fmt.Sprintf("this was saved from the world %.64q, and now replaces the world %q", saved, now)
}

// warnOfOtherWorld is for a world that has just been loaded or restored.
func (e *engine) warnOfOtherWorld() error {
	saved, err := e.store.Get(record.WorldKey)
	if warning := otherWorld(record.WorldName(saved), e.cfg.World); warning != "" {
		e.cfg.Logger.Warn(warning, "save", e.loaded)
	}
	return err
}

// finishLoad goes in one commit with the move of the cursor to the stream's end.
func (e *engine) finishLoad() {
	e.inv.Rebase(e.clocks.host.now())
	e.announce(worldLoaded, loadedFrom(e.loaded))
	e.open.Changes = append(e.open.Changes, record.Change{Key: record.LoadedKey, Delete: true})
	e.loaded = ""
	e.moved.Broadcast()
}
