package invoker_test

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// The vocabulary is small, so that random events often meet random listeners.
var (
	someOwner = rapid.SampledFrom([]events.Owner{ann, bob, "party.1"})
	someName  = rapid.SampledFrom([]string{"a", "b"})
	someSpan  = rapid.SampledFrom([]time.Duration{time.Second, 2 * time.Second, 5 * time.Second, time.Minute})

	score = nodes.StateVar[int64]("score", 0).GameSet()
	note  = nodes.TreeVar("note", events.Value{})
	given = nodes.TreeVar[int64]("given", 0)
)

// A generator makes random definitions.
type generator struct {
	t          *rapid.T
	ids, depth int
	// open counts, by owner and guard, the calls to Init less those to Exit.
	open map[string]int
	// labels are the ids that a Goto made now may name.
	labels []string
}

// A maker makes one kind of node. A kind joins the property tests by having a
// row in makers.
type maker struct {
	kind string
	// parent marks a maker that calls child or children.
	parent bool
	make   func(g *generator, id string) nodes.Node
}

// makers is a function because its rows lead back to it.
func makers() []maker {
	return []maker{
		{"await", false, func(g *generator, id string) nodes.Node {
			return nodes.Await(id, draw(g, someName), nodes.Times(g.upTo(2)))
		}},
		{"sequence", true, func(g *generator, _ string) nodes.Node { return nodes.Sequence(g.children()...) }},
		{"race", true, func(g *generator, id string) nodes.Node { return nodes.Race(id, g.branches()...) }},
		{"exiter", true, (*generator).guard},
		{"await broadcast", false, func(g *generator, id string) nodes.Node {
			return nodes.Await(id, draw(g, someName), nodes.Broadcast(), nodes.Times(g.upTo(2)), nodes.Handle(keepOrReject))
		}},
		{"wait", false, func(g *generator, id string) nodes.Node { return nodes.Wait(id, draw(g, someSpan)) }},
		{"random wait", false, func(g *generator, id string) nodes.Node { return nodes.WaitBetween(id, 0, draw(g, someSpan)) }},
		{"emit", false, func(_ *generator, id string) nodes.Node {
			roll := func(c nodes.Context) any { return c.Rand().Int64() }
			return nodes.Emit(id, events.RewardGrant, events.Data{"score": score, "note": note, "roll": roll})
		}},
		{"selector", true, func(g *generator, _ string) nodes.Node { return nodes.Selector(g.children()...) }},
		{"all", true, func(g *generator, id string) nodes.Node { return nodes.All(id, g.branches()...) }},
		{"any", true, func(g *generator, id string) nodes.Node { return nodes.Any(id, g.branches()...) }},
		{"exhaust", true, func(g *generator, id string) nodes.Node { return nodes.Exhaust(id, g.branches()...) }},
		{"await filtered", false, func(g *generator, id string) nodes.Node {
			return nodes.Await(id, draw(g, someName), nodes.Where("n", g.upTo(2)), nodes.Handle(keepOrReject))
		}},
		{"meter", false, func(g *generator, id string) nodes.Node { return meter{id, draw(g, someName), draw(g, someSpan)} }},
		{"request", false, func(g *generator, id string) nodes.Node {
			keep := func(c nodes.Context, _ bool, data events.Value) { note.Set(c, data) }
			return nodes.Request(id, "ask", events.Data{"given": given}, draw(g, someSpan), keep)
		}},
		{"at least", true, func(g *generator, id string) nodes.Node {
			branches := g.branches()
			return nodes.AtLeast(id, g.upTo(len(branches)), branches...)
		}},
		{"goto", false, (*generator).jump},
		{"named", true, func(g *generator, id string) nodes.Node {
			g.labels = append(g.labels, id)
			return nodes.Named(id, g.child())
		}},
		{"subtree", true, (*generator).subtree},
		{"export", false, func(_ *generator, id string) nodes.Node {
			return do(id, func(c nodes.Context) { given.Export(c, given.GetOr(c, 7)+1) })
		}},
		{"computed wait", false, func(_ *generator, id string) nodes.Node {
			return nodes.WaitFor(id, func(c nodes.Context) time.Duration { return time.Duration(score.Get(c)) * time.Second })
		}},
		{"wait until", false, func(g *generator, id string) nodes.Node { return nodes.WaitUntil(id, g.test()) }},
		{"ticker", false, func(g *generator, id string) nodes.Node { return nodes.Ticker(id, draw(g, someSpan), g.test()) }},
		{"poll", false, func(g *generator, id string) nodes.Node {
			return nodes.Poll(id, draw(g, someSpan), func(c nodes.Context) nodes.Status { return nodes.Status(c.Rand().IntN(3)) })
		}},
		{"condition", false, func(g *generator, id string) nodes.Node { return nodes.Condition(id, g.test()) }},
		{"if", true, func(g *generator, _ string) nodes.Node { return nodes.If(g.test(), g.child()) }},
		{"if else", true, func(g *generator, _ string) nodes.Node { return nodes.IfElse(g.test(), g.child(), g.child()) }},
		{"switch", true, func(g *generator, _ string) nodes.Node {
			return nodes.Switch(score.Get, nodes.Case[int64](0, g.child()), nodes.Case[int64](1, g.child()), nodes.Default[int64](g.child()))
		}},
		{"random", true, (*generator).random},
		{"repeat", true, func(g *generator, id string) nodes.Node { return nodes.Repeat(id, g.upTo(3), g.child()) }},
		{"forever", true, func(g *generator, id string) nodes.Node { return nodes.Forever(id, g.paced(id)) }},
		{"until success", true, func(g *generator, id string) nodes.Node { return nodes.UntilSuccess(id, g.paced(id)) }},
		{"until fail", true, func(g *generator, id string) nodes.Node { return nodes.UntilFail(id, g.paced(id)) }},
		{"invert", true, func(g *generator, _ string) nodes.Node { return nodes.Invert(g.child()) }},
		{"timeout", true, func(g *generator, id string) nodes.Node { return nodes.Timeout(id, draw(g, someSpan), g.child()) }},
		{"play timeout", true, func(g *generator, id string) nodes.Node { return nodes.PlayTimeout(id, draw(g, someSpan), g.child()) }},
		{"cooldown", true, func(g *generator, id string) nodes.Node { return nodes.Cooldown(id, draw(g, someSpan), g.child()) }},
		{"guard", true, func(g *generator, id string) nodes.Node { return nodes.Guard(id, g.test(), g.child()) }},
		{"finally", true, func(g *generator, id string) nodes.Node {
			return nodes.Finally(id, g.child(), func(c nodes.Context, why nodes.Status) {
				c.Emit("finally", events.Data{"why": why.String(), "given": given.Get(c)})
			})
		}},
		{"count", false, func(_ *generator, id string) nodes.Node {
			return do(id, func(c nodes.Context) { score.Set(c, score.Get(c)+1) })
		}},
		{"raise", false, func(g *generator, id string) nodes.Node {
			name := draw(g, someName)
			return do(id, func(c nodes.Context) { c.Raise(name, events.Data{"n": 1}) })
		}},
		{"send", false, func(g *generator, id string) nodes.Node {
			token := func(c nodes.Context) any { return c.Token() }
			return nodes.Send(id, nodes.To(draw(g, someOwner)), draw(g, someName), events.Data{"n": 2, "token": token})
		}},
		{"broadcast", false, func(g *generator, id string) nodes.Node {
			name := draw(g, someName)
			return do(id, func(c nodes.Context) { c.Broadcast(name, events.Data{"at": c.Now()}) })
		}},
		{"fail", false, func(_ *generator, id string) nodes.Node { return nodes.Fail(id) }},
		{"fault", false, func(_ *generator, id string) nodes.Node { return do(id, sometimesPanic) }},
	}
}

