package definitions_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
)

func TestTheVillageIsAtWorkWhenAPlayerComes(t *testing.T) {
	forge, barracks := npcai.Vec{X: 400}, npcai.Vec{Y: 2000}
	g := npctest.NewGame(t, definitions.All())
	g.Send("zone.clock", events.Data{"hour": 0, "rate": 60})
	g.Add(npctest.Body{ID: "smith", Brain: "villager"}, npctest.Body{ID: "watch", Brain: "watchman"})
	g.Send("npc.schedule", events.Data{"npc": "smith", "schedule": "smith_day", "places": events.Data{"forge": forge, "bed": npcai.Vec{}}})
	g.Send("npc.schedule", events.Data{"npc": "watch", "schedule": "watch_day", "places": events.Data{"barracks": barracks}})
	g.Advance(8 * time.Minute)

	g.Add(npctest.Body{ID: "ann", Pos: npcai.Vec{X: 500}, Sense: events.Data{"attitude": "neutral"}})
	g.Play(2 * time.Second)
	assert.Equal(t, []npcai.Vec{forge, barracks}, []npcai.Vec{g.Body("smith").Pos, g.Body("watch").Pos})
	assert.Equal(t, "ann", g.NPC("smith").Target)

	g.Hit("ann", "watch", 1)
	assert.Equal(t, threat.Fighting, g.NPC("watch").State)
}

func TestRaidersAttackWhomTheirLeaderMarks(t *testing.T) {
	g := npctest.NewGame(t, definitions.All())
	g.Send("squad.form", events.Data{"squad": "band", "kind": "wedge", "members": []string{"r1", "r2"}})
	g.Add(npctest.Body{ID: "r2", Brain: "raider"}, npctest.Body{ID: "r1", Brain: "raider"})
	g.Add(npctest.Body{ID: "ann", Pos: npcai.Vec{X: 100}}, npctest.Body{ID: "bob", Pos: npcai.Vec{X: -100}})
	g.Hit("ann", "r1", 5)
	g.Hit("bob", "r2", 50)
	assert.Equal(t, "ann", g.NPC("r2").Target)

	g.Hit("ann", "r1", 100)
	g.Play(time.Second)
	assert.Equal(t, "bob", g.NPC("r2").Target)
}
