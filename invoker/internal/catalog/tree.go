package catalog

import (
	"fmt"
	"slices"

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
	at := t.Nodes[target].Parent
	for !t.Contains(at, from) {
		at = t.Nodes[at].Parent
	}
	return at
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

func (n *Node) HearsBroadcasts() bool {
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
