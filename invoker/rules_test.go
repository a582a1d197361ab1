package invoker_test

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

func TestExitFollowsInitChildrenFirstAndIsToldWhy(t *testing.T) {
	w := hosted(t, nodes.Tree("t", loud("outer", nodes.Race("race",
		loud("win", nodes.Await("w", "win")),
		loud("lose", nodes.Sequence(nodes.Await("l", "lose"), nodes.Fail("no"))),
	))))
	inits := []string{"outer.init", "win.init", "lose.init"}
	expect(t, w.start(ann, "t"), inits...)
	expect(t, w.start(ann, "t"))
	expect(t, w.send(ann, "win", ""), "win.success", "lose.interrupted", "outer.success", finished("t", "success"))
	expect(t, w.start(ann, "t"), inits...)
	expect(t, w.send(ann, "lose", ""), "lose.failure", "win.interrupted", "outer.failure", finished("t", "failure"))
	expect(t, w.start(ann, "t"), inits...)
	expect(t, w.stop(ann, "t"), "lose.interrupted", "win.interrupted", "outer.interrupted", finished("t", "interrupted"))
	expect(t, w.stop(ann, "t"))
}

func TestRestartAndEvictionAreInvisibleToNodes(t *testing.T) {
	tree := nodes.Tree("t", loud("g", nodes.Await("two", "go", nodes.Times(2))))
	for _, w := range []*driver{hosted(t, tree), embedded(t, tree)} {
		expect(t, w.start(ann, "t"), "g.init")
		w.restart()
		expect(t, w.send(ann, "go", ""))
		w.Evict()
		w.Evict()
		expect(t, w.send(ann, "go", ""), "g.success", finished("t", "success"))
	}
}

func TestTwoWaitsInARowNeedTwoEvents(t *testing.T) {
	w := hosted(t, nodes.Tree("t", nodes.Await("first", "go"), say("between"), nodes.Await("second", "go")))
	w.start(ann, "t")
	expect(t, w.send(ann, "go", ""), "between")
	require.Equal(t, []string{"second"}, w.state(ann).Trees[0].Active)
}

func TestNodeEnteredAgainDoesNotHearTheSameEvent(t *testing.T) {
	w := hosted(t, nodes.Tree("t", forever("f", nodes.Race("r",
		nodes.Sequence(nodes.Await("a", "go"), say("first")),
		nodes.Sequence(nodes.Await("b", "go"), say("second")),
	))))
	w.start(ann, "t")
	expect(t, w.send(ann, "go", ""), "first")
}

func TestRaisedEventsQueueInOrderAndMessagesFollowTheStep(t *testing.T) {
	echo := func(name string) nodes.Node { return nodes.Sequence(nodes.Await("on_"+name, name), say(name)) }
	w := hosted(t,
		nodes.Tree("ears", nodes.All("all", echo("m2"), echo("m1"), echo("r2"), echo("r1"), nodes.Await("stay", "never"))),
		nodes.Tree("mouth", do("speak", func(c nodes.Context) {
			c.Send(bob, "m1", nil)
			c.Raise("r1", nil)
			c.Send(bob, "m2", nil)
			c.Raise("r2", nil)
		})),
	)
	w.start(ann, "ears")
	w.start(bob, "ears")
	w.restart()
	expect(t, w.start(ann, "mouth"), finished("mouth", "success"), "r1", "r2", "m1", "m2")
	require.Equal(t, bob, w.sent[len(w.sent)-1].Owner)
}

func TestTreesHearInOrderOfStartAfterARestart(t *testing.T) {
	w := hosted(t, nodes.Tree("a", nodes.Await("on", "go")), nodes.Tree("z", nodes.Await("on", "go")))
	w.start(ann, "z")
	w.start(ann, "a")
	w.restart()
	expect(t, w.send(ann, "go", ""), finished("z", "success"), finished("a", "success"))
}

