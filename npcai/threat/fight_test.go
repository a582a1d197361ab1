package threat_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
)

func TestProximityAggro(t *testing.T) {
	for name, c := range map[string]struct {
		brain       string
		npc, player data
		attacks     bool
	}{
		"at the edge of range":    {"wolf", nil, data{"pos": at(500, 0)}, true},
		"out of range":            {"wolf", nil, data{"pos": at(501, 0)}, false},
		"aggro level 0":           {"boar", nil, nil, false},
		"merchant":                {"merchant", nil, nil, false},
		"grey":                    {"wolf", data{"level": 6}, data{"level": 10}, false},
		"just over grey":          {"wolf", data{"level": 7}, data{"level": 10}, true},
		"no level stated":         {"wolf", nil, data{"level": 10}, true},
		"stealthed":               {"wolf", nil, data{"stealthed": true}, false},
		"mounted":                 {"wolf", nil, data{"mounted": true}, false},
		"shade":                   {"wolf", nil, data{"shade": true}, false},
		"unattackable":            {"wolf", nil, data{"attackable": false}, false},
		"neutral":                 {"wolf", nil, data{"attitude": "neutral"}, true},
		"friendly":                {"wolf", nil, data{"attitude": "friendly"}, false},
		"neutral to its faction":  {"wolf", data{"faction": "pack"}, data{"standing": data{"pack": "neutral"}}, false},
		"hostile to its faction":  {"wolf", data{"faction": "pack"}, data{"attitude": "friendly", "standing": data{"pack": "hostile"}}, true},
		"not a player":            {"wolf", nil, data{"kind": "npc"}, false},
		"guard, grey":             {"guard", data{"level": 1}, data{"level": 50, "pos": at(750, 0)}, true},
		"guard, out of range":     {"guard", nil, data{"pos": at(751, 0)}, false},
		"guard, citizen":          {"guard", nil, data{"attitude": "neutral"}, false},
		"guard, mob of a faction": {"guard", data{"faction": "city"}, data{"kind": "npc", "attitude": "neutral", "faction": "orcs"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Spawn("n", c.brain, at(0, 0), c.npc)
			w.Player("p", at(100, 0), c.player)
			w.Advance(6 * second)
			if c.attacks {
				w.is("n", threat.Fighting, "p")
				w.lists("n", map[string]int64{"p": 1})
				w.did("n", "attack p")
			} else {
				w.is("n", threat.Idle, "")
				w.did("n")
			}
		})
	}
}

func TestAggroRangeIsHeldToItsMaximum(t *testing.T) {
	b := wolf()
	b.Aggro.Range = 5000
	w := world{npctest.New(t, []nodes.Definition{b}), t}
	w.Spawn("n", "wolf", at(0, 0))
	w.Player("near", at(3600, 0))
	w.Player("far", at(3601, 0))
	w.Advance(second)
	w.lists("n", map[string]int64{"near": 1})
}

// brawl has a boar at the origin, and players a, b and c beside it.
func brawl(t *testing.T) world {
	w := newWorld(t)
	w.Spawn("n", "boar", at(0, 0))
	for _, id := range []string{"a", "b", "c"} {
		w.Player(id, at(100, 0))
	}
	return w
}

func TestTargetFollowsEffectiveThreat(t *testing.T) {
	w := brawl(t)
	w.Player("b", at(1500, 0))
	w.hit("a", "n", 100)
	w.hit("b", "n", 200)
	w.is("n", threat.Fighting, "a")
	assert.EqualValues(t, 67, w.NPC("n").Threat[1].Effective)
	w.hit("b", "n", 200)
	w.is("n", threat.Fighting, "b")
	w.Player("b", at(3000, 0))
	w.Advance(2 * second)
	w.did("n", "attack a", "attack b", "attack a")
}

func TestTies(t *testing.T) {
	w := brawl(t)
	for _, id := range []string{"c", "b", "a"} {
		w.hit(id, "n", 10)
	}
	w.is("n", threat.Fighting, "c")
	w.Send("died", data{"entity": "c"})
	w.is("n", threat.Fighting, "a")
}

