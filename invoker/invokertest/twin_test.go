package invokertest_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
)

func quest(node nodes.Node) []nodes.Definition {
	return []nodes.Definition{nodes.Tree("quest", node, nodes.Emit("pay", "reward.grant", nil))}
}

func closure(done func(count int) bool) nodes.Node {
	count := 0
	return nodes.Await("count", "kill", nodes.When(func(nodes.Context, events.Event) bool {
		count++
		return done(count)
	}))
}

// A tally counts kills, as it should, in its frame.
type tally struct{ want int }

var counted nodes.NodeState[int]

func (tally) Spec() nodes.Spec {
	return nodes.Spec{Kind: "tally", ID: "count", Keeps: true, Events: []nodes.Subscription{{Name: "kill"}}}
}

func (tally) Init(nodes.Frame) nodes.Status { return nodes.Running }

func (n tally) HandleEvent(f nodes.Frame, _ events.Event) nodes.Status {
	counted.Set(f, counted.Get(f)+1)
	return n.status(counted.Get(f))
}

func (n tally) status(count int) nodes.Status {
	if count < n.want {
		return nodes.Running
	}
	return nodes.Success
}

// A leakyTally counts them in its own field.
type leakyTally struct {
	tally
	count int
}

func (n *leakyTally) Init(nodes.Frame) nodes.Status {
	n.count = 0
	return nodes.Running
}

func (n *leakyTally) HandleEvent(nodes.Frame, events.Event) nodes.Status {
	n.count++
	return n.status(n.count)
}

func TestCustomNodeSavesAndResumes(t *testing.T) {
	build := func() []nodes.Definition { return quest(tally{want: 3}) }
	before := invokertest.Rebuilding(t, build).Start("quest").SendN(2, "kill").ExpectNothing()
	invokertest.Rebuilding(t, build, invokertest.From(before.Snapshot())).Send("kill").Expect("reward.grant")
}

func TestHiddenCountersAreCaught(t *testing.T) {
	for name, counter := range map[string]func(n int) nodes.Node{
		"at least": func(n int) nodes.Node { return closure(func(count int) bool { return count >= n }) },
		"exactly":  func(n int) nodes.Node { return closure(func(count int) bool { return count == n }) },
		"every":    func(n int) nodes.Node { return closure(func(count int) bool { return count%n == 0 }) },
		"field":    func(n int) nodes.Node { return &leakyTally{tally: tally{want: n}} },
	} {
		for n := 2; n <= 5; n++ {
			t.Run(fmt.Sprint(name, " ", n), func(t *testing.T) {
				build := func() []nodes.Definition { return quest(counter(n)) }
				play := func(s *invokertest.Story) { s.Start("quest").SendN(n, "kill").Expect("reward.grant") }

				play(invokertest.New(t, build(), invokertest.WithoutRestarts()))

				shared := failures(t, func(t testing.TB) { play(invokertest.New(t, build())) })
				assert.Regexp(t, `differs at step \d: player.1 gets kill\nin the commands`, shared)

				rebuilt := failures(t, func(t testing.TB) { play(invokertest.Rebuilding(t, build)) })
				assert.Contains(t, rebuilt, fmt.Sprintf("restarts after every step differs at step %d: player.1 gets kill", n+1))
				assert.Contains(t, rebuilt, "the other:  none")
			})
		}
	}
}

func TestOutsideInfluenceIsCaught(t *testing.T) {
	// Two readings of a coarse clock could be equal.
	nextInstant := func() int64 {
		start := time.Now().UnixNano()
		for {
			if now := time.Now().UnixNano(); now != start {
				return now
			}
		}
	}
	stamp := nodes.StateVar("stamp", int64(0))
	for name, read := range map[string]func() int64{"time.Now": nextInstant, "math/rand": rand.Int64} {
		for where, node := range map[string]nodes.Node{
			"in the commands\n  this story: told":      nodes.Emit("tell", "told", events.Data{"n": func(nodes.Context) any { return read() }}),
			"player.1\n  this story: variable stamp =": nodes.Exec("keep", func(c nodes.Context) error { stamp.Set(c, read()); return nil }),
			"this story: quest/nap timer =":            nodes.WaitFor("nap", func(nodes.Context) time.Duration { return time.Duration(read() % 1e15) }),
		} {
			got := failures(t, func(t testing.TB) { invokertest.New(t, quest(node)).Start("quest") })
			assert.Contains(t, got, "differs at step 1", name)
			assert.Contains(t, got, where, name)
		}
	}
}

// A census is an extension that keeps its count where no save can see it.
type census struct{ seen int }

func (census) Define(r nodes.Registry) {
	r.Extension("census", func() nodes.Extension { return &census{} })
}

func (c *census) Hooks() (nodes.Hooks, error) {
	return nodes.Hooks{
		Seen:    func(nodes.Scope) { c.seen++ },
		Queries: map[string]func(nodes.Scope) (any, error){"seen": func(nodes.Scope) (any, error) { return c.seen, nil }},
	}, nil
}

func TestHiddenStateInAQueryIsCaught(t *testing.T) {
	got := failures(t, func(t testing.TB) {
		invokertest.New(t, []nodes.Definition{census{}}).Send("talk").Query("seen", new(int))
	})
	assert.Contains(t, got, "query seen differs after a restart:\n  this story: 1\n  the other:  0")
}

func TestHiddenCounterThatIsResetIsCaught(t *testing.T) {
	n := 0
	defs := quest(nodes.Sequence(
		nodes.Exec("reset", func(nodes.Context) error { n = 0; return nil }),
		nodes.Await("count", "kill", nodes.Times(3), nodes.Handle(func(nodes.Context, events.Event) error { n++; return nil })),
		nodes.Await("report", "talk"),
		nodes.Condition("enough", func(nodes.Context) bool { return n >= 3 }),
	))
	got := failures(t, func(t testing.TB) {
		invokertest.New(t, defs).Start("quest").SendN(3, "kill").Send("talk").Expect("reward.grant")
	})
	assert.Contains(t, got, "out of order, each from its own save, differs at step 5: player.1 gets talk")
}

func TestRebuildingCatchesAValueThatEveryRunOverwritesAlike(t *testing.T) {
	build := func() []nodes.Definition {
		var choice string
		return quest(nodes.Sequence(
			nodes.Await("pick", "choose", nodes.Handle(func(nodes.Context, events.Event) error { choice = "sword"; return nil })),
			nodes.Await("report", "talk"),
			nodes.Condition("armed", func(nodes.Context) bool { return choice == "sword" }),
		))
	}
	got := failures(t, func(t testing.TB) { invokertest.Rebuilding(t, build).Start("quest").Send("choose").Send("talk") })
	assert.Contains(t, got, "restarts after every step differs at step 3: player.1 gets talk")
}
