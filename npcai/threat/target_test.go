package threat_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai/threat"
)

func TestMargins(t *testing.T) {
	for distance, most := range map[float64]int{250: 110, 251: 130} {
		w := newFight(t, mob(func(b *threat.Brain) { b.List.FullWithin = 1000 }))
		w.Player("b", at(distance, 0))
		w.hit("b", "n", most)
		w.is("n", threat.Fighting, "a")
		w.hit("b", "n", 1)
		w.is("n", threat.Fighting, "b")
	}
}

func TestTheGreatestThatPassesItsMarginTakesOver(t *testing.T) {
	w := newFight(t, mob(func(b *threat.Brain) { b.List.FullWithin = 1000 }))
	w.Player("far", at(900, 0))
	w.hit("far", "n", 125)
	w.hit("b", "n", 115)
	w.is("n", threat.Fighting, "b")
}

func TestTaunt(t *testing.T) {
	w := newFight(t, mob())
	w.Send("threat.taunt", data{"npc": "n", "source": "b", "seconds": 3})
	w.lists("n", map[string]int64{"a": 100, "b": 100})
	w.hit("a", "n", 500)
	w.Advance(2 * second)
	w.Crash()
	w.is("n", threat.Fighting, "b")
	w.Advance(second)
	w.is("n", threat.Fighting, "a")

	w.Send("threat.taunt", data{"npc": "n", "source": "b", "seconds": 1})
	w.Advance(3 * second)
	w.is("n", threat.Fighting, "b")
	w.Send("threat.taunt", data{"npc": "n", "source": "a", "seconds": 60})
	w.Send("died", data{"entity": "a"})
	w.is("n", threat.Fighting, "b")
}

func TestWipes(t *testing.T) {
	w := newFight(t, mob())
	w.Send("threat.taunt", data{"npc": "n", "source": "a", "seconds": 60})
	w.hit("b", "n", 50)
	w.Send("threat.wipe", data{"npc": "n"})
	w.lists("n", map[string]int64{"a": 0, "b": 0})
	w.is("n", threat.Fighting, "a")
	w.hit("b", "n", 1)
	w.is("n", threat.Fighting, "b")

	for _, id := range []string{"other", "feared"} {
		w.Spawn(id, "mob", at(0, 0))
		w.hit("a", id, 1)
		w.hit("b", id, 9)
	}
	w.Send("threat.wipe", data{"npc": "n", "source": "a"})
	w.lists("n", map[string]int64{"b": 1})
	w.lists("other", map[string]int64{"a": 1, "b": 9})

	w.Send("brain.push", data{"npc": "feared", "brain": "fear", "seconds": 1})
	w.Send("threat.wipe", data{"source": "b"})
	w.Advance(second)
	w.is("n", threat.Idle, "")
	w.lists("other", map[string]int64{"a": 1})
	w.lists("feared", map[string]int64{"a": 1})
}

func TestATauntWaitsForAPushToEnd(t *testing.T) {
	w := newFight(t, mob())
	w.Send("brain.push", data{"npc": "n", "brain": "fear", "seconds": 1})
	w.Send("threat.taunt", data{"npc": "n", "source": "b", "seconds": 3})
	w.Advance(second)
	w.is("n", threat.Fighting, "b")
}

func TestBadTauntsAndWipesAreRejected(t *testing.T) {
	w := newFight(t, mob())
	for _, c := range []struct {
		name, want string
		data       data
	}{
		{"threat.taunt", `"seconds"`, data{"npc": "n", "source": "b"}},
		{"threat.taunt", `"seconds" is -1: want 0 to 3600`, data{"npc": "n", "source": "b", "seconds": -1}},
		{"threat.taunt", `"source"`, data{"npc": "n", "seconds": 1}},
		{"threat.wipe", `want the field "npc"`, nil},
		{"threat.wipe", `"source"`, data{"npc": "n", "source": ""}},
		{"threat.wipe", `unknown npc "x"`, data{"npc": "x", "source": "a"}},
		{"npc.evade", `unknown npc "x"`, data{"npc": "x"}},
	} {
		w.Send(c.name, c.data)
		commands := w.Commands()
		require.Len(t, commands, 1, c)
		assert.Equal(t, events.EventRejected, commands[0].Name)
		assert.Contains(t, commands[0].Data.Get("reason").Text(), c.want)
	}
	w.lists("n", map[string]int64{"a": 100})
}

func TestStealth(t *testing.T) {
	w := newFight(t, mob())
	w.hit("b", "n", 1)
	w.Sense("a", data{"stealthed": true})
	w.Advance(2 * second)
	w.is("n", threat.Fighting, "b")
	w.Sense("a", data{"stealthed": false})
	w.Advance(3 * second)
	w.is("n", threat.Fighting, "a")

	w.Sense("a", data{"stealthed": true})
	w.Advance(2 * second)
	w.lists("n", map[string]int64{"a": 100, "b": 1})
	w.Advance(3 * second)
	w.lists("n", map[string]int64{"b": 1})
}

func TestHealsAreSplitAmongTheMobsEngaged(t *testing.T) {
	w := newFight(t, mob())
	w.Player("healer", at(10, 0))
	for _, id := range []string{"busy", "idle"} {
		w.Spawn(id, "mob", at(0, 0))
	}
	w.hit("a", "busy", 1)
	w.hit("b", "busy", 500)
	w.Send("healed", data{"healer": "healer", "target": "a", "amount": 61})
	w.lists("n", map[string]int64{"a": 100, "healer": 30})
	w.lists("busy", map[string]int64{"a": 1, "b": 500, "healer": 30})
	w.lists("idle", nil)
}

func TestGrace(t *testing.T) {
	w := newFight(t, mob(func(b *threat.Brain) { b.Aggro.Level = 50 }))
	w.Spawn("friend", "mob", at(0, 0), data{"group": "camp"})
	w.Spawn("n", "mob", at(0, 0), data{"group": "camp"})
	w.hit("a", "n", 1)
	w.is("n", threat.Fighting, "a")
	w.Advance(2 * second)
	w.Crash()
	w.Advance(2 * second)
	w.is("friend", threat.Idle, "")
	w.Advance(2 * second)
	w.is("friend", threat.Fighting, "a")
}
