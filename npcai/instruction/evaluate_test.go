package instruction

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/npcai"
)

func TestContinue(t *testing.T) {
	for _, c := range []struct {
		sensor Sensor
		goOn   bool
		want   string
	}{{never, false, "b"}, {never, true, "b"}, {Any{}, false, "a"}, {Any{}, true, "a b"}, {nil, false, "a"}} {
		assert.Equal(t, c.want, play(t, Instruction{Sensor: c.sensor, Continue: c.goOn, Actions: do(say("a"))}, says("b")).story(1), "%+v", c)
	}
}

func TestTreeMode(t *testing.T) {
	hit, miss := says("child"), Instruction{Sensor: never}
	for name, c := range map[string]struct {
		inner Instruction
		want  string
	}{
		"success notifies":          {Instruction{TreeMode: true, Instructions: list{hit}}, "child"},
		"failure does not":          {Instruction{TreeMode: true, Instructions: list{miss}}, "fallback"},
		"inverted success does not": {Instruction{TreeMode: true, InvertTreeModeResult: true, Instructions: list{hit}}, "child fallback"},
		"inverted failure notifies": {Instruction{TreeMode: true, InvertTreeModeResult: true, Instructions: list{miss}}, ""},
		"own sensor fails":          {Instruction{Sensor: never, TreeMode: true, InvertTreeModeResult: true}, "fallback"},
		"Continue does not notify":  {Instruction{Continue: true, Actions: hit.Actions}, "child fallback"},
		"through a plain branch":    {Instruction{Continue: true, Instructions: list{hit}}, "child"},
	} {
		assert.Equal(t, c.want, play(t, Instruction{TreeMode: true, Instructions: list{c.inner}}, says("fallback")).story(1), name)
	}
}

func TestFirstMotionWinsAndAllActionsRun(t *testing.T) {
	w := play(t,
		Instruction{Sensor: Fact{"still"}, BodyMotion: Nothing{}, Continue: true},
		Instruction{Sensor: nearby, HeadMotion: Watch{}, Actions: do(say("a")), Continue: true},
		Instruction{HeadMotion: NewAim(), BodyMotion: NewSeek(), Actions: do(say("b"))})
	assert.Equal(t, "a b follow:p look:p", w.story(1))
	w.fact("still", true)
	assert.Equal(t, "a b stop", w.story(1))
}

func TestStatesAndTransitions(t *testing.T) {
	w := playRole(t, Role{
		StartState: "Idle",
		Instructions: list{
			{Sensor: And{[]Sensor{Fact{"go"}, State{State: "Idle"}}}, Actions: do(SetState{"Work.Dig"}), Continue: true},
			{Sensor: State{State: ".Dig"}, Actions: do(say("dig"), SetState{".Haul"}), Continue: true},
			{Sensor: State{State: "Work"}, Actions: do(say("work"))},
			{Sensor: State{State: ".Default"}, Actions: do(say("idle"))},
		},
		StateTransitions: []Transition{
			{States: []FromTo{{To: []string{"Work"}}}, Actions: do(say("begin"))},
			{States: []FromTo{{From: []string{"Work"}}}, Actions: do(delayed(1, 1, nil), say("end"))},
		},
	})
	assert.Equal(t, "idle", w.story(1))
	w.fact("go", true)
	assert.Equal(t, "begin dig work", w.story(1))
	assert.Equal(t, "Work.Haul", w.NPC("n").State)
	w.fact("go", false)
	w.setState("Idle")
	assert.Empty(t, w.story(9), "instructions wait for the transition")
	assert.Equal(t, "end idle", w.story(1))
	assert.Equal(t, "Idle", w.NPC("n").State)
}

func TestOnce(t *testing.T) {
	w := play(t,
		Instruction{Sensor: And{[]Sensor{OnceSensor{Any{}}, Fact{"ready"}}}, Actions: do(say("a"), delayed(0.2, 0.2, say("b"))), ActionsBlocking: true, Continue: true},
		Instruction{Actions: do(OnceAction{say("c")}), Continue: true},
		Instruction{Sensor: Fact{"reset"}, Actions: do(ResetInstructions{})},
		Instruction{Sensor: State{".Other", true}})
	assert.Equal(t, "c", w.story(3))
	w.fact("ready", true)
	assert.Equal(t, "a b", w.story(9))
	w.Crash()
	assert.Equal(t, "stop", w.story(3))
	w.setState(".Other")
	assert.Equal(t, "a c b", w.story(9))
	w.fact("reset", true)
	assert.Equal(t, "a c", w.story(2))
}

