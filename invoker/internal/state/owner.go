package state

import (
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/resident"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// An Owner is one owner in memory.
type Owner struct {
	Name events.Owner
	Vars Vars
	// Trees are in order of start. One that ends stays here until the end of the step.
	Trees []*Instance
	// only backs Trees while there is just one, which spares a cache miss.
	only [1]*Instance
	// Finished holds each tree's latest finished run, sorted by the tree's name.
	Finished []record.Finished
	// Migrated says which migrations Vars have been through.
	Migrated *Versions
	// Broadcast is the number of the last broadcast that the owner was offered.
	Broadcast uint64
	// Due is the time of its key in the timer index, or zero.
	Due int64
	// Rare is nil for the many owners that need none of it.
	Rare *OwnerRare

	// Dirty says that its record is out of date.
	Dirty bool
	// Used says that an event came since the last eviction.
	Used bool
	// IsActor says that this is the private state of an actor, which is in no list or index.
	IsActor bool
}

// OwnerRare holds the fields that most owners never use.
type OwnerRare struct {
	Presence record.Presence
	// Aside are the saved trees that no definition can run, kept as they were read.
	Aside    []record.Tree
	Resident *resident.State
}

func (o *Owner) EnsureRare() *OwnerRare {
	if o.Rare == nil {
		o.Rare = &OwnerRare{}
	}
	return o.Rare
}

func (o *Owner) Presence() record.Presence {
	if o.Rare == nil {
		return record.Presence{}
	}
	return o.Rare.Presence
}

func (o *Owner) Aside() []record.Tree {
	if o.Rare == nil {
		return nil
	}
	return o.Rare.Aside
}

func (o *Owner) Resident() *resident.State {
	if o.Rare == nil {
		return nil
	}
	return o.Rare.Resident
}

// Pinned reports whether the owner must stay in memory.
func (o *Owner) Pinned() bool { return o.Resident() != nil && o.Resident().Occupied() }

func (o *Owner) Add(in *Instance) {
	if o.Trees == nil {
		o.Trees = o.only[:0]
	}
	if o.Trees = append(o.Trees, in); len(o.Trees) > 1 {
		o.only[0] = nil
	}
}

// Instance returns the running instance of a tree, or nil.
func (o *Owner) Instance(name string) *Instance {
	for _, in := range o.Trees {
		if in.Tree.Name == name && !in.Ended() {
			return in
		}
	}
	return nil
}

// Runs reports whether a tree is running or set aside, under its current name or a former one.
// Either way it must not be started, or it could pay a second time.
func (o *Owner) Runs(c *catalog.Catalog, name string) bool {
	return o.Instance(name) != nil ||
		slices.ContainsFunc(o.Aside(), func(t record.Tree) bool { return c.Successor(t.Name) == name })
}

// Result returns how a tree's latest run stands, and whether there has been one.
func (o *Owner) Result(c *catalog.Catalog, name string) (result nodes.Status, started bool) {
	if o.Runs(c, name) {
		return nodes.Running, true
	}
	last := o.LastRun(name)
	for result := nodes.Success; result <= nodes.Interrupted; result++ {
		if last.Result == result.String() {
			return result, true
		}
	}
	return nodes.Interrupted, false
}

func (o *Owner) findFinished(name string) (int, bool) {
	return slices.BinarySearchFunc(o.Finished, name, func(f record.Finished, name string) int {
		return strings.Compare(f.Tree, name)
	})
}

// LastRun returns the zero Finished for a tree that never ended.
func (o *Owner) LastRun(name string) record.Finished {
	if i, ok := o.findFinished(name); ok {
		return o.Finished[i]
	}
	return record.Finished{}
}

func (o *Owner) NoteFinished(f record.Finished) {
	if i, ok := o.findFinished(f.Tree); ok {
		o.Finished[i] = f
	} else {
		o.Finished = slices.Insert(o.Finished, i, f)
	}
}

// Requester finds the node that waits for the reply to a command.
func (o *Owner) Requester(id string) (at Position, open bool) {
	for _, in := range o.Trees {
		for i := range in.Frames {
			if f := &in.Frames[i]; f.Request() == id && id != "" {
				return in.At(f.Node), true
			}
		}
	}
	return Position{}, false
}

// Relisten replaces a save's keys in the index of broadcast listeners with an instance's, if any.
func (o *Owner) Relisten(keys *keyspace.Keyspace, saved *record.Tree, in *Instance) {
	for _, n := range saved.Nodes {
		if n.Broadcast {
			keys.Delete(record.ListenerKey(saved.Name, n.ID, o.Name))
		}
	}
	for i := 0; in != nil && i < len(in.Frames); i++ {
		if n := &in.Tree.Nodes[in.Frames[i].Node]; n.HearsBroadcasts() {
			keys.Set(record.ListenerKey(in.Tree.Name, n.FullID, o.Name), nil)
		}
	}
}
