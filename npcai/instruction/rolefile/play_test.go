package rolefile_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

// A wisp marks where it was hired. It keeps its distance from whoever hits it, until it has strayed too far,
// and then blinks back to the mark. It waves when its master looks at it.
const wisp = `{
"StartState": "Idle",
"InteractionInstruction": {"Sensor": {"Type": "HasInteracted"}, "Actions": [
	{"Type": "LockOnInteractionTarget", "TargetSlot": "Master"}, {"Type": "StorePosition", "Slot": "Camp"}]},
"Instructions": [
	{"Sensor": {"Type": "State", "State": "Idle"}, "Instructions": [
		{"Sensor": {"Type": "Damage", "TargetSlot": "Foe"}, "Actions": [{"Type": "State", "State": "Wary"}]},
		{"Sensor": {"Type": "Target", "TargetSlot": "Master", "Filters": [{"Type": "SpotsMe"}]},
			"Actions": [{"Type": "PlayAnimation", "Slot": "Status", "Animation": "Wave"}]}]},
	{"Sensor": {"Type": "State", "State": "Wary"}, "Instructions": [
		{"Sensor": {"Type": "Leash", "Range": 40}, "Actions": [{"Type": "ReleaseTarget", "TargetSlot": "Foe"}, {"Type": "State", "State": "Back"}]},
		{"Sensor": {"Type": "Target", "TargetSlot": "Foe"}, "BodyMotion": {"Type": "MaintainDistance", "DesiredDistanceRange": [10, 14]}}]},
	{"Sensor": {"Type": "State", "State": "Back"}, "Instructions": [
		{"Sensor": {"Type": "ReadPosition", "Slot": "Camp", "MinRange": 2}, "BodyMotion": {"Type": "Teleport"}},
		{"Actions": [{"Type": "State", "State": "Idle"}]}]}
]}`

func TestARoleFilePlaysAWholeEncounter(t *testing.T) {
	g := npctest.NewGame(t, []nodes.Definition{files{"wisp": wisp}.role(t)})
	camp := npcai.Vec{Y: 5}
	g.Add(npctest.Body{ID: "w", Brain: "wisp", Speed: 8}, npctest.Body{ID: "ann", Pos: camp}, npctest.Body{ID: "bo", Pos: npcai.Vec{X: 3}})
	waves := func(facing float64) (count int) {
		g.Sense("ann", events.Data{"facts": events.Data{"facing": []float64{0, facing, 0}}})
		g.Play(2 * time.Second)
		for _, i := range g.Intents() {
			if i.Do == "animate" {
				count++
			}
		}
		return count
	}
	require.Zero(t, waves(1))
	g.Send("npc.event", events.Data{"npc": "w", "name": "interact", "data": events.Data{"player": "ann"}})
	assert.Zero(t, waves(1))
	assert.Equal(t, 1, waves(-1))

	g.Hit("bo", "w", 1)
	g.Play(3 * time.Second)
	assert.InDelta(t, 12, g.Body("w").Pos.Distance(g.Body("bo").Pos), 2)

	g.Body("bo").Pos = npcai.Vec{X: 70}
	g.PlayUntil(20*time.Second, func() bool { return g.NPC("w").State == "Idle" })
	assert.Equal(t, camp, g.Body("w").Pos)
}
