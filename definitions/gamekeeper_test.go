package definitions_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/instruction/rolefile"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

func TestTheGamekeeperTradesFightsAndGoesHome(t *testing.T) {
	set, err := rolefile.Load(os.DirFS("roles"), rolefile.Options{})
	require.NoError(t, err)
	z := npctest.New(t, set.Definitions())
	did := func() (names []string) {
		z.Advance(time.Second)
		for _, i := range z.Intents() {
			names = append(names, i.Do)
		}
		return names
	}
	hit := func() { z.Send("attacked", events.Data{"target": "k", "attacker": "p", "damage": 5}) }

	z.Spawn("k", "gamekeeper", npcai.Vec{})
	z.Player("p", npcai.Vec{X: 4}, events.Data{"attitude": "neutral"})
	z.Sight("k", "p", true)
	assert.Subset(t, did(), []string{"interactable", "animate", "say", "look"})

	z.Player("p", npcai.Vec{X: 4})
	hit()
	assert.Subset(t, did(), []string{"interactable", "aim", "attack", "move"})
	z.Crash()
	assert.Equal(t, "Fight", z.NPC("k").State)

	z.Sense("k", events.Data{"pos": npcai.Vec{X: 50}})
	hit()
	assert.Contains(t, did(), "teleport")
	hit()
	assert.NotContains(t, did(), "attack")
	z.Sense("k", events.Data{"pos": npcai.Vec{}})
	did()
	assert.Equal(t, "Beat", z.NPC("k").State)
}
