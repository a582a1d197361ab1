package npcai_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/instruction"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
	"github.com/throughline-engine/throughline/npcai/tree"
	"github.com/throughline-engine/throughline/npcai/utility"
)

var (
	gate, bed, porch = npcai.Vec{X: 1500}, npcai.Vec{Y: -300}, npcai.Vec{Y: 300}
	// farBed is many sleep radii from the gate.
	farBed = npcai.Vec{X: -200_000}

	shifts = npcai.Schedule{Name: "shifts", Places: map[string]npcai.Vec{"gate": gate, "porch": porch}, Entries: []npcai.Entry{
		{From: 8 * time.Hour, Activity: "guard", Place: "gate", Speed: 1},
		{From: 9 * time.Hour, If: "storm", Activity: "shelter", Place: "porch", Speed: 1},
		{From: 16 * time.Hour, Activity: "patrol", Patrol: true, Speed: 1},
		{From: 22 * time.Hour, Activity: "sleep", Place: "bed", Speed: 1},
	}}
)

func workers() []nodes.Definition {
	sentry := threat.Leashed("sentry")
	sentry.Leash.Distance, sentry.Aggro.Level, sentry.Aggro.Range, sentry.Aggro.Grace = 600, 100, 300, 0
	return []nodes.Definition{
		sentry, utility.Brain{Name: "idler", Behaviors: []string{"idle"}},
		instruction.Role{Name: "clerk", StartState: "Idle", Instructions: []instruction.Instruction{
			{Sensor: instruction.Activity{Activities: []string{"sleep", "guard", "shelter"}}, BodyMotion: instruction.KeepPost{Range: 25}},
		}},
		tree.New("hand",
			tree.When("defend", tree.Threatened, tree.TargetThreat("pick"), tree.Attack("fight")),
			tree.Always("live", tree.KeepPost("stay", 25)),
		).Remembers(2000).Every(time.Second),
	}
}

// worker begins a game at an hour, with the NPC "n" spawned at the origin and given shifts.
func worker(t *testing.T, brain string, hour float64, ownBed npcai.Vec, options ...npctest.Option) *npctest.Game {
	g := npctest.NewGame(t, append(workers(), shifts), options...)
	g.Tick = 500 * time.Millisecond
	setHour(g, hour)
	g.Add(npctest.Body{ID: "n", Brain: brain, Damage: 10, Spawn: events.Data{"path": []npcai.Vec{{}, {X: 900}, {X: 900, Y: 900}}}})
	g.Send("npc.schedule", events.Data{"npc": "n", "schedule": "shifts", "places": events.Data{"bed": ownBed}})
	return g
}

func setHour(g *npctest.Game, hour float64) {
	g.Send("zone.clock", events.Data{"hour": hour, "rate": 0})
}

func onlooker(pos npcai.Vec) npctest.Body {
	return npctest.Body{ID: "onlooker", Pos: pos, Sense: events.Data{"attitude": "friendly"}}
}

func standsAt(g *npctest.Game, id string, pos npcai.Vec) func() bool {
	return func() bool { return g.Body(id).Pos.Distance(pos) < 0.001 }
}

// sent takes the intents, and returns one field of those of one kind.
func sent(g *npctest.Game, do, field string) (values []string) {
	for _, i := range g.Intents() {
		if i.Do == do {
			values = append(values, i.Fields.Get(field).String())
		}
	}
	return values
}

func TestAWatchedNPCWalksThroughItsDay(t *testing.T) {
	for _, brain := range []string{"sentry", "hand", "clerk"} {
		var options []npctest.Option
		if brain == "clerk" { // A role thinks ten times a second, which is slow with a restart after each.
			options = append(options, npctest.WithoutRestarts())
		}
		g := worker(t, brain, 7.9, bed, options...)
		g.Add(onlooker(npcai.Vec{}))
		g.PlayUntil(3*time.Second, standsAt(g, "n", bed))
		g.Play(2 * time.Second)
		assert.Equal(t, []string{`"sleep"`}, sent(g, "activity", "activity"))

		g.Send("zone.clock", events.Data{"hour": 7.9, "rate": 120})
		g.Play(2 * time.Second)
		assert.Equal(t, bed, g.Body("n").Pos, "it is 7:58")
		g.Play(4 * time.Second)
		assert.Equal(t, "guard", g.NPC("n").Activity)
		assert.Equal(t, []string{"null"}, sent(g, "activity", "activity"), "it shows nothing on its way")
		g.PlayUntil(6*time.Second, standsAt(g, "n", gate))
		assert.Equal(t, []string{`"guard"`}, sent(g, "activity", "activity"))

		setHour(g, 10)
		g.Send("zone.facts", events.Data{"facts": events.Data{"storm": true}})
		g.Play(3 * time.Second)
		g.Crash()
		g.PlayUntil(5*time.Second, standsAt(g, "n", porch))
		assert.Empty(t, sent(g, "teleport", "to"))
		g.Send("resync")
		assert.Equal(t, []string{`"shelter"`}, sent(g, "activity", "activity"))

		commits := g.Commits()
		g.Play(5 * time.Second)
		assert.Equal(t, commits, g.Commits(), "an NPC at its post writes nothing")
	}
}

