package definitions_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

func TestUtilityGuardFollowsASpeakerAndEvadesAnAttacker(t *testing.T) {
	z := npctest.New(t, definitions.All())
	expect := func(state string) {
		t.Helper()
		z.Advance(time.Second)
		assert.Equal(t, state, z.NPC("g").State)
	}
	z.Player("friend", npcai.Vec{X: 10})
	z.Player("foe", npcai.Vec{X: -4})
	z.Spawn("g", "utility_guard", npcai.Vec{})
	expect("idle")
	z.Send("speech", events.Data{"speaker": "friend", "text": "With me."})
	expect("follow")
	z.Send("attacked", events.Data{"attacker": "foe", "target": "g", "damage": 0})
	expect("evade")
	z.Crash()
	expect("evade")
	z.Gone("foe")
	expect("follow")
}
