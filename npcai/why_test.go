package npcai_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/instruction/rolefile"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/tree"
	"github.com/throughline-engine/throughline/npcai/utility"
)

func choices(e npcai.Explanation) (all []string) {
	for _, d := range e.Decisions {
		all = append(all, d.Kind+" "+d.Choice)
	}
	return all
}

func decideMood(n *npcai.NPC) {
	mood := "calm"
	if len(n.Threats()) > 0 {
		mood = "angry"
	}
	if d := n.Decided("mood", mood); d != nil {
		d.Reason = fmt.Sprintf("it has %d enemies", len(n.Threats()))
	}
}

func TestOnlyAChangeIsRecordedAndItOutlastsTheNPC(t *testing.T) {
	z := town(t, decideMood)
	z.Player("p2", npcai.Vec{X: 6})
	z.Advance(5 * time.Second)
	z.Send("threat", events.Data{"npc": "w1", "source": "p2", "amount": 9})
	z.Send("attacked", events.Data{"attacker": "p1", "target": "w1", "damage": 7})
	z.Advance(5 * time.Second)
	e := z.Why("w1")
	require.Equal(t, []string{"mood calm", "mood angry"}, choices(e))
	threats := []npcai.ListedThreat{{Threat: npcai.Threat{ID: "p2", Base: 9}, Effective: 9}, {Threat: npcai.Threat{ID: "p1", Base: 7}, Effective: 7}}
	assert.Equal(t, npcai.Decision{
		AgoMS: 5000, Brain: "probe", Kind: "mood", Choice: "angry", Reason: "it has 2 enemies", Threats: threats, Intent: npcai.Attack("p1"),
	}, e.Decisions[1])
	assert.Empty(t, e.Idle)

	z.Send("died", events.Data{"entity": "w1", "killer": "p2"})
	assert.Equal(t, "dead", z.Why("w1").Idle)
	z.Send("npc.despawn", events.Data{"npc": "w1"})
	e = z.Why("w1")
	assert.Equal(t, []string{"removed", "died", "p2"}, []string{e.Idle, e.Decisions[2].Event, e.Decisions[2].Source})
	z.Spawn("w1", "probe", npcai.Vec{})
	z.Advance(time.Second)
	assert.Equal(t, []string{"mood calm", "mood angry", "life ended", "mood calm"}, choices(z.Why("w1")))

	z.Gone("p1")
	z.Gone("p2")
	assert.Equal(t, "asleep", z.Why("w1").Idle)
}

func TestARepeatedActTakesOneRecord(t *testing.T) {
	z := town(t, func(n *npcai.NPC) {
		n.Decided("mood", "calm")
		n.Acted("cast", "spark")
	})
	z.Advance(40 * time.Second)
	e := z.Why("w1")
	require.Equal(t, []string{"mood calm", "cast spark"}, choices(e))
	assert.Equal(t, 39, e.Decisions[1].Repeats)
}

func TestRecordsAreBoundedWhateverAMindPutsInThem(t *testing.T) {
	z := town(t, func(n *npcai.NPC) {
		for i := range 100 {
			d := n.Acted("count", fmt.Sprint(i))
			d.Reason = strings.Repeat("é", 1000)
			d.Scores = append(make([]npcai.Score, 20), npcai.Score{Score: math.NaN()}, npcai.Score{Name: "best", Score: math.Inf(1)})
		}
		panic("boom")
	}, npctest.AllowFaults(), npctest.WithoutRestarts())
	z.Advance(time.Second)
	e := z.Why("w1")
	require.Len(t, e.Decisions, 32)
	assert.Equal(t, 101-32, e.Earlier)
	first, last := e.Decisions[0], e.Decisions[31]
	assert.Equal(t, []string{"69", strings.Repeat("é", 150) + "…"}, []string{first.Choice, first.Reason})
	require.Len(t, first.Scores, 8)
	assert.Equal(t, npcai.Score{Name: "best", Score: math.MaxFloat64}, first.Scores[0])
	assert.Equal(t, "fault", last.Kind)
	assert.Contains(t, last.Reason, "boom")
}

