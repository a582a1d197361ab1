package world

import (
	"slices"

	"github.com/throughline-engine/throughline/persist/record"
)

// save fills saved, whose slices it uses again. The result shares memory with
// the owner, so it must be encoded before the next step.
func (o *owner) save(saved *record.Owner) {
	trees := slices.Grow(saved.Trees[:0], len(o.trees))[:len(o.trees)]
	for i, in := range o.trees {
		in.save(&trees[i])
	}
	for _, aside := range o.aside() {
		aside.Nodes = slices.Clone(aside.Nodes) // the next owner will write over them
		trees = append(trees, aside)
	}
	*saved = record.Owner{
		Vars: o.vars, Trees: trees, Finished: o.finished, Migrated: o.migrated.savedID(),
		Broadcast: o.broadcast, Due: o.due, Presence: o.presence(), Aside: len(o.aside()),
	}
}

func (in *instance) save(saved *record.Tree) {
	t := in.tree
	*saved = record.Tree{
		Name: t.Name, Version: t.Version, Fingerprint: t.shape.Fingerprint,
		Run: in.run, Since: in.since, Rewards: in.rewards, Nodes: saved.Nodes[:0],
	}
	if in.random != nil {
		saved.Random, _ = in.random.MarshalBinary() // a PCG always marshals
	}
	leaf := root
	for i := range in.frames {
		f := &in.frames[i]
		n := &t.nodes[f.node]
		if n.id == "" && f.node != root {
			continue
		}
		if t.contains(leaf, f.node) && saved.Leaf >= len(saved.Nodes)-1 {
			leaf, saved.Leaf = f.node, len(saved.Nodes)
		}
		node := record.Node{ID: n.id, State: f.state, Broadcast: n.hearsBroadcasts()}
		if f.node != root {
			node.Kind = n.Kind
		}
		if f.rare != nil {
			node.Board, node.Request, node.Timer = f.rare.board, f.rare.request, f.rare.timer
		}
		saved.Nodes = append(saved.Nodes, node)
	}
}
