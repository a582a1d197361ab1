package world

import (
	"fmt"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// A stay is how long a loaded owner is expected to be needed.
type stay bool

const (
	staying stay = true
	passing stay = false
)

// visit returns an owner that is ready for its next event.
func (inv *World) visit(name events.Owner, how stay) (*owner, error) {
	o, err := inv.load(name, how)
	if err == nil {
		inv.catchUp(o)
	}
	return o, err
}

// peek is load for a caller that delivers no mail of its own.
func (inv *World) peek(name events.Owner, how stay) (*owner, error) {
	o, err := inv.load(name, how)
	if err != nil {
		return nil, err
	}
	return o, inv.deliverMail()
}

// load returns an owner from memory or from its record. It runs nothing but patches.
func (inv *World) load(name events.Owner, how stay) (*owner, error) {
	o := inv.owners[name]
	if o == nil {
		var err error
		// The name is usually part of a longer string, which it must not pin.
		if o, err = inv.read(events.Owner(strings.Clone(string(name)))); err == nil {
			err = inv.lodge(o)
		}
		if err != nil {
			return nil, fmt.Errorf("load %s: %w", name, err)
		}
		inv.owners[o.name] = o
		if how == passing && inv.keys.source != nil && o.lodging() == nil {
			inv.passing = append(inv.passing, o)
		}
	}
	if how == staying {
		o.used = true
	}
	return o, nil
}

func (inv *World) read(name events.Owner) (*owner, error) {
	data, err := inv.keys.get(record.OwnerKey(name))
	if err != nil || data == nil {
		return &owner{name: name, migrated: inv.history.latest, broadcast: inv.world.Broadcasts}, err
	}
	saved, err := record.DecodeOwner(data)
	if err != nil {
		return nil, err
	}
	return inv.rebuild(name, &saved)
}

func (inv *World) markDirty(o *owner) {
	if !o.dirty && !o.acting {
		inv.dirty = append(inv.dirty, o)
	}
	o.dirty = true
}

// Changed reports whether a Flush would have anything but the time to save.
func (inv *World) Changed() bool {
	return len(inv.dirty) > 0 || len(inv.commands) > 0 || inv.keys.changes.Len() > 0
}

// A Batch is all that has happened since the last one. Its changes must become
// durable together, and before any of its commands is sent.
type Batch struct {
	Changes  []record.Change
	Commands []events.Command
}

// Flush ends a batch for an Invoker with a Source.
func (inv *World) Flush() Batch {
	for _, o := range inv.dirty {
		inv.saveParts(o, false)
	}
	inv.post.save(&inv.keys)
	changes := make([]record.Change, 0, len(inv.dirty)+inv.keys.changes.Len()+1)
	inv.keys.changes.Scan(func(_ string, c record.Change) bool {
		changes = append(changes, c)
		return true
	})
	if inv.keys.source != nil {
		inv.keys.changes.Clear()
	}
	inv.encodeDirty(func(key string, value []byte) {
		changes = append(changes, record.Change{Key: key, Value: value})
		if inv.keys.source == nil {
			inv.keys.set(key, value)
		}
	})
	for _, o := range inv.passing {
		if !o.used {
			delete(inv.owners, o.name)
		}
	}
	inv.passing, inv.eager = nil, 0
	// The next batch is likely to be of the same size.
	commands := inv.commands
	inv.commands = make([]events.Command, 0, len(commands))
	return Batch{Changes: changes, Commands: commands}
}

// encodeDirty hands over the record of the world and of each changed owner.
func (inv *World) encodeDirty(put func(key string, value []byte)) {
	var saved record.Owner
	for _, o := range inv.dirty {
		o.save(&saved)
		put(record.OwnerKey(o.name), record.EncodeOwner(&saved))
		o.dirty = false
	}
	clear(inv.dirty)
	inv.dirty = inv.dirty[:0]
	put(record.WorldKey, record.EncodeWorld(inv.world))
}

// Evict drops from memory the flushed owners that have had no event or query
// since the last call, and returns how many owners remain. No node can tell.
func (inv *World) Evict() (resident int) {
	// A new map, because a Go map never gives memory back.
	kept := map[events.Owner]*owner{}
	for name, o := range inv.owners {
		if o.used || o.dirty || o.pinned() {
			kept[name] = o
		}
		o.used = false
	}
	inv.owners, inv.passing = kept, nil
	inv.dropEvictedLodgers()
	return len(kept)
}

// Loaded returns how many owners are in memory.
func (inv *World) Loaded() int { return len(inv.owners) }
