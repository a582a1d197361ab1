package threat_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
)

func TestAnOutageDoesNotCountAgainstLeashTime(t *testing.T) {
	for name, pushed := range map[string]bool{"its own brain": false, "a pushed brain": true} {
		t.Run(name, func(t *testing.T) {
			b := wolf()
			b.Leash.Time, b.List.Patience = 20*second, time.Hour
			z := npctest.New(t, []nodes.Definition{b, threat.Fear("fear")})
			z.Player("a", at(510, 0))
			z.Spawn("n", "wolf", at(0, 0))
			z.Sense("n", data{"pos": at(500, 0)})
			hit := func() { z.Send(npcai.Attacked, data{"target": "n", "attacker": "a", "damage": 1}) }
			hit()
			z.Advance(10 * second)
			if hit(); pushed {
				z.Send("brain.push", data{"npc": "n", "brain": "fear", "seconds": 3})
			}
			z.Outage(time.Minute)
			z.Advance(6 * second)
			assert.Equal(t, threat.Fighting, z.NPC("n").State)
			z.Advance(9 * second)
			assert.Equal(t, threat.Evading, z.NPC("n").State)
		})
	}
}
