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

func playUntilIn(g *npctest.Game, id, state string) {
	g.PlayUntil(20*time.Second, func() bool { return g.NPC(id).State == state })
}

func TestGnollRunsForHelpAndCannotBeDraggedOff(t *testing.T) {
	g := npctest.NewGame(t, definitions.All(), npctest.WithoutRestarts())
	camp := events.Data{"group": "camp"}
	g.Add(npctest.Body{ID: "ann", Pos: npcai.Vec{X: 100}},
		npctest.Body{ID: "scout", Brain: "gnoll", Spawn: camp},
		npctest.Body{ID: "cook", Brain: "gnoll", Pos: npcai.Vec{X: -700}, Spawn: camp})
	g.Play(4 * time.Second)
	assert.Equal(t, threat.Idle, g.NPC("scout").State, "it has only just spawned")
	playUntilIn(g, "scout", threat.Fighting)
	assert.Equal(t, threat.Idle, g.NPC("cook").State)

	g.Hit("ann", "scout", 90)
	assert.Equal(t, threat.Fleeing, g.NPC("scout").State)
	playUntilIn(g, "cook", threat.Fighting)

	g.Body("ann").Intent = npcai.Move(npcai.Vec{X: 3000}, 1)
	playUntilIn(g, "scout", threat.Evading)
	g.Play(time.Second)
	g.Hit("ann", "scout", 90)
	playUntilIn(g, "scout", threat.Idle)
	g.Play(time.Second)
	assert.Equal(t, 100, g.Body("scout").HP)
	assert.Zero(t, g.Body("scout").Pos)
}

func TestTrollRegeneratesOnceAndFinishesOffTheWounded(t *testing.T) {
	g := npctest.NewGame(t, definitions.All(), npctest.WithoutRestarts())
	g.Spells["regenerate"] = npctest.Spell{Effect: func(troll, _ *npctest.Body) { troll.HP += 30 }}
	g.Add(npctest.Body{ID: "ann", Pos: npcai.Vec{X: 50}}, npctest.Body{ID: "bo", Pos: npcai.Vec{X: 100}, HP: 20},
		npctest.Body{ID: "t", Brain: "troll"})
	g.Hit("ann", "t", 60)
	assert.Equal(t, "REGENERATING", g.NPC("t").State)
	g.Play(2 * time.Second)
	g.Crash()
	playUntilIn(g, "t", threat.Fighting)
	assert.Equal(t, 70, g.Body("t").HP)
	assert.Zero(t, g.NPC("t").Threat[0].Base)

	g.Hit("ann", "t", 40)
	assert.Equal(t, "ann", g.NPC("t").Target)
	g.Hit("bo", "t", 1)
	assert.Equal(t, "bo", g.NPC("t").Target)
}
