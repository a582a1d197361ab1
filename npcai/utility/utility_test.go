package utility_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/utility"
)

const ms = time.Millisecond

func at(x float64) npcai.Vec { return npcai.Vec{X: x} }

// guard thinks as it spawns, so that times count from zero.
func guard() utility.Brain {
	return utility.Brain{Name: "guard", Behaviors: []string{"evade", "follow", "idle"}, Registry: utility.Standard(),
		OnEvent: func(n *npcai.NPC, e npcai.Event) {
			switch e.Name {
			case npcai.Spawned:
				n.Wake()
			case npcai.Speech:
				utility.FollowTarget.Set(n, e.Source)
			case utility.Hit:
				n.AddThreat(e.Source, e.Amount)
			case "tune":
				for name, v := range e.Data.Value().Fields() {
					n.Store(name, v)
				}
			}
		}}
}

// start has "g" at the origin, and a player far enough off to do no more than keep it awake.
func start(t testing.TB, b utility.Brain, options ...npctest.Option) *npctest.Zone {
	z := npctest.New(t, []nodes.Definition{b}, options...)
	z.Player("watcher", at(1000))
	z.Spawn("g", b.Name, at(0))
	return z
}

func speak(z *npctest.Zone, id string) { z.Send("speech", events.Data{"speaker": id, "text": "Here!"}) }

func strike(z *npctest.Zone, attacker, target string) {
	z.Send("attacked", events.Data{"attacker": attacker, "target": target, "damage": 5})
}

func lastIntent(t *testing.T, z *npctest.Zone) string {
	t.Helper()
	intents := z.Intents()
	require.NotEmpty(t, intents)
	return intents[len(intents)-1].Fields.String()
}

func fixed(score float64) utility.Behavior {
	return utility.Behavior{
		Score: func(*npcai.NPC) float64 { return score },
		Run:   func(*npcai.NPC) time.Duration { return 100 * ms },
	}
}

func TestScores(t *testing.T) {
	const none = -1
	for _, c := range []struct {
		target, threat, health float64
		evade, follow          float64
		winner                 string
	}{
		{none, none, 1, 0, 0, "idle"},
		{none, none, 0.1, 0, 0, "idle"},
		{0, none, 1, 0, 40, "follow"},
		{5, none, 1, 0, 35, "follow"},
		{30, none, 1, 0, 10, "follow"},
		{100, none, 1, 0, 10, "follow"},
		{none, 3, 1, 40, 0, "evade"},
		{none, 3, 0.41, 40, 0, "evade"},
		{none, 3, 0.40, 120, 0, "evade"},
		{none, 50, 1, 0, 0, "idle"},
		{none, 50, 0.40, 80, 0, "evade"},
		{10, 4, 1, 30, 30, "evade"},
		{9, 4, 1, 30, 31, "follow"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			b, scores := guard(), map[string]float64{}
			for id, real := range utility.Standard() {
				b.Registry[id] = utility.Behavior{Run: real.Run, Score: func(n *npcai.NPC) float64 {
					scores[id] = real.Score(n)
					return scores[id]
				}}
			}
			z := start(t, b)
			z.Sense("g", events.Data{"health": c.health})
			if c.target != none {
				z.Player("friend", at(c.target))
				speak(z, "friend")
			}
			if c.threat != none {
				z.Player("foe", at(-c.threat))
				strike(z, "foe", "g")
			}
			z.Advance(time.Second)
			assert.Equal(t, map[string]float64{"evade": c.evade, "follow": c.follow, "idle": 1}, scores)
			assert.Equal(t, c.winner, z.NPC("g").State)
		})
	}
}

func TestAChoiceIsHeld(t *testing.T) {
	// The second speech falls in a hold that idle has re-armed by winning again.
	for _, chosen := range []time.Duration{0, time.Second} {
		z := start(t, guard())
		z.Player("p", at(5))
		z.Advance(chosen + 100*ms)
		speak(z, "p")
		z.Advance(400 * ms)
		assert.Equal(t, "idle", z.NPC("g").State)
		z.Advance(499 * ms)
		assert.Equal(t, "idle", z.NPC("g").State)
		z.Advance(ms)
		assert.Equal(t, "follow", z.NPC("g").State)
	}
}

