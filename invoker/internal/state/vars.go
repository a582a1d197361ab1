package state

import (
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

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
