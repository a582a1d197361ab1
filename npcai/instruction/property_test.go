package instruction

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

func pick[T any](r *rapid.T, options ...T) T { return rapid.SampledFrom(options).Draw(r, "pick") }

func someSensor(r *rapid.T) Sensor {
	s := pick[Sensor](r, Any{}, Any{Range: 15}, Target{}, nearby, Player{Range: 25, LockOnTarget: true}, Fact{"f"}, Eval{"!f"},
		NewFlag("x"), TimerIs{"t", Elapsed}, NewBeacon("b"), State{"A", true}, State{".S", true})
	return pick[Sensor](r, s, s, Not{s}, OnceSensor{s}, Or{[]Sensor{s, nearby}})
}

func someAction(r *rapid.T) Action {
	bow := NewAttack("bow")
	bow.BallisticMode = pick(r, Short, Long)
	bow.AimingTimeRange, bow.AttackPauseRange = [2]float64{0.1, 0.4}, [2]float64{0, 0.5}
	a := pick(r, say("a"), Action(bow), Action(tally{}), Action(SetState{"A"}), Action(SetState{"B.S"}), Action(ReleaseTarget{}), Action(NewSetFlag("x")),
		Action(DisplayName{"d"}), Action(TimerStart{"t", [2]float64{0.1, 1}}), Action(NewSendBeacon("b", "guards")), Action(ResetInstructions{}))
	return pick[Action](r, a, a, OnceAction{a}, delayed(0.1, 0.5, a))
}

func someInstructions(r *rapid.T, depth int) (all list) {
	for range pick(r, 1, 2, 3) {
		in := Instruction{Sensor: someSensor(r), Continue: pick(r, true, true, false)}
		if depth > 0 && pick(r, false, true) {
			in.Instructions, in.Random, in.ExecuteFor = someInstructions(r, depth-1), pick(r, false, true), [2]float64{0, 1}
			in.TreeMode, in.InvertTreeModeResult = !in.Continue, pick(r, false, true)
		} else {
			motion := pick[BodyMotion](r, NewSeek(), NewFlee(), NewWander(), NewWanderInCircle(4), Nothing{})
			in.BodyMotion = pick[BodyMotion](r, nil, motion, NewSequence(timed(0.1, 0.5, motion), NewSeek()))
			in.HeadMotion = pick[HeadMotion](r, nil, NewAim(), Watch{})
			in.Actions, in.ActionsBlocking = do(someAction(r), someAction(r)), pick(r, false, true)
		}
		all = append(all, in)
	}
	return all
}

// The zone's twin, restored after every step, is what judges each play.
func TestAnyRoleSurvivesARestoreAfterEveryStep(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		require.NoError(t, flag.Set(name, value))
	}
	sent := 0
	rapid.Check(t, func(r *rapid.T) {
		w := playRole(t, Role{Instructions: someInstructions(r, 2), StateTransitions: []Transition{
			{States: []FromTo{{To: []string{"B"}}}, Actions: do(delayed(0, 0.3, say("b")))},
		}})
		w.Spawn("m", "role", vec{Y: 5}, events.Data{"group": "guards"})
		w.Sense("m", events.Data{"facts": events.Data{"awake": true}})
		for range 12 {
			place := vec{X: pick(r, -30.0, 0, 6, 20), Y: pick(r, 0.0, 9)}
			pick(r,
				func() { w.Player("p", place, events.Data{"vel": vec{Y: 3}}) },
				func() { w.Arrive("n", place) },
				func() { w.Send(npcai.MoveFailed, events.Data{"npc": "n"}) },
				func() { w.fact("f", pick(r, false, true)) },
				func() { w.setState(pick(r, "A", "B", ".S")) },
				func() { w.Player("q", place); w.think(1); w.Gone("q") },
			)()
			sent += len(w.think(pick(r, 1, 2, 5)))
		}
	})
	require.Greater(t, sent, 400)
}