func TestACrowdIsRecordedOnlyInFightsOrWhenAsked(t *testing.T) {
	recorded := map[string]bool{}
	z := npctest.New(t, []nodes.Definition{probe{name: "probe", think: func(n *npcai.NPC) {
		decideMood(n)
		if delete(recorded, n.Name()); n.Recording() {
			recorded[n.Name()] = true
		}
	}}}, npctest.WithoutRestarts())
	const crowd = 520
	for i := range crowd {
		z.Spawn(fmt.Sprint("w", i), "probe", npcai.Vec{})
	}
	z.Player("p1", npcai.Vec{X: 5})
	z.Advance(time.Second)
	assert.Empty(t, recorded)
	assert.Zero(t, z.Why("w7").RecordedMS)
	z.Advance(time.Second)
	assert.Equal(t, map[string]bool{"w7": true}, recorded)
	assert.Equal(t, []string{"mood calm"}, choices(z.Why("w7")))

	for i := range crowd {
		z.Send("attacked", events.Data{"attacker": "p1", "target": fmt.Sprint("w", i), "damage": 1})
	}
	assert.Len(t, recorded, 500)
	require.False(t, recorded["w519"])
	z.Why("w519")
	z.Advance(time.Second)
	assert.Len(t, recorded, 500)
	assert.Equal(t, []string{"mood angry"}, choices(z.Why("w519")))
}

func TestManySmallZonesShareOneLimit(t *testing.T) {
	peaceful, fighting := 0, 0
	count := func(n *npcai.NPC) {
		if n.Recording() && n.Target() == "" {
			peaceful++
		} else if n.Recording() {
			fighting++
		}
	}
	world, err := invoker.New([]nodes.Definition{probe{name: "probe", think: count}}, invoker.Config{Now: time.Now()})
	require.NoError(t, err)
	toAll := func(name, format string) {
		for i := range 5200 {
			e := events.Event{Owner: events.Owner(fmt.Sprint("zone.z", i/50)), Name: name, Data: events.Body(fmt.Sprintf(format, i))}
			require.NoError(t, world.HandleEvent(e))
		}
	}
	toAll("npc.spawn", `{"npc":"w%d","brain":"probe","pos":[0,0,0]}`)
	for i := range 5200 / 50 {
		sense := []byte(`{"entities":[{"id":"p1","kind":"player","pos":[3,4,0]}]}`)
		require.NoError(t, world.HandleLive(invoker.LiveMessage{Owner: events.Owner(fmt.Sprint("zone.z", i)), Data: sense}, time.Time{}))
	}
	require.NoError(t, world.Update(600*time.Millisecond))
	assert.Equal(t, 1000, peaceful)
	toAll("attacked", `{"attacker":"p1","target":"w%d","damage":1}`)
	assert.Equal(t, 5000, fighting)

	require.NoError(t, world.HandleEvent(events.Event{Owner: "zone.z0", Name: "npc.despawn", Data: `{"npc":"w0"}`}))
	_, err = world.QueryWith("zone.z0", npcai.WhyQuery, `{"npc":"w0"}`)
	assert.ErrorContains(t, err, "has no npc", "its log has made room")
}

func TestAskingWhyChangesNoPlay(t *testing.T) {
	brains := []string{"wolf", "utility_guard", "archer", "crier"}
	play := func(ask bool) (intents []npctest.Intent, commits int) {
		z := npctest.New(t, definitions.All(), npctest.WithoutRestarts())
		for i := range 60 {
			z.Spawn(fmt.Sprint("n", i), brains[i%len(brains)], npcai.Vec{X: float64(i * 20)})
		}
		for second := range 12 {
			z.Player("p1", npcai.Vec{X: float64(second * 90)})
			z.Send("attacked", events.Data{"attacker": "p1", "target": fmt.Sprint("n", second*5), "damage": 10})
			for i := 0; ask && i < 60; i += 1 + second%3 {
				z.Why(fmt.Sprint("n", i))
			}
			z.Advance(time.Second)
		}
		return z.Intents(), z.Commits()
	}
	intents, commits := play(false)
	askedIntents, askedCommits := play(true)
	require.NotEmpty(t, intents)
	assert.Equal(t, intents, askedIntents)
	assert.Equal(t, commits, askedCommits)
}

