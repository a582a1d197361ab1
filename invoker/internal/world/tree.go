package world

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A tree is a compiled definition, shared by all its instances.
type tree struct {
	nodes.TreeSpec
	// index is its place in the catalog.
	index int
	// nodes are in preorder, so a node's descendants follow it in one run.
	nodes []node
	byID  map[string]int32
	shape *shape
	// migrations are in order of version.
	migrations []nodes.Migration
	// stages start when this tree succeeds.
	stages []*tree
	// finished is the data of tree.finished for each result.
	finished [nodes.Interrupted + 1]events.Body
}

const (
	root   int32 = 0
	nobody int32 = -1
)

type node struct {
	nodes.Spec
	// id is Spec.ID under the ids of the scopes around it.
	id, path string

	parent int32
	// place is its index among its parent's children.
	place    int
	children []int32
	// end is the first node after its descendants.
	end int32
	// board is the nearest scope above it, or the root.
	board   int32
	targets map[string]int32
	// signature stands for the node in the id of a verdict.
	signature uint64

	impl      nodes.Node
	container nodes.Container
	listener  nodes.Listener
	updater   nodes.Updater
	watcher   nodes.Watcher
	exiter    nodes.Exiter
	patcher   nodes.Patcher
}

// contains reports whether inner is outer or lies below it.
func (t *tree) contains(outer, inner int32) bool {
	return outer <= inner && inner < t.nodes[outer].end
}

// branch returns the child of outer that leads down to inner.
func (t *tree) branch(outer, inner int32) int32 {
	for t.nodes[inner].parent != outer {
		inner = t.nodes[inner].parent
	}
	return inner
}

// pivot returns the lowest node that stays active through a jump.
func (t *tree) pivot(from, target int32) int32 {
	at := t.nodes[target].parent
	for !t.contains(at, from) {
		at = t.nodes[at].parent
	}
	return at
}

func (n *node) subscribes(e *events.Event) bool {
	for i := range n.Events {
		if n.Events[i].Name == e.Name && n.Events[i].Broadcast == e.Broadcast {
			return true
		}
	}
	return false
}

func (n *node) hearsBroadcasts() bool {
	return slices.ContainsFunc(n.Events, func(s nodes.Subscription) bool { return s.Broadcast })
}
