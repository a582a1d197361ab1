package explore_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/nodes"
)

type game = []nodes.Definition

func run(t *testing.T, defs ...nodes.Definition) []explore.Finding {
	t.Helper()
	report, err := explore.Run(defs, explore.Config{})
	require.NoError(t, err)
	return report.Findings
}

func set[T any](id string, v nodes.Var[T], to T) nodes.Node {
	return nodes.Exec(id, func(c nodes.Context) error { v.Set(c, to); return nil })
}

func vault(key nodes.Var[bool]) nodes.TreeDef {
	return nodes.Tree("vault",
		nodes.Await("rats", "kill", nodes.Where("creature", "rat"), nodes.Times(1000)),
		nodes.Race("choice",
			nodes.Sequence(nodes.Await("take", "take"), set("keep", key, true)),
			nodes.Sequence(nodes.Await("a", "dither"), nodes.Await("b", "shrug"), nodes.Await("c", "leave")),
			nodes.Wait("late", time.Minute),
		),
		door(key),
	)
}

func door(key nodes.Var[bool]) nodes.Node { return nodes.WaitUntil("door", key.Get) }

func TestSoftLockComesWithTheShortestPlay(t *testing.T) {
	for _, c := range []struct {
		key    nodes.Var[bool]
		beside game
	}{{nodes.TreeVar("key", false), nil}, {nodes.StateVar("key", false), definitions.All()}} {
		key := c.key
		found := run(t, append(c.beside, vault(key))...)
		require.Len(t, found, 1, "the sample game has no finding of its own")
		assert.True(t, found[0].Proven())
		file, line := door(key).Spec().Source.Position()
		assert.Equal(t, []string{
			fmt.Sprintf("%s:%d: vault/door: soft-lock: nothing moves it on from waiting at vault/door", file, line),
			`  1. tree.start {"tree":"vault"}`,
			`  2. kill {"creature":"rat"} (1000 times)`,
			"  3. wait 1m0s",
		}, found[0].Lines())
	}
}

// prompt wants its own token back, as a dialog does.
type prompt struct{}

func (prompt) Spec() nodes.Spec {
	return nodes.Spec{Kind: "prompt", ID: "ask", Events: []nodes.Subscription{{Name: "choose"}}}
}

func (prompt) Init(f nodes.Frame) nodes.Status {
	f.SetState(events.String(f.Token()))
	return nodes.Running
}

func (prompt) HandleEvent(f nodes.Frame, e events.Event) nodes.Status {
	if e.Data.Is("token", f.State()) {
		return nodes.Success
	}
	return nodes.Running
}

func (prompt) Hints(f nodes.Frame) []nodes.Hint {
	return []nodes.Hint{{Name: "choose", Data: events.Data{"token": f.State()}}}
}

// chat is a managed tree with its own extension.
type chat struct{}

func (c chat) Define(r nodes.Registry) {
	r.AddTree(nodes.TreeSpec{Name: "chat", Version: 1, Managed: true, Steps: []nodes.Node{prompt{}, nodes.Emit("bye", "bye", nil)}})
	r.Extension("chat", func() nodes.Extension { return c })
}

func (chat) Hooks() (nodes.Hooks, error) {
	greet := func(s nodes.Scope, _ events.Event) error { return s.StartTree("chat", events.Value{}) }
	return nodes.Hooks{Events: map[string]func(nodes.Scope, events.Event) error{"greet": greet}}, nil
}

func (chat) Start(tree string) []nodes.Hint {
	return map[string][]nodes.Hint{"chat": {{Name: "greet"}}}[tree]
}

