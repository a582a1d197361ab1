package world

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/throughline-engine/throughline/persist/record"
)

// A shape is a record.Shape that can be searched.
type shape struct {
	record.Shape
	parent, end []int
	byID        map[string]int
}

func newShape(saved record.Shape) (*shape, error) {
	n := len(saved.Nodes)
	s := &shape{Shape: saved, parent: make([]int, n), end: make([]int, n), byID: map[string]int{"": 0}}
	var open []int
	for i, node := range saved.Nodes {
		if node.Depth > len(open) || node.Depth < min(i, 1) {
			return nil, fmt.Errorf("the shape of %s is malformed at node %d", saved.Tree, i)
		}
		open = append(open[:node.Depth], i)
		s.parent[i] = open[max(node.Depth-1, 0)]
		for _, above := range open {
			s.end[above] = i + 1
		}
		if node.ID != "" {
			s.byID[node.ID] = i
		}
	}
	if n == 0 {
		return nil, fmt.Errorf("the shape of %s is empty", saved.Tree)
	}
	return s, nil
}

// describe sets a compiled tree's shape, whose nodes are numbered as its own.
func (t *tree) describe() (err error) {
	saved := record.Shape{Tree: t.Name, Version: t.Version, Fingerprint: fingerprint(t.nodes), Memories: true, Listens: []record.Listen{}}
	for i := range t.nodes {
		n := &t.nodes[i]
		described := record.ShapeNode{
			ID: n.id, Kind: n.Kind, Effect: n.Effect, Concurrent: n.Concurrent, Exclusive: n.Exclusive, Scope: n.Scope,
			Waits: n.listener != nil || n.container == nil && (n.updater != nil || n.watcher != nil),
		}
		described.Remembers, described.Marks = describeMemory(n.impl)
		if n.parent != nobody {
			described.Depth = saved.Nodes[n.parent].Depth + 1
		}
		saved.Nodes = append(saved.Nodes, described)
		for _, sub := range n.Events {
			saved.Listens = append(saved.Listens, record.Listen{Node: n.id, Event: sub.Name, Broadcast: sub.Broadcast})
		}
	}
	t.shape, err = newShape(saved)
	return err
}

func fingerprint(all []node) uint64 {
	sum := fnv.New64a()
	for i := range all {
		n := &all[i]
		_, _ = fmt.Fprintln(sum, n.id, n.Kind, n.parent, n.Effect, n.Detail) // a hash does not fail
		for _, sub := range n.Events {
			_, _ = fmt.Fprintln(sum, sub.Name, sub.Broadcast)
		}
	}
	return sum.Sum64()
}

func (s *shape) contains(outer, inner int) bool { return outer <= inner && inner < s.end[outer] }

// branches yields a node's children.
func (s *shape) branches(outer int) (children []int) {
	for child := outer + 1; child < s.end[outer]; child = s.end[child] {
		children = append(children, child)
	}
	return children
}

func (s *shape) containsAny(outer int, inner []int) bool {
	return slices.ContainsFunc(inner, func(i int) bool { return s.contains(outer, i) })
}

// An order is how one node stands to another in time.
type order string

const (
	before order = "before"
	later  order = "after"
	around order = "around"
	within order = "inside"
	beside order = "beside"
	apart  order = "on another branch than"
)

// common returns the lowest node that contains two others.
func (s *shape) common(a, b int) int {
	for !s.contains(a, b) {
		a = s.parent[a]
	}
	return a
}

func (s *shape) order(a, b int) order {
	if s.contains(a, b) {
		return around
	}
	switch common := s.common(a, b); {
	case common == b:
		return within
	case s.Nodes[common].Concurrent:
		return beside
	case s.Nodes[common].Exclusive:
		return apart
	case a < b:
		return before
	}
	return later
}

// noteShape saves a tree's shape before the first instance that carries its
// fingerprint.
func (inv *World) noteShape(t *tree) {
	if key := (edition{t.Name, t.shape.Fingerprint}); inv.shapes[key] != t.shape {
		if inv.history.unplayed {
			inv.history.unplayed = false
			inv.catalog.noteDefined(&inv.keys, notes{})
		}
		inv.shapes[key] = t.shape
		inv.keys.set(record.ShapeKey(t.Name, t.shape.Fingerprint), record.EncodeShape(&t.shape.Shape))
	}
}

type edition struct {
	tree        string
	fingerprint uint64
}

// shapeOf returns the shape that a tree was saved under, or nil if it is unknown.
func (inv *World) shapeOf(saved *record.Tree) (*shape, error) {
	key := edition{saved.Name, saved.Fingerprint}
	if s := inv.shapes[key]; s != nil {
		return s, nil
	}
	data, err := inv.keys.get(record.ShapeKey(saved.Name, saved.Fingerprint))
	if err != nil || data == nil {
		return nil, err
	}
	decoded, err := record.DecodeShape(data)
	if err == nil {
		inv.shapes[key], err = newShape(decoded)
	}
	return inv.shapes[key], err
}
