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

// namingStates keeps the states that the game sets from being reported as unknown.
var namingStates = Instruction{Sensor: And{[]Sensor{State{"A", true}, State{"B.S", true}}}}

func someInteraction(r *rapid.T) *Instruction {
	return pick(r, nil, &Instruction{Instructions: list{
		{Sensor: someSensor(r), Actions: do(NewSetInteractable("talk")), Continue: true},
		{Sensor: HasInteracted{}, Actions: do(LockOnInteractionTarget{"friend"}, someAction(r))},
	}})
}

func someSensor(r *rapid.T) Sensor {
	s := pick[Sensor](r, Any{}, Any{Range: 15}, Target{}, nearby, Player{Range: 25, LockOnTarget: true}, Fact{"f"}, Eval{"!f"},
		NewFlag("x"), TimerIs{"t", Elapsed}, NewBeacon("b"), State{"A", true}, State{".S", true},
		Damage{Combat: true, TargetSlot: "friend"}, Target{TargetSlot: "friend", Range: 25, AutoUnlockTarget: true}, Leash{5}, ReadPosition{Slot: "x"},
		RandomSensor{[2]float64{0.1, 0.5}, [2]float64{0, 0.3}})
	return pick[Sensor](r, s, s, Not{s}, OnceSensor{s}, Or{[]Sensor{s, nearby}})
}

func someAction(r *rapid.T) Action {
	bow := NewAttack("bow")
	bow.BallisticMode = pick(r, Short, Long)
	bow.AimingTimeRange, bow.AttackPauseRange = [2]float64{0.1, 0.4}, [2]float64{0, 0.5}
	bow.FinishWithin = pick(r, 0, 0.3)
	a := pick(r, say("a"), Action(bow), Action(tally{}), Action(SetState{"A"}), Action(SetState{"B.S"}), Action(ReleaseTarget{}), Action(NewSetFlag("x")),
		Action(DisplayName{"d"}), Action(TimerStart{"t", [2]float64{0.1, 1}}), Action(NewSendBeacon("b", "guards")), Action(ResetInstructions{}))
	a = pick[Action](r, a, a, a, PlayAnimation{"Status", pick(r, "", "sit")}, StorePosition{"x"}, SetLeashPosition{ToTarget: true}, SetMarkedTarget{"friend"},
		OverrideAttitude{npcai.Friendly, 1.5},
		ActionSequence{do(delayed(0, 0.2, nil), a), true}, RandomAction{[]WeightedAction{{a, 1}, {delayed(0, 0.3, nil), 1}}})
	return pick[Action](r, a, a, OnceAction{a}, delayed(0.1, 0.5, a))
}

func someInstructions(r *rapid.T, depth int) (all list) {
	for range pick(r, 1, 2, 3) {
		in := Instruction{Sensor: someSensor(r), Continue: pick(r, true, true, false)}
		if depth > 0 && pick(r, false, true) {
			in.Instructions, in.Random, in.ExecuteFor = someInstructions(r, depth-1), pick(r, false, true), [2]float64{0, 1}
			in.TreeMode, in.InvertTreeModeResult = !in.Continue, pick(r, false, true)
		} else {
			motion := pick[BodyMotion](r, NewSeek(), NewFlee(), NewWander(), NewWanderInCircle(4), Nothing{}, circling(), Teleport{[2]float64{1, 3}, 90})
			in.BodyMotion = pick[BodyMotion](r, nil, motion, NewSequence(timed(0.1, 0.5, motion), NewSeek()))
			in.HeadMotion = pick[HeadMotion](r, nil, NewAim(), Watch{}, NewObserve(30))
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
		w := playRole(t, Role{Instructions: append(someInstructions(r, 2), namingStates), InteractionInstruction: someInteraction(r), StateTransitions: []Transition{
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
				func() { w.hit("p") },
				func() { w.interact("p") },
				func() { w.Send(npcai.AttackFinished, events.Data{"npc": "n"}) },
				func() { w.fact("f", pick(r, false, true)) },
				func() { w.setState(pick(r, "A", "B", ".S")) },
				func() { w.Player("q", place); w.think(1); w.Gone("q") },
			)()
			sent += len(w.think(pick(r, 1, 2, 5)))
		}
	})
	require.Greater(t, sent, 400)
}
