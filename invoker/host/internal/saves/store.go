package saves

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Store makes and keeps a world's named saves. It is a [Folder] or a [Cluster].
type Store interface {
	// Save writes a consistent snapshot of the world under a name, while play goes on.
	Save(ctx context.Context, name string, p rpc.Progress) (persist.Save, error)
	// Load replaces the world with a save, and returns the automatic save of what it replaced.
	Load(ctx context.Context, name string, p rpc.Progress) (replaced persist.Save, _ error)
	List(ctx context.Context) ([]persist.Save, error)
	Open(ctx context.Context, name string) (*os.File, error)
	Delete(ctx context.Context, name string) error
}

// A Folder keeps saves beside the store of a world that runs in one process.
type Folder struct {
	Runner      *runner.Runner
	World       events.World
	Definitions []nodes.Definition
}

func (f Folder) Save(ctx context.Context, name string, p rpc.Progress) (save persist.Save, err error) {
	err = f.Runner.Exclusive(ctx, func(ctx context.Context) error {
		if err := f.Runner.CatchUpClock(ctx); err != nil {
			return err
		}
		save, err = f.Runner.Store().Save(name, func(visit record.Visit) error {
			if err := f.walk(ctx, p)(visit); err != nil {
				return err
			}
			return f.Runner.Sync(ctx) // A save must hold nothing that was not committed.
		})
		return err
	})
	return save, err
}

func (f Folder) walk(ctx context.Context, p rpc.Progress) record.Walk {
	return p.Watch(ctx, "saving", record.Named(f.World, f.Runner.Store().Walk))
}

func (f Folder) List(context.Context) ([]persist.Save, error) { return f.Runner.Store().Saves() }

func (f Folder) Open(_ context.Context, name string) (*os.File, error) {
	return f.Runner.Store().OpenSave(name)
}

func (f Folder) Delete(_ context.Context, name string) error {
	return f.Runner.Store().DeleteSave(name)
}

// Load reads and checks the whole save beside play, which pauses only to save the former world.
func (f Folder) Load(ctx context.Context, name string, p rpc.Progress) (replaced persist.Save, err error) {
	store := f.Runner.Store()
	err = f.Runner.Exclusive(ctx, func(ctx context.Context) error {
		file, err := store.OpenSave(name)
		if err != nil {
			return err
		}
		defer file.Close()
		saved := func(visit record.Visit) error { return record.ReadArchive(file, visit) }
		draft, err := store.Draft(name, p.Watch(ctx, "reading", compatible(f.Definitions, saved)))
		if err != nil {
			return fmt.Errorf("load %s: %w", name, err)
		}
		swapped := false
		saveOld := func() (err error) {
			replaced, err = store.AutosaveBefore(draft, f.walk(ctx, p))
			return err
		}
		swap := func() error {
			err := store.Replace(draft)
			swapped = err == nil
			return err
		}
		if err = f.Runner.Load(ctx, saveOld, swap); !swapped {
			draft.Discard()
		}
		return err
	})
	return replaced, err
}

// compatible returns a walk that fails at its end if an Invoker would refuse the world because of
// the revisions that have run in it. After the load it would be too late to keep the former world.
func compatible(definitions []nodes.Definition, saved record.Walk) record.Walk {
	return func(visit record.Visit) error {
		var revisions bytes.Buffer
		archive := record.NewArchiveWriter(&revisions)
		err := saved(func(key string, value []byte) error {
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
		return inv.Restore(revisions.Bytes())
	}
}
