package threat_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
)

func TestReturnToSpawn(t *testing.T) {
	w := newWorld(t)
	w.Spawn("n", "wolf", at(0, 0))
	w.Sense("n", data{"pos": at(25, 0)})
	w.Advance(2 * second)
	w.is("n", threat.Idle, "")

	w.Sense("n", data{"pos": at(1000, 0)})
	w.Player("a", at(1100, 0))
	w.Advance(3 * second)
	w.is("n", threat.ReturnToSpawn, "")
	w.did("n", "move [0,0,0]")

	w.Gone("a")
	w.Send("arrived", data{"npc": "n"})
	w.Advance(second)
	w.did("n", "move [0,0,0]")
	w.Send("arrived", data{"npc": "n"})
	w.Advance(3 * second)
	w.is("n", threat.Idle, "")
	w.did("n")

	w.Sense("n", data{"pos": at(0, 0)})
	w.Advance(second)
	w.Sense("n", data{"pos": at(26, 0)})
	w.Advance(second)
	w.is("n", threat.ReturnToSpawn, "")
	w.hit("onlooker", "n", 1)
	w.is("n", threat.Fighting, "onlooker")
}

func TestPatrol(t *testing.T) {
	w := newWorld(t)
	w.Spawn("n", "wolf", at(0, 0), data{"path": []npcai.Vec{at(100, 0), at(200, 0), at(300, 0)}})
	w.Advance(second)
	w.is("n", threat.Patrolling, "")
	w.Send("arrived", data{"npc": "n"})
	w.Send("move.failed", data{"npc": "n"})
	w.Advance(second)
	w.Arrive("n", at(300, 0))
	w.did("n", "move [100,0,0]", "move [200,0,0]", "move [300,0,0]", "move [100,0,0]")

	w.Arrive("n", at(100, 0))
	w.Intents()
	w.Crash()
	w.Advance(2 * second)
	w.did("n", "move [200,0,0]")
	w.Player("a", at(0, 0))
	w.Advance(second)
	w.is("n", threat.Fighting, "a")
}

func TestRoaming(t *testing.T) {
	w := newWorld(t)
	w.Spawn("n", "roamer", at(0, 0))
	w.Advance(second)
	arrived := time.Duration(0)
	for range 4 {
		moves := w.Intents()
		require.Len(t, moves, 1)
		to, err := events.As[npcai.Vec](moves[0].Fields.Get("to"))
		require.NoError(t, err)
		assert.LessOrEqual(t, to.Len(), 200.0)
		if arrived > 0 {
			assert.GreaterOrEqual(t, moves[0].At-arrived, 5*second)
		}
		w.Arrive("n", to)
		arrived = w.Now()
		w.Advance(41 * second)
		w.is("n", threat.Roaming, "")
	}
	w.Player("a", at(0, 0))
	w.Advance(second)
	w.is("n", threat.Fighting, "a")
}

func TestPeaceWritesNothing(t *testing.T) {
	w := newWorld(t, npctest.WithoutRestarts())
	for _, brain := range []string{"wolf", "roamer", "shaman", "merchant", "guard", "keep", "fear"} {
		w.Spawn(brain, brain, at(0, 0))
	}
	w.Spawn("patrol", "wolf", at(0, 0), data{"path": []npcai.Vec{at(1, 0), at(2, 0)}})
	w.Spawn("dog", "pet", at(0, 0), data{"master": "onlooker"})
	w.Advance(second)
	before := w.Commits()
	w.Player("onlooker", at(100, 0))
	w.Advance(time.Minute)
	assert.Equal(t, before, w.Commits())
}

func TestGuardRespawns(t *testing.T) {
	w := newWorld(t)
	w.Spawn("g", "guard", at(0, 0))
	w.Spawn("n", "wolf", at(0, 0))
	w.Send("died", data{"entity": "g"})
	w.Send("died", data{"entity": "n"})
	w.Crash()
	w.Advance(4*time.Minute - second)
	assert.Empty(t, w.asked("npc.create"))
	w.Advance(2*time.Minute + second)
	assert.Equal(t, []string{"g"}, w.asked("npc.create"))
}

func TestKeepGuard(t *testing.T) {
	w := newWorld(t)
	w.Spawn("k", "keep", at(0, 0), data{"level": 1})
	w.Sense("orc", data{"pos": at(10, 0), "attitude": "hostile"})
	w.Sight("k", "orc", true)
	w.Player("a", at(1000, 0), data{"level": 50})
	w.Advance(second / 2)
	w.did("k", "check_sight a")
	w.Sight("k", "a", false)
	w.Advance(2 * second)
	w.is("k", threat.Idle, "")

	w.Sense("dog", data{"pos": at(900, 0), "master": "a"})
	w.Sight("k", "a", true)
	w.Sight("k", "dog", true)
	w.Advance(second / 2)
	w.lists("k", map[string]int64{"a": 1, "dog": 1})
}

func TestFear(t *testing.T) {
	w := newWorld(t)
	w.Spawn("n", "fear", at(10000, 10000))
	w.Player("a", at(10000, 10751))
	w.hit("a", "n", 5)
	w.Advance(3 * second)
	w.did("n")
	w.Player("a", at(10000, 10100))
	w.Advance(3 * second)
	w.Player("a", at(9900, 10000))
	w.Advance(3 * second)
	w.did("n", "move [10000,9700,0]", "move [10300,10000,0]")
}

func TestPushedFearGivesTheFightBack(t *testing.T) {
	w := brawl(t)
	w.hit("a", "n", 7)
	w.Send("brain.push", data{"npc": "n", "brain": "fear", "seconds": 30})
	w.Advance(35 * second)
	w.did("n", "attack a", "move [-300,0,0]", "attack a")
	w.lists("n", map[string]int64{"a": 7})
}

func TestFriendFightsForItsCaster(t *testing.T) {
	w := newWorld(t)
	w.Player("a", at(10, 0), data{"faction": "blue"})
	w.Player("comrade", at(10, 0), data{"faction": "blue"})
	w.Spawn("n", "boar", at(0, 0), data{"faction": "wild"})
	w.Spawn("kin", "boar", at(100, 0), data{"faction": "wild"})
	w.Send("brain.push", data{"npc": "n", "brain": "friend", "seconds": 5, "caster": "a"})
	w.hit("a", "n", 50)
	w.lists("n", map[string]int64{"kin": 1})
	w.Advance(6 * second)
	// Its own brain remembers the blow.
	w.lists("n", map[string]int64{"a": 50})
	w.did("n", "attack kin", "attack a")
}
