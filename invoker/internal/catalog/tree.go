package catalog

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Tree is a compiled definition, shared by all its instances.
type Tree struct {
	nodes.TreeSpec
	// Index is its place in the catalog.
	Index int
	// Nodes are in preorder, so a node's descendants come straight after it.
	Nodes []Node
	ByID  map[string]int32
	Shape *Shape
	// Migrations are in order of version.
	Migrations []nodes.Migration
	// Stages start when this tree succeeds.
	Stages []*Tree
	// HasFunnel says that its attempts are counted. Steps are then the nodes that the funnel lists.
	HasFunnel bool
	Steps     []int
	// Finished is the data of tree.finished for each result.
	Finished [nodes.Interrupted + 1]events.Body
}

// Root is the index of every tree's first node, and NoParent is that node's Parent.
const (
	Root     int32 = 0
	NoParent int32 = -1
)

// A Node is one node of a [Tree]. It refers to others by their indexes in Tree.Nodes.
type Node struct {
	nodes.Spec
	// FullID is Spec.ID behind the ids of the subtrees around it. Saves key on it.
	FullID string
	// Path names the node in errors and traces.
	Path string

	Parent int32
	// Step is its index in Tree.Steps, or NoStep.
	Step int32
	// Place is its index among its parent's children.
	Place      int
	ChildNodes []int32
	// End is the first node after its descendants.
	End int32
	// Board is the node that holds its blackboard: the nearest subtree above it, or the root.
	Board       int32
	TargetNodes map[string]int32
	// Signature is a hash of all that an event's outcome can say about the node.
	Signature uint64
	// Listed says that the listener index has the owner while the node is active. That is so for a
	// node that awaits a broadcast, and for the root of a tree that has a [nodes.Refresher].
	Listed bool

	// Impl is the node as it was defined. Each field after it is Impl again, or nil if Impl
	// does not implement that interface.
	Impl      nodes.Node
	Container nodes.Container
	Listener  nodes.Listener
	Updater   nodes.Updater
	Watcher   nodes.Watcher
	Exiter    nodes.Exiter
	Patcher   nodes.Patcher
}

// Contains reports whether inner is outer or lies below it.
func (t *Tree) Contains(outer, inner int32) bool {
	return outer <= inner && inner < t.Nodes[outer].End
}

// Branch returns the child of outer that leads down to inner.
func (t *Tree) Branch(outer, inner int32) int32 {
	for t.Nodes[inner].Parent != outer {
		inner = t.Nodes[inner].Parent
	}
	return inner
}

// Pivot returns the lowest node that stays active through a jump.
func (t *Tree) Pivot(from, target int32) int32 {
	return int32(t.Shape.Common(int(t.Nodes[target].Parent), int(from)))
}

// Subscribes reports whether the node listens for events of e's name, whatever its filters say.
func (n *Node) Subscribes(e *events.Event) bool {
	for i := range n.Events {
		if n.Events[i].Name == e.Name && n.Events[i].Broadcast == e.Broadcast {
			return true
		}
	}
	return false
}

func (n *Node) hearsBroadcasts() bool {
	return slices.ContainsFunc(n.Events, func(s nodes.Subscription) bool { return s.Broadcast })
}

// CheckSaved says why the node cannot carry on from a save, if it cannot.
func (n *Node) CheckSaved(saved *record.Node) error {
	switch {
	case saved.ID != "" && n.Kind != saved.Kind:
		return fmt.Errorf("%s was saved as %s, and is now %s", n.Path, saved.Kind, n.Kind)
	case saved.Timer.Due != 0 && n.Updater == nil, saved.Request != "" && n.Listener == nil:
		return fmt.Errorf("%s can no longer take its timer or its reply", n.Path)
	}
	return nil
}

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
	saved := record.Shape{
		Tree: t.Name, Version: t.Version, Fingerprint: Fingerprint(t.Nodes),
		Memories: true, Restartable: t.Restartable, Listens: []record.Listen{},
	}
	for i := range t.Nodes {
		n := &t.Nodes[i]
		described := record.ShapeNode{
			ID: n.FullID, Kind: n.Kind, Effect: n.Effect, Concurrent: n.Concurrent, Exclusive: n.Exclusive, Scope: n.Scope,
			Waits: !n.Transient && (n.Listener != nil || n.Container == nil && (n.Updater != nil || n.Watcher != nil)),
		}
		if r, ok := n.Impl.(nodes.Rememberer); ok {
			whole, marks := r.Remembers()
			described.Remembers, described.Marks = whole, strings.Join(marks, MarkSeparator)
		}
		for _, m := range n.Shared {
			if len(m.Names) == 0 {
				return n.Source.Wrap(fmt.Errorf("%s: %q has a shared memory with no name", t.Name, n.FullID))
			}
			saved.Shared = append(saved.Shared, record.SharedMemory{Node: n.FullID, Kind: m.Kind, Names: m.Names, Label: t.Notes.Labels[m.Names[0]]})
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
		for _, m := range n.Shared {
			_, _ = fmt.Fprintln(sum, m.Kind, m.Names)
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