func TestRunsSetThePaceAndHoldsScoreNothing(t *testing.T) {
	for hold, want := range map[time.Duration]int{0: 2, 300 * ms: 4, -1: 12} {
		scored, ran := 0, 0
		b := guard()
		b.Hold, b.Behaviors, b.Registry = hold, []string{"only"}, utility.Registry{"only": {
			Score: func(*npcai.NPC) float64 { scored++; return 0 },
			Run:   func(*npcai.NPC) time.Duration { ran++; return 100 * ms },
		}}
		z := start(t, b, npctest.WithoutRestarts())
		scored, ran = 0, 0
		z.Advance(1200 * ms)
		assert.Equal(t, []int{want, 12}, []int{scored, ran}, "hold %v", hold)
	}
}

func TestAFailedScoreIsSkipped(t *testing.T) {
	b := guard()
	b.Behaviors = []string{"panics", "nan", "low"}
	b.Registry = utility.Registry{"nan": fixed(math.NaN()), "low": fixed(-5),
		"panics": {Run: fixed(0).Run, Score: func(*npcai.NPC) float64 { panic("no map") }}}
	z := start(t, b, npctest.AllowFaults())
	assert.Equal(t, "low", z.NPC("g").State)
	faults := fmt.Sprint(z.Faults())
	assert.Regexp(t, `score behavior panics of npc "g": .*no map`, faults)
	assert.Contains(t, faults, `score behavior nan of npc "g"`)
	z.Advance(8 * time.Second)
	assert.Empty(t, z.Faults())
	z.Advance(4 * time.Second)
	assert.Contains(t, fmt.Sprint(z.Faults()), "no map")
}

func TestWithNoWinnerItThinksAgainSoon(t *testing.T) {
	b := guard()
	b.Behaviors, b.Registry = []string{"late"}, utility.Registry{"late": {Run: fixed(0).Run, Score: func(n *npcai.NPC) float64 {
		if n.Entity("p") == nil {
			return math.Inf(-1)
		}
		return 1
	}}}
	z := start(t, b)
	z.Player("p", at(1))
	z.Advance(249 * ms)
	assert.Empty(t, z.NPC("g").State)
	z.Advance(ms)
	assert.Equal(t, "late", z.NPC("g").State)
}

func TestEventsGoToTheBrainThenTheActiveBehavior(t *testing.T) {
	var heard []string
	listen := func(who string) func(*npcai.NPC, npcai.Event) {
		return func(_ *npcai.NPC, e npcai.Event) { heard = append(heard, who+" "+e.Name+" "+e.Source) }
	}
	winner, loser := fixed(2), fixed(1)
	winner.OnEvent, loser.OnEvent = listen("winner"), listen("loser")
	z := start(t, utility.Brain{
		Name: "ears", Behaviors: []string{"loser", "winner"}, Registry: utility.Registry{"winner": winner, "loser": loser},
		Range: 10, OnEvent: listen("brain"),
		OnDeath: func(_ *npcai.NPC, killer string) { heard = append(heard, "killed by "+killer) },
	}, npctest.WithoutRestarts())
	expect := func(event string, after ...string) {
		t.Helper()
		z.Advance(time.Second)
		assert.Equal(t, append([]string{"brain " + event, "winner " + event}, after...), heard)
		heard = nil
	}
	heard = nil
	z.Player("p", at(10))
	expect("in_range p")
	z.Crash() // p is not greeted again
	speak(z, "p")
	expect("speech p")
	strike(z, "p", "g")
	expect("hit p")
	strike(z, "g", "p")
	expect("swing g")
	z.Player("p", at(11))
	expect("out_of_range p")
	z.Player("q", at(1))
	expect("in_range q")
	z.Gone("q")
	expect("out_of_range q")
	z.Send("died", events.Data{"entity": "g", "killer": "p"})
	expect("died p", "killed by p")
}

func TestSteering(t *testing.T) {
	z := start(t, guard())
	z.Player("p", at(5))
	speak(z, "p")
	z.Advance(time.Second)
	assert.JSONEq(t, `{"npc":"g","do":"follow","target":"p","distance":1}`, lastIntent(t, z))
	z.Player("p", at(1))
	z.Advance(250 * ms)
	assert.JSONEq(t, `{"npc":"g","do":"stop"}`, lastIntent(t, z))

	z.Player("far", at(-6))
	strike(z, "far", "g")
	strike(z, "p", "g")
	z.Advance(time.Second)
	assert.JSONEq(t, `{"npc":"g","do":"move","to":[-7,0,0],"speed":1,"move":1548745288}`, lastIntent(t, z), "away from the nearest")

	z.Gone("p")
	z.Player("far", at(-6001))
	z.Advance(time.Second)
	assert.Equal(t, "idle", z.NPC("g").State)
	assert.Empty(t, z.NPC("g").Threat)
}

