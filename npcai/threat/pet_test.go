package threat_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
)

// kennel has the pet n of the player m, and two mobs, x within its reach and y not.
func kennel(t *testing.T, brain string, spawn ...data) world {
	w := newWorld(t)
	w.Player("m", at(100, 0))
	w.Sense("x", data{"pos": at(0, 512)})
	w.Sense("y", data{"pos": at(0, 513)})
	w.Spawn("n", brain, at(0, 0), append(spawn, data{"master": "m"})...)
	w.Advance(2 * second)
	return w
}

func (w world) order(fields data) {
	w.t.Helper()
	w.Send("pet.order", data{"npc": "n"}, fields)
}

func TestPetStances(t *testing.T) {
	w := kennel(t, "pet")
	w.hit("m", "x", 5)
	w.hit("m", "n", 5)
	w.did("n", "follow m")
	w.hit("x", "m", 5)
	w.hit("y", "n", 9)
	w.did("n", "attack x", "attack y")

	w.order(data{"stance": "passive"})
	w.hit("x", "n", 5)
	w.order(data{"target": "x"})
	w.is("n", threat.Passive, "")
	w.did("n", "follow m")

	w.order(data{"stance": "aggressive"})
	w.lists("n", map[string]int64{"x": 1})
}

func TestAttackOrderOutranksTheList(t *testing.T) {
	w := kennel(t, "pet")
	w.order(data{"walk": "go_target", "target": "x"})
	w.hit("y", "n", 1000)
	w.order(data{"target": "m"})
	w.Advance(30 * second)
	w.is("n", threat.Fighting, "x")
	w.hit("n", "x", 1)
	w.Send("died", data{"entity": "x"})
	w.order(data{"walk": "follow"})
	w.did("n", "follow m", "attack x", "attack y", "follow m")
}

func TestStayAndComeHere(t *testing.T) {
	w := kennel(t, "pet")
	w.order(data{"walk": "stay"})
	w.hit("x", "n", 5)
	w.Sense("n", data{"pos": at(0, 500)})
	w.Gone("x")
	w.did("n", "follow m", "stop", "attack x", "move [0,0,0]")

	w.order(data{"walk": "come_here"})
	w.Player("m", at(900, 0))
	w.Advance(2 * second)
	w.Send("arrived", data{"npc": "n"})
	w.Advance(second)
	w.did("n", "move [100,0,0]", "move [100,0,0]")
	w.Send("arrived", data{"npc": "n"})
	w.Advance(4 * second)
	w.did("n")
}

func TestPetIsReleasedOnce(t *testing.T) {
	for name, lose := range map[string]func(world){
		"died":    func(w world) { w.Send("died", data{"entity": "m"}) },
		"gone":    func(w world) { w.Gone("m") },
		"too far": func(w world) { w.Player("m", at(10001, 0)) },
		"gone while it was afraid": func(w world) {
			w.Send("brain.push", data{"npc": "n", "brain": "fear", "seconds": 1})
			w.Gone("m")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := kennel(t, "pet")
			w.Player("m", at(10000, 0))
			w.hit("x", "n", 5)
			assert.Empty(t, w.asked("npc.remove"))
			lose(w)
			w.Advance(3 * second)
			w.Crash()
			w.Advance(3 * second)
			assert.Equal(t, []string{"n"}, w.asked("npc.remove"))
			w.is("n", threat.Passive, "")
		})
	}
}

func TestPetWaitsForAMasterNotYetSensed(t *testing.T) {
	w := newWorld(t, npctest.WithoutRestarts())
	w.Spawn("n", "pet", at(0, 0), data{"master": "m"})
	w.Advance(2 * second)
	assert.Empty(t, w.asked("npc.remove"))
	w.did("n", "follow m")
	w.Advance(2 * second)
	assert.Equal(t, []string{"n"}, w.asked("npc.remove"), "a full update has left the master out")
}

func TestProcPet(t *testing.T) {
	w := kennel(t, "proc", data{"target": "x"})
	w.order(data{"stance": "passive"})
	w.order(data{"target": "y"})
	w.hit("y", "n", 100)
	w.Send("died", data{"entity": "x"})
	w.hit("y", "m", 100)
	w.did("n", "attack x", "follow m")

	w.Spawn("boss", "boar", at(0, 0))
	w.hit("m", "boss", 1)
	w.Spawn("imp", "proc", at(0, 0), data{"master": "boss"})
	w.Advance(second)
	w.is("imp", threat.Fighting, "m")
}
