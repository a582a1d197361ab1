package tree

import (
	"errors"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/internal/geometry"
)

// A Place picks where [MoveTo] goes.
type Place func(*npcai.NPC) npcai.Vec

// At is a fixed [Place].
func At(p npcai.Vec) Place { return func(*npcai.NPC) npcai.Vec { return p } }

// Home is the [Place] where the NPC was spawned.
func Home(n *npcai.NPC) npcai.Vec { return n.Spawn().Pos }

// Around is a random [Place] within radius of [Home].
func Around(radius float64) Place {
	return func(n *npcai.NPC) npcai.Vec { return geometry.NearSpawn(n, radius) }
}

// Away is the [Place] at a distance from the NPC, directly away from its target.
// With no target it is where the NPC stands.
func Away(distance float64) Place {
	return func(n *npcai.NPC) npcai.Vec {
		if target := n.Entity(n.Target()); target != nil {
			return n.Body().Pos.Away(target.Pos, distance)
		}
		return n.Body().Pos
	}
}

// MoveTo walks to a place, picked once as it starts, at a fraction of the body's top
// speed. It succeeds on the game's arrived, and fails on its move.failed.
func MoveTo(id string, place Place, speed float64) nodes.Node { return move{id, place, speed} }

type move struct {
	id    string
	place Place
	speed float64
}

var destination nodes.NodeState[npcai.Vec]

func (m move) Spec() nodes.Spec {
	return nodes.Spec{
		Kind: "npc_move", ID: m.id, Keeps: true, Effect: true, Err: errors.Join(needFunc(m.place == nil), checkRange(m.speed)),
		Events: []nodes.Subscription{{Name: pulse}, {Name: npcai.Arrived}, {Name: npcai.MoveFailed}},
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
	l := leaf{kind: "follow", id: id, exit: stopping("follow"), err: checkRange(distance)}
	return withTarget(l, func(n *npcai.NPC, target *npcai.Entity) nodes.Status {
		n.SetBody(npcai.Follow(target.ID, distance))
		return nodes.Running
	})
}

// Look keeps its head toward its target. It fails once it has none.
func Look(id string) nodes.Node {
	l := leaf{kind: "look", id: id, exit: func(n *npcai.NPC) { n.SetHead(npcai.Intent{}) }}
	return withTarget(l, func(n *npcai.NPC, target *npcai.Entity) nodes.Status {
		n.SetHead(npcai.Look(target.ID))
		return nodes.Running
	})
}

// Attack fights its target, and succeeds when that is dead or lost. It fails if it
// starts with none, or may not attack it.
func Attack(id string) nodes.Node {
	return attack{leaf{kind: "attack", id: id, exit: stopping("attack"), think: func(n *npcai.NPC) nodes.Status {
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
	return leaf{kind: "do", id: id, err: needFunc(intent == nil), think: func(n *npcai.NPC) nodes.Status {
		n.Do(intent(n))
		return nodes.Success
	}}
}

// Idle does nothing, until it is interrupted.
func Idle(id string) nodes.Node {
	return leaf{kind: "idle", id: id, think: func(*npcai.NPC) nodes.Status { return nodes.Running }}
}
