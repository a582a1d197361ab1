package host

import (
	"context"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/progress"
	"github.com/throughline-engine/throughline/invoker/host/internal/saves"
	"github.com/throughline-engine/throughline/persist"
)

// Save writes a consistent snapshot of the world under a name, while play goes on.
func (h *Host) Save(ctx context.Context, name string, p Progress) (persist.Save, error) {
	return h.commands.Saves.Save(ctx, name, progress.Func(p))
}

// Saves lists the saves by name.
func (h *Host) Saves(ctx context.Context) ([]persist.Save, error) { return h.commands.Saves.List(ctx) }

// DeleteSave deletes a save.
func (h *Host) DeleteSave(ctx context.Context, name string) error {
	return h.commands.Saves.Delete(ctx, name)
}

// Load replaces the world with a save, or refuses it and changes nothing. It returns
// the automatic save of what it replaced, for the writing of which play pauses. Events
// not yet read are skipped, and the game is sent world.loaded. A cluster refuses.
//
// If ctx ends after the world has been replaced, the load still completes.
func (h *Host) Load(ctx context.Context, name string, p Progress) (replaced persist.Save, err error) {
	return h.commands.Saves.Load(ctx, name, progress.Func(p))
}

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
	return saves.Restore{Backup: r.Backup, Data: r.Data, World: r.World, Progress: progress.Func(r.Progress), Warn: r.Warn}.Run(ctx)
}
