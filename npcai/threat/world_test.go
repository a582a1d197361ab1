package threat_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
)

type data = events.Data

const second = time.Second

func at(x, y float64) npcai.Vec { return npcai.Vec{X: x, Y: y} }

func wolf() threat.Brain {
	b := threat.Standard("wolf")
	b.Aggro.Level = 50
	return b
}

func brains() []nodes.Definition {
	roamer := wolf()
	roamer.Name, roamer.Walk.RoamRadius = "roamer", 200

	shaman := threat.Standard("shaman")
	shaman.Defensive = []threat.Spell{{Name: "mend", Range: 300, Cooldown: 10 * second, When: threat.HealthBelow(0.5)}}
	shaman.Offensive = []threat.Spell{
		{Name: "bolt", Range: 1000, Cooldown: 12 * second, CastTime: 4 * second, Cost: 20},
		{Name: "spark", Range: 200, Cooldown: 60 * second},
	}
	leashed := threat.Leashed("leashed")
	leashed.Aggro.Level, leashed.Retreat.Below = 50, 0.3
	leashed.Leash = threat.Leash{Distance: 800, Time: 10 * second, Unreachable: 2 * second, Return: 4 * second}
	return []nodes.Definition{
		leashed, wolf(), roamer, shaman, threat.Standard("boar"), threat.Merchant("merchant"), threat.Guard("guard"), threat.KeepGuard("keep"),
		threat.Fear("fear"), threat.Friend("friend"), threat.Pet("pet"), threat.ProcPet("proc"),
	}
}

type world struct {
	*npctest.Zone
	t *testing.T
}

// newWorld has a friendly onlooker, who keeps NPCs awake.
func newWorld(t *testing.T, options ...npctest.Option) world {
	w := world{npctest.New(t, brains(), options...), t}
	w.Player("onlooker", at(0, -4000), data{"attitude": "friendly"})
	return w
}

func (w world) hit(attacker, target string, damage int) {
	w.t.Helper()
	w.Send("attacked", data{"attacker": attacker, "target": target, "damage": damage})
}

func (w world) is(npc, state, target string) {
	w.t.Helper()
	n := w.NPC(npc)
	assert.Equal(w.t, [2]string{state, target}, [2]string{n.State, n.Target}, "%s at %v", npc, w.Now())
}

func (w world) lists(npc string, want map[string]int64) {
	w.t.Helper()
	var got map[string]int64
	for _, t := range w.NPC(npc).Threat {
		if got == nil {
			got = map[string]int64{}
		}
		got[t.ID] = t.Base
	}
	assert.Equal(w.t, want, got, "%s at %v", npc, w.Now())
}

// did takes all intents, and checks one NPC's. Each is its verb, then its spell, target
// or place.
func (w world) did(npc string, want ...string) {
	w.t.Helper()
	var got []string
	for _, i := range w.Intents() {
		line := i.Do
		for _, name := range []string{"spell", "target"} {
			if text := i.Fields.Get(name).Text(); text != "" {
				line += " " + text
			}
		}
		if to := i.Fields.Get("to"); !to.IsNil() {
			line += " " + to.String()
		}
		if i.NPC == npc {
			got = append(got, line)
		}
	}
	assert.Equal(w.t, want, got, "%s at %v", npc, w.Now())
}

// asked takes all commands, and returns the NPCs that those of one name were about.
func (w world) asked(name string) (npcs []string) {
	for _, c := range w.Commands() {
		if c.Name == name {
			npcs = append(npcs, c.Data.Get("npc").Text())
		}
	}
	return npcs
}
