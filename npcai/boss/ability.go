package boss

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/tree"
)

// An action is a node that does all its work when it starts.
type action struct {
	spec     nodes.Spec
	describe func() nodes.Description
	run      func(nodes.Frame) nodes.Status
}

func (a action) Spec() nodes.Spec                { return a.spec }
func (a action) Init(f nodes.Frame) nodes.Status { return a.run(f) }

// refused stands in for a node whose arguments are wrong.
//
//go:noinline
func refused(id string, err error) nodes.Node {
	return action{spec: nodes.Spec{Kind: "boss_timer", ID: id, Err: err, Source: nodes.Caller()}}
}

// Every waits for the interval and runs steps, again and again. A step that fails ends only that round.
func Every(id string, interval time.Duration, steps ...nodes.Node) nodes.Node {
	if interval <= 0 || len(steps) == 0 {
		return refused(id, fmt.Errorf("runs %d steps every %v: want a step, and an interval above zero", len(steps), interval))
	}
	// Every round ends in failure, so that the loop treats a failed step like any other end.
	round := slices.Concat([]nodes.Node{hidden(nodes.Wait(id+"_wait", interval))}, steps, []nodes.Node{hidden(nodes.Fail(id + "_again"))})
	return titled("Every "+nodes.Plain(interval), nodes.UntilSuccess(id, nodes.Sequence(round...)))
}

// After runs steps when its phase has lasted d or, in [Def.Throughout], when the fight has. Unlike a
// [nodes.Wait], it keeps its time if a patch or a fault starts the tree afresh, and does not then
// repeat steps that had ended.
func After(id string, d time.Duration, steps ...nodes.Node) nodes.Node {
	if d < 0 || len(steps) == 0 {
		return refused(id, fmt.Errorf("runs %d steps after %v: want a step, and a time of zero or more", len(steps), d))
	}
	wait := nodes.WaitFor(id, func(c nodes.Context) time.Duration {
		n := tree.Self(c)
		return max(d-(n.Now()-mindOf(n).running.Began), 0)
	})
	wait = titled("Wait until "+nodes.Plain(d)+" after the start", wait)
	return after{nodes.Sequence(append([]nodes.Node{wait}, steps...)...).(nodes.Container), id}
}

// An after is the sequence of an [After], which notes when it has ended.
type after struct {
	nodes.Container
	id string
}

func (a after) Init(f nodes.Frame) nodes.Status {
	if mindOf(tree.Self(f)).running.Ran[a.id] {
		return a.note(f, nodes.Success)
	}
	return a.note(f, a.Container.Init(f))
}

func (a after) ChildDone(f nodes.Frame, child int, result nodes.Status) nodes.Status {
	return a.note(f, a.Container.ChildDone(f, child, result))
}

func (a after) note(f nodes.Frame, result nodes.Status) nodes.Status {
	if result == nodes.Success || result == nodes.Failure {
		n := tree.Self(f)
		mindOf(n).running.noteRan(n, a.id)
	}
	return result
}

// Cast asks the game to cast a spell, and succeeds. It fails if the aim finds nobody.
func Cast(id, spell string, aim Aim) nodes.Node {
	spec := nodes.Spec{Kind: "boss_cast", ID: id, Effect: true, Err: events.ValidateName(spell), Source: nodes.Caller()}
	if aim == nil {
		spec.Err = errors.New("its aim is nil")
	}
	with := events.Body(events.Map(map[string]events.Value{"spell": events.String(spell)}).String())
	return action{spec, func() nodes.Description { return describeCast(spell, aim) }, func(f nodes.Frame) nodes.Status {
		n := tree.Self(f)
		target := aim(n)
		if !target.Alive() {
			return nodes.Failure
		}
		if d := n.Acted("ability", spell); d != nil {
			d.Reason = "aimed at " + target.ID
			d.File, d.Line = spec.Source.Position()
		}
		n.Do(npcai.Intent{Do: "cast", Target: target.ID, With: with})
		return nodes.Success
	}}
}

// Channel is [Cast] followed by standing still for d. It fails if the game sends cast.interrupted meanwhile.
func Channel(id, spell string, aim Aim, d time.Duration) nodes.Node {
	return nodes.Sequence(Cast(id, spell, aim), titled("Stand still for "+nodes.Plain(d)+", and fail if interrupted", nodes.Race(id+"_channel",
		hidden(nodes.Wait(id+"_done", d)),
		hidden(nodes.Invert(hidden(nodes.Await(id+"_interrupted", npcai.CastInterrupted)))),
		hidden(Stand(id+"_stand")),
	)))
}

// Stand keeps the boss from chasing or striking, until it is interrupted.
func Stand(id string) nodes.Node {
	return titled("Stand still until interrupted", tree.Leaf(id, func(n *npcai.NPC) nodes.Status {
		n.Stop()
		return nodes.Running
	}))
}

// An Aim picks whom a spell is cast on, or returns nil.
type Aim func(*npcai.NPC) *npcai.Entity

// Self is the [Aim] at the boss itself.
func Self(n *npcai.NPC) *npcai.Entity { return n.Body() }

// Target is the [Aim] at whom the threat list has chosen, who is usually the tank.
func Target(n *npcai.NPC) *npcai.Entity { return n.Entity(n.Target()) }

// AnyOther is the [Aim] at a random foe other than the target, or at the target if there is none.
func AnyOther(n *npcai.NPC) *npcai.Entity {
	others := slices.DeleteFunc(foes(n), func(e *npcai.Entity) bool { return e.ID == n.Target() })
	if len(others) == 0 {
		return Target(n)
	}
	return others[n.Rand().IntN(len(others))]
}

// Farthest is the [Aim] at the foe who is farthest away, the lowest id in a tie.
func Farthest(n *npcai.NPC) (farthest *npcai.Entity) {
	for _, e := range foes(n) {
		if farthest == nil || n.Distance(e) > n.Distance(farthest) {
			farthest = e
		}
	}
	return farthest
}

// foes returns those on the threat list whom the boss can perceive, in order of id.
func foes(n *npcai.NPC) (found []*npcai.Entity) {
	for _, t := range n.Threats() {
		if e := n.Entity(t.ID); e.Alive() && !e.Stealthed && !e.Shade {
			found = append(found, e)
		}
	}
	return found
}
