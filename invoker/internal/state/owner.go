package state

import (
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// An Owner is one owner in memory.
type Owner struct {
	Name events.Owner
	Memory
	// Trees are in order of start. One that ends stays here until the end of the step.
	Trees []*Instance
	// only backs Trees while there is just one, which spares a cache miss.
	only [1]*Instance
	// layout is nil while the owner is saved as one key.
	layout *layout
	// Migrated says which migrations the variables have been through.
	Migrated *Versions
	// Broadcast is the number of the last broadcast that the owner was offered.
	Broadcast uint64
	// Due is the time of its key in the timer index, or zero.
	Due int64
	// Rare is nil for the many owners that need none of it.
	Rare    *OwnerRare
	Listing Listing

	// Size is what [Owner.Measure] last gave, with any large values that it has stored since.
	Size int
	// LastUse orders the owners by their latest events. It is zero for one that has had none.
	LastUse uint64
	// Dirty says that its record is out of date.
	Dirty bool
	// Used says that an event came since the last eviction.
	Used bool
	// IsActor says that this is the private state of an actor, which is in no list or index.
	IsActor bool
	// Noticed says that [SharedVar] is up to date, and Followed is the version of the [Shared] state
	// whose pauses its runs have followed. Neither is saved: they only spare a look.
	Noticed  bool
	Followed uint32

	// first holds the run that came first into memory, which spares its steps a cache miss. It is
	// never reused, since a step may still hold a pointer to a run that has ended.
	first Instance
}

// OwnerRare holds the fields that most owners never use.
type OwnerRare struct {
	Presence record.Presence
	// Aside are the saved trees that no definition can run, kept as they were read.
	Aside    []record.Tree
	Resident *Resident
	// cacheBytes is the size of cache when it was last set.
	cache      Cache
	cacheBytes int
	// follower is nil unless an extension follows the owner's steps.
	follower *followerCache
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

func (o *Owner) Resident() *Resident {
	if o.Rare == nil {
		return nil
	}
	return o.Rare.Resident
}

// Pinned reports whether the owner must stay in memory.
func (o *Owner) Pinned() bool { return o.Resident() != nil && o.Resident().Occupied() }

// Adopt is Add for a run that nothing else points to yet. It may move the run, and returns where it is.
func (o *Owner) Adopt(in *Instance) *Instance {
	if o.first.Tree == nil {
		o.first, in = *in, &o.first
		if cap(o.first.Frames) == len(o.first.shallow) {
			o.first.Frames = o.first.shallow[:len(o.first.Frames)]
		}
	}
	o.Add(in)
	return in
}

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
		if n := &in.Tree.Nodes[in.Frames[i].Node]; n.Listed {
			keys.Set(record.ListenerKey(in.Tree.Name, n.FullID, o.Name), nil)
		}
	}
}

// Vars are variables, sorted by name. One that is nil is left out.
type Vars []record.Var

// MemoryName returns the name of the variable in which a node remembers something between runs.
func MemoryName(tree, id string) string { return "$" + tree + "/" + id }

func (vs Vars) find(name string) (int, bool) {
	return slices.BinarySearchFunc(vs, name, func(v record.Var, name string) int {
		return strings.Compare(v.Name, name)
	})
}

func (vs Vars) Get(name string) events.Value {
	if i, ok := vs.find(name); ok {
		return vs[i].Value
	}
	return events.Value{}
}

func (vs *Vars) Set(name string, v events.Value) {
	switch i, found := vs.find(name); {
	case v.Equal(vs.Get(name)):
		return
	case v.IsNil():
		*vs = slices.Delete(*vs, i, i+1)
	case found:
		(*vs)[i].Value = v
	default:
		*vs = slices.Insert(*vs, i, record.Var{Name: name, Value: v})
	}
}

// Rename moves a value to a new name, unless that is set already.
func (vs *Vars) Rename(from, to string) (changed bool) {
	v := vs.Get(from)
	if v.IsNil() || !vs.Get(to).IsNil() {
		return false
	}
	vs.Set(from, events.Value{})
	vs.Set(to, v)
	return true
}

func (vs Vars) Equal(others Vars) bool {
	return slices.EqualFunc(vs, others, func(a, b record.Var) bool { return a.Name == b.Name && a.Value.Equal(b.Value) })
}

// Object returns the variables as one value, which is nil if there are none.
func (vs Vars) Object() events.Value {
	if len(vs) == 0 {
		return events.Value{}
	}
	fields := make(map[string]events.Value, len(vs))
	for _, v := range vs {
		fields[v.Name] = v.Value
	}
	return events.Map(fields)
}

// Versions says, for each tree that has migrations, up to which version an owner's variables
// have been migrated. Most owners share one list, so the world saves it once and an owner's
// record holds only its id. A list never changes, and nil is the empty one.
type Versions struct {
	ID     uint64
	ByTree map[string]uint64
}

func NewVersions(byTree map[string]uint64) *Versions {
	if len(byTree) == 0 {
		return nil
	}
	v, sum := &Versions{ByTree: byTree}, fnv.New64a()
	sum.Write(record.EncodeVersions(v.List()))
	v.ID = sum.Sum64()
	return v
}

func (v *Versions) Of(tree string) uint64 {
	if v == nil {
		return 0
	}
	return v.ByTree[tree]
}

func (v *Versions) SavedID() uint64 {
	if v == nil {
		return 0
	}
	return v.ID
}

func (v *Versions) List() (list []record.TreeVersion) {
	if v == nil {
		return nil
	}
	for _, tree := range slices.Sorted(maps.Keys(v.ByTree)) {
		list = append(list, record.TreeVersion{Tree: tree, Version: v.ByTree[tree]})
	}
	return list
}

// Save fills a record with the whole owner, and reuses its slices. The record shares memory with the owner, so it
// must be encoded before the next step.
func (o *Owner) Save(saved *record.Owner) {
	trees := slices.Grow(saved.Trees[:0], len(o.Trees))[:len(o.Trees)]
	for i, in := range o.Trees {
		in.save(&trees[i])
	}
	for _, aside := range o.Aside() {
		aside.Nodes = slices.Clone(aside.Nodes) // the next owner will write over them
		trees = append(trees, aside)
	}
	vars, finished := o.All()
	*saved = record.Owner{
		Vars: vars, Trees: trees, Finished: finished, Migrated: o.Migrated.SavedID(),
		Broadcast: o.Broadcast, Due: o.Due, Presence: o.Presence(), Aside: len(o.Aside()),
	}
}