func TestEachStyleGivesItsReasons(t *testing.T) {
	scoring := func(score float64) utility.Behavior {
		return utility.Behavior{Score: func(*npcai.NPC) float64 { return score }, Run: func(*npcai.NPC) time.Duration { return time.Second }}
	}
	roles, err := rolefile.Load(folder(map[string]string{
		"guard.json": `{"Instructions": [{"Reference": "Stare"}, {"BodyMotion": {"Type": "Nothing"}}]}`,
		"parts/Stare.json": `{"Type": "Component", "Class": "Instruction",
			"Content": {"Sensor": {"Type": "Player", "Range": 10, "Once": false}, "HeadMotion": {"Type": "Watch"}}}`,
	}), rolefile.Options{})
	require.NoError(t, err)
	z := listen(t, "guard", append(roles.Definitions(),
		utility.Brain{Name: "cat", Behaviors: []string{"hunt", "nap"}, Registry: utility.Registry{"hunt": scoring(0.25), "nap": scoring(2)}},
		tree.New("dog", tree.When("bite", tree.Threatened, tree.Idle("growl")), tree.Always("rest", nodes.Wait("doze", time.Hour))),
	))
	z.Spawn("cat", "cat", npcai.Vec{})
	z.Spawn("dog", "dog", npcai.Vec{})
	for _, x := range []float64{5, 50, 5} {
		z.Player("p1", npcai.Vec{X: x})
		z.Advance(time.Second)
	}

	cat := z.Why("cat")
	require.Equal(t, []string{"behavior nap"}, choices(cat))
	assert.Equal(t, []npcai.Score{{Name: "nap", Score: 2}, {Name: "hunt", Score: 0.25}}, cat.Decisions[0].Scores)

	dog := z.Why("dog")
	require.Equal(t, []string{"priority rest", "node dog.rest/sequence[0]/doze"}, choices(dog))
	assert.Equal(t, "the condition is false for bite", dog.Decisions[0].Reason)
	assert.Contains(t, dog.Decisions[1].File, "why_test.go")

	guard := z.Why("w1")
	require.Equal(t, []string{"state Start", "instruction Instructions[0]", "instruction Instructions[1]", "instruction Instructions[0]"}, choices(guard))
	d := guard.Decisions[1]
	assert.Equal(t, "parts/Stare.json:2 if Player: Watch, for p1", fmt.Sprintf("%s:%d %s", d.File, d.Line, d.Reason))
}

func TestWhyRefusesBadArguments(t *testing.T) {
	world, err := invoker.New([]nodes.Definition{probe{name: "probe"}}, invoker.Config{Now: time.Now()})
	require.NoError(t, err)
	require.NoError(t, world.HandleEvent(events.Event{Owner: "zone.a", Name: "npc.spawn", Data: `{"npc":"w1","brain":"probe","pos":[0,0,0]}`}))
	for _, c := range []struct {
		owner events.Owner
		args  events.Body
		cause string
	}{
		{"zone.a", ``, `want an id in "npc"`}, {"zone.a", `{"npc":7}`, `want an id`}, {"zone.a", `{"npc":"w1","limit":-1}`, `"limit" above 0`},
		{"zone.a", `{"npc":"w2"}`, `zone.a has no npc "w2"`}, {"zone.b", `{"npc":"w1"}`, `zone.b has no npc`}, {"player.1", `{"npc":"w1"}`, `player.1 has no npc`},
	} {
		_, err := world.QueryWith(c.owner, npcai.WhyQuery, c.args)
		var refusal *invoker.QueryError
		require.ErrorAs(t, err, &refusal)
		assert.Equal(t, "bad_arguments", refusal.Code)
		assert.Contains(t, refusal.Message, c.cause)
	}
}