func TestFindings(t *testing.T) {
	var (
		key    = nodes.StateVar("key", false)
		level  = nodes.StateVar("level", 0).GameSet()
		tally  = nodes.TreeVar("tally", 0)
		done   = nodes.Emit("done", "done", nil)
		talk   = nodes.Await("talk", "talk")
		count  = func(id string, n int) nodes.Node { return nodes.Await(id, id, nodes.Times(n)) }
		tree   = func(steps ...nodes.Node) nodes.TreeDef { return nodes.Tree("t", steps...) }
		senior = func(c nodes.Context) bool { return level.Get(c) >= 10 }
		picky  = tree(nodes.Await("hit", "hit", nodes.When(func(_ nodes.Context, e events.Event) bool {
			return e.Data.Get("damage").Int() > 50
		})), done)
		first = nodes.Tree("first", talk, set("give", key, true))

		debt  = nodes.StateVar("debt", 0)
		loan  = tree(set("borrow", debt, 10), nodes.WaitUntil("paid", func(c nodes.Context) bool { return debt.Get(c) == 0 }))
		repay = nodes.Exec("repay", func(c nodes.Context) error {
			if debt.Get(c) > 0 {
				debt.Set(c, debt.Get(c)-10)
			}
			return nil
		})
		owing = nodes.When(func(c nodes.Context, _ events.Event) bool { return debt.Get(c) >= 0 })
		party = nodes.StateVar[events.Owner]("party", "")
		tell  = tree(talk, nodes.Send("tell", party.Get, "talked", nil))
		roll  = nodes.Request("roll", "roll", nil, time.Minute, func(c nodes.Context, _ bool, data events.Value) {
			tally.Set(c, int(data.Get("n").Int()))
		})
		rolled = nodes.WaitUntil("rolled", func(c nodes.Context) bool { return tally.Get(c) > 0 })
	)
	for name, c := range map[string]struct {
		defs game
		want []string
	}{
		"large counts": {game{tree(nodes.All("all", count("a", 1000), count("b", 1000), count("c", 1000)), done)}, nil},
		"a count in a lambda": {game{tree(nodes.Race("race",
			nodes.Forever("loop", nodes.Sequence(nodes.Await("hit", "hit"),
				nodes.Exec("add", func(c nodes.Context) error { tally.Set(c, tally.Get(c)+1); return nil }))),
			nodes.WaitUntil("enough", func(c nodes.Context) bool { return tally.Get(c) >= 1000 })), done)}, nil},
		"for ever":      {game{tree(nodes.Forever("loop", talk))}, nil},
		"play time":     {game{tree(nodes.Selector(nodes.PlayTimeout("limit", time.Hour, never), done))}, nil},
		"both replies":  {game{tree(nodes.Selector(nodes.Sequence(nodes.Request("pay", "pay", nil, time.Second), talk), done))}, nil},
		"game variable": {game{level, tree(nodes.If(senior, talk), nodes.WaitUntil("grown", senior), done)}, nil},
		"chance":        {game{tree(nodes.RandomSelector("pick", nodes.Option("a", 1, talk), nodes.Option("b", 1, done)))}, nil},
		"a cooldown": {game{tree(nodes.Repeat("twice", 2, nodes.UntilSuccess("retry",
			nodes.Sequence(talk, nodes.Cooldown("rest", time.Hour, nodes.Emit("gift", "gift", nil))))), done)}, nil},
		"a deadline in a lambda": {game{tree(nodes.Ticker("dusk", time.Minute, func(c nodes.Context) bool { return c.Now().Hour() == 20 }), done)}, nil},
		"a stage":                {game{tree(nodes.WaitUntil("door", key.Get), done).After(first), first}, nil},
		"hints":                  {game{chat{}}, nil},
		"a sample":               {game{picky, explore.Sample("t", explore.Event("hit", events.Data{"damage": 99}))}, nil},

		"an unreachable node":     {game{tree(nodes.Selector(talk, done))}, []string{"unreached t/selector[0]/done false"}},
		"a fault":                 {game{tree(talk, broken)}, []string{"fault t/broken true"}},
		"stuck for ever":          {game{tree(nodes.Forever("loop", nodes.Sequence(talk, never)))}, []string{"soft-lock t/loop/sequence[0]/never true"}},
		"a loop with no exit":     {game{tree(nodes.UntilFail("loop", nodes.Sequence(talk, count("a", 2))))}, []string{"soft-lock t/loop/sequence[0]/talk true"}},
		"past the bounds":         {game{tree(count("a", 1e9))}, []string{"no ending t/a false"}},
		"another tree's variable": {game{tree(nodes.WaitUntil("door", key.Get)), first}, nil},
		"a variable that another tree only clears": {
			game{tree(nodes.WaitUntil("door", key.Get)), nodes.Tree("thief", set("take", key, false))}, []string{"soft-lock t/door false"},
		},
		"a made-up reply": {
			game{tree(nodes.Selector(nodes.Sequence(roll, rolled), done))},
			[]string{"blind t/selector[0]/sequence[0]/roll false", "soft-lock t/selector[0]/sequence[0]/rolled false"},
		},
		"a debt that nobody repays":       {game{loan, nodes.Tree("work", talk)}, []string{"soft-lock t/paid true"}},
		"a debt that another tree repays": {game{loan, nodes.Tree("work", talk, repay)}, nil},
		"a debt that a filter reads": {
			game{loan, nodes.Tree("work", nodes.Await("job", "job", owing)), explore.Sample("work", explore.Event("job", nil))},
			[]string{"soft-lock t/paid false"},
		},
		"a party that nobody sets":       {game{tell}, []string{"fault t/tell true"}},
		"a party that the game sets":     {game{party.GameSet(), tell}, []string{"fault t/tell false"}},
		"a party that another tree sets": {game{tell, nodes.Tree("join", set("join", party, "party.1"))}, []string{"fault t/tell false"}},

		"a When filter":  {game{picky}, []string{"blind t/hit false", "soft-lock t/hit false", "unreached t/done false"}},
		"missing params": {game{tree(broken).Needs(tally)}, []string{"blind t false", "fault t/broken false"}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, f := range run(t, c.defs...) {
				got = append(got, fmt.Sprint(f.Kind, " ", f.Path, " ", f.Proven()))
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestOneSeedGivesOneReport(t *testing.T) {
	defs := game{nodes.Tree("t",
		nodes.WaitBetween("nap", time.Second, time.Hour),
		nodes.WaitUntil("never", func(nodes.Context) bool { return false }),
	), vault(nodes.TreeVar("key", false))}
	report := func(seed uint64) explore.Report {
		r, err := explore.Run(defs, explore.Config{Seed: seed})
		require.NoError(t, err)
		return r
	}
	assert.Equal(t, report(7), report(7))
	assert.NotEqual(t, report(7).Findings[0].Steps, report(8).Findings[0].Steps)
}

func TestBadSamplesAreRefused(t *testing.T) {
	_, err := explore.Run(game{chat{}, explore.Sample("chit"), explore.Sample("chat", explore.Event("a b", nil))}, explore.Config{})
	require.ErrorContains(t, err, `sample for "chit": no tree is named "chit": did you mean "chat"?`)
	require.ErrorContains(t, err, `sample for "chat": event "a b"`)
}