func keepOrReject(c nodes.Context, e events.Event) error {
	if e.Data.Is("n", events.Int(3)) {
		return errors.New("three")
	}
	note.Set(c, e.Data.Value())
	return nil
}

func sometimesPanic(c nodes.Context) {
	if c.Rand().IntN(3) == 0 {
		panic("bad luck")
	}
}

func draw[T any](g *generator, from *rapid.Generator[T]) T { return from.Draw(g.t, "") }

// upTo draws from 1 to n.
func (g *generator) upTo(n int) int { return draw(g, rapid.IntRange(1, n)) }

// definitions returns trees named t0, t1 and so on, some of them stages.
func (g *generator) definitions() (defs []nodes.Definition, names []string) {
	var trees []nodes.TreeDef
	for i := range g.upTo(4) {
		g.labels = nil
		tree := nodes.Tree(fmt.Sprint("t", i), g.children()...)
		if i > 0 && draw(g, rapid.Bool()) {
			tree = tree.After(draw(g, rapid.SampledFrom(trees)))
		}
		trees, defs, names = append(trees, tree), append(defs, tree), append(names, tree.Name())
	}
	return append(defs, score), names
}

func (g *generator) children() []nodes.Node {
	children := make([]nodes.Node, g.upTo(4))
	for i := range children {
		children[i] = g.child()
	}
	// A Goto names only what was made before it, so this is what makes jumps forward.
	if draw(g, rapid.Bool()) {
		slices.Reverse(children)
	}
	return children
}

