package invokertest_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
)

var (
	fame  = nodes.StateVar("fame", 7)
	price = nodes.TreeVar("price", 3)

	content = []nodes.Definition{
		nodes.Tree("hunt",
			nodes.Await("meet", "talk"),
			nodes.Race("chase",
				nodes.Sequence(nodes.Await("wolves", "kill", nodes.Where("creature", "wolf"), nodes.Times(2))),
				nodes.Wait("dusk", time.Hour),
			),
			nodes.Emit("pay", "reward.grant", events.Data{"gold": 5, "items": []any{events.Data{"id": "pelt", "count": 2}}}),
		),
		nodes.Tree("shop",
			nodes.Request("charge", "gold.take", events.Data{"gold": price}, time.Minute, func(c nodes.Context, _ bool, data events.Value) {
				fame.Set(c, int(data.Get("fame").Int()))
			}),
		),
		nodes.Tree("ask", nodes.Request("ask", "door.open", nil, time.Minute)),
		nodes.Tree("bell", nodes.Forever("day", nodes.Sequence(nodes.Wait("hour", time.Hour), nodes.Emit("ring", "bell.rang", nil)))),
		nodes.Tree("dice", nodes.Emit("roll", "rolled", events.Data{"n": func(c nodes.Context) any { return c.Rand().Int64() }})),
		nodes.Tree("broken", nodes.Exec("oops", func(nodes.Context) error { return errors.New("no such\x1b[2Jitem") })),
	}
)

func TestRequestsAndVariables(t *testing.T) {
	s := invokertest.New(t, content)
	s.Start("shop", events.Data{"price": 9}).Expect("gold.take", events.Data{"gold": 9})
	assert.Equal(t, 7, invokertest.Get(s, fame))
	assert.Equal(t, 9, invokertest.GetIn(s, "shop", price))

	s.Start("ask").Expect("door.open")
	s.ReplyTo("door.open", false).ExpectFinished("ask", nodes.Failure)
	s.Reply(true, events.Data{"fame": 8}).ExpectFinished("shop", nodes.Success)
	assert.Equal(t, 8, invokertest.Get(s, fame))
	assert.Equal(t, 7, invokertest.Get(s.As("player.2"), fame))

	var state invoker.State
	s.Query("state", &state)
	assert.Equal(t, map[string]string{"ask": "failure", "shop": "success"}, state.Finished)
}

func TestAdvanceStopsAtEachTimerAndOutageDoesNot(t *testing.T) {
	dawn := time.Date(2031, 5, 1, 6, 0, 0, 0, time.UTC)
	s := invokertest.New(t, content, invokertest.StartAt(dawn)).Start("bell")
	rung := func() (at []time.Duration) {
		for _, c := range s.Commands() {
			at = append(at, c.At.Sub(dawn))
		}
		return at
	}
	s.Advance(150 * time.Minute)
	assert.Equal(t, []time.Duration{time.Hour, 2 * time.Hour}, rung())
	assert.Equal(t, dawn.Add(150*time.Minute), s.Now())
	s.Outage(450 * time.Minute)
	assert.Equal(t, []time.Duration{10 * time.Hour}, rung())
	s.Stop("bell").ExpectFinished("bell", nodes.Interrupted)
}

func TestSeedDecidesTheDice(t *testing.T) {
	roll := func(seed uint64) events.Body {
		return invokertest.New(t, content, invokertest.Seed(seed)).Start("dice").Commands()[0].Data
	}
	first := roll(1)
	assert.Equal(t, first, roll(1))
	assert.NotEqual(t, first, roll(2))
}

func TestEachOwnerTakesItsOwnCommands(t *testing.T) {
	s := invokertest.New(t, content)
	s.Start("ask")
	s.As("party.7").Start("shop").Expect("gold.take").ExpectNothing()
	s.Expect("door.open").ExpectNothing()
}

func TestStoryGoesOnFromASnapshot(t *testing.T) {
	before := invokertest.New(t, content).Start("ask")
	patched := []nodes.Definition{
		nodes.Tree("ask", nodes.Request("ask", "door.open", nil, time.Minute), nodes.Emit("enter", "room.enter", nil)),
	}
	s := invokertest.New(t, patched, invokertest.From(before.Snapshot()))
	s.Reply(true).Expect("room.enter")
}

func TestExpectedSurprisesPass(t *testing.T) {
	s := invokertest.New(t, content)
	s.Start("broken").ExpectFinished("broken", nodes.Failure).ExpectFault("broken/oops: no such")
	s.Start("nope").ExpectRejected("unknown tree")
	s.Deliver(events.Event{Owner: invokertest.Player, Name: "talk", Data: "{"})
	s.Expect(events.EventRejected, events.Data{"event": "talk"}).ExpectNothing()
}

