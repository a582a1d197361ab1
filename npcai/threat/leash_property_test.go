package threat_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
)

const (
	camp        = 400
	leashTime   = 5 * second
	returnTime  = 5 * second
	longestPush = 4
	// timeAwayLimit allows for the leash, a push as it runs out, and the way home. The rest is
	// for the thinks that notice each, and for the game's ticks.
	timeAwayLimit = leashTime + longestPush*second + returnTime + 6*second
)

// A harassment is what came of one run.
type harassment struct {
	// longestAway is the longest that a mob was out of the camp without a break.
	longestAway    time.Duration
	evades, resets int
}

// harass has two players hit two mobs from afar for a minute, with every trick and mishap at random.
func harass(t *testing.T, seed uint64, leash threat.Leash) (h harassment) {
	g := npctest.NewGame(t, mob(func(b *threat.Brain) {
		b.Leash, b.Aggro.Grace, b.Retreat.Below = leash, 0, 0.5
		b.States = states{threat.Evading: {Enter: func(threat.Mob) { h.evades++ }}}
	}), npctest.Seed(seed), npctest.WithoutRestarts())
	g.Tick = second / 2
	dice := rand.New(rand.NewPCG(seed, 1))
	mobs, players := []string{"m1", "m2"}, []string{"a", "b"}
	afar := func() npcai.Vec { return at(1000+2000*dice.Float64(), 2000*dice.Float64()-1000) }
	for i := range 2 {
		g.Add(npctest.Body{ID: players[i], Pos: afar()}, npctest.Body{ID: mobs[i], Brain: "mob", MaxHP: 1e6, Spawn: data{"group": "camp"}})
	}

	var walledUntil time.Duration
	g.Blocked = func(_, _ npcai.Vec) bool { return g.Now() < walledUntil }
	lastHome := map[string]time.Duration{}
	for g.Now() < time.Minute {
		id, player := mobs[dice.IntN(2)], players[dice.IntN(2)]
		switch dice.IntN(20) {
		case 0:
			g.Crash()
		case 1:
			walledUntil = g.Now() + time.Duration(dice.IntN(8))*second
		case 2:
			g.Send("move.failed", data{"npc": id})
		case 3:
			g.Send("arrived", data{"npc": id})
		case 4, 5:
			g.Send("brain.push", data{"npc": id, "brain": "fear", "seconds": 1 + dice.IntN(longestPush)})
		case 6:
			g.Send("threat.taunt", data{"npc": id, "source": player, "seconds": 30})
		case 7:
			g.Body(id).Intent = npcai.Intent{} // The game has lost it.
		case 8:
			g.Body(player).Pos = afar()
		case 9:
			g.Hit(player, id, g.Body(id).HP/2)
		}
		g.Hit(player, id, 1)
		g.Play(g.Tick)
		for _, id := range mobs {
			if g.Body(id).Pos.Len() <= camp {
				lastHome[id] = g.Now()
			}
			h.longestAway = max(h.longestAway, g.Now()-lastHome[id])
		}
	}

	for _, player := range players {
		g.Remove(player)
	}
	g.Play(timeAwayLimit)
	h.resets = len(world{g.Zone, t}.asked("npc.reset"))
	return h
}

func TestNoRunOfHitsKeepsALeashedMobFromHome(t *testing.T) {
	for seed := range uint64(6) {
		for _, leash := range []threat.Leash{{Distance: camp, Return: returnTime}, {Time: leashTime, Area: camp, Return: returnTime}} {
			h := harass(t, seed, leash)
			assert.LessOrEqual(t, h.longestAway, timeAwayLimit, "seed %d, %+v", seed, leash)
			assert.Positive(t, h.evades, "seed %d, %+v", seed, leash)
			assert.Equal(t, h.evades, h.resets, "each evade ends in one heal: seed %d, %+v", seed, leash)
		}
		assert.Greater(t, harass(t, seed, threat.Leash{}).longestAway, timeAwayLimit, "seed %d must break the limit with no leash", seed)
	}
}