func TestAUtilityBrainWandersAroundItsPost(t *testing.T) {
	g := worker(t, "idler", 23, bed, npctest.WithoutRestarts())
	g.Add(onlooker(npcai.Vec{}))
	g.Play(3 * time.Second)
	setHour(g, 8)
	g.Play(20 * time.Second)
	assert.Less(t, g.Body("n").Pos.Distance(gate), 25.0)
}

func TestAPatrolBeginsAtTheNearestWaypoint(t *testing.T) {
	g := worker(t, "sentry", 8, bed)
	g.Add(onlooker(npcai.Vec{}))
	g.PlayUntil(3*time.Second, standsAt(g, "n", gate))
	g.Play(time.Second)
	setHour(g, 16)
	g.PlayUntil(15*time.Second, standsAt(g, "n", npcai.Vec{X: 900, Y: 900}))
	assert.Equal(t, []string{"[900,0,0]", "[900,900,0]", "[0,0,0]"}, slices.Compact(sent(g, "move", "to")))
	assert.Equal(t, threat.Patrolling, g.NPC("n").State)
}

func TestASleeperCostsNothingAndIsPlacedWhereAPlayerComes(t *testing.T) {
	for name, player := range map[string]npcai.Vec{"at its new place": gate, "at its old place": farBed} {
		t.Run(name, func(t *testing.T) {
			g := worker(t, "sentry", 23, farBed)
			g.Add(onlooker(farBed))
			g.PlayUntil(3*time.Second, standsAt(g, "n", farBed))
			g.Play(time.Second)
			g.Remove("onlooker")
			g.Send("zone.clock", events.Data{"hour": 23, "rate": 60})
			g.Play(2 * time.Second)
			g.Intents()

			commits := g.Commits()
			g.Advance((3*24 + 10) * time.Minute)
			assert.Equal(t, commits, g.Commits())
			assert.Empty(t, g.Intents())

			g.Add(onlooker(player))
			g.Play(2 * time.Second)
			assert.Equal(t, gate, g.Body("n").Pos)
			assert.Empty(t, sent(g, "move", "to"))
		})
	}
}

func TestASleeperWithAScheduleHasNoTurnToWaitFor(t *testing.T) {
	w := newWire(t, append(workers(), shifts)...)
	w.send("zone.clock", `{"hour":1,"rate":60}`)
	w.send("npc.spawn", `{"npc":"n","brain":"sentry","pos":[0,0,0]}`)
	w.send("npc.schedule", `{"npc":"n","schedule":"shifts","places":{"bed":[1,1,0]}}`)
	w.pass(time.Second)
	assert.Zero(t, w.inv.NextThink())
}

func TestAnNPCWalksInOnAPlayerWhoWasThereFirst(t *testing.T) {
	g := worker(t, "sentry", 23, farBed)
	g.Add(onlooker(farBed))
	g.PlayUntil(3*time.Second, standsAt(g, "n", farBed))
	g.Play(time.Second)
	g.Add(onlooker(gate))
	g.Play(3 * time.Second)
	g.Intents()
	setHour(g, 8)
	g.Play(3 * time.Second)
	assert.Equal(t, threat.Travelling, g.NPC("n").State)
	assert.Empty(t, sent(g, "teleport", "to"))
}

func TestALostTeleportIsSentAgainAndThenWalked(t *testing.T) {
	g := worker(t, "sentry", 8, bed)
	z := g.Zone // The game is not played, so it carries nothing out.
	z.Player("p", gate, events.Data{"attitude": "friendly"})
	z.Advance(time.Second)
	z.Crash()
	z.Advance(5 * time.Second)
	assert.Equal(t, []string{"teleport", "teleport", "teleport", "teleport", "move"}, slices.DeleteFunc(verbs(z), func(do string) bool {
		return do == "stop" || do == "activity"
	}))
}

func verbs(z *npctest.Zone) (dos []string) {
	for _, i := range z.Intents() {
		dos = append(dos, i.Do)
	}
	return dos
}

