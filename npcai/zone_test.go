package npcai_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

func TestAStyleOfOnesOwnSleepsWakesAndOutlastsACrash(t *testing.T) {
	z := npctest.New(t, []nodes.Definition{greeter{"doorman"}})
	z.Spawn("otto", "doorman", npcai.Vec{})
	z.Advance(time.Minute)
	z.Player("p1", npcai.Vec{X: 7000})
	z.Advance(3 * time.Second)
	assert.Empty(t, z.Intents())
	assert.Equal(t, 1, z.Commits())

	z.Player("p1", npcai.Vec{X: 5})
	z.Advance(3 * time.Second)
	assert.Len(t, z.Intents(), 2)
	z.Crash()
	assert.Equal(t, "zone.resync", z.Commands()[0].Name)
	assert.Equal(t, "greeted p1", z.NPC("otto").State)
}