func TestWrongStoriesFail(t *testing.T) {
	type story = *invokertest.Story
	paid := func(s story) story { return s.Start("hunt").Send("talk").Advance(time.Hour) }
	reward := func(want events.Data) func(story) {
		return func(s story) { paid(s).Expect("reward.grant", want) }
	}
	for want, play := range map[string]func(story){
		"expected x, but player.1 has no more commands": func(s story) { s.Expect("x") },
		"expected tree.finished, but got reward.grant":  func(s story) { paid(s).Expect("tree.finished") },
		"data.gold is 5, want 6":                        reward(events.Data{"gold": 6}),
		"data.gold is 5, want null":                     reward(events.Data{"gold": nil}),
		"data.xp is null, want 0":                       reward(events.Data{"xp": 0}),
		"data.items[0].count is 2, want 3":              reward(events.Data{"items": []any{events.Data{"count": 3}}}),
		"}], want []":                                   reward(events.Data{"items": []any{}}),
		`data.result is "success", want "failure"`:      func(s story) { paid(s).Expect("reward.grant").ExpectFinished("hunt", nodes.Failure) },
		"nothing more, but got door.open for party.7":   func(s story) { s.As("party.7").Start("ask"); s.ExpectNothing() },
		`to be at "dusk", but it is at ["meet"]`:        func(s story) { s.Start("hunt").ExpectActive("hunt", "dusk") },
		"expected shop to be running":                   func(s story) { invokertest.GetIn(s, "shop", price) },
		"so use GetIn":                                  func(s story) { invokertest.Get(s, price) },
		`unknown tree "hnut"`:                           func(s story) { s.Result("hnut") },
		`unexpected fault at broken/oops: no such\x1b`:  func(s story) { s.Start("broken") },
		`unexpected rejection of "tree.start"`:          func(s story) { s.Start("nope").Send("talk").ExpectRejected("unknown") },
		`expected a rejection for "full"`:               func(s story) { s.Start("nope").ExpectRejected("full") },
		`expected a fault with "panic"`:                 func(s story) { s.Start("broken").ExpectFault("panic") },
		"one open request, but player.1 has none":       func(s story) { s.Start("ask").Advance(time.Minute).Reply(true) },
		"but player.1 has door.open, gold.take":         func(s story) { s.Start("ask").Start("shop").Reply(true) },
		"want an open request gold.take":                func(s story) { s.Start("ask").ReplyTo("gold.take", true) },
		`unknown query "nope"`:                          func(s story) { s.Query("nope", new(int)) },
		"never runs backward":                           func(s story) { s.Advance(-1) },
		"want a year from 1970 to 2150":                 func(s story) { s.Advance(1<<63 - 1) },
		"encode data":                                   func(s story) { s.Send("talk", events.Data{"c": make(chan int)}) },
	} {
		got := failures(t, func(t testing.TB) { play(invokertest.New(t, content)) })
		assert.Contains(t, got, want)
	}
}

func TestBadDefinitionsFail(t *testing.T) {
	got := failures(t, func(t testing.TB) {
		invokertest.New(t, []nodes.Definition{nodes.Tree("twice", nodes.Fail("a"), nodes.Fail("a"))})
	})
	assert.Contains(t, got, `duplicate id "a"`)
}

func TestEndlessAdvanceFails(t *testing.T) {
	got := failures(t, func(t testing.TB) {
		invokertest.New(t, content, invokertest.WithoutRestarts()).Start("bell").Advance(200_000 * time.Hour)
	})
	assert.Contains(t, got, "over 100000 timers came due")
	assert.Less(t, len(got), 5000)
}

func TestFailureShowsTheTreeAndTheSteps(t *testing.T) {
	got := failures(t, func(t testing.TB) {
		s := invokertest.New(t, content).Start("hunt").Send("talk")
		s.Send("kill", events.Data{"creature": "Wolf"}).Send("kil").Expect("reward.grant")
	})
	assert.Equal(t, `expected reward.grant, but player.1 has no more commands

player.1 (* is active)
  * hunt
      await meet, on talk
  *   race chase
  *     sequence
  *       await wolves, on kill creature="wolf"
  *     wait dusk
      emit pay

step 1: player.1 gets tree.start {"tree":"hunt"}
    init hunt
    init hunt/meet
step 2: player.1 gets talk
    heard hunt/meet
    exit hunt/meet: success
    init hunt/chase
    init hunt/chase/sequence[0]
    init hunt/chase/sequence[0]/wolves
    init hunt/chase/dusk
step 3: player.1 gets kill {"creature":"Wolf"}
    filtered hunt/chase/sequence[0]/wolves: wants creature="wolf", given "Wolf"
step 4: player.1 gets kil (nothing followed)`, got)
}
