package instruction

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

func TestSlotsHoldAnEntityEachUntilItIsGone(t *testing.T) {
	w := play(t,
		Instruction{Sensor: OnceSensor{Player{Range: 50, LockOnTarget: true, LockedTargetSlot: "Owner"}}, Continue: true},
		Instruction{Sensor: Damage{Combat: true, TargetSlot: LockedTarget}, Continue: true},
		Instruction{Sensor: Target{TargetSlot: "Owner"}, BodyMotion: NewSeek(), Continue: true},
		Instruction{Sensor: Target{Range: 10, AutoUnlockTarget: true}, HeadMotion: Watch{}})
	assert.Equal(t, "follow:p", w.story(2))
	w.Player("q", vec{X: 3})
	w.hit("q")
	assert.Equal(t, "look:q", w.story(2))
	w.Crash()
	assert.Equal(t, "follow:p look:q", w.story(2))

	w.Player("q", vec{X: 11})
	assert.Equal(t, "look", w.story(2))
	assert.Empty(t, w.NPC("n").Target)
	w.Gone("p")
	assert.Equal(t, "stop", w.story(2))
	w.Player("p", vec{X: 20})
	assert.Empty(t, w.story(2))
	w.fact("Owner", "q")
	assert.Equal(t, "follow:q", w.story(2))
}

func TestDamageMatchesEachHitOnceByItsCause(t *testing.T) {
	w := play(t,
		Instruction{Sensor: NewDamage(), Actions: do(say("combat"))},
		Instruction{Sensor: Damage{Friendly: true}, Actions: do(say("friend"))},
		Instruction{Sensor: Damage{Environment: true}, Actions: do(say("fall"))},
		Instruction{Sensor: InflictedDamage{}, Actions: do(say("dealt"))})
	w.Player("ally", vec{X: 2}, events.Data{"attitude": "friendly"})
	for attacker, want := range map[string]string{"p": "combat", "unseen": "combat", "ally": "friend", "environment": "fall", "drowning": ""} {
		w.hit(attacker)
		assert.Equal(t, want, w.story(3), attacker)
	}
	w.Send(npcai.Attacked, events.Data{"target": "p", "attacker": "n", "damage": 1})
	assert.Equal(t, "dealt", w.story(3))
}

func TestAHitDuringATransitionIsSeenAfterIt(t *testing.T) {
	w := playRole(t, Role{
		Instructions:     list{{Sensor: NewDamage(), Actions: do(say("ouch"))}},
		StateTransitions: []Transition{{States: []FromTo{{To: []string{"Up"}}}, Actions: do(delayed(1, 1, say("up")))}},
	})
	w.setState("Up")
	w.hit("p")
	w.Crash()
	assert.Equal(t, "stop up ouch", w.story(20))
}

func TestLeashLeadsHomeFromWhereverThatWasSet(t *testing.T) {
	w := play(t,
		Instruction{Sensor: Fact{"settle"}, Actions: do(SetLeashPosition{ToCurrent: true})},
		Instruction{Sensor: Leash{10}, BodyMotion: Seek{RelativeSpeed: 1, AbortDistance: 99}})
	w.Sense("n", events.Data{"pos": vec{X: 10}})
	assert.Empty(t, w.think(1))
	w.Sense("n", events.Data{"pos": vec{X: 11}})
	assert.Equal(t, vec{}, to(w.think(1)[0]))
	w.fact("settle", true)
	w.think(1)
	w.fact("settle", false)
	w.Crash()
	w.Intents()
	w.Sense("n", events.Data{"pos": vec{}})
	assert.Equal(t, vec{X: 11}, to(w.think(1)[0]))
}