func TestAGuardFightsOnItsWayAndIsLeashedToWhereItWas(t *testing.T) {
	g := worker(t, "sentry", 23, npcai.Vec{X: -1500})
	g.Add(onlooker(npcai.Vec{}))
	g.Play(3 * time.Second)
	g.Add(npctest.Body{ID: "thief", Pos: npcai.Vec{Y: 100}, MaxHP: 10_000, Speed: 250})
	setHour(g, 8)
	state := func(s string) func() bool { return func() bool { return g.NPC("n").State == s } }
	g.PlayUntil(10*time.Second, state(threat.Fighting))
	met := g.Body("n").Pos
	g.Play(3 * time.Second)
	assert.Equal(t, threat.Fighting, g.NPC("n").State, "it is over a leash from both its places")

	g.Body("thief").Intent = npcai.Move(npcai.Vec{Y: 5000}, 1)
	g.PlayUntil(10*time.Second, state(threat.Evading))
	g.PlayUntil(10*time.Second, state(threat.Idle))
	assert.Less(t, g.Body("n").Pos.Distance(met), 200.0)
	g.PlayUntil(10*time.Second, standsAt(g, "n", gate))
}

func TestATreeBrainGoesBackAfterAFight(t *testing.T) {
	g := worker(t, "hand", 8, bed)
	g.Add(npctest.Body{ID: "thief", Pos: npcai.Vec{X: 1000}, MaxHP: 15})
	g.Play(3 * time.Second)
	g.Intents()
	g.Hit("thief", "n", 1)
	g.PlayUntil(10*time.Second, func() bool { return !g.Body("thief").Alive() })
	g.PlayUntil(5*time.Second, standsAt(g, "n", gate))
	assert.Equal(t, []string{"null", `"guard"`}, sent(g, "activity", "activity"))
}

func TestAPlaceThatCannotBeReachedIsTriedThreeTimes(t *testing.T) {
	g := worker(t, "hand", 23, bed)
	g.Add(onlooker(npcai.Vec{}))
	g.Play(3 * time.Second)
	g.Blocked = func(_, _ npcai.Vec) bool { return true }
	setHour(g, 8)
	g.Play(12 * time.Second)
	assert.Len(t, sent(g, "move", "to"), 3)
}

func TestAScheduleOutlastsARespawnAndAPatchThatLacksIt(t *testing.T) {
	g := worker(t, "hand", 8, bed, npctest.AllowFaults())
	g.Add(onlooker(npcai.Vec{}))
	g.Play(2 * time.Second)
	g.Intents()
	g.Add(npctest.Body{ID: "n", Brain: "hand"})
	g.PlayUntil(8*time.Second, standsAt(g, "n", gate))
	assert.Empty(t, sent(g, "teleport", "to"))

	g.Patch(workers())
	require.Len(t, g.Faults(), 1)
	g.PlayUntil(15*time.Second, standsAt(g, "n", npcai.Vec{}))
	g.Patch(append(workers(), shifts))
	g.PlayUntil(8*time.Second, standsAt(g, "n", gate))
}

func TestBadSchedulesAndSquadsAreRefused(t *testing.T) {
	day := func(entries ...npcai.Entry) npcai.Schedule { return npcai.Schedule{Name: "day", Entries: entries} }
	for reason, def := range map[string]nodes.Definition{
		"needs an entry with no If":  day(npcai.Entry{If: "storm"}),
		"entry 1: its From is 7ns":   day(npcai.Entry{From: 7}),
		"its From is 24h":            day(npcai.Entry{From: 24 * time.Hour}),
		"both a Place and Patrol":    day(npcai.Entry{Place: "inn", Patrol: true}),
		"entry 2: hides an earlier":  day(npcai.Entry{If: "storm"}, npcai.Entry{}),
		"its Speed is 2":             day(npcai.Entry{Speed: 2}),
		"schedule shifts: two have":  shifts,
		"squad line: two have":       line,
		"squad s: its Respawn is 30": npcai.Squad{Name: "s", Respawn: 30},
	} {
		_, err := invoker.New([]nodes.Definition{shifts, line, def}, invoker.Config{})
		assert.ErrorContains(t, err, reason)
	}
}

func TestASleeperIsPlacedForAPlayerWhoComesWithACrash(t *testing.T) {
	g := worker(t, "sentry", 23, bed, npctest.WithoutRestarts())
	g.Add(onlooker(npcai.Vec{}))
	g.Play(3 * time.Second)
	for _, y := range []float64{7000, 90_000} { // The NPC polls while the player is in the next cell, and then sleeps.
		g.Body("onlooker").Pos.Y = y
		g.Play(3 * time.Second)
	}
	setHour(g, 8)
	g.Intents()

	g.Add(onlooker(gate))
	g.Crash()
	g.Play(2 * time.Second)
	assert.Equal(t, gate, g.Body("n").Pos)
	assert.Empty(t, sent(g, "move", "to"))
}
