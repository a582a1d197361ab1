package world

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// An ownerCache holds the owners that are in memory, and knows which of them need saving.
type ownerCache struct {
	env    *exec.Env
	loaded map[events.Owner]*state.Owner
	// dirty are those whose records are out of date.
	dirty []*state.Owner
	// transient are those that were loaded for a timer, a broadcast or a query. They leave at
	// the next flush, unless an event has come for them.
	transient []*state.Owner
}

func (c *ownerCache) MarkDirty(o *state.Owner) {
	if !o.Dirty && !o.IsActor {
		c.dirty = append(c.dirty, o)
	}
	o.Dirty = true
}

// encodeDirty hands over the record of the world and of each changed owner.
func (c *ownerCache) encodeDirty(put func(key string, value []byte)) {
	var saved record.Owner
	for _, o := range c.dirty {
		o.Save(&saved)
		put(record.OwnerKey(o.Name), record.EncodeOwner(&saved))
		o.Dirty = false
	}
	clear(c.dirty)
	c.dirty = c.dirty[:0]
	put(record.WorldKey, record.EncodeWorld(c.env.Globals.World))
}

func (c *ownerCache) dropTransient() {
	for _, o := range c.transient {
		if !o.Used {
			delete(c.loaded, o.Name)
		}
	}
	c.transient = nil
}

// forget drops an owner without saving it.
func (c *ownerCache) forget(o *state.Owner) {
	delete(c.loaded, o.Name)
	is := func(other *state.Owner) bool { return other == o }
	c.dirty, c.transient = slices.DeleteFunc(c.dirty, is), slices.DeleteFunc(c.transient, is)
}

func (w *World) Evict() (resident int) {
	// A new map, because a Go map never gives memory back.
	kept := map[events.Owner]*state.Owner{}
	for name, o := range w.owners.loaded {
		if o.Used || o.Dirty || o.Pinned() {
			kept[name] = o
		}
		o.Used = false
	}
	w.owners.loaded, w.owners.transient = kept, nil
	w.residents.dropEvicted()
	return len(kept)
}

// Loaded returns how many owners are in memory.
func (w *World) Loaded() int { return len(w.owners.loaded) }
