package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// Restore is [FolderRestore.Run] with no warnings.
func Restore(ctx context.Context, backup, data string, p Progress) (replaced persist.Save, err error) {
	return FolderRestore{Backup: backup, Data: data, Progress: p}.Run(ctx)
}

// A FolderRestore puts a world in a data folder that nothing serves from.
type FolderRestore struct {
	// Backup is a file, and Data the folder.
	Backup, Data string
	// World is the one that a new folder is meant for. A store that has been served knows its own.
	World    events.World
	Progress Progress
	// Warn, which may be nil, is told if the backup was of another world.
	Warn func(warning string)
}

// Run replaces the folder's world with the backup, or refuses it and changes nothing. It makes
// the store if there is none, and otherwise returns the automatic save of what it replaced. The
// next start carries on as after a Load. If Run is cut off, that start finds the former world,
// or is refused if there was none.
func (r FolderRestore) Run(ctx context.Context) (replaced persist.Save, err error) {
	undo, err := markRestoring(r.Data)
	if err != nil {
		return replaced, err
	}
	// Checked first, so that a bad backup leaves no new store behind.
	from, err := check(ctx, persist.ReadArchive(r.Backup), r.Progress)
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

func (r FolderRestore) intoStore(ctx context.Context, from events.World) (replaced persist.Save, err error) {
	store, err := persist.Open(r.Data, persist.Options{})
	if err != nil {
		return replaced, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	draft, err := store.Draft(filepath.Base(r.Backup), r.Progress.watch(ctx, "reading", persist.ReadArchive(r.Backup)))
	if err != nil {
		return replaced, fmt.Errorf("restore %s: %w", r.Backup, err)
	}
	served := store.Head().World
	old, err := store.Get(record.WorldKey)
	if old != nil {
		world := record.Named(cmp.Or(record.WorldName(old), served), store.Walk)
		replaced, err = store.AutosaveBefore(draft, r.Progress.watch(ctx, "saving", world))
	}
	if err != nil {
		draft.Discard()
		return replaced, err
	}
	if err := store.Replace(draft); err != nil {
		return replaced, err
	}
	if warning := otherWorld(from, cmp.Or(served, r.World)); warning != "" && r.Warn != nil {
		r.Warn(warning)
	}
	return replaced, nil
}

// check reads a world through, and fails unless it is whole. It returns the name that the
// world was saved under, if it has one.
func check(ctx context.Context, world record.Walk, p Progress) (name events.World, err error) {
	err = p.watch(ctx, "checking", persist.Checked(world))(func(key string, value []byte) error {
		if key == record.WorldKey {
			name = record.WorldName(value)
		}
		return nil
	})
	return name, err
}
