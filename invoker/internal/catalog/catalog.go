package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Catalog is the registered content.
type Catalog struct {
	// Trees are in order of registration.
	Trees     []*Tree
	ByName    map[string]*Tree
	Variables map[string]nodes.VarSpec
	// RenamedVars are the variables that have former names.
	RenamedVars []nodes.VarSpec
	// Successors maps each former name of a tree to its current name, or to "" if it is retired.
	Successors map[string]string
	// Audiences holds, by the name of a broadcast, the sorted prefixes in the listener index of
	// the nodes that listen for it.
	Audiences map[string][]string
	// Warnings are the flaws that registration found and did not refuse.
	Warnings []error

	// The remaining fields hold the extensions and their [nodes.Hooks].
	Extensions                 map[string]nodes.Extension
	Handlers                   map[string][]func(nodes.Scope, events.Event) error
	Queries                    map[string]func(nodes.Scope) (any, error)
	Residents                  map[string]func(events.Owner) nodes.Resident
	OnSeen, OnChanged, OnErase []func(nodes.Scope)
}

// Successor returns a tree's current name, or "" if it is retired.
func (c *Catalog) Successor(name string) string {
	if to, changed := c.Successors[name]; changed {
		return to
	}
	return name
}

// Current returns the tree that wrote a save, or nil if it has been edited or removed since.
func (c *Catalog) Current(saved *record.Tree) *Tree {
	if t := c.ByName[saved.Name]; t != nil && saved.Version == t.Version && saved.Fingerprint == t.Shape.Fingerprint {
		return t
	}
	return nil
}

// GameVariables returns the variables that state.set may change, by name.
func (c *Catalog) GameVariables() []nodes.VarSpec {
	var open []nodes.VarSpec
	for _, name := range slices.Sorted(maps.Keys(c.Variables)) {
		if v := c.Variables[name]; v.GameSet {
			open = append(open, v)
		}
	}
	return open
}

// Shapes returns the structure of every tree, for a manifest.
func (c *Catalog) Shapes() []record.Shape {
	shapes := make([]record.Shape, len(c.Trees))
	for i, t := range c.Trees {
		shapes[i] = t.Shape.Shape
	}
	slices.SortFunc(shapes, func(a, b record.Shape) int { return strings.Compare(a.Tree, b.Tree) })
	return shapes
}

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
func (c *Catalog) Outlines() []Outline {
	outlines := make([]Outline, len(c.Trees))
	for i, t := range c.Trees {
		outlines[i].TreeSpec = t.TreeSpec
		for j := range t.Nodes {
			n := &t.Nodes[j]
			spec := n.Spec
			spec.ID = n.FullID
			outlines[i].Nodes = append(outlines[i].Nodes, NodeOutline{Spec: spec, Path: n.Path, Parent: int(n.Parent)})
		}
	}
	return outlines
}
