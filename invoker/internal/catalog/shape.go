package catalog

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Shape is the structure of one revision of a tree, indexed so that it can be searched. Its
// nodes are numbered in preorder, like those of a [Tree].
type Shape struct {
	record.Shape
	Parent, End []int
	ByID        map[string]int
}

// NewShape indexes a saved shape, or refuses a malformed one.
func NewShape(saved record.Shape) (*Shape, error) {
	n := len(saved.Nodes)
	s := &Shape{Shape: saved, Parent: make([]int, n), End: make([]int, n), ByID: map[string]int{"": 0}}
	var open []int
	for i, node := range saved.Nodes {
		if node.Depth > len(open) || node.Depth < min(i, 1) {
			return nil, fmt.Errorf("the shape of %s is malformed at node %d", saved.Tree, i)
		}
		open = append(open[:node.Depth], i)
		s.Parent[i] = open[max(node.Depth-1, 0)]
		for _, above := range open {
			s.End[above] = i + 1
		}
		if node.ID != "" {
			s.ByID[node.ID] = i
		}
	}
	if n == 0 {
		return nil, fmt.Errorf("the shape of %s is empty", saved.Tree)
	}
	return s, nil
}

// MarkSeparator joins the marks in a [record.ShapeNode].
const MarkSeparator = "\n"

// describe sets a compiled tree's shape, whose nodes are numbered as its own.
func (t *Tree) describe() (err error) {
	saved := record.Shape{Tree: t.Name, Version: t.Version, Fingerprint: Fingerprint(t.Nodes), Memories: true, Listens: []record.Listen{}}
	for i := range t.Nodes {
		n := &t.Nodes[i]
		described := record.ShapeNode{
			ID: n.FullID, Kind: n.Kind, Effect: n.Effect, Concurrent: n.Concurrent, Exclusive: n.Exclusive, Scope: n.Scope,
			Waits: n.Listener != nil || n.Container == nil && (n.Updater != nil || n.Watcher != nil),
		}
		if r, ok := n.Impl.(nodes.Rememberer); ok {
			whole, marks := r.Remembers()
			described.Remembers, described.Marks = whole, strings.Join(marks, MarkSeparator)
		}
		if n.Parent != NoParent {
			described.Depth = saved.Nodes[n.Parent].Depth + 1
		}
		saved.Nodes = append(saved.Nodes, described)
		for _, sub := range n.Events {
			saved.Listens = append(saved.Listens, record.Listen{Node: n.FullID, Event: sub.Name, Broadcast: sub.Broadcast})
		}
	}
	t.Shape, err = NewShape(saved)
	return err
}

// Fingerprint is a hash that changes with any edit that could matter to a save.
func Fingerprint(all []Node) uint64 {
	sum := fnv.New64a()
	for i := range all {
		n := &all[i]
		_, _ = fmt.Fprintln(sum, n.FullID, n.Kind, n.Parent, n.Effect, n.Detail) // a hash does not fail
		for _, sub := range n.Events {
			_, _ = fmt.Fprintln(sum, sub.Name, sub.Broadcast)
		}
	}
	return sum.Sum64()
}

func (s *Shape) Contains(outer, inner int) bool { return outer <= inner && inner < s.End[outer] }

// Branches returns a node's children.
func (s *Shape) Branches(outer int) (children []int) {
	for child := outer + 1; child < s.End[outer]; child = s.End[child] {
		children = append(children, child)
	}
	return children
}

func (s *Shape) ContainsAny(outer int, inner []int) bool {
	return slices.ContainsFunc(inner, func(i int) bool { return s.Contains(outer, i) })
}

// An Order is how one node stands to another in time. Its values are words for error messages.
type Order string

const (
	Before Order = "before"
	After  Order = "after"
	Around Order = "around"
	Inside Order = "inside"
	Beside Order = "beside"
	Apart  Order = "on another branch than"
)

// Common returns the lowest node that contains two others.
func (s *Shape) Common(a, b int) int {
	for !s.Contains(a, b) {
		a = s.Parent[a]
	}
	return a
}

// Order returns how a stands to b.
func (s *Shape) Order(a, b int) Order {
	if s.Contains(a, b) {
		return Around
	}
	switch common := s.Common(a, b); {
	case common == b:
		return Inside
	case s.Nodes[common].Concurrent:
		return Beside
	case s.Nodes[common].Exclusive:
		return Apart
	case a < b:
		return Before
	}
	return After
}
