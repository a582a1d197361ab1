package saves

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/progress"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Restore puts a world in a data folder. It is host.FolderRestore, which describes the fields.
type Restore struct {
	Backup, Data string
	World        events.World
	Progress     progress.Func
	Warn         func(warning string)
}

// Run replaces the folder's world with the backup, or refuses it and changes nothing.
func (r Restore) Run(ctx context.Context) (replaced persist.Save, err error) {
	undo, err := markRestoring(r.Data)
	if err != nil {
		return replaced, err
	}
	// The backup is checked first, so that a bad one leaves no new store behind.
	from, err := Check(ctx, persist.ReadArchive(r.Backup), r.Progress)
	if err != nil {
		if ctx.Err() == nil {
			undo()
		}
		return replaced, fmt.Errorf("restore %s: %w", r.Backup, err)
	}
	replaced, err = r.intoStore(ctx, from)
	if errors.Is(err, persist.ErrDamaged) {
		if err = persist.Abandon(r.Data); err == nil {
			replaced, err = r.intoStore(ctx, from)
		}
	}
	switch {
	case err == nil:
		unmarkRestoring(r.Data)
	case errors.Is(err, persist.ErrLocked):
		undo()
	}
	return replaced, err
}

func (r Restore) intoStore(ctx context.Context, from events.World) (replaced persist.Save, err error) {
	store, err := persist.Open(r.Data, persist.Options{})
	if err != nil {
		return replaced, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	draft, err := store.Draft(filepath.Base(r.Backup), r.Progress.Watch(ctx, "reading", persist.ReadArchive(r.Backup)))
	if err != nil {
		return replaced, fmt.Errorf("restore %s: %w", r.Backup, err)
	}
	served := store.Head().World
	old, err := store.Get(record.WorldKey)
	if old != nil {
		world := record.Named(cmp.Or(record.WorldName(old), served), store.Walk)
		replaced, err = store.AutosaveBefore(draft, r.Progress.Watch(ctx, "saving", world))
	}
	if err != nil {
		draft.Discard()
		return replaced, err
	}
	if err := store.Replace(draft); err != nil {
		return replaced, err
	}
	if warning := backend.OtherWorldWarning(from, cmp.Or(served, r.World)); warning != "" && r.Warn != nil {
		r.Warn(warning)
	}
	return replaced, nil
}

// Check reads a world to its end, and fails unless it is whole. It returns the name that the
// world was saved under, if it has one.
func Check(ctx context.Context, world record.Walk, p progress.Func) (name events.World, err error) {
	err = p.Watch(ctx, "checking", persist.Checked(world))(func(key string, value []byte) error {
		if key == record.WorldKey {
			name = record.WorldName(value)
		}
		return nil
	})
	return name, err
}
