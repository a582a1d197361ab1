package threat_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
)

// mob is a Leashed with some changes.
func mob(changes ...func(*threat.Brain)) []nodes.Definition {
	b := threat.Leashed("mob")
	for _, change := range changes {
		change(&b)
	}
	return []nodes.Definition{b, threat.Fear("fear")}
}

// newFight has the mob n at the origin, and the players a and b beside it. a has hit it for 100.
func newFight(t *testing.T, definitions []nodes.Definition, options ...npctest.Option) world {
	w := world{npctest.New(t, definitions, options...), t}
	w.Player("a", at(50, 0))
	w.Player("b", at(0, 50))
	w.Spawn("n", "mob", at(0, 0))
	w.hit("a", "n", 100)
	w.Intents()
	return w
}

// drag puts the mob and a at a point, where a hits it.
func (w world) drag(to npcai.Vec) {
	w.t.Helper()
	w.Player("a", to)
	w.Sense("n", data{"pos": to})
	w.hit("a", "n", 1)
}

// wasReset takes all commands, and checks the data of each npc.reset.
func (w world) wasReset(want ...string) {
	w.t.Helper()
	var got []string
	for _, c := range w.Commands() {
		if c.Name == "npc.reset" {
			got = append(got, c.Data.Value().String())
		}
	}
	assert.Equal(w.t, want, got, "at %v", w.Now())
}

const healed, healedAndMoved = `{"npc":"n"}`, `{"npc":"n","pos":[0,0,0]}`

func TestEvadeIgnoresEverythingUntilHome(t *testing.T) {
	w := newFight(t, mob())
	w.drag(at(2000, 0))
	w.is("n", threat.Fighting, "a")
	w.drag(at(2001, 0))
	intents := w.Intents()
	require.Len(t, intents, 1)
	assert.Equal(t, "true", intents[0].Fields.Get("evade").String())

	w.drag(at(500, 0))
	w.Send("threat", data{"npc": "n", "source": "b", "amount": 50})
	w.Send("threat.taunt", data{"npc": "n", "source": "b", "seconds": 3})
	w.Send("brain.push", data{"npc": "n", "brain": "fear", "seconds": 5})
	w.Send("npc.passive", data{"npc": "n", "on": true})
	w.is("n", threat.Evading, "")
	w.lists("n", nil)
	w.did("n")
	w.wasReset()

	w.Crash()
	w.did("n", "move [0,0,0]")
	w.Arrive("n", at(0, 0))
	w.is("n", threat.Passive, "")
	w.Crash()
	w.Advance(3 * second)
	w.wasReset(healed)
}

func TestEvadeEndsWhateverTheGameDoes(t *testing.T) {
	for name, c := range map[string]struct {
		play func(world)
		want string
	}{
		"the move fails":      {func(w world) { w.Send("move.failed", data{"npc": "n"}) }, healedAndMoved},
		"arrived is not sent": {func(w world) { w.Sense("n", data{"pos": at(20, 0)}); w.Advance(2 * second) }, healed},
		"the intent is lost":  {func(w world) { w.Advance(4 * second); w.wasReset(); w.Advance(2 * second) }, healedAndMoved},
		"the players leave":   {func(w world) { w.Gone("a"); w.Gone("b"); w.Advance(6 * second) }, healedAndMoved},
		"the zone is down":    {func(w world) { w.Outage(time.Hour); w.Advance(second) }, healedAndMoved},
		"the leash is patched away": {func(w world) {
			w.Patch([]nodes.Definition{threat.Standard("mob")})
			w.Arrive("n", at(0, 0))
		}, healed},
	} {
		t.Run(name, func(t *testing.T) {
			w := newFight(t, mob(func(b *threat.Brain) { b.Leash.Return = 5 * second }))
			w.drag(at(3000, 0))
			c.play(w)
			w.is("n", threat.Idle, "")
			w.wasReset(c.want)
		})
	}
}

func TestEveryFightOfALeashedMobEndsInAReset(t *testing.T) {
	for name, end := range map[string]func(world){
		"its foe dies":          func(w world) { w.Send("died", data{"entity": "a"}) },
		"its foes leave":        func(w world) { w.Gone("b"); w.Gone("a") },
		"its patience runs out": func(w world) { w.Advance(4 * second) },
		"the game says so":      func(w world) { w.Send("npc.evade", data{"npc": "n"}) },
		"the game says so during a push": func(w world) {
			w.Send("brain.push", data{"npc": "n", "brain": "fear", "seconds": 1})
			w.Send("npc.evade", data{"npc": "n"})
			w.Advance(second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newFight(t, mob(func(b *threat.Brain) { b.List.Patience = 3 * second }))
			end(w)
			w.is("n", threat.Idle, "")
			w.wasReset(healed)
		})
	}
}

func TestLeashTimeRunsOnlyOutsideTheArea(t *testing.T) {
	w := newFight(t, mob(func(b *threat.Brain) { b.Leash.Time, b.Leash.Area = 4*second, 300 }))
	w.drag(at(301, 0))
	w.Advance(3 * second)
	w.drag(at(300, 0))
	w.Advance(3 * second)
	w.drag(at(400, 0))
	w.Advance(3 * second)
	w.Crash()
	w.hit("a", "n", 1)
	w.is("n", threat.Fighting, "a")
	w.Advance(second)
	w.hit("a", "n", 1)
	w.is("n", threat.Evading, "")
}

