package boss_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/boss"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
)

func TestAddsGoWhenAPatchTakesTheBossesMind(t *testing.T) {
	plain := threat.Standard("ogre")
	plain.Version = 2
	blank := npcai.Migration{Brain: "ogre", From: 1, Mind: func(events.Value) events.Value { return events.Value{} }}
	for name, patch := range map[string][]nodes.Definition{
		"set aside": nil, "retired": {npcai.RetireBrain("ogre")}, "blank": {plain, blank},
	} {
		t.Run(name, func(t *testing.T) {
			g := pull(t, ogre(boss.Phase("one", boss.AtPull(), twoImps)), npctest.AllowFaults(), npctest.WithoutRestarts())
			g.Play(time.Second)
			require.Len(t, adds(g), 2)
			g.Hit("p", adds(g)[0].ID, 100)
			g.Patch(append(patch, world(threePhases)[1:]...))
			g.Play(6 * time.Second)
			assert.Empty(t, adds(g))
		})
	}
}

func TestAnAddThatDiesJustAfterItsBossDoesNotRespawn(t *testing.T) {
	g := pull(t, ogre(boss.Phase("one", boss.AtPull(), twoImps)))
	g.Play(time.Second)
	add := adds(g)[0].ID
	g.Hit("p", "o", 100)
	g.Hit("p", add, 100)
	g.Play(6 * time.Second)
	assert.Empty(t, adds(g))
}
