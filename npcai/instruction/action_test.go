package instruction

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

// animations returns the names of those that some thinks send.
func (w world) animations(times int) (names []string) {
	for _, i := range w.think(times) {
		if i.Do == "animate" {
			names = append(names, i.Fields.Get("animation").Text())
		}
	}
	return names
}

func TestAnAnimationThatRunsAtEveryThinkIsSentOnce(t *testing.T) {
	w := play(t,
		Instruction{Actions: do(PlayAnimation{"Status", "idle"}, PlayAnimation{"Face", "smile"}), Continue: true},
		Instruction{Sensor: Fact{"alert"}, Actions: do(PlayAnimation{"Status", "alert"})})
	commits := w.Commits()
	assert.Equal(t, []string{"idle", "smile"}, w.animations(150))
	w.fact("alert", true)
	assert.Equal(t, []string{"alert"}, w.animations(10))
	w.fact("alert", false)
	assert.Equal(t, []string{"idle"}, w.animations(10))
	assert.Equal(t, commits, w.Commits())
}

func TestAnAnimationIsSentAgainAfterABreak(t *testing.T) {
	w := play(t, Instruction{ActionsBlocking: true, Actions: do(PlayAnimation{"Action", "chop"}, delayed(1, 1, nil))})
	assert.Equal(t, []string{"chop", "chop", "chop"}, w.animations(30))
}

func TestActionSequence(t *testing.T) {
	blocking := ActionSequence{do(say("a"), delayed(1, 1, nil), say("b")), true}
	w := play(t, Instruction{Sensor: OnceSensor{Any{}}, ActionsBlocking: true, Actions: do(blocking, ActionSequence{Actions: do(say("c"), say("d"))})})
	assert.Equal(t, "a", w.story(9))
	assert.Equal(t, "b c d", w.story(9))
}

func TestRandomActionDrawsByWeightAndKeepsItsChoiceUntilDone(t *testing.T) {
	w := play(t, Instruction{Actions: do(RandomAction{[]WeightedAction{{say("never"), 0}, {delayed(0.3, 0.3, say("slow")), 1}, {say("quick"), 1}}})})
	story := w.story(40)
	assert.NotContains(t, story, "never")
	assert.Contains(t, story, "quick")
	assert.Contains(t, story, "slow")
}

func TestAnAttackWaitsForTheGameToFinishIt(t *testing.T) {
	bite := NewAttack("bite")
	bite.FinishWithin = 2
	w := play(t, Instruction{Sensor: nearby, ActionsBlocking: true, Actions: do(bite, say("done"))})
	assert.Equal(t, "attack:p", w.story(5))
	w.Send(npcai.AttackFinished, events.Data{"npc": "n", "attack": "claw"})
	assert.Empty(t, w.story(5))
	w.Send(npcai.AttackFinished, events.Data{"npc": "n", "attack": "bite"})
	assert.Equal(t, "done attack:p", w.story(19))
	assert.Equal(t, "done attack:p", w.story(5), "a game that says nothing is not waited for")
}

func TestDespawnAsksOnce(t *testing.T) {
	w := play(t, Instruction{Actions: do(Despawn{})})
	w.Commands()
	w.think(5)
	commands := w.Commands()
	require.Len(t, commands, 1)
	assert.Equal(t, "npc.remove", commands[0].Name)
}

func TestASetStateThatNothingTestsForIsPointedOut(t *testing.T) {
	role := Role{StartState: "Idle", Instructions: list{
		{Sensor: State{"Combat.Near", true}, Actions: do(SetState{"Idle"}, SetState{"Combta"}, SetState{"Combat.Naer"}, SetState{"Sleeping"})},
	}}
	var warnings []string
	for _, w := range role.Warnings() {
		warnings = append(warnings, w.Error())
	}
	assert.Equal(t, []string{
		`Instructions[0].Actions[1].State: nothing tests for the state "Combta"; the nearest is "Combat"`,
		`Instructions[0].Actions[2].State: nothing tests for the state ".Naer"; the nearest is ".Near"`,
		`Instructions[0].Actions[3].State: nothing tests for the state "Sleeping"; the nearest is "Idle"`,
	}, warnings)
	p, _ := role.compile()
	assert.Len(t, p.warnings, 2, "registering warns only of likely misspellings")
	role.IgnoreUntestedStates = true
	assert.Empty(t, role.Warnings())
}

func TestAMistypedStateFromTheGameIsReported(t *testing.T) {
	role := Role{Name: "role", Instructions: list{{Sensor: State{"Combat", true}}}}
	w := world{npctest.New(t, []nodes.Definition{role}, npctest.AllowFaults())}
	w.Spawn("n", "role", vec{})
	w.setState("Combat")
	assert.Empty(t, w.Faults())
	w.setState("combat")
	faults := w.Faults()
	require.Len(t, faults, 1)
	assert.ErrorContains(t, faults[0], `npc "n": its role has no state "combat"; the nearest is "Combat"`)
}

// A change of fingerprint would have the saved NPCs of every such role start their waits and each Once over.
func TestFingerprintIsThatOfReleasedSaves(t *testing.T) {
	p, _ := Role{Instructions: list{
		{Sensor: Player{Range: 5, LockOnTarget: true}, Actions: do(OnceAction{PlayAnimation{"Status", "wave"}}, NewAttack("bow"), NewSendBeacon("b", "guards"))},
		{Sensor: Or{[]Sensor{Target{}, NewMob(5), NewBeacon("b")}}, BodyMotion: NewWanderInCircle(4), Actions: do(ReleaseTarget{})},
	}}.compile()
	assert.Equal(t, "d3c443935de37e3e", p.fingerprint)
}

// One file gives the first role to a release that reads no slots, attributes or interactions, and the second to this one.
func TestAOnceStaysUsedWhenMoreOfItsFileIsRead(t *testing.T) {
	role := func(ore, target Sensor, interaction *Instruction) []nodes.Definition {
		return []nodes.Definition{Role{Name: "role", InteractionInstruction: interaction, Instructions: list{
			{Sensor: Or{[]Sensor{ore, target}}},
			{Sensor: nearby, Actions: do(OnceAction{say("gift")})},
		}}}
	}
	upgraded := func(word string) []nodes.Definition {
		return role(CustomFact{"Ore", `{"Range":5}`}, Target{TargetSlot: LockedTarget}, &Instruction{Actions: do(OnceAction{say(word)})})
	}
	w := world{npctest.New(t, role(Fact{"Ore"}, Target{}, nil))}
	w.Spawn("n", "role", vec{})
	w.Player("p", vec{X: 5})
	require.Equal(t, "gift", w.story(5))
	for _, word := range []string{"hello", "edited"} {
		w.Patch(upgraded(word))
		w.Sense("n", events.Data{"pos": []float64{0, 0, 0}})
		w.Player("p", vec{X: 5})
		assert.Equal(t, "stop "+word, w.story(5))
	}
}