func TestBlockingActionsStartOverWhenInterrupted(t *testing.T) {
	w := play(t, Instruction{Sensor: Not{Fact{"busy"}}, ActionsBlocking: true,
		Actions: do(say("a"), Timeout{Delay: [2]float64{1, 1}, DelayAfter: true, Action: say("b")}, say("c"))})
	assert.Equal(t, "a b", w.story(10))
	assert.Equal(t, "c a b", w.story(2))
	w.fact("busy", true)
	assert.Empty(t, w.story(1))
	w.fact("busy", false)
	assert.Equal(t, "a b", w.story(1))
}

func TestRandomFollowsWeightsAndKeepsItsChoice(t *testing.T) {
	options := list{{Weight: 3, Actions: do(say("a"))}, says("b")}
	counts := map[string]int{}
	for _, i := range play(t, Instruction{Random: true, ExecuteFor: [2]float64{0.1, 0.1}, Instructions: options}).think(300) {
		counts[i.Fields.Get("type").Text()]++
	}
	assert.InDelta(t, 225, counts["a"], 25)
	assert.Equal(t, 300, counts["a"]+counts["b"])
	assert.Regexp(t, "^(a( a){19}|b( b){19})$", play(t, Instruction{Random: true, Instructions: options}).story(20))
}

func TestValidateReportsEveryFault(t *testing.T) {
	loop := &Not{}
	loop.Sensor = loop
	require.Len(t, Role{Instructions: list{{Sensor: loop}}}.Validate(), 1)

	var paths []string
	for _, f := range (Role{StartState: ".Sub", Instructions: list{
		{TreeMode: true, Continue: true},
		{Actions: do(nil, OnceAction{delayed(2, 1, nil)}), Instructions: list{{Sensor: State{State: "Typo"}}}},
		{Sensor: Or{[]Sensor{Eval{"now() > 1"}, Eval{"1 +"}, Player{Range: math.NaN(), Filters: []Filter{NPCGroup{}, ofAttitude("cross")}}}}},
		{BodyMotion: NewSequence(), HeadMotion: Custom{Type: "x", Params: "[1]"}},
	}, StateTransitions: []Transition{{States: []FromTo{{}}, Actions: do(SetState{"A"})}}}).Validate() {
		paths = append(paths, f.Path)
	}
	assert.Equal(t, []string{
		"StartState", "Instructions[0]", "Instructions[1].Actions[0]", "Instructions[1].Actions[1].Delay", "Instructions[1]",
		"Instructions[2].Sensor.Sensors[0].Expression", "Instructions[2].Sensor.Sensors[1].Expression", "Instructions[2].Sensor.Sensors[2].Range",
		"Instructions[2].Sensor.Sensors[2].Filters[0]", "Instructions[2].Sensor.Sensors[2].Filters[1].Attitudes[0]",
		"Instructions[3].HeadMotion.Params", "Instructions[3].BodyMotion.Motions", "StateTransitions[0].Actions[0]",
		"Instructions[1].Instructions[0].Sensor.State",
	}, paths)
}

func TestSaveFromAnEditedRole(t *testing.T) {
	mindOf := func(within float64, first, second string) *mind {
		p, faults := Role{Instructions: list{
			{Sensor: Player{Range: within}, Actions: do(OnceAction{say(first)}, OnceAction{say(second)})},
			{Sensor: State{"Alert", true}},
		}}.compile()
		require.Empty(t, faults)
		return p.newMind().(*mind)
	}
	old, latched := mindOf(5, "a", "b"), true
	old.cells[0], old.Main, old.Flags = cell{value: &latched, held: true}, "Alert", map[string]bool{"met": true}
	saved, err := json.Marshal(old)
	require.NoError(t, err)
	for m, keeps := range map[*mind]bool{mindOf(9, "a", "b"): true, mindOf(5, "b", "a"): false} {
		require.NoError(t, json.Unmarshal(saved, m))
		assert.Equal(t, keeps, m.cells[0].held)
		assert.Equal(t, "Alert", m.State())
		assert.True(t, m.Flags["met"])
	}
}

// tally is a studio's action, with saved state of its own.
type tally struct{}

func (tally) CompileAction(c *Compiler) func(*Tick) bool {
	count := NewMemory[int](c, ForLife)
	return func(t *Tick) bool {
		count.Set(t, count.Get(t)+1)
		t.Do(npcai.Intent{Do: fmt.Sprint(count.Get(t))})
		return true
	}
}

func TestOwnTypeOutlastsACrash(t *testing.T) {
	w := play(t, Instruction{Actions: do(tally{})})
	assert.Equal(t, "1 2", w.story(2))
	w.Crash()
	assert.Contains(t, w.story(2), "3 4")
}