func TestOnePushAfterAnotherCannotPassTheLeash(t *testing.T) {
	w := newFight(t, mob())
	w.Send("brain.push", data{"npc": "n", "brain": "fear", "seconds": 60})
	w.drag(at(2500, 0))
	w.Send("brain.push", data{"npc": "n", "brain": "fear", "seconds": 60})
	w.is("n", threat.Evading, "")
}

func TestAPatrolIsLeashedToItsLeg(t *testing.T) {
	w := newFight(t, mob())
	w.Spawn("n", "mob", at(0, 0), data{"path": []npcai.Vec{at(0, 0), at(9000, 0), at(9000, 9000)}})
	w.Advance(second)
	w.Arrive("n", at(0, 0))
	w.drag(at(6000, 1900))
	w.is("n", threat.Fighting, "a")
	w.Intents()
	w.drag(at(6000, 2100))
	w.did("n", "move [9000,0,0]")
	w.Arrive("n", at(9000, 0))
	w.Advance(2 * second)
	w.is("n", threat.Patrolling, "")
}

func TestABlockedWalkHomeBecomesAnEvade(t *testing.T) {
	w := newFight(t, mob())
	w.Spawn("n", "mob", at(0, 0))
	w.Sense("n", data{"pos": at(900, 0)})
	w.Advance(second)
	w.is("n", threat.ReturnToSpawn, "")
	w.Send("move.failed", data{"npc": "n"})
	w.Advance(second)
	w.Send("move.failed", data{"npc": "n"})
	w.wasReset(healedAndMoved)
}

func TestPreyBeyondTheLeashIsLeftAlone(t *testing.T) {
	w := world{npctest.New(t, mob(func(b *threat.Brain) { b.Aggro.Level, b.Aggro.Grace, b.Leash.Distance = 50, 0, 300 })), t}
	w.Player("a", at(301, 0))
	w.Player("b", at(300, 0))
	w.Spawn("n", "mob", at(0, 0))
	w.Advance(second)
	w.lists("n", map[string]int64{"b": 1})
}

func TestUnreachableTarget(t *testing.T) {
	fail := func(w world) { w.Send("move.failed", data{"npc": "n"}) }
	t.Run("is given up however often it hits", func(t *testing.T) {
		w := newFight(t, mob())
		for range 6 {
			fail(w)
			w.hit("a", "n", 10)
			w.is("n", threat.Fighting, "a")
			w.Advance(second)
		}
		w.Advance(second)
		w.wasReset(healed)
	})
	t.Run("is passed over for one in reach, and tried again", func(t *testing.T) {
		w := newFight(t, mob())
		w.hit("b", "n", 1)
		fail(w)
		w.is("n", threat.Fighting, "b")
		w.hit("n", "b", 1)
		w.Advance(8 * second)
		w.is("n", threat.Fighting, "a")
		w.wasReset()
	})
	t.Run("two cannot take turns", func(t *testing.T) {
		w := newFight(t, mob())
		for _, id := range []string{"b", "a", "b", "a"} {
			w.hit(id, "n", 1000)
			fail(w)
			w.Advance(2 * second)
		}
		assert.NotEmpty(t, w.asked("npc.reset"))
	})
	t.Run("a blow that lands shows that it is in reach", func(t *testing.T) {
		w := newFight(t, mob())
		fail(w)
		w.hit("n", "a", 1)
		w.Advance(8 * second)
		w.is("n", threat.Fighting, "a")
	})
	t.Run("a pet goes back to its master", func(t *testing.T) {
		pet := threat.Pet("mob")
		pet.Leash.Unreachable = second
		w := newFight(t, []nodes.Definition{pet})
		w.Spawn("n", "mob", at(0, 0), data{"master": "b", "target": "a"})
		fail(w)
		w.Advance(2 * second)
		w.did("n", "attack a", "follow b")
		w.wasReset()
	})
}

func TestWhyGivesTheReasonsAndTheThreats(t *testing.T) {
	w := newFight(t, mob(), npctest.WithoutRestarts())
	w.Send("threat.taunt", data{"npc": "n", "source": "b", "seconds": 3})
	w.drag(at(2100, 0))
	var got []string
	for _, d := range w.Why("n").Decisions {
		got = append(got, fmt.Sprintf("%s %s: %s, %d listed", d.Kind, d.Choice, d.Reason, len(d.Threats)))
	}
	assert.ElementsMatch(t, []string{
		"state IDLE: it has spawned, 0 listed",
		"state AGGRO: it took threat, 1 listed",
		"target a: the greatest threat, 1 listed",
		"target b: it was taunted, 2 listed",
		"state EVADING: it is 2100 from home, and its leash is 2000, 2 listed",
	}, got)
}

func TestRetreat(t *testing.T) {
	w := newFight(t, mob(func(b *threat.Brain) { b.Retreat.Below, b.Retreat.Time, b.Leash.Distance = 0.2, 5*second, 500 }))
	w.Sense("n", data{"health": 0.2})
	w.hit("a", "n", 1)
	w.is("n", threat.Fighting, "a")
	w.Sense("n", data{"health": 0.19})
	w.hit("a", "n", 1)
	w.hit("a", "n", 1)
	w.is("n", threat.Fleeing, "")
	w.did("n", "move [-300,0,0]")

	w.Arrive("n", at(-300, 0))
	w.Advance(2 * second)
	w.did("n", "move [0,0,0]") // The next run would pass the leash.
	w.Advance(4 * second)
	w.hit("a", "n", 1)
	w.is("n", threat.Fighting, "a")
	w.lists("n", map[string]int64{"a": 104})
}
