package world

import (
	"hash/fnv"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/persist/record"
)

// versions says, for each tree that has migrations, up to which version an owner's
// variables have been through them. Most owners share one list, so the world saves it
// once, and a record holds only its id. Nil is the empty list. It never changes.
type versions struct {
	id     uint64
	byTree map[string]uint64
}

func newVersions(byTree map[string]uint64) *versions {
	if len(byTree) == 0 {
		return nil
	}
	v, sum := &versions{byTree: byTree}, fnv.New64a()
	sum.Write(record.EncodeVersions(v.list()))
	v.id = sum.Sum64()
	return v
}

func (v *versions) of(tree string) uint64 {
	if v == nil {
		return 0
	}
	return v.byTree[tree]
}

func (v *versions) savedID() uint64 {
	if v == nil {
		return 0
	}
	return v.id
}

func (v *versions) list() (list []record.TreeVersion) {
	if v == nil {
		return nil
	}
	for _, tree := range slices.Sorted(maps.Keys(v.byTree)) {
		list = append(list, record.TreeVersion{Tree: tree, Version: v.byTree[tree]})
	}
	return list
}

// versionsByName indexes a saved list by today's names of its trees.
func (c *catalog) versionsByName(list []record.TreeVersion) map[string]uint64 {
	byTree := map[string]uint64{}
	for _, v := range list {
		if name := c.successor(v.Tree); name != "" {
			byTree[name] = max(byTree[name], v.Version)
		}
	}
	return byTree
}

// A history is what a world knows of the migrations that have run in it.
type history struct {
	// migrated are the trees that have migrations, and latest is where they all lead.
	migrated []*tree
	latest   *versions
	// lists are those that have been saved or read since the world was opened, by id.
	lists map[uint64]*versions
	// untracked holds, by tree, the highest version that ran before owners kept their
	// versions. An owner may or may not have been through the migrations up to it.
	untracked map[string]uint64
	// unplayed says that no tree has run in the world.
	unplayed bool
}

// openHistory refuses definitions that would lose what the world's owners remember.
func (c *catalog) openHistory(keys *keyspace) (*history, error) {
	h := &history{lists: map[uint64]*versions{}}
	if err := c.checkEditions(keys, h); err != nil {
		return nil, err
	}
	latest := map[string]uint64{}
	for _, t := range c.trees {
		// An actor's variables are its subject's, which has migrations of its own.
		if n := len(t.migrations); n > 0 && !t.ForActors {
			h.migrated, latest[t.Name] = append(h.migrated, t), t.migrations[n-1].From+1
		}
	}
	h.latest = h.note(keys, latest)
	return h, nil
}

// note returns the shared list of some versions, which it saves before any owner refers to it.
func (h *history) note(keys *keyspace, byTree map[string]uint64) *versions {
	v := newVersions(byTree)
	if v == nil {
		return nil
	}
	if h.lists[v.id] == nil {
		h.lists[v.id] = v
		keys.set(record.VersionsKey(v.id), record.EncodeVersions(v.list()))
	}
	return h.lists[v.id]
}

// versionsOf returns the list that a record refers to.
func (inv *World) versionsOf(id uint64) (*versions, error) {
	if v := inv.history.lists[id]; v != nil || id == 0 {
		return v, nil
	}
	data, err := inv.keys.get(record.VersionsKey(id))
	if err != nil {
		return nil, err
	}
	list, err := record.DecodeVersions(data)
	if err != nil {
		return nil, err
	}
	inv.history.lists[id] = &versions{id: id, byTree: inv.catalog.versionsByName(list)}
	return inv.history.lists[id], nil
}
