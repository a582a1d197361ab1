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
	"github.com/throughline-engine/throughline/npcai/tree"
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

func TestATreeThatStartsAfreshRepeatsNoAfterThatHadEnded(t *testing.T) {
	branches := func(last nodes.Node) boss.Def {
		return ogre(boss.Phase("one", boss.AtPull(),
			boss.After("timer", time.Second, cast("enrage")),
			boss.After("late", time.Second, boss.Every("often", 3*time.Second, cast("smash"))),
			boss.After("later", 8*time.Second, cast("doom")),
			last))
	}
	t.Run("a fault", func(t *testing.T) {
		armed := true
		boom := tree.Leaf("boom", func(*npcai.NPC) nodes.Status {
			if armed {
				armed = false
				panic("boom")
			}
			return nodes.Success
		})
		g := pull(t, branches(boss.After("fuse", 2*time.Second, boom)), npctest.AllowFaults(), npctest.WithoutRestarts())
		g.Play(16 * time.Second)
		assert.Len(t, g.Faults(), 1)
		assert.Equal(t, []string{"1s"}, times(g, "casts enrage"))
		assert.Equal(t, []string{"12s"}, times(g, "casts doom"))
		assert.Equal(t, []string{"15s"}, times(g, "casts smash"))
	})
	t.Run("a patch", func(t *testing.T) {
		g := pull(t, branches(nodes.Wait("old", time.Hour)), npctest.AllowFaults(), npctest.WithoutRestarts())
		g.Play(2 * time.Second)
		g.Patch(world(branches(nodes.Wait("renamed", time.Hour))))
		g.Play(7 * time.Second)
		assert.NotEmpty(t, g.Faults())
		assert.Equal(t, []string{"1s"}, times(g, "casts enrage"))
		assert.Equal(t, []string{"8s"}, times(g, "casts doom"))
		assert.NotEmpty(t, times(g, "casts smash"))
	})
}
