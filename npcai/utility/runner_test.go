package utility_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/utility"
)

func TestALoopOverridesScoresAndDelays(t *testing.T) {
	hear := guard().OnEvent
	guard := utility.Brain{
		Name:      "guard",
		Behaviors: []string{"evade", "follow", "idle"},
		Loop: func(n *npcai.NPC, r utility.Runner) time.Duration {
			if n.Body().Health < 0.2 {
				return r.Run("evade")
			}
			delay := r.RunBest()
			if r.Active() == "idle" {
				return 4 * delay
			}
			return delay
		},
	}
	guard.OnEvent, guard.Hold = hear, time.Hour
	z := start(t, guard)
	z.Sense("g", events.Data{"health": 0.1})
	z.Advance(1900 * ms)
	assert.Equal(t, "idle", z.NPC("g").State, "it idles for four times 500 ms")
	z.Advance(100 * ms)
	assert.Equal(t, "evade", z.NPC("g").State, "in spite of the hold, and with a score of 0")

	z.Sense("g", events.Data{"health": 1})
	z.Advance(250 * ms)
	assert.Equal(t, "idle", z.NPC("g").State, "the loop's own choice is not held")
}

func TestALoopSetsItsOwnHold(t *testing.T) {
	b := guard()
	b.Loop = func(n *npcai.NPC, r utility.Runner) time.Duration {
		if n.Body().Health < 1 {
			r.Hold(time.Second)
		}
		return r.RunBest()
	}
	z := start(t, b)
	z.Sense("g", events.Data{"health": 0.9})
	z.Player("p", at(5))
	speak(z, "p")
	z.Advance(3 * time.Second)
	assert.Equal(t, "idle", z.NPC("g").State)
	z.Sense("g", events.Data{"health": 1})
	z.Advance(time.Second)
	assert.Equal(t, "follow", z.NPC("g").State)
}

func TestALoopThatRunsAnUnlistedBehaviorFaults(t *testing.T) {
	b := guard()
	b.Loop = func(_ *npcai.NPC, r utility.Runner) time.Duration { return r.Run("flee") }
	faults := start(t, b, npctest.AllowFaults()).Faults()
	require.NotEmpty(t, faults)
	assert.ErrorContains(t, faults[0], `its loop runs "flee", which is not one of its behaviors ["evade" "follow" "idle"]`)
}

func TestABrainHearsThatItsAttackHasFinished(t *testing.T) {
	b := guard()
	b.OnEvent = func(n *npcai.NPC, e npcai.Event) {
		if e.Name == npcai.AttackFinished {
			n.Do(npcai.Intent{Do: "after_" + e.Data.Get("attack").Text()})
		}
	}
	z := start(t, b)
	z.Send(npcai.AttackFinished, events.Data{"npc": "g", "attack": "bite"})
	assert.JSONEq(t, `{"npc":"g","do":"after_bite"}`, lastIntent(t, z))
	z.Send("npc.event", events.Data{"npc": "g", "name": npcai.AttackFinished, "data": events.Data{"attack": "claw"}})
	assert.JSONEq(t, `{"npc":"g","do":"after_claw"}`, lastIntent(t, z))
}
