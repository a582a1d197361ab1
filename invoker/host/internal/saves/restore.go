package saves

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog/natslog"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Restore puts a world where nothing is serving one. host.FolderRestore describes the fields.
type Restore struct {
	Backup, Data string
	World        events.World
	Progress     rpc.Progress
	Warn         func(warning string)
	// NoCopy and Kept are for a cluster, and host.ClusterRestore describes them.
	NoCopy bool
	Kept   func(persist.Save)
}

// IntoFolder replaces the folder's world with the backup, or refuses it and changes nothing.
func (r Restore) IntoFolder(ctx context.Context) (replaced persist.Save, err error) {
	undo, err := markRestoring(r.Data)
	if err != nil {
		return replaced, err
	}
	// The backup is checked first, so that a bad one leaves no new store behind.
	from, err := r.check(ctx, persist.ReadArchiveKeys(r.Backup))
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
	draft, err := store.Draft(filepath.Base(r.Backup), r.Progress.Watch(ctx, "reading", persist.ReadArchiveKeys(r.Backup)))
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
	r.warnIfOther(from, cmp.Or(served, r.World))
	return replaced, nil
}

// check reads a world to its end, and fails unless it is whole. It returns the name that the
// world was saved under, if it has one.
func (r Restore) check(ctx context.Context, world record.Walk) (name events.World, err error) {
	err = r.Progress.Watch(ctx, "checking", persist.Checked(world))(func(key string, value []byte) error {
		if key == record.WorldKey {
			name = record.WorldName(value)
		}
		return nil
	})
	return name, err
}

// IntoCluster replaces a cluster's world with the backup or, if there is none, with one of the
// cluster's saves. It uses Data only for temporary files.
func (r Restore) IntoCluster(ctx context.Context, c *natslog.Cluster, shared streams.Config, save string, replace bool) error {
	was, err := c.Generation(ctx)
	if err == nil {
		err = checkStopped(c)
	}
	if err != nil {
		return err
	}
	if was.Name != "" && !replace {
		return fmt.Errorf("the cluster holds the world %q: give --replace to put this one in its place", r.World)
	}
	world, name, err := r.source(ctx, c, save)
	if err != nil {
		return err
	}
	undo, err := c.MarkRestoring(ctx)
	if err != nil {
		return err
	}
	var halts backend.Halts
	from, err := r.check(ctx, noting(&halts, world))
	if err != nil {
		if ctx.Err() == nil {
			err = errors.Join(err, undo())
		}
		return fmt.Errorf("read %s: %w", name, err)
	}
	shared.AsFound = true // The streams' limits are for serve to set.
	bus, err := c.OpenBus(ctx, shared)
	if err != nil {
		return err
	}
	resumable, skipped, err := halts.Resumable(ctx, bus, was.After)
	if err != nil {
		return err
	}
	if !resumable {
		halts = nil
	}
	restore, err := c.PrepareRestore(ctx, shared.Partitions, func(partition int) record.Walk {
		return r.Progress.Watch(ctx, fmt.Sprint("storing partition ", partition), world)
	}, halts...)
	if err != nil {
		return err
	}

	var kept persist.Save
	if was.Name != "" && !r.NoCopy {
		if kept, err = r.keepFormer(ctx, &c.Cluster, bus, was); err != nil {
			return fmt.Errorf("nothing is replaced, since the present world cannot be saved: %w; give --no-copy to replace it all the same", err)
		}
	}
	if err := checkStopped(c); err != nil {
		return err
	}
	if kept.Name != "" && r.Kept != nil {
		r.Kept(kept)
	}
	// The connection may have broken during the upload.
	if bus, err = c.OpenBus(ctx, shared); err != nil {
		return err
	}
	err = restore.Commit(ctx, bus, was, backend.WorldLoaded(c.NewID(), time.Now(), name))
	if err == nil || errors.Is(err, eventlog.ErrPositionsKept) {
		r.warnIfOther(from, r.World)
		r.warn(skipped)
		// Each process does this too, and warns if it cannot. Here it is for the events that come before any starts.
		_ = bus.Route(ctx, record.Partition{Count: shared.Partitions, Routed: true})
		if err := pruneAutosaves(ctx, &c.Cluster, kept.Name, save); err != nil {
			r.warn("older automatic saves are left: " + err.Error())
		}
	}
	return err
}

// noting returns a walk that collects a world's halts as it goes.
func noting(halts *backend.Halts, world record.Walk) record.Walk {
	return func(visit record.Visit) error {
		*halts = nil
		return world(func(key string, value []byte) error { return cmp.Or(halts.Visit(key, value), visit(key, value)) })
	}
}

// source returns the world to restore. It downloads a save first, since that is read once for each partition.
func (r Restore) source(ctx context.Context, c *natslog.Cluster, saved string) (_ record.Walk, name string, _ error) {
	if r.Backup != "" {
		return persist.ReadArchiveKeys(r.Backup), filepath.Base(r.Backup), nil
	}
	save, err := c.Save(ctx, saved)
	if err != nil {
		return nil, "", err
	}
	path := filepath.Join(r.Data, "save")
	return persist.ReadArchiveKeys(path), saved, persist.WriteArchive(path, c.Objects.Walk(ctx, save.Object))
}

// checkStopped fails if any orchestrator answers for the world. One that is only paused does
// not answer, but is shut out when its generation is replaced.
func checkStopped(c *natslog.Cluster) error {
	if _, err := c.JetStream.Conn().Request(c.World.AdminSubject("status"), nil, 3*time.Second); err == nil {
		return fmt.Errorf("the world %q is being served: stop every process first", c.World)
	}
	return nil
}

func (r Restore) warnIfOther(saved, now events.World) { r.warn(backend.OtherWorldWarning(saved, now)) }

func (r Restore) warn(warning string) {
	if warning != "" && r.Warn != nil {
		r.Warn(warning)
	}
}

// restoreMarker is an empty file in the data folder, from the first moment of a restore to the
// last. Without it, a folder that a killed restore left would look like a new one. It needs no
// sync: making the store syncs the folder, and beside a store with a world it refuses nothing.
func restoreMarker(data string) string { return filepath.Join(data, "restoring") }

// markRestoring makes the folder and the marker. undo deletes those of them that were not there.
func markRestoring(data string) (undo func(), _ error) {
	var made []string
	for _, path := range []string{restoreMarker(data), data} {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			made = append(made, path)
		}
	}
	err := os.MkdirAll(data, 0o700)
	if err == nil {
		err = os.WriteFile(restoreMarker(data), nil, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("restore into %s: %w", data, err)
	}
	return func() {
		for _, path := range made {
			_ = os.Remove(path) // The restore's own error is the one to report.
		}
	}, nil
}

// unmarkRestoring ignores a failure, because a marker beside a store with a world refuses nothing.
func unmarkRestoring(data string) { _ = os.Remove(restoreMarker(data)) }

// CheckRestoreFinished refuses a store that a restore has left with no world.
func CheckRestoreFinished(store *persist.Store, data string, log *slog.Logger) error {
	marker := restoreMarker(data)
	if _, err := os.Stat(marker); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	switch world, err := store.Get(record.WorldKey); {
	case err != nil:
		return err
	case world == nil:
		return fmt.Errorf("a restore into %s did not finish: run it again, or delete %s to start an empty world", data, marker)
	}
	log.Warn("a restore was cut off; unless the game is now sent world.loaded, this is the world from before it")
	unmarkRestoring(data)
	return nil
}
