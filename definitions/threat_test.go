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

func TestThreatBrainsMeetAHostilePlayer(t *testing.T) {
	for brain, want := range map[string][]string{
		"wolf": {"attack"}, "bandit": {"attack"}, "city_guard": {"attack"}, "keep_guard": {"check_sight"},
		"rabbit": {"move"}, "fear": {"move"}, "shopkeeper": nil, "friend": nil, "hound": nil,
	} {
		z := npctest.New(t, definitions.All())
		z.Player("p1", npcai.Vec{X: 500})
		z.Spawn("n", brain, npcai.Vec{})
		z.Advance(500 * time.Millisecond)
		var did []string
		for _, i := range z.Intents() {
			did = append(did, i.Do)
		}
		assert.Equal(t, want, did, brain)
	}
}

func TestBanditGoesForItsMarkUntilAHoundDrawsItOff(t *testing.T) {
	z := npctest.New(t, definitions.All())
	z.Player("p1", npcai.Vec{}, events.Data{"attitude": "neutral"})
	z.Spawn("trader", "shopkeeper", npcai.Vec{})
	z.Spawn("rex", "hound", npcai.Vec{}, events.Data{"master": "p1"})
	z.Spawn("b1", "bandit", npcai.Vec{X: 100}, events.Data{"target": "trader"})
	z.Advance(30 * time.Second)
	assert.Equal(t, "trader", z.NPC("b1").Target)

	z.Send("pet.order", events.Data{"npc": "rex", "target": "b1"})
	z.Send("attacked", events.Data{"attacker": "rex", "target": "b1", "damage": 10})
	assert.Equal(t, "b1", z.NPC("rex").Target)
	assert.Equal(t, "rex", z.NPC("b1").Target)
}