func TestAStoredPositionOutlastsItsEntityAndACrash(t *testing.T) {
	w := play(t,
		Instruction{Sensor: Player{Range: 15}, Actions: do(StorePosition{"LastSeen"})},
		Instruction{Sensor: ReadPosition{Slot: "LastSeen", Range: 30, MinRange: 2}, HeadMotion: Watch{}})
	w.fact("LastSeen", vec{Y: 40})
	assert.Empty(t, w.think(1))
	w.fact("LastSeen", vec{Y: 7})
	assert.Equal(t, vec{Y: 7}, to(w.think(1)[0]))

	w.Player("p", vec{X: 12})
	w.think(1)
	w.Player("p", vec{X: 40})
	w.Crash()
	intents := w.think(2)
	assert.Equal(t, vec{X: 12}, to(intents[len(intents)-1]))
	w.Sense("n", events.Data{"pos": vec{X: 11}})
	assert.Equal(t, "look", w.story(1))
}

func TestMaintainDistance(t *testing.T) {
	w := play(t, Instruction{Sensor: nearby, BodyMotion: circling()})
	follow := w.think(3)
	require.Len(t, follow, 1)
	assert.Equal(t, 6.0, follow[0].Fields.Get("distance").Float())

	w.Player("p", vec{X: 7.5})
	assert.Equal(t, "follow:p", w.story(3), "it slows, and does not stop at the edge")
	w.Player("p", vec{X: 6})
	assert.Equal(t, "stop", w.story(5))
	strafe := to(w.think(1)[0])
	assert.InDelta(t, 6, strafe.Distance(vec{X: 6}), 1e-9)
	assert.Greater(t, strafe.Len(), 4.0)
	assert.Equal(t, "stop", w.story(6))

	w.Player("p", vec{X: 1})
	retreat := w.think(20)
	require.Len(t, retreat, 1)
	assert.Equal(t, vec{X: -5}, to(retreat[0]))
}

func TestTeleportIsPacedAndEndsOnceTheBodyIsThere(t *testing.T) {
	w := play(t, Instruction{Sensor: nearby, BodyMotion: Teleport{OffsetRange: [2]float64{2, 2}}})
	intents := w.think(15)
	require.Len(t, intents, 2)
	assert.Equal(t, "teleport", intents[0].Do)
	assert.InDelta(t, 0, to(intents[0]).Distance(vec{X: 18}), 1e-9)
	w.Sense("n", events.Data{"pos": vec{X: 18}})
	assert.Empty(t, w.think(20))
}

func TestWanderInRectKeepsToItsSides(t *testing.T) {
	w := play(t, Instruction{BodyMotion: NewWanderInRect(20, 2)})
	widest := 0.0
	for range 20 {
		goal := to(w.think(1)[0])
		assert.InDelta(t, 0, goal.X, 10+1e-9)
		assert.InDelta(t, 0, goal.Y, 1+1e-9)
		widest = max(widest, goal.X, -goal.X)
		w.Arrive("n", goal)
	}
	assert.Greater(t, widest, 2.0)
}

func TestObserveLooksToEachSideOfItsFacing(t *testing.T) {
	w := play(t, Instruction{HeadMotion: NewObserve(90)})
	w.fact("facing", vec{Y: 1})
	looks := w.think(30)
	require.Len(t, looks, 2)
	assert.InDelta(t, 100, to(looks[0]).X, 1e-9)
	assert.InDelta(t, -100, to(looks[1]).X, 1e-9)
}

