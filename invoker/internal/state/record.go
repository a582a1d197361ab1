package state

import (
	"math/rand/v2"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/persist/record"
)

// NewOwner returns the owner in a record, but for its trees and its Migrated. Package patch
// adds those, since the definitions may have changed.
func NewOwner(name events.Owner, saved *record.Owner) *Owner {
	o := &Owner{Name: name, Vars: saved.Vars, Finished: saved.Finished, Broadcast: saved.Broadcast, Due: saved.Due}
	if saved.Presence != (record.Presence{}) {
		o.EnsureRare().Presence = saved.Presence
	}
	return o
}

// RestoreUnchanged returns the instance of a save that the current definition wrote, or else nil.
func RestoreUnchanged(c *catalog.Catalog, saved *record.Tree) *Instance {
	t := c.Current(saved)
	if t == nil {
		return nil
	}
	in, err := RestoreEmpty(t, saved)
	if err != nil {
		return nil
	}
	for i := range saved.Nodes {
		at, known := t.ByID[saved.Nodes[i].ID]
		if !known || t.Nodes[at].CheckSaved(&saved.Nodes[i]) != nil {
			return nil
		}
		for up := t.Nodes[at].Parent; up != catalog.NoParent && in.Frame(up) == nil; up = t.Nodes[up].Parent {
			in.Push(up)
		}
		in.Restore(at, &saved.Nodes[i])
	}
	return in
}

// RestoreEmpty returns a saved run with no active node yet.
func RestoreEmpty(t *catalog.Tree, saved *record.Tree) (*Instance, error) {
	in := NewInstance(t, saved.Run)
	in.Since, in.Rewards = saved.Since, saved.Rewards
	if len(saved.Random) == 0 {
		return in, nil
	}
	in.Random = &rand.PCG{}
	return in, in.Random.UnmarshalBinary(saved.Random)
}

// Restore makes a node active with its saved state.
func (in *Instance) Restore(at int32, saved *record.Node) {
	f := in.Push(at)
	f.State = saved.State
	if saved.Timer.Due != 0 || saved.Request != "" || len(saved.Board) > 0 {
		f.Rare = &FrameRare{Timer: saved.Timer, Request: saved.Request, Board: saved.Board}
	}
}

// Save fills a record, and reuses its slices. The record shares memory with the owner, so it
// must be encoded before the next step.
func (o *Owner) Save(saved *record.Owner) {
	trees := slices.Grow(saved.Trees[:0], len(o.Trees))[:len(o.Trees)]
	for i, in := range o.Trees {
		in.save(&trees[i])
	}
	for _, aside := range o.Aside() {
		aside.Nodes = slices.Clone(aside.Nodes) // the next owner will write over them
		trees = append(trees, aside)
	}
	*saved = record.Owner{
		Vars: o.Vars, Trees: trees, Finished: o.Finished, Migrated: o.Migrated.SavedID(),
		Broadcast: o.Broadcast, Due: o.Due, Presence: o.Presence(), Aside: len(o.Aside()),
	}
}

func (in *Instance) save(saved *record.Tree) {
	t := in.Tree
	*saved = record.Tree{
		Name: t.Name, Version: t.Version, Fingerprint: t.Shape.Fingerprint,
		Run: in.Run, Since: in.Since, Rewards: in.Rewards, Nodes: saved.Nodes[:0],
	}
	if in.Random != nil {
		saved.Random, _ = in.Random.MarshalBinary() // a PCG always marshals
	}
	leaf := catalog.Root
	for i := range in.Frames {
		f := &in.Frames[i]
		n := &t.Nodes[f.Node]
		if n.FullID == "" && f.Node != catalog.Root {
			continue
		}
		if t.Contains(leaf, f.Node) && saved.Leaf >= len(saved.Nodes)-1 {
			leaf, saved.Leaf = f.Node, len(saved.Nodes)
		}
		node := record.Node{ID: n.FullID, State: f.State, Broadcast: n.HearsBroadcasts()}
		if f.Node != catalog.Root {
			node.Kind = n.Kind
		}
		if f.Rare != nil {
			node.Board, node.Request, node.Timer = f.Rare.Board, f.Rare.Request, f.Rare.Timer
		}
		saved.Nodes = append(saved.Nodes, node)
	}
}
