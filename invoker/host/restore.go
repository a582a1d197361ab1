package host

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// Restore replaces the world of a store that is not in use with a backup, or refuses
// it and changes nothing. It makes the store if there is none, and otherwise returns
// the automatic save of what it replaced. The next start carries on as after a Load.
func Restore(ctx context.Context, backup, data string, p Progress) (replaced persist.Save, err error) {
	world := persist.ReadArchive(backup)
	// Checked first, so that a bad backup leaves no new store behind.
	if err := check(ctx, world, p); err != nil {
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

// check reads a world through, and fails unless it is whole.
func check(ctx context.Context, world record.Walk, p Progress) error {
	return p.watch(ctx, "checking", persist.Checked(world))(func(string, []byte) error { return nil })
}
