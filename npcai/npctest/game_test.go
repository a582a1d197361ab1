package npctest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
	"github.com/throughline-engine/throughline/npcai/tree"
)

func logOf(g *npctest.Game) string { return strings.Join(g.Log(), "\n") }

func bearHunt(t *testing.T, options ...npctest.Option) *npctest.Game {
	g := npctest.NewGame(t, []nodes.Definition{threat.Standard("bear")}, options...)
	g.Add(
		npctest.Body{ID: "bear", Brain: "bear", MaxHP: 200, Damage: 20},
		npctest.Body{ID: "tank", Pos: npcai.Vec{X: 300}, Damage: 10, Script: npctest.Tank("bear")},
		npctest.Body{ID: "healer", Pos: npcai.Vec{X: 200}, Script: npctest.Healer(15)},
		npctest.Body{ID: "archer", Pos: npcai.Vec{X: 200}, Damage: 25, Reach: 200, Script: npctest.DamageDealer()},
	)
	g.PlayUntil(time.Minute, func() bool { return !g.Body("bear").Alive() })
	return g
}

func TestAPartyPlaysItsRoles(t *testing.T) {
	g := bearHunt(t)
	for _, line := range []string{"bear hits tank", "healer heals tank", "archer hits bear"} {
		assert.Contains(t, logOf(g), line)
	}
	assert.NotContains(t, logOf(g), "bear attacks archer", "the tank holds it, though the archer hits harder")
	assert.Equal(t, "DEAD", g.NPC("bear").State)
}

func TestASeedReplaysAFight(t *testing.T) {
	play := func(seed uint64) []string { return bearHunt(t, npctest.Seed(seed), npctest.WithoutRestarts()).Log() }
	assert.Equal(t, play(7), play(7))
	assert.NotEqual(t, play(7), play(8))
}

func TestAMobWalksHomeAndRespawns(t *testing.T) {
	bear := threat.Standard("bear")
	bear.Respawn.Delay = 2 * time.Second
	g := npctest.NewGame(t, []nodes.Definition{bear})
	g.Add(npctest.Body{ID: "b", Brain: "bear", Damage: 200}, npctest.Body{ID: "p", Pos: npcai.Vec{X: 600}})
	g.Hit("p", "b", 1)
	g.PlayUntil(5*time.Second, func() bool { return !g.Body("p").Alive() })
	assert.InDelta(t, 570, g.Body("b").Pos.X, 0.001)
	g.PlayUntil(10*time.Second, func() bool { return strings.Contains(logOf(g), "b arrived") })
	assert.InDelta(t, 0, g.Body("b").Pos.X, 0.001)

	g.Add(npctest.Body{ID: "p"})
	g.Hit("p", "b", 100)
	g.Play(3 * time.Second)
	assert.Equal(t, 100, g.Body("b").HP)
	assert.Equal(t, threat.Idle, g.NPC("b").State)
}

func TestAWallStopsSightAndMoves(t *testing.T) {
	g := npctest.NewGame(t, []nodes.Definition{threat.KeepGuard("guard"), threat.Fear("rabbit")})
	g.Blocked = func(from, to npcai.Vec) bool { return from.X < 100 != (to.X < 100) }
	g.Add(npctest.Body{ID: "g", Brain: "guard"}, npctest.Body{ID: "r", Brain: "rabbit", Pos: npcai.Vec{X: 150}},
		npctest.Body{ID: "p", Pos: npcai.Vec{X: 200}})
	g.Play(2 * time.Second)
	assert.Empty(t, g.NPC("g").Target)
	assert.Contains(t, logOf(g), "r move.failed")

	g.Blocked = nil
	g.Play(2 * time.Second)
	assert.Equal(t, "p", g.NPC("g").Target)
}

func TestASpellHitsThoseInItsRadius(t *testing.T) {
	mage := threat.Standard("mage")
	mage.Offensive = []threat.Spell{{Name: "blast", Range: 500, Cooldown: time.Minute}}
	g := npctest.NewGame(t, []nodes.Definition{mage})
	g.Spells["blast"] = npctest.Spell{Damage: 50, Radius: 100}
	g.Add(npctest.Body{ID: "m", Brain: "mage"}, npctest.Body{ID: "target", Pos: npcai.Vec{X: 400}},
		npctest.Body{ID: "near", Pos: npcai.Vec{X: 490}}, npctest.Body{ID: "far", Pos: npcai.Vec{X: 510}})
	g.Hit("target", "m", 1)
	g.Play(g.Tick)
	assert.InDelta(t, 50, g.Body("target").HP, 10)
	assert.InDelta(t, 50, g.Body("near").HP, 10)
	assert.Equal(t, 100, g.Body("far").HP)
}

func TestAFightThatDoesNotEndShowsItsSeedAndLog(t *testing.T) {
	g := npctest.NewGame(witness{t}, []nodes.Definition{threat.Standard("bear")}, npctest.Seed(3))
	g.Add(npctest.Body{ID: "b", Brain: "bear"})
	assert.PanicsWithValue(t, "with seed 3, the game is not done after 1s:\n0s b appears\n", func() {
		g.PlayUntil(time.Second, func() bool { return false })
	})
}

func TestTeleportsAndSingleStrikesAreCarriedOut(t *testing.T) {
	g := npctest.NewGame(t, []nodes.Definition{tree.New("ghost", tree.Always("haunt",
		tree.Watch("look", 1000, npcai.Players),
		tree.Do("touch", func(n *npcai.NPC) npcai.Intent {
			return npcai.Intent{Do: "attack", Target: n.Target(), With: `{"once":true}`}
		}),
		nodes.Await("finished", npcai.AttackFinished),
		tree.Do("vanish", func(*npcai.NPC) npcai.Intent { return npcai.Teleport(npcai.Vec{Y: 900}) }),
		tree.Idle("rest"),
	))})
	g.Add(npctest.Body{ID: "g", Brain: "ghost", Damage: 10}, npctest.Body{ID: "p"})
	g.Play(2 * time.Second)
	assert.InDelta(t, 90, g.Body("p").HP, 2)
	assert.Equal(t, npcai.Vec{Y: 900}, g.NPC("g").Pos, "the strike has finished, and the zone has sensed the jump")
}
