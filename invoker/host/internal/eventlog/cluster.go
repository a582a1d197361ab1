package eventlog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// worldKey holds the current Generation.
	worldKey = "world"
	// restoringKey is set once a restore has begun, and matters only while there is no world.
	restoringKey = "restoring"
)

// A Cluster is one process's access to a world's logs, snapshots and saves. Every field must be
// set. It outlasts reconnects, and is safe for concurrent use.
type Cluster struct {
	World     events.World
	Registers Registers
	Objects   Objects
	// HasCommands reports whether the world's command stream has ever had a message.
	HasCommands func(context.Context) (bool, error)
	Clock       backend.Clock
	// NewID returns a word with no dot in it, which no process has had before.
	NewID  func() string
	Logger *slog.Logger
}

// A Generation is the life of a world between two restores. Each has its own logs.
type Generation struct {
	Name       string `json:"name"`
	Partitions int    `json:"partitions"`
	// After is the sequence of the event after which a restore had it begin to read.
	After uint64 `json:"after,omitzero"`
	// Routed is that of its partitions. Only a release that knew no routing made one without it.
	Routed bool `json:"routed,omitzero"`
}

// Share returns one of its partitions.
func (g Generation) Share(index int) record.Partition {
	return record.Partition{Index: index, Count: g.Partitions, Routed: g.Routed}
}

// Seed returns the world's random seed, which is the same for all partitions.
func (g Generation) Seed() uint64 { return xxhash.Sum64String(g.Name) }

// NewGeneration returns one with a new name. It stores nothing.
func (c *Cluster) NewGeneration(partitions int) Generation {
	return Generation{Name: c.NewID(), Partitions: partitions, Routed: true}
}

// Generation returns the current one, which has no name if the cluster holds no world.
func (c *Cluster) Generation(ctx context.Context) (Generation, error) {
	stored, _, err := c.readGeneration(ctx)
	return stored.Generation, err
}

// Join returns the current generation, and creates the first if there is none. It refuses a
// different count of partitions, and raises the world to today's format.
func (c *Cluster) Join(ctx context.Context, partitions int) (Generation, error) {
	// This is asked before the generation is read, so that the commands of a world that another
	// process creates at this moment are not mistaken for those of an older one.
	played, err := c.HasCommands(ctx)
	if err != nil {
		return Generation{}, err
	}
	restoring, err := c.Registers.Last(ctx, restoringKey)
	if err != nil {
		return Generation{}, err
	}
	stored, sequence, err := c.readGeneration(ctx)
	g := stored.Generation
	switch {
	case err != nil:
	case g.Name == "" && restoring.Sequence != 0:
		err = fmt.Errorf("%w: a restore of the world %q has not finished: wait for it, or run it again", backend.ErrUnusable, c.World)
	case g.Name == "" && played:
		err = fmt.Errorf("%w: the world %q has been played, and the cluster holds none of it: restore a backup with --partitions",
			backend.ErrUnusable, c.World)
	case g.Name == "":
		g = c.NewGeneration(partitions)
		if err = c.writeGeneration(ctx, 0, g); errors.Is(err, ErrConflict) {
			return c.Join(ctx, partitions)
		}
	case g.Partitions != partitions:
		err = fmt.Errorf("%w: the world %q has %d partitions, not %d: to change that, restore a backup",
			backend.ErrUnusable, c.World, g.Partitions, partitions)
	case stored.Format < record.FormatVersion:
		// This shuts out older releases before any log has an entry that they could not read.
		if err = c.writeGeneration(ctx, sequence, g); errors.Is(err, ErrConflict) {
			return c.Join(ctx, partitions)
		}
	}
	return g, err
}

// ReplaceGeneration makes next the current generation in one step, provided that was is still
// current. Then it deletes the logs and snapshots of that one.
func (c *Cluster) ReplaceGeneration(ctx context.Context, was, next Generation) error {
	current, sequence, err := c.readGeneration(ctx)
	if err != nil {
		return err
	}
	if current.Generation != was {
		return errors.New("replace world: it has just been replaced by someone else")
	}
	if err := c.writeGeneration(ctx, sequence, next); err != nil {
		return err
	}
	for p := range was.Partitions {
		if err := c.Log(was, p).delete(ctx); err != nil {
			c.Logger.Warn("the former world is left for a later sweep", "error", err)
		}
	}
	return nil
}

// A Save is a whole world under a name. Saves outlast generations.
type Save struct {
	Name   string    `json:"name"`
	At     time.Time `json:"at"`
	Object Object    `json:"object"`
}

// Describe returns the save as users see it.
func (s Save) Describe() persist.Save {
	return persist.Save{Name: s.Name, At: s.At, Bytes: s.Object.Bytes}
}

// NameSave records an object as the save with a name, and replaces any save that had that name.
func (c *Cluster) NameSave(ctx context.Context, name string, o Object) (Save, error) {
	former, sequence, err := c.readSave(ctx, name)
	if err != nil && !errors.Is(err, persist.ErrNoSave) {
		return Save{}, err
	}
	save := Save{Name: name, At: c.Clock.Now().Wall.UTC(), Object: o}
	if err := write(ctx, c.Registers, "save."+name, sequence, save); err != nil {
		return Save{}, err
	}
	c.Objects.Remove(ctx, former.Object)
	return save, nil
}

// Save returns the save with a name, or fails with [persist.ErrNoSave].
func (c *Cluster) Save(ctx context.Context, name string) (Save, error) {
	save, _, err := c.readSave(ctx, name)
	return save, err
}

func (c *Cluster) readSave(ctx context.Context, name string) (Save, uint64, error) {
	if err := persist.CheckSaveName(name); err != nil {
		return Save{}, 0, err
	}
	save, sequence, err := read[Save](ctx, c.Registers, "save."+name)
	if err == nil && sequence == 0 {
		err = fmt.Errorf("save %q: %w", name, persist.ErrNoSave)
	}
	return save, sequence, err
}

// Saves lists the saves by name.
func (c *Cluster) Saves(ctx context.Context) ([]persist.Save, error) {
	keys, err := c.Registers.Keys(ctx, "save")
	if err != nil {
		return nil, err
	}
	saves := []persist.Save{}
	for _, key := range slices.Sorted(slices.Values(keys)) {
		save, sequence, err := read[Save](ctx, c.Registers, key)
		if err != nil {
			return nil, err
		}
		if sequence != 0 {
			saves = append(saves, save.Describe())
		}
	}
	return saves, nil
}

// DeleteSave deletes a save and its object.
func (c *Cluster) DeleteSave(ctx context.Context, name string) error {
	save, sequence, err := c.readSave(ctx, name)
	if err == nil {
		err = c.Registers.Purge(ctx, "save."+name, sequence+1)
	}
	if err == nil {
		c.Objects.Remove(ctx, save.Object)
	}
	return err
}