// branches are children that do not jump into each other.
func (g *generator) branches() []nodes.Node {
	branches := make([]nodes.Node, g.upTo(4))
	outside, all := slices.Clip(g.labels), slices.Clone(g.labels)
	for i := range branches {
		g.labels = outside
		branches[i] = g.child()
		all = append(all, g.labels[len(outside):]...)
	}
	g.labels = all
	return branches
}

// paced is a body for an endless loop that does not spend the step's budget.
func (g *generator) paced(id string) nodes.Node {
	return nodes.Sequence(nodes.Wait(id+".pace", draw(g, someSpan)), g.child())
}

func (g *generator) test() func(nodes.Context) bool {
	n := int64(g.upTo(3))
	return func(c nodes.Context) bool { return (score.Get(c)+given.Get(c)+n)%3 != 0 }
}

// jump leaves it to chance, so that cycles end.
func (g *generator) jump(id string) nodes.Node {
	if len(g.labels) == 0 {
		return nodes.Fail(id)
	}
	mostly := func(c nodes.Context) bool { return c.Rand().IntN(4) > 0 }
	return nodes.If(mostly, nodes.Goto(draw(g, rapid.SampledFrom(g.labels))))
}

func (g *generator) subtree(id string) nodes.Node {
	outside := g.labels
	g.labels = nil
	tree := nodes.Tree("inner", g.children()...).Needs(given)
	g.labels = outside
	return nodes.Sequence(nodes.Subtree(id+".first", tree, events.Data{"given": score}), nodes.Subtree(id+".second", tree, events.Data{"given": 1}))
}

func (g *generator) random(id string) nodes.Node {
	var options []nodes.RandomOption
	for i, child := range g.children() {
		options = append(options, nodes.Option(fmt.Sprint("o", i), float64(g.upTo(3)), child))
	}
	if draw(g, rapid.Bool()) {
		options = append(options, nodes.NoRepeats())
	}
	return nodes.RandomSelector(id, options...)
}

func (g *generator) child() nodes.Node {
	g.ids++
	g.depth++
	defer func() { g.depth-- }()
	fit := slices.DeleteFunc(makers(), func(m maker) bool { return m.parent && g.depth > 3 })
	// rapid favours small numbers; the shift spreads them over the whole table.
	m := fit[(g.upTo(len(fit))+g.ids*7)%len(fit)]
	g.t.Logf("%*s%s n%d", 2*g.depth, "", m.kind, g.ids)
	node := m.make(g, fmt.Sprint("n", g.ids))
	if id := node.Spec().ID; id != "" {
		g.labels = append(g.labels, id)
	}
	// Jumps meet every other kind, so they get more than one row's share.
	if g.upTo(8) == 8 {
		g.ids++
		return nodes.Sequence(node, g.jump(fmt.Sprint("n", g.ids)))
	}
	return node
}

func (g *generator) guard(id string) nodes.Node {
	faulty := draw(g, rapid.Bool())
	return guard{
		id: id, child: g.child(),
		init: func(f nodes.Frame) { g.open[string(f.Owner())+" "+id]++ },
		exit: func(f nodes.Frame, why nodes.Status) {
			g.open[string(f.Owner())+" "+id]--
			f.Emit("exit", events.Data{"node": id, "why": why.String()})
			if faulty {
				sometimesPanic(f)
			}
		},
	}
}
