package eventlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/persist"
)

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