func TestWanderingAtPeaceWritesNothing(t *testing.T) {
	z := npctest.New(t, []nodes.Definition{utility.Brain{Name: "plain", Behaviors: []string{"evade", "follow", "idle"}}})
	z.Player("p", at(50))
	z.Spawn("g", "plain", at(100))
	places := map[npcai.Vec]bool{}
	for range 10 {
		commits := z.Commits()
		z.Advance(2 * time.Second)
		require.Equal(t, commits, z.Commits())
		intents := z.Intents()
		require.Len(t, intents, 1, "one walk at a time")
		to, err := events.As[npcai.Vec](intents[0].Fields.Get("to"))
		require.NoError(t, err)
		assert.LessOrEqual(t, to.Distance(at(100)), 4.0)
		places[to] = true
		z.Arrive("g", to)
	}
	assert.Len(t, places, 10)
}

func TestDefaultsLeaveSavedValuesAlone(t *testing.T) {
	z := start(t, guard())
	z.Player("p", at(9))
	speak(z, "p")
	z.Send("npc.event", events.Data{"npc": "g", "name": "tune", "data": events.Data{"follow_stop_range": 3}})
	z.Crash()
	z.Advance(time.Second)
	assert.JSONEq(t, `{"npc":"g","do":"follow","target":"p","distance":3}`, lastIntent(t, z))
}

func TestPerceptionAndCombat(t *testing.T) {
	z := npctest.New(t, []nodes.Definition{sentry()})
	z.Spawn("g", "sentry", at(0), events.Data{"faction": "town"})
	z.Player("hidden", at(1), events.Data{"stealthed": true})
	z.Player("immune", at(2), events.Data{"attackable": false})
	z.Player("neutral", at(3), events.Data{"attitude": "neutral"})
	z.Player("ally", at(4), events.Data{"attitude": "neutral", "faction": "town"})
	z.Player("foe", at(5))
	z.Player("distant", at(21))
	z.Advance(time.Second)
	assert.JSONEq(t, `{"npc":"g","do":"attack","target":"foe"}`, lastIntent(t, z))
	assert.Equal(t, "foe", z.NPC("g").Target)

	z.Player("foe", at(25))
	z.Advance(2 * time.Second)
	assert.JSONEq(t, `{"npc":"g","do":"follow","target":"ally","distance":2}`, lastIntent(t, z))
	assert.Empty(t, z.NPC("g").Target)
}

func sentry() utility.Brain {
	behaviors := utility.Standard()
	behaviors["fight"] = utility.Behavior{
		Score: func(n *npcai.NPC) float64 {
			if utility.NearestEnemy(n, 20) == nil {
				return 0
			}
			return 60
		},
		Run: func(n *npcai.NPC) time.Duration {
			utility.Engage(n, utility.NearestEnemy(n, 20))
			return 250 * time.Millisecond
		},
	}
	behaviors["huddle"] = utility.Behavior{Score: fixed(1).Score, Run: func(n *npcai.NPC) time.Duration {
		utility.Follow(n, utility.NearestFriend(n, 20), 2)
		return 500 * ms
	}}
	return utility.Brain{Name: "sentry", Registry: behaviors, Behaviors: []string{"evade", "fight", "huddle"}}
}

func TestBadBrainsAreRefused(t *testing.T) {
	for want, b := range map[string]utility.Brain{
		"has no behaviors":           {},
		`no behavior "dance"`:        {Behaviors: []string{"dance"}},
		`"idle" is listed twice`:     {Behaviors: []string{"idle", "idle"}},
		"needs an id, a Score and a": {Behaviors: []string{"x"}, Registry: utility.Registry{"x": {}}},
		"range is NaN":               {Behaviors: []string{"idle"}, Range: math.NaN()},
	} {
		b.Name = "bad"
		_, err := invoker.New([]nodes.Definition{b}, invoker.Config{Now: time.Now()})
		assert.ErrorContains(t, err, want)
	}
}
