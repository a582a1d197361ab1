package tree

import (
	"errors"
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/internal/geometry"
)

// Self returns the NPC whose brain c is a part of. Outside a brain it fails the tree.
func Self(c nodes.Context) *npcai.NPC {
	n, ok := c.Subject().(*npcai.NPC)
	if !ok {
		c.Abort(errors.New("only a tree brain has an NPC"))
	}
	return n
}

// Is makes a test of the NPC fit nodes such as [nodes.If] and [nodes.Guard]. Those
// that wait ask again at each think.
func Is(test func(*npcai.NPC) bool) func(nodes.Context) bool {
	if test == nil {
		return nil
	}
	return nodes.Worded(plain(test), func(c nodes.Context) bool { return test(Self(c)) })
}

// Leaf is a leaf of your own. It calls think when it starts and at each think after,
// until that returns Success or Failure.
func Leaf(id string, think func(*npcai.NPC) nodes.Status) nodes.Node {
	return leaf{source: nodes.Caller(), kind: "leaf", id: id, think: think, err: needFunc(think == nil)}
}

// A leaf has no state and states its intent at each think, so it needs no recovery after a pause or a restart.
type leaf struct {
	kind, id string
	think    func(*npcai.NPC) nodes.Status
	// exit, which may be nil, ends its standing intent.
	exit   func(*npcai.NPC)
	err    error
	source nodes.Source
	// explain, which may be nil, adds its arguments to its description.
	explain func(*nodes.Description)
}

func (l leaf) Spec() nodes.Spec {
	return nodes.Spec{Kind: "npc_" + l.kind, ID: l.id, Events: []nodes.Subscription{{Name: pulse}}, Effect: true, Err: l.err, Source: l.source}
}

func (l leaf) Init(f nodes.Frame) nodes.Status                        { return l.think(Self(f)) }
func (l leaf) HandleEvent(f nodes.Frame, _ events.Event) nodes.Status { return l.Init(f) }

func (l leaf) Exit(f nodes.Frame, _ nodes.Status) {
	if n, ok := f.Subject().(*npcai.NPC); ok && l.exit != nil {
		l.exit(n)
	}
}

// stopping ends the body's intent, unless another leaf has put one of another kind
// in its place.
func stopping(do string) func(*npcai.NPC) {
	return func(n *npcai.NPC) {
		if n.BodyIntent().Do == do {
			n.Stop()
		}
	}
}

func needFunc(missing bool) error {
	if missing {
		return errors.New("its function is nil")
	}
	return nil
}