func TestSourcesOfThreat(t *testing.T) {
	w := brawl(t)
	w.Send("threat", data{"npc": "n", "source": "a", "amount": -5})
	w.is("n", threat.Idle, "")
	w.hit("a", "n", 0)
	w.lists("n", map[string]int64{"a": 1})
	w.Send("attacked", data{"attacker": "a", "target": "n", "damage": 10, "critical": 5})
	w.Send("healed", data{"healer": "b", "target": "a", "amount": 12})
	w.Send("healed", data{"healer": "c", "target": "b", "amount": 99})
	w.Send("healed", data{"healer": "c", "target": "n", "amount": 99})
	w.lists("n", map[string]int64{"a": 16, "b": 12})
	w.Send("threat", data{"npc": "n", "source": "c", "amount": 50})
	w.is("n", threat.Fighting, "c")
	w.Send("threat", data{"npc": "n", "source": "c", "amount": -80})
	w.Spawn("dog", "pet", at(50, 0), data{"master": "b"})
	w.hit("dog", "n", 101)
	w.lists("n", map[string]int64{"a": 16, "b": 27, "c": 0, "dog": 86})
}

func TestWhoLeavesTheList(t *testing.T) {
	for name, c := range map[string]struct {
		change data
		listed int
		target string
	}{
		"dead":         {data{"health": 0}, 1, "b"},
		"unattackable": {data{"attackable": false}, 1, "b"},
		"past 6000":    {data{"pos": at(6001, 0)}, 1, "b"},
		"at 6000":      {data{"pos": at(6000, 0)}, 2, "a"},
		"stealthed":    {data{"stealthed": true}, 2, "a"},
		"shade":        {data{"shade": true}, 2, "b"},
	} {
		t.Run(name, func(t *testing.T) {
			w := brawl(t)
			w.hit("a", "n", 1000)
			w.hit("b", "n", 1)
			w.Sense("a", c.change)
			w.Advance(2 * second)
			w.is("n", threat.Fighting, c.target)
			assert.Len(t, w.NPC("n").Threat, c.listed)
		})
	}
}

func TestLargeListIsCleanedInOneThink(t *testing.T) {
	w := newWorld(t, npctest.WithoutRestarts())
	w.Spawn("n", "wolf", at(0, 0))
	for i := range 500 {
		w.Player(fmt.Sprint("p", i), at(float64(i), 0))
	}
	w.Advance(second)
	require.Len(t, w.NPC("n").Threat, 8, "a scan lists only the nearest")
	for i := 8; i < 500; i++ {
		w.hit(fmt.Sprint("p", i), "n", 1)
	}
	require.Len(t, w.NPC("n").Threat, 500)
	w.Sense("n", data{"pos": at(6498, 0)})
	w.Advance(second)
	w.lists("n", map[string]int64{"p498": 1, "p499": 1})
}

func TestAttackerNotYetSensedIsNotGone(t *testing.T) {
	w := newWorld(t, npctest.WithoutRestarts())
	w.Spawn("n", "boar", at(0, 0))
	w.hit("a", "n", 5)
	w.Advance(2 * second)
	w.is("n", threat.Fighting, "a")
	w.Gone("a")
	w.is("n", threat.Idle, "")
	w.did("n", "attack a", "stop")
}

func TestPatience(t *testing.T) {
	w := brawl(t)
	w.hit("a", "n", 5)
	w.Advance(20 * second)
	w.hit("n", "a", 5)
	w.Advance(24 * second)
	w.is("n", threat.Fighting, "a")
	w.Advance(2 * second)
	w.is("n", threat.Idle, "")
	w.lists("n", nil)
}

func TestPassiveTakesNoThreat(t *testing.T) {
	w := newWorld(t)
	w.Spawn("n", "wolf", at(0, 0))
	w.Player("a", at(10, 0))
	w.hit("a", "n", 5)
	w.Send("npc.passive", data{"npc": "n", "on": true})
	w.hit("a", "n", 5)
	w.Advance(3 * second)
	w.is("n", threat.Passive, "")
	w.lists("n", nil)
	w.Send("npc.passive", data{"npc": "n", "on": false})
	w.did("n", "attack a", "stop", "attack a")
}

