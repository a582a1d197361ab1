package instruction

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

func TestSensorsAndFilters(t *testing.T) {
	everyone := func(f Filter) Sensor { return Mob{Range: 50, GetPlayers: true, GetNPCs: true, Filters: []Filter{f}} }
	const matches, fails = "yes", "no"
	for _, c := range []struct {
		sensor Sensor
		want   string
	}{
		{nearby, "yes look:p"}, {Player{Range: 19}, fails}, {Player{Range: 50, MinRange: 21}, "yes look:far"},
		{NewMob(50), "yes look:cow"}, {Mob{Range: 50, GetNPCs: true}, "yes look:kin"},
		{everyone(ofAttitude(npcai.Friendly)), "yes look:far"}, {everyone(LineOfSight{}), "yes look:far"},
		{everyone(NPCGroup{IncludeGroups: []string{"cattle"}}), "yes look:cow"},
		{everyone(NPCGroup{ExcludeGroups: []string{"cattle", "guards"}}), "yes look:p"},
		{everyone(NotFilter{ofAttitude(npcai.Neutral)}), "yes look:p"}, {everyone(Fact{"milk"}), "yes look:cow"},
		{Any{Range: 50}, fails}, {And{[]Sensor{nearby, Any{Range: 25}}}, "yes look:p"}, {And{[]Sensor{nearby, Any{Range: 5}}}, fails},
		{Target{}, fails}, {Or{[]Sensor{And{[]Sensor{nearby, never}}, Any{}}}, matches}, {Not{nearby}, fails},
		{Self{[]Filter{Fact{"ore"}}}, matches}, {Fact{"none"}, fails}, {Fact{"boss"}, "yes look:far"},
		{Eval{"blocked"}, fails}, {Eval{"!blocked && ore > 2 && health == 1"}, matches}, {Eval{"max(count, 1) > 1 or boss != 'far'"}, fails},
		{Eval{"count == 0"}, matches}, {NewFlag("f"), fails}, {Flag{Name: "f"}, matches}, {TimerIs{"t", Stopped}, matches},
	} {
		w := playRole(t, Role{Instructions: list{{Sensor: c.sensor, HeadMotion: Watch{}, Actions: do(say(matches))}, says(fails)}})
		w.Player("far", vec{X: 40}, events.Data{"attitude": "friendly"})
		w.Sense("cow", events.Data{"pos": vec{X: 8}, "group": "cattle", "facts": events.Data{"milk": 1}})
		w.Spawn("kin", "role", vec{X: 3}, events.Data{"group": "guards"})
		w.Sight("n", "far", true)
		w.fact("ore", 3)
		w.fact("boss", "far")
		assert.Equal(t, c.want, w.story(1), "%#v", c.sensor)
	}
}

func TestFailingExpressionIsReportedOnce(t *testing.T) {
	w := world{npctest.New(t, []nodes.Definition{Role{Name: "r", Instructions: list{{Sensor: Eval{"ore > 2"}, Actions: do(say("a"))}, {Actions: do(ResetInstructions{})}}}}, npctest.AllowFaults())}
	w.Spawn("n", "r", vec{})
	w.Player("p", vec{})
	w.fact("ore", "lots")
	assert.Empty(t, w.story(10))
	assert.Len(t, w.Faults(), 1)
}

func TestCostlyAndMistypedExpressionsAreRefused(t *testing.T) {
	for expression, cause := range map[string]string{
		"len(1..900000) > 0":                  ".. is not allowed",
		"let a = name + name; len(a + a) > 0": "let is not allowed",
		strings.Repeat("a || ", 300) + "a":    "limit of 1024 bytes",
		"health":                              "expected bool",
		"health == 'low'":                     "mismatched types",
	} {
		faults := Role{Instructions: list{{Sensor: Eval{expression}}}}.Validate()
		require.Len(t, faults, 1, expression)
		assert.ErrorContains(t, faults[0], cause)
	}
}

