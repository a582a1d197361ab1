package world

import (
	"cmp"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// An owner is one owner in memory.
type owner struct {
	name events.Owner
	vars vars
	// trees are in order of start. Those that end stay until the step does.
	trees []*instance
	// only backs trees while there is just one, which spares a cache miss.
	only     [1]*instance
	finished []record.Finished
	// migrated says which migrations vars have been through.
	migrated *versions
	// broadcast is the number of the last one that it was offered.
	broadcast uint64
	// due is the time of its key in the timer index, or zero.
	due int64
	// rare is nil for the many owners that need none of it.
	rare *ownerRare

	dirty bool
	// used says that an event or query came since the last eviction.
	used bool
	// acting says that this is the inside of an actor, and in no list or index.
	acting bool
}

type ownerRare struct {
	presence record.Presence
	// aside are the saved trees that fit no definition, kept as they were read.
	aside   []record.Tree
	lodging *lodging
}

func (o *owner) more() *ownerRare {
	if o.rare == nil {
		o.rare = &ownerRare{}
	}
	return o.rare
}

func (o *owner) presence() record.Presence {
	if o.rare == nil {
		return record.Presence{}
	}
	return o.rare.presence
}

func (o *owner) aside() []record.Tree {
	if o.rare == nil {
		return nil
	}
	return o.rare.aside
}

func (o *owner) add(in *instance) {
	if o.trees == nil {
		o.trees = o.only[:0]
	}
	if o.trees = append(o.trees, in); len(o.trees) > 1 {
		o.only[0] = nil
	}
}

func (o *owner) instance(name string) *instance {
	for _, in := range o.trees {
		if in.tree.Name == name && !in.ended() {
			return in
		}
	}
	return nil
}

// runs counts a tree that is set aside as running, so that it cannot be started
// and paid a second time, under its saved name or today's.
func (c *catalog) runs(o *owner, name string) bool {
	return o.instance(name) != nil ||
		slices.ContainsFunc(o.aside(), func(t record.Tree) bool { return c.successor(t.Name) == name })
}

func (o *owner) findFinished(name string) (int, bool) {
	return slices.BinarySearchFunc(o.finished, name, func(f record.Finished, name string) int {
		return cmp.Compare(f.Tree, name)
	})
}

// lastRun returns the zero Finished for a tree that never ended.
func (o *owner) lastRun(name string) record.Finished {
	if i, ok := o.findFinished(name); ok {
		return o.finished[i]
	}
	return record.Finished{}
}

func (o *owner) noteFinished(f record.Finished) {
	if i, ok := o.findFinished(f.Tree); ok {
		o.finished[i] = f
	} else {
		o.finished = slices.Insert(o.finished, i, f)
	}
}

func (c *catalog) result(o *owner, name string) (result nodes.Status, started bool) {
	if c.runs(o, name) {
		return nodes.Running, true
	}
	last := o.lastRun(name)
	for result := nodes.Success; result <= nodes.Interrupted; result++ {
		if last.Result == result.String() {
			return result, true
		}
	}
	return nodes.Interrupted, false
}

// vars are sorted by name, and hold no nil.
type vars []record.Var

func (vs vars) find(name string) (int, bool) {
	return slices.BinarySearchFunc(vs, name, func(v record.Var, name string) int {
		return cmp.Compare(v.Name, name)
	})
}

func (vs vars) get(name string) events.Value {
	if i, ok := vs.find(name); ok {
		return vs[i].Value
	}
	return events.Value{}
}

func (vs *vars) set(name string, v events.Value) {
	switch i, found := vs.find(name); {
	case v.Equal(vs.get(name)):
		return
	case v.IsNil():
		*vs = slices.Delete(*vs, i, i+1)
	case found:
		(*vs)[i].Value = v
	default:
		*vs = slices.Insert(*vs, i, record.Var{Name: name, Value: v})
	}
}
