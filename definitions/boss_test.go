package definitions_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

func newBarrow(t *testing.T, options ...npctest.Option) *npctest.Game {
	g := npctest.NewGame(t, definitions.Barrow(), options...)
	g.Templates["barrow_wight"] = npctest.Body{Brain: "barrow_wight", MaxHP: 120, Damage: 6}
	g.Spells["cleave"] = npctest.Spell{Damage: 25, Radius: 50}
	g.Spells["grave_curse"] = npctest.Spell{Damage: 30}
	g.Spells["quake"] = npctest.Spell{Damage: 15, Radius: 1000}
	g.Spells["enrage"] = npctest.Spell{Effect: func(king, _ *npctest.Body) { king.Damage *= 10 }}
	g.Add(npctest.Body{ID: "king", Brain: "barrow_king", MaxHP: 2400, Damage: 20})
	return g
}

// party returns five players at the door, of whom the last three deal that much damage.
func party(damage int) []npctest.Body {
	door := npcai.Vec{X: 300}
	return []npctest.Body{
		{ID: "tank", Pos: door, MaxHP: 300, Damage: 10, Script: npctest.Tank("king")},
		{ID: "healer", Pos: door, Script: npctest.Healer(35)},
		{ID: "rogue", Pos: door, Damage: damage, Script: npctest.DamageDealer()},
		{ID: "archer", Pos: door, Damage: damage, Reach: 250, Script: npctest.DamageDealer()},
		{ID: "mage", Pos: door, Damage: damage, Reach: 250, Script: npctest.DamageDealer()},
	}
}

// slayKing returns the states that the king went through.
func slayKing(g *npctest.Game) (states []string) {
	g.Add(party(30)...)
	g.PlayUntil(2*time.Minute, func() bool {
		states = append(states, g.NPC("king").State)
		return !g.Body("king").Alive()
	})
	g.Play(time.Second)
	return slices.Compact(states)
}

func count(g *npctest.Game, text string) int { return strings.Count(strings.Join(g.Log(), "\n"), text) }

// The kit restores a twin after every step of this fight, and fails if that does anything else.
func TestAPartySlaysTheBarrowKing(t *testing.T) {
	g := newBarrow(t, npctest.Seed(1))
	assert.Equal(t, []string{"IDLE", "duel", "wights", "collapse", "DEAD"}, slayKing(g))
	for _, seen := range []string{"casts cleave on tank", "casts grave_curse", "casts quake", "hits barrow_wight", "At last, sleep."} {
		assert.Positive(t, count(g, seen), seen)
	}
	assert.Zero(t, count(g, "grave_curse on tank"))
	assert.Equal(t, 2, count(g, "is removed"))
	assert.Len(t, g.Bodies(), 6, "the wights go with their king")

	replay := func(seed uint64) []string {
		g := newBarrow(t, npctest.Seed(seed), npctest.WithoutRestarts())
		slayKing(g)
		return g.Log()
	}
	assert.Equal(t, g.Log(), replay(1))
	assert.NotEqual(t, g.Log(), replay(2))
}

func TestCrashesDoNotChangeTheBarrowFight(t *testing.T) {
	calm := newBarrow(t, npctest.WithoutRestarts())
	slayKing(calm)

	g := newBarrow(t, npctest.WithoutRestarts())
	g.Add(party(30)...)
	g.PlayUntil(2*time.Minute, func() bool {
		before := g.NPC("king")
		g.Crash()
		require.Equal(t, before, g.NPC("king"))
		return !g.Body("king").Alive()
	})
	g.Play(time.Second)
	for _, text := range []string{"appears", "is removed", "says"} {
		assert.Equal(t, count(calm, text), count(g, text), text)
	}
}

func TestTheBarrowKingEnragesWipesAPartyAndFallsToTheNext(t *testing.T) {
	g := newBarrow(t, npctest.WithoutRestarts())
	g.Add(party(2)...)
	g.PlayUntil(3*time.Minute+2*time.Second, func() bool { return count(g, "casts enrage") > 0 })
	assert.Greater(t, g.Now(), 3*time.Minute)
	require.Greater(t, len(g.Bodies()), 6, "there are wights")
	g.PlayUntil(time.Minute, func() bool { return g.NPC("king").State == "IDLE" })
	g.Play(time.Second)
	assert.Equal(t, 1, count(g, "There is room here for more."))
	assert.Len(t, g.Bodies(), 6)
	assert.Equal(t, 2400, g.Body("king").HP)
	assert.InDelta(t, 0, g.Body("king").Pos.Len(), 25)

	assert.Equal(t, []string{"IDLE", "duel", "wights", "collapse", "DEAD"}, slayKing(g))
	assert.Equal(t, 2, count(g, "Rise, my guard!"))
	assert.Equal(t, 1, count(g, "casts enrage"))
}