func TestALockReleasedInTheSameThinkWritesNothing(t *testing.T) {
	w := play(t,
		Instruction{Sensor: Player{Range: 30, LockOnTarget: true}, Continue: true},
		Instruction{Sensor: Target{}, HeadMotion: Watch{}, Actions: do(ReleaseTarget{})})
	commits := w.Commits()
	assert.Equal(t, "look:p", w.story(10))
	assert.Equal(t, commits, w.Commits())
}

func TestAnEditLeavesNobodyInAStateThatIsGone(t *testing.T) {
	p, faults := Role{StartState: "Idle.Sit", Instructions: list{{Sensor: State{"Fight.Melee", true}}}}.compile()
	require.Empty(t, faults)
	for saved, want := range map[state]string{
		{"Fight", "Melee"}: "Fight.Melee", {"Fight", "Gone"}: "Fight", {"Gone", "Melee"}: "Idle.Sit",
		{"Idle", "Gone"}: "Idle.Sit", {"Idle", defaultSub}: "Idle",
	} {
		m := p.newMind().(*mind)
		require.NoError(t, m.UnmarshalJSON([]byte(`{"fingerprint":"old","main":"`+saved.main+`","sub":"`+saved.sub+`"}`)))
		assert.Equal(t, want, m.State())
	}
}

func TestLockIsKeptWhileItPasses(t *testing.T) {
	w := play(t,
		Instruction{Sensor: Player{Range: 30, LockOnTarget: true}, HeadMotion: Watch{}},
		Instruction{Sensor: Target{Range: 60}, BodyMotion: NewSeek()},
		Instruction{Actions: do(ReleaseTarget{})})
	assert.Equal(t, "look:p", w.story(1))
	w.Player("q", vec{X: 5})
	assert.Empty(t, w.story(1))
	w.Player("p", vec{X: 35})
	assert.Equal(t, "look:q", w.story(1))
	w.Player("q", vec{X: 50})
	assert.Equal(t, "follow:q look", w.story(1))
	w.Player("q", vec{X: 70})
	assert.Equal(t, "stop", w.story(1))
	assert.Empty(t, w.NPC("n").Target)
}

func TestSeekAPlace(t *testing.T) {
	w := play(t, Instruction{Sensor: Fact{"job"}, BodyMotion: Seek{RelativeSpeed: 1, StopDistance: 1, SlowDownDistance: 4, AbortDistance: 50}})
	w.fact("job", true)
	assert.Empty(t, w.story(1), "there is nothing to seek")
	w.fact("job", vec{X: 10})
	assert.Equal(t, vec{X: 10}, to(w.think(1)[0]))
	w.Send(npcai.MoveFailed, events.Data{"npc": "n"})
	assert.Empty(t, w.story(9))
	assert.Equal(t, "move", w.story(2))
	w.Sense("n", events.Data{"pos": vec{X: 7}})
	assert.InDelta(t, 0.5, w.think(1)[0].Fields.Get("speed").Float(), 0)
	w.Sense("n", events.Data{"pos": vec{X: 9.5}})
	assert.Equal(t, "stop", w.story(1))
	w.fact("job", vec{X: 100})
	assert.Empty(t, w.story(1))
}

func TestFlee(t *testing.T) {
	w := play(t, Instruction{Sensor: nearby, BodyMotion: NewFlee()})
	assert.Empty(t, w.story(1))
	w.Player("p", vec{X: 4})
	assert.Equal(t, vec{X: -11}, to(w.think(1)[0]))
	w.Player("p", vec{X: 3})
	assert.Empty(t, w.story(1))
	w.Player("p", vec{X: -1})
	assert.Equal(t, vec{X: 14}, to(w.think(1)[0]))
	w.Sense("n", events.Data{"pos": vec{X: 9}})
	assert.Equal(t, "stop", w.story(1))
}

