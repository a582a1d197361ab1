package tree

import (
	"errors"
	"slices"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// A Filter decides whether an entity counts for [Find] and [Watch].
type Filter func(*npcai.NPC, *npcai.Entity) bool

// Hostile is the [Filter] for those who are hostile to the NPC, and whom it may attack.
func Hostile(n *npcai.NPC, e *npcai.Entity) bool {
	return n.Attitude(e) == npcai.Hostile && n.MayAttack(e)
}

// Threatened reports whether an NPC has any threat that it has sensed; see [Def.Remembers].
func Threatened(n *npcai.NPC) bool { return greatestThreat(n) != nil }

func greatestThreat(n *npcai.NPC) (greatest *npcai.Entity) {
	most := int64(-1)
	for _, t := range n.Threats() {
		if e := n.Entity(t.ID); e != nil && t.Base > most {
			greatest, most = e, t.Base
		}
	}
	return greatest
}

// Find makes its target the nearest entity within radius that is not stealthed and
// passes every filter. It fails if there is none.
func Find(id string, radius float64, who npcai.Who, filters ...Filter) nodes.Node {
	return search("find", id, radius, who, filters, nodes.Failure)
}

// Watch is [Find] that waits until there is one.
func Watch(id string, radius float64, who npcai.Who, filters ...Filter) nodes.Node {
	return search("watch", id, radius, who, filters, nodes.Running)
}

func search(kind, id string, radius float64, who npcai.Who, filters []Filter, none nodes.Status) nodes.Node {
	filters = slices.Clone(filters)
	err := errors.Join(checkRange(radius), needFunc(slices.ContainsFunc(filters, func(f Filter) bool { return f == nil })))
	return leaf{kind: kind, id: id, err: err, think: func(n *npcai.NPC) nodes.Status {
		for _, e := range n.Near(radius, who) {
			if !e.Stealthed && !slices.ContainsFunc(filters, func(passes Filter) bool { return !passes(n, e) }) {
				n.SetTarget(e.ID)
				return nodes.Success
			}
		}
		return none
	}}
}

// TargetThreat makes its greatest threat its target, the lowest id in a tie. It
// fails if it has none.
func TargetThreat(id string) nodes.Node {
	return leaf{kind: "target_threat", id: id, think: func(n *npcai.NPC) nodes.Status {
		foe := greatestThreat(n)
		if foe == nil {
			return nodes.Failure
		}
		n.SetTarget(foe.ID)
		return nodes.Success
	}}
}

// Forget drops its target, and succeeds.
func Forget(id string) nodes.Node {
	return leaf{kind: "forget", id: id, think: func(n *npcai.NPC) nodes.Status {
		n.SetTarget("")
		return nodes.Success
	}}
}

// InSight waits until the game says that the line to its target is clear. It fails
// if it has no target.
func InSight(id string) nodes.Node {
	return withTarget(leaf{kind: "in_sight", id: id}, func(n *npcai.NPC, target *npcai.Entity) nodes.Status {
		if n.Sees(target) {
			return nodes.Success
		}
		return nodes.Running
	})
}

// withTarget completes a leaf that fails as soon as the NPC has no living target.
func withTarget(l leaf, think func(*npcai.NPC, *npcai.Entity) nodes.Status) nodes.Node {
	l.think = func(n *npcai.NPC) nodes.Status {
		if target := n.Entity(n.Target()); target.Alive() {
			return think(n, target)
		}
		return nodes.Failure
	}
	return l
}