func TestFiltersOfViewHeightAndStats(t *testing.T) {
	facts := func(name string, v any) events.Data { return events.Data{"facts": events.Data{name: v}} }
	sector, hurt := SpotsMe{ViewAngle: 90}, Stat{Stat: "Health", ValueRange: [2]float64{0, 0.5}}
	near := CustomFact{"Near", `{"Range": 5, "Kind": "ore"}`}
	for name, c := range map[string]struct {
		filter Filter
		player events.Data
		passes bool
	}{
		"facing it":            {sector, facts("facing", vec{X: -1, Y: 0.9}), true},
		"facing past it":       {sector, facts("facing", vec{X: -1, Y: 1.1}), false},
		"walking away":         {sector, events.Data{"vel": vec{X: 1}}, false},
		"facing unknown":       {sector, nil, true},
		"over it, in a sector": {sector, facts("facing", vec{X: -1, Z: 2}), true},
		"over it, in a cone":   {SpotsMe{ViewAngle: 90, ViewTest: "VIEW_CONE"}, facts("facing", vec{X: -1, Z: 2}), false},
		"behind a wall":        {NewSpotsMe(), nil, false},
		"behind the NPC":       {ViewSector{180}, events.Data{"pos": vec{X: -1, Y: 9}}, false},
		"before the NPC":       {ViewSector{180}, events.Data{"pos": vec{X: 1, Y: 9}}, true},
		"too high":             {HeightDifference{[2]float64{-1, 1}}, events.Data{"pos": vec{Z: 2}}, false},
		"hurt":                 {hurt, events.Data{"health": 0.4, "facts": events.Data{"HealthMax": 200}}, true},
		"well":                 {hurt, events.Data{"health": 0.6}, false},
		"a stat of the game":   {Stat{Stat: "Mana", ValueRange: hurt.ValueRange}, events.Data{"facts": events.Data{"Mana": 4, "ManaMax": 10}}, true},
		"either":               {OrFilter{[]Filter{hurt, sector}}, nil, true},
		"both":                 {AndFilter{[]Filter{hurt, sector}}, nil, false},
		"a type's answer":      {near, facts("Near", true), true},
		"its own answer":       {near, events.Data{"facts": events.Data{"Near": true, `Near{"Kind":"ore","Range":5}`: false}}, false},
	} {
		w := play(t, Instruction{Sensor: Player{Range: 50, Filters: []Filter{c.filter}}, Actions: do(say("seen"))})
		w.fact("facing", vec{X: 1})
		w.Sense("p", c.player)
		assert.Equal(t, c.passes, w.story(1) == "seen", name)
	}
}

func TestTimeAndRandomSensors(t *testing.T) {
	w := play(t, Instruction{Sensor: Time{[2]float64{22, 6}}, Actions: do(DisplayName{"night"})})
	assert.Empty(t, w.story(2))
	w.Send("zone.clock", events.Data{"hour": 23})
	assert.Equal(t, "display_name", w.story(2))

	w = play(t, Instruction{Sensor: RandomSensor{[2]float64{0.2, 0.2}, [2]float64{1, 1}}, Actions: do(say("x"))})
	assert.Empty(t, w.story(10))
	assert.Equal(t, "x x", w.story(10))
}

func TestInteractionRunsForEachPlayer(t *testing.T) {
	w := playRole(t, Role{
		Instructions: list{{Sensor: State{State: "Talk"}, HeadMotion: Watch{}}, {HeadMotion: Watch{}}},
		InteractionInstruction: &Instruction{Instructions: list{
			{Actions: do(NewSetInteractable("trade")), Continue: true},
			{Sensor: Not{NewCanInteract()}, Actions: do(SetInteractable{})},
			{Sensor: HasInteracted{}, Actions: do(LockOnInteractionTarget{}, SetState{"Talk"}, say("shop"))},
		}},
	})
	w.Player("p", vec{X: 2})
	w.Player("q", vec{X: 3}, events.Data{"attitude": "neutral"})
	commits := w.Commits()
	offers := w.think(10)
	require.Len(t, offers, 1, "the hostile player gets none, and neither is the subject of other instructions")
	assert.JSONEq(t, `{"npc":"n","do":"interactable","target":"q","on":true,"hint":"trade","prompt":true}`, offers[0].Fields.String())
	assert.Equal(t, commits, w.Commits())

	w.interact("p")
	assert.Empty(t, w.story(3))
	w.interact("q")
	assert.Equal(t, "shop look:q", w.story(3))
	w.Player("q", vec{X: 11}, events.Data{"attitude": "neutral"})
	offers = w.think(10)
	require.Len(t, offers, 1)
	assert.JSONEq(t, `{"npc":"n","do":"interactable","target":"q","on":false}`, offers[0].Fields.String())

	faults := Role{Instructions: list{{Sensor: HasInteracted{}}}}.Validate()
	require.Len(t, faults, 1)
	assert.EqualError(t, faults[0], "Instructions[0].Sensor: belongs in the InteractionInstruction")
}