func TestWander(t *testing.T) {
	assert.Equal(t, "move move", play(t, Instruction{BodyMotion: Wander{2, 2, 90, 0.5, 10}}).story(40))

	w := play(t, Instruction{BodyMotion: NewWanderInCircle(5)})
	seen := map[vec]bool{}
	for range 30 {
		goal := to(w.think(1)[0])
		require.LessOrEqual(t, goal.Len(), 5.000001)
		seen[goal] = true
		w.Arrive("n", goal)
	}
	assert.Len(t, seen, 30)
}

func TestSequenceOfTimers(t *testing.T) {
	motions := []BodyMotion{timed(1, 1, Custom{Type: "a"}), timed(0.5, 0.5, Custom{Type: "b"})}
	w := play(t, Instruction{BodyMotion: NewSequence(motions...)})
	assert.Equal(t, "a", w.story(10))
	assert.Equal(t, "b", w.story(5))
	assert.Equal(t, "a b a", w.story(16))
	assert.Equal(t, "a b stop", play(t, Instruction{BodyMotion: Sequence{Motions: motions}}).story(40))
	assert.Empty(t, play(t, Instruction{BodyMotion: NewSequence(NewSeek())}).story(2))
}

func TestIntentsOnTheWire(t *testing.T) {
	sparks := NewSpawnParticles("sparks")
	sparks.Offset[2] = 2
	w := play(t, Instruction{HeadMotion: Custom{Type: "nod"}, Actions: do(
		OnceAction{PlayAnimation{"Status", "wave"}}, OnceAction{sparks}, DisplayName{"Bo"}, OnceAction{Custom{"dig", `{"Depth":2}`}})})
	got := w.think(3)
	require.Len(t, got, 5)
	for i, want := range []string{
		`{"npc":"n","do":"animate","slot":"Status","animation":"wave"}`,
		`{"npc":"n","do":"particles","system":"sparks","range":75,"offset":[0,0,2]}`,
		`{"npc":"n","do":"display_name","name":"Bo"}`,
		`{"npc":"n","do":"custom","type":"dig","params":{"Depth":2}}`,
		`{"npc":"n","do":"custom","type":"nod","params":{},"part":"head"}`,
	} {
		assert.JSONEq(t, want, got[i].Fields.String())
	}
}

func TestBeacon(t *testing.T) {
	caller := Role{Name: "caller", Instructions: list{{Sensor: OnceSensor{nearby}, Actions: do(NewSendBeacon("help", "guards"))}}}
	w := playRole(t, Role{Instructions: list{{Sensor: Fact{"deaf"}}, {Sensor: NewBeacon("help"), HeadMotion: Watch{}, Actions: do(say("heard"))}}}, caller)
	w.Spawn("outsider", "role", vec{Y: 1})
	w.Sense("outsider", events.Data{"facts": events.Data{"awake": true}})
	w.Spawn("c", "caller", vec{Y: 5})
	assert.Equal(t, "heard look:p look", w.story(10))
	w.fact("deaf", true)
	w.Spawn("c", "caller", vec{Y: 5})
	w.think(16)
	w.fact("deaf", false)
	assert.Empty(t, w.story(1), "it has expired")
}

func TestTimersAndFlags(t *testing.T) {
	w := play(t,
		Instruction{Sensor: Flag{Name: "begun"}, Actions: do(TimerStart{"t", [2]float64{1, 1}}, NewSetFlag("begun"))},
		Instruction{Sensor: Fact{"hold"}, Actions: do(TimerPause{"t"})},
		Instruction{Sensor: Fact{"again"}, Actions: do(TimerRestart{"t"})},
		Instruction{Sensor: TimerIs{"t", Paused}, Actions: do(TimerContinue{"t"})},
		Instruction{Sensor: TimerIs{"t", Elapsed}, Actions: do(say("ring"), TimerStop{"t"})})
	assert.Empty(t, w.story(5))
	w.fact("hold", true)
	assert.Empty(t, w.story(20))
	w.fact("hold", false)
	assert.Empty(t, w.story(5))
	assert.Equal(t, "ring", w.story(5))
	w.fact("again", true)
	w.think(1)
	w.fact("again", false)
	assert.Empty(t, w.story(9))
	assert.Equal(t, "ring", w.story(1))
}
