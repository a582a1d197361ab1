package threat_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
)

func TestAGamesOwnEventIsNotTakenForTheZones(t *testing.T) {
	names := []string{
		npcai.Taunted, npcai.Wiped, npcai.Evade, npcai.AttackFinished,
		"zone.clock", "zone.facts", "npc.schedule", "squad.form", "squad.disband",
	}
	var heard []string
	b := wolf()
	b.Hooks.OnEvent = func(_ threat.Mob, e npcai.Event) {
		if e.Custom {
			heard = append(heard, e.Name)
		}
	}
	z := npctest.New(t, []nodes.Definition{b, threat.Fear("fear")}, npctest.WithoutRestarts())
	z.Player("a", at(10, 0))
	z.Spawn("n", "wolf", at(0, 0))
	z.Send(npcai.Attacked, data{"target": "n", "attacker": "a", "damage": 30})
	before := z.NPC("n")
	sendAll := func() {
		for _, name := range names {
			z.Send("npc.event", data{"npc": "n", "name": name})
		}
	}
	sendAll()
	assert.Equal(t, names, heard)
	assert.Equal(t, before, z.NPC("n"))

	z.Send("brain.push", data{"npc": "n", "brain": "fear", "seconds": 1})
	sendAll()
	z.Advance(2 * second)
	assert.Equal(t, before, z.NPC("n"), "none waits for the end of a push")
}