func TestStartingAndEndingLeavesNothingBehind(t *testing.T) {
	w := hosted(t, nodes.Tree("t", nodes.Race("r",
		nodes.Await("end", "end"), nodes.Await("news", "news", nodes.Broadcast()), nodes.Wait("wait", time.Hour), ask{"ask", time.Hour},
	)))
	cycle := func(times int) (heap int64) {
		for range times {
			w.start(ann, "t")
			w.publish()
			w.send(ann, "end", "")
			w.sent, w.told = w.sent[:0], 0
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := cycle(1000)
	require.Less(t, cycle(30_000)-before, int64(210_000), "under 7 bytes a run")
	const funnelKeys = 2 * 6 // the start, four steps and the end, for the day and in all
	require.Equal(t, funnelKeys, w.store.count(record.FunnelPrefix))
	require.Equal(t, []string{record.OwnerKey(ann), record.ShapeKey("t", w.Shapes()[0].Fingerprint), record.WorldKey}, w.store.keys.Keys()[funnelKeys:])
	expect(t, w.broadcast("news"))
	expect(t, w.pass(2*time.Hour))
}

func TestFaultFailsOnlyItsTreeAndNamesThePath(t *testing.T) {
	for want, bad := range map[string]nodes.Node{
		"t/g/bad: panic: boom": do("bad", func(nodes.Context) { panic("boom") }),
		"t/g/bad: no luck":     nodes.Exec("bad", func(nodes.Context) error { return errors.New("no luck") }),
		"over the budget":      forever("bad", do("spin", func(nodes.Context) {})),
		"not a finite number":  do("bad", func(c nodes.Context) { c.Emit("x", events.Data{"n": math.NaN()}) }),
		"is a wildcard":        do("bad", func(c nodes.Context) { c.Emit("x.*", nil) }),
		"over the limit":       do("bad", func(c nodes.Context) { note.Set(c, events.String(strings.Repeat("x", 1<<20))) }),
		"want <kind>.<id>":     do("bad", func(c nodes.Context) { c.Send("nobody", "x", nil) }),
		"negative duration":    nodes.WaitFor("bad", func(nodes.Context) time.Duration { return -1 }),
		"returned interrupted": stub{nodes.Spec{Kind: "stub", ID: "bad"}, nodes.Interrupted},
	} {
		t.Run(want, func(t *testing.T) {
			w := hosted(t, nodes.Tree("t", nodes.Await("on", "go"), loud("g", bad)), nodes.Tree("other", nodes.Await("on", "go")))
			w.start(ann, "t")
			w.start(ann, "other")
			got := w.send(ann, "go", "")
			require.Len(t, got, 4)
			expect(t, []string{got[0], got[1], got[3]}, "g.init", "g.failure", finished("other", "success"))
			reason := w.sent[2].Data.Get("error").Text()
			require.Contains(t, reason, want)
			require.Contains(t, reason, "t/g/bad")
			require.Equal(t, "failure", w.state(ann).Finished["t"])
		})
	}
}

func TestPanicInAnActionAndThenInAnExit(t *testing.T) {
	clumsy := loud("clumsy", nodes.Sequence(nodes.Await("on", "go"), do("act", func(nodes.Context) { panic("first") })))
	clumsy.exit = func(nodes.Frame, nodes.Status) { panic("second") }
	w := hosted(t, nodes.Tree("t", loud("outer", nodes.All("all", clumsy, loud("beside", nodes.Wait("wait", time.Hour))))))
	w.start(ann, "t")
	expect(t, w.send(ann, "go", ""),
		"beside.interrupted", "outer.failure", faulted("t", "t/outer/all/clumsy/sequence[0]/act: panic: first"))
	require.Zero(t, w.store.count(record.TimerPrefix))
	expect(t, w.start(ann, "t"), "outer.init", "clumsy.init", "beside.init")
}

func TestOwnersThatAnswerEachOtherForEverAreStopped(t *testing.T) {
	w := hosted(t, nodes.Tree("t", forever("f", nodes.Await("on", "ping"), do("answer", func(c nodes.Context) {
		c.Send(map[events.Owner]events.Owner{ann: bob, bob: ann}[c.Owner()], "ping", nil)
	}))))
	w.start(ann, "t")
	w.start(bob, "t")
	got := w.send(ann, "ping", "")
	require.Len(t, got, 1)
	require.Contains(t, got[0], "t/f/sequence[0]/answer: send ping: 64 messages")
	require.Len(t, w.state(bob).Trees, 1)
}

func TestStageThatFollowsItselfIsStopped(t *testing.T) {
	tree := nodes.Tree("t", do("nothing", func(nodes.Context) {}))
	got := hosted(t, tree.After(tree)).start(ann, "t")
	require.Contains(t, got[len(got)-1], "over the budget")
}

func TestContextGivesTimeAndSeededRandomness(t *testing.T) {
	tree := nodes.Tree("t", do("roll", func(c nodes.Context) { c.Emit("roll", events.Data{"at": c.Now(), "n": c.Rand().Int64()}) }))
	roll := func(seed uint64, o events.Owner) string {
		return newWorld(t, invoker.Config{Seed: seed}, nil, []nodes.Definition{tree}).start(o, "t")[0]
	}
	require.Contains(t, roll(1, ann), "2030-01-01T06:00:00Z")
	require.Equal(t, roll(1, ann), roll(1, ann))
	require.NotEqual(t, roll(1, ann), roll(2, ann))
	require.NotEqual(t, roll(1, ann), roll(1, bob))
}

func TestValuesReadTheSameAfterARestart(t *testing.T) {
	small, medium := nodes.StateVar("small", 0), nodes.StateVar("medium", 0)
	minus, big := nodes.TreeVar("minus", 0), nodes.StateVar[int64]("big", 0)
	whole, span := nodes.StateVar("whole", 0.0), nodes.StateVar("span", time.Duration(0))
	list, emptied := nodes.TreeVar[[]string]("list", nil), nodes.StateVar("emptied", []string{"sword"})
	var got []any
	w := hosted(t, nodes.Tree("t",
		do("store", func(c nodes.Context) {
			small.Set(c, 5)
			medium.Set(c, 200)
			minus.Set(c, -1)
			big.Set(c, 1<<53+1)
			whole.Set(c, 2.0)
			span.Set(c, 90*time.Second)
			list.Set(c, []string{"a", "b"})
			emptied.Set(c, nil)
		}),
		forever("f", nodes.Await("on", "read"), do("read", func(c nodes.Context) {
			got = []any{
				small.Get(c), medium.Get(c), minus.Get(c), big.Get(c), whole.Get(c), span.Get(c), list.Get(c), emptied.Get(c),
				c.Load(nodes.OwnerState, "whole").Equal(events.Int(2)),
			}
		})),
	))
	w.start(ann, "t")
	for range 2 {
		got = nil
		w.send(ann, "read", "")
		require.Equal(t, []any{5, 200, -1, int64(1<<53 + 1), 2.0, 90 * time.Second, []string{"a", "b"}, []string{}, true}, got)
		w.restart()
	}
}

func TestIdleOwnersAreNotInMemory(t *testing.T) {
	w := hosted(t, nodes.Tree("t", nodes.Wait("wait", time.Hour), nodes.Await("on", "go")))
	for i := range 50 {
		w.start(events.Owner(fmt.Sprint("player.", i)), "t")
	}
	require.Equal(t, 50, w.Evict())
	w.send("player.0", "hello", "")
	require.Equal(t, 1, w.Evict())

	w.restart()
	w.pass(time.Minute)
	require.Zero(t, w.core.Loaded())
	w.pass(time.Hour)
	require.Zero(t, w.core.Loaded(), "owners loaded for a timer leave at the flush")
	expect(t, w.send("player.49", "go", ""), finished("t", "success"))
}