func checkRange(size float64) error {
	if !(size > 0 && size <= npcai.MaxCoordinate) {
		return fmt.Errorf("a range or speed is %g: want more than 0, up to %g", size, npcai.MaxCoordinate)
	}
	return nil
}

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
	return leaf{source: nodes.Caller(), kind: kind, id: id, err: err, explain: explainSearch(radius, who, filters), think: func(n *npcai.NPC) nodes.Status {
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
	return leaf{source: nodes.Caller(), kind: "target_threat", id: id, think: func(n *npcai.NPC) nodes.Status {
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
	return leaf{source: nodes.Caller(), kind: "forget", id: id, think: func(n *npcai.NPC) nodes.Status {
		n.SetTarget("")
		return nodes.Success
	}}
}

// InSight waits until the game says that the line to its target is clear. It fails
// if it has no target.
func InSight(id string) nodes.Node {
	return withTarget(leaf{source: nodes.Caller(), kind: "in_sight", id: id}, func(n *npcai.NPC, target *npcai.Entity) nodes.Status {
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

// A Place picks where [MoveTo] goes.
type Place func(*npcai.NPC) npcai.Vec

// At is a fixed [Place].
func At(p npcai.Vec) Place { return wordedPlace(func(*npcai.NPC) npcai.Vec { return p }, p.Describe) }

// Home is the [Place] where the NPC was spawned, or where its schedule or formation has it.
func Home(n *npcai.NPC) npcai.Vec { return n.Home() }

// Around is a random [Place] within radius of [Home].
func Around(radius float64) Place {
	return wordedPlace(func(n *npcai.NPC) npcai.Vec { return geometry.NearSpawn(n, radius) },
		func() string { return fmt.Sprintf("a random point within %g of its home", radius) })
}

// Away is the [Place] at a distance from the NPC, directly away from its target.
// With no target it is where the NPC stands.
func Away(distance float64) Place {
	return wordedPlace(func(n *npcai.NPC) npcai.Vec {
		if target := n.Entity(n.Target()); target != nil {
			return n.Body().Pos.Away(target.Pos, distance)
		}
		return n.Body().Pos
	}, func() string { return fmt.Sprintf("a point %g away from its target", distance) })
}

// MoveTo walks to a place, picked once as it starts, at a fraction of the body's top
// speed. It succeeds on the game's arrived, and fails on its move.failed.
//
//go:noinline
func MoveTo(id string, place Place, speed float64) nodes.Node {
	return move{id, place, speed, nodes.Caller()}
}

type move struct {
	id     string
	place  Place
	speed  float64
	source nodes.Source
}

var destination nodes.NodeState[npcai.Vec]

func (m move) Spec() nodes.Spec {
	return nodes.Spec{
		Kind: "npc_move", ID: m.id, Keeps: true, Effect: true, Err: errors.Join(needFunc(m.place == nil), checkRange(m.speed)),
		Events: []nodes.Subscription{{Name: pulse}, {Name: npcai.Arrived}, {Name: npcai.MoveFailed}}, Source: m.source,
	}
}

func (m move) Init(f nodes.Frame) nodes.Status {
	destination.Set(f, m.place(Self(f)))
	return m.HandleEvent(f, events.Event{Name: pulse})
}

func (m move) HandleEvent(f nodes.Frame, e events.Event) nodes.Status {
	switch e.Name {
	case npcai.Arrived:
		return nodes.Success
	case npcai.MoveFailed:
		return nodes.Failure
	}
	Self(f).SetBody(npcai.Move(destination.Get(f), m.speed))
	return nodes.Running
}

func (move) Exit(f nodes.Frame, why nodes.Status) { leaf{exit: stopping("move")}.Exit(f, why) }

// Follow keeps within a distance of its target. It fails once it has none.
func Follow(id string, distance float64) nodes.Node {
	l := leaf{source: nodes.Caller(), kind: "follow", id: id, exit: stopping("follow"), err: checkRange(distance)}
	l.explain = func(d *nodes.Description) { d.Title += fmt.Sprintf(", within %g", distance) }
	return withTarget(l, func(n *npcai.NPC, target *npcai.Entity) nodes.Status {
		n.SetBody(npcai.Follow(target.ID, distance))
		return nodes.Running
	})
}

// Look keeps its head toward its target. It fails once it has none.
func Look(id string) nodes.Node {
	l := leaf{source: nodes.Caller(), kind: "look", id: id, exit: func(n *npcai.NPC) { n.SetHead(npcai.Intent{}) }}
	return withTarget(l, func(n *npcai.NPC, target *npcai.Entity) nodes.Status {
		n.SetHead(npcai.Look(target.ID))
		return nodes.Running
	})
}

// Attack fights its target, and succeeds when that is dead or lost. It fails if it
// starts with none, or may not attack it.
func Attack(id string) nodes.Node {
	return attack{leaf{source: nodes.Caller(), kind: "attack", id: id, exit: stopping("attack"), think: func(n *npcai.NPC) nodes.Status {
		if !n.MayAttack(n.Entity(n.Target())) {
			return nodes.Failure
		}
		n.SetBody(npcai.Attack(n.Target()))
		return nodes.Running
	}}}
}

type attack struct{ leaf }

func (a attack) HandleEvent(f nodes.Frame, _ events.Event) nodes.Status {
	if n := Self(f); !n.Entity(n.Target()).Alive() {
		return nodes.Success
	}
	return a.Init(f)
}

// Do sends a one-off intent, such as a cast, and succeeds.
func Do(id string, intent func(*npcai.NPC) npcai.Intent) nodes.Node {
	explain := func(d *nodes.Description) { d.Code = nodes.CodeOf(intent) }
	return leaf{source: nodes.Caller(), kind: "do", id: id, err: needFunc(intent == nil), explain: explain, think: func(n *npcai.NPC) nodes.Status {
		n.Do(intent(n))
		return nodes.Success
	}}
}

// Idle does nothing, until it is interrupted.
func Idle(id string) nodes.Node {
	return leaf{source: nodes.Caller(), kind: "idle", id: id, think: func(*npcai.NPC) nodes.Status { return nodes.Running }}
}
