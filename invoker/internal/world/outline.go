package world

import (
	"slices"

	"github.com/throughline-engine/throughline/nodes"
)

// An Outline describes a registered tree, for tools that draw or explore it.
// Its slices are the definition's own, and must not be changed.
type Outline struct {
	nodes.TreeSpec
	// Nodes are in preorder, the root first.
	Nodes []NodeOutline
}

// A NodeOutline is one node of an [Outline].
type NodeOutline struct {
	// Spec is the node's own, but its ID includes the subtrees around it.
	nodes.Spec
	Path string
	// Parent indexes Outline.Nodes, and is -1 for the root.
	Parent int
}

// Outlines returns the registered trees in order of registration.
func (inv *World) Outlines() []Outline {
	outlines := make([]Outline, len(inv.catalog.trees))
	for i, t := range inv.catalog.trees {
		outlines[i].TreeSpec = t.TreeSpec
		for j := range t.nodes {
			n := &t.nodes[j]
			spec := n.Spec
			spec.ID = n.id
			outlines[i].Nodes = append(outlines[i].Nodes, NodeOutline{Spec: spec, Path: n.path, Parent: int(n.parent)})
		}
	}
	return outlines
}

// Warnings returns the flaws that registration found and did not refuse.
func (inv *World) Warnings() []error { return slices.Clone(inv.catalog.warnings) }
