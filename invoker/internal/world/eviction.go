package world

import (
	"cmp"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/state"
)

const (
	defaultOwnerBytes = 256 << 20
	// maxEmptyResidents bounds the zones that are in memory and have no NPCs. Each round of
	// thinking looks at every zone, so their number matters as well as their size.
	maxEmptyResidents = 1000
)

// Loaded returns how many owners are in memory.
func (w *World) Loaded() int { return len(w.owners.loaded) }

// LoadedBytes estimates the memory that those owners take.
func (w *World) LoadedBytes() int {
	w.owners.countGrowth()
	return w.owners.bytes
}

// BatchBytes estimates the size of what the next Flush would return.
func (w *World) BatchBytes() int {
	w.owners.countGrowth()
	return w.owners.dirtyBytes + w.Env.Outbox.Bytes + w.Env.Keys.ChangedBytes()
}

// SetMaxOwnerBytes replaces [Config.MaxOwnerBytes], and evicts owners if they no longer fit.
func (w *World) SetMaxOwnerBytes(limit int) {
	w.maxOwnerBytes = limit
	w.owners.evictAbove = 0 // it was worked out from the former limit
	w.makeRoom()
}

func (w *World) Evict() (resident int) {
	c := &w.owners
	c.release()
	// A new map, because a Go map never gives memory back.
	kept := map[events.Owner]*state.Owner{}
	for name, o := range c.loaded {
		if o.Used || !evictable(o) {
			kept[name] = o
		} else {
			c.bytes -= o.Size
		}
		o.Used = false
	}
	c.loaded, c.transient = kept, nil
	w.residents.dropEvicted()
	return len(kept)
}

func evictable(o *state.Owner) bool { return !o.Dirty && !o.Pinned() }

// makeRoom evicts owners if a limit has been passed. Its caller must hold no owner, since a
// change to one that has been evicted would be lost.
func (w *World) makeRoom() {
	w.owners.release()
	if w.owners.bytes > max(w.maxOwnerBytes, w.owners.evictAbove) {
		w.evictBySize()
	}
	if len(w.residents.loaded) > max(maxEmptyResidents, w.residents.evictAbove) {
		w.evictEmptyResidents()
	}
}

// evictBySize frees an eighth of the limit at a time, which spreads the cost of sorting the
// owners over many loads. Using an owner then costs only a count.
func (w *World) evictBySize() {
	c, spare := &w.owners, w.maxOwnerBytes/8
	w.saveInMemory()
	all := make([]*state.Owner, 0, len(c.loaded))
	for _, o := range c.loaded {
		all = append(all, o)
	}
	w.evictOldest(all, func(int) bool { return c.bytes <= w.maxOwnerBytes-spare })
	c.evictAbove = c.bytes + spare
}

func (w *World) evictEmptyResidents() {
	const spare = maxEmptyResidents / 4
	w.saveInMemory()
	empty := slices.DeleteFunc(slices.Clone(w.residents.loaded), (*state.Owner).Pinned)
	if len(empty) > maxEmptyResidents {
		w.evictOldest(empty, func(evicted int) bool { return len(empty)-evicted <= maxEmptyResidents-spare })
		w.residents.unflushed = slices.ContainsFunc(empty, func(o *state.Owner) bool { return o.Dirty })
	}
	w.residents.evictAbove = len(w.residents.loaded) + spare
}

// evictOldest evicts some owners, the least recently used first, until that is enough.
func (w *World) evictOldest(owners []*state.Owner, enough func(evicted int) bool) {
	// Sorting copies of the keys spares a cache miss for each comparison.
	type candidate struct {
		lastUse uint64
		*state.Owner
	}
	candidates := make([]candidate, 0, len(owners))
	for _, o := range owners {
		if evictable(o) {
			candidates = append(candidates, candidate{o.LastUse, o})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		if a.lastUse != b.lastUse {
			return cmp.Compare(a.lastUse, b.lastUse)
		}
		return cmp.Compare(a.Name, b.Name) // so that a run can be repeated
	})
	c := &w.owners
	for i := 0; i < len(candidates) && !enough(i); i++ {
		o := candidates[i].Owner
		c.drop(o)
		w.residents.displaced = w.residents.displaced || o.Resident() != nil
	}
	c.transient = slices.DeleteFunc(c.transient, func(o *state.Owner) bool { return c.loaded[o.Name] != o })
	w.residents.dropEvicted()
}

// saveInMemory makes the changed owners evictable in a world that has no Source, and so no flushes.
func (w *World) saveInMemory() {
	if keys := w.Env.Keys; keys.Source == nil {
		w.owners.saveParts()
		w.owners.encodeDirty(keys.Apply)
	}
}