func TestBringAFriend(t *testing.T) {
	w := newWorld(t)
	w.Player("a", at(-100, 0))
	pack := data{"group": "pack"}
	w.Spawn("n", "boar", at(0, 0), pack)
	w.Spawn("near", "boar", at(450, 0), pack)
	w.Spawn("far", "boar", at(451, 0), pack)
	w.Spawn("stranger", "boar", at(10, 0), data{"group": "herd"})
	w.Spawn("ally", "boar", at(10, 0), pack, data{"faction": "blue"})
	w.Spawn("dog", "pet", at(10, 0), pack, data{"master": "onlooker"})
	w.Sense("a", data{"faction": "blue"})
	w.hit("a", "n", 5)
	w.Advance(3 * second)
	w.lists("near", map[string]int64{"a": 1})
	for _, id := range []string{"far", "stranger", "ally", "dog"} {
		w.is(id, threat.Idle, "")
	}

	w.Spawn("late", "boar", at(-10, 0), pack)
	w.hit("a", "n", 5)
	w.is("late", threat.Idle, "")
	w.Advance(30 * second)
	w.hit("a", "n", 5)
	w.is("late", threat.Fighting, "a")
}

func TestCrowdFiguresReachTheGame(t *testing.T) {
	w := newWorld(t)
	w.Player("a", at(100, 0))
	for _, id := range []string{"n1", "n2", "n3"} {
		w.Spawn(id, "wolf", at(0, 0))
	}
	w.Advance(3 * second)
	last := map[string]string{}
	for _, i := range w.Intents() {
		last[i.NPC] = i.Fields.String()
	}
	assert.JSONEq(t, `{"npc":"n1","do":"attack","target":"a","attackers":3,"evade_factor":0.94,"parry_factor":0.5,"miss_reduction":0.06}`, last["n1"])
	w.Advance(5 * second)
	assert.Empty(t, w.Intents())
}

func TestOffensiveSpells(t *testing.T) {
	w := newWorld(t)
	w.Spawn("n", "shaman", at(0, 0))
	w.Player("a", at(1001, 0))
	w.hit("a", "n", 5)
	w.did("n", "attack a")
	w.Player("a", at(100, 0))
	w.Advance(3 * second)
	w.did("n", "cast bolt a")
	w.Send("cast.interrupted", data{"npc": "n"})
	w.did("n", "cast spark a")
	w.Sense("n", data{"power": 19})
	w.Advance(15 * second)
	w.did("n")
	w.Sense("n", data{"power": 20})
	w.Advance(2 * second)
	w.did("n", "cast bolt a")
}

func TestDefensiveSpells(t *testing.T) {
	w := newWorld(t)
	w.Spawn("n", "shaman", at(0, 0), data{"group": "tribe"})
	w.Spawn("kin", "boar", at(300, 0), data{"group": "tribe"})
	w.Spawn("stranger", "boar", at(10, 0))
	for _, id := range []string{"n", "kin", "stranger"} {
		w.Sense(id, data{"health": 0.4})
	}
	w.Advance(9 * second)
	w.did("n", "cast mend n")
	w.Sense("n", data{"health": 1})
	w.Advance(3 * second)
	w.did("n", "cast mend kin")
}

func TestCrashInMidFight(t *testing.T) {
	w := newWorld(t)
	w.Player("a", at(500, 0))
	w.Player("b", at(500, 0))
	w.Spawn("n", "shaman", at(0, 0), data{"path": []npcai.Vec{at(0, 0), at(10, 0), at(20, 0)}})
	w.Spawn("dog", "pet", at(400, 0), data{"master": "a"})
	w.Advance(second)
	w.Arrive("n", at(0, 0))
	w.hit("a", "n", 30)
	w.hit("b", "n", 20)
	w.Send("pet.order", data{"npc": "dog", "walk": "stay"})
	w.Send("pet.order", data{"npc": "dog", "target": "n"})
	w.hit("b", "dog", 99)
	w.Advance(5 * second)
	before := []npcai.Listed{w.NPC("n"), w.NPC("dog")}
	w.Intents()

	w.Crash()
	w.Advance(4 * second)
	assert.Equal(t, before, []npcai.Listed{w.NPC("n"), w.NPC("dog")})
	w.is("dog", threat.Fighting, "n")
	w.did("n", "attack a")
	w.Advance(5 * second)
	w.did("n", "cast bolt a")
	w.Gone("b")
	w.Gone("a")
	w.Advance(2 * second)
	w.did("n", "stop", "move [10,0,0]")
}
