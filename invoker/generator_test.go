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
)

// A generator makes random definitions.
type generator struct {
	t          *rapid.T
	ids, depth int
	// open counts, by owner and guard, the calls to Init less those to Exit.
	open map[string]int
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
		{"race", true, func(g *generator, id string) nodes.Node { return nodes.Race(id, g.children()...) }},
		{"guard", true, (*generator).guard},
		{"await broadcast", false, func(g *generator, id string) nodes.Node {
			return nodes.Await(id, draw(g, someName), nodes.Broadcast(), nodes.Times(g.upTo(2)), nodes.Handle(keepOrReject))
		}},
		{"wait", false, func(g *generator, id string) nodes.Node { return nodes.Wait(id, draw(g, someSpan)) }},
		{"random wait", false, func(g *generator, id string) nodes.Node { return nodes.WaitBetween(id, 0, draw(g, someSpan)) }},
		{"emit", false, func(_ *generator, id string) nodes.Node {
			roll := func(c nodes.Context) any { return c.Rand().Int64() }
			return nodes.Emit(id, events.RewardGrant, events.Data{"score": score, "note": note, "roll": roll})
		}},
		{"loop", true, func(g *generator, id string) nodes.Node { return loop{id, int64(g.upTo(3)), g.child()} }},
		{"selector", true, func(g *generator, _ string) nodes.Node { return nodes.Selector(g.children()...) }},
		{"all", true, func(g *generator, id string) nodes.Node { return nodes.All(id, g.children()...) }},
		{"any", true, func(g *generator, id string) nodes.Node { return nodes.Any(id, g.children()...) }},
		{"exhaust", true, func(g *generator, id string) nodes.Node { return nodes.Exhaust(id, g.children()...) }},
		{"await filtered", false, func(g *generator, id string) nodes.Node {
			return nodes.Await(id, draw(g, someName), nodes.Where("n", g.upTo(2)), nodes.Handle(keepOrReject))
		}},
		{"meter", false, func(g *generator, id string) nodes.Node { return meter{id, draw(g, someName), draw(g, someSpan)} }},
		{"ask", false, func(g *generator, id string) nodes.Node { return ask{id, draw(g, someSpan)} }},
		{"play", false, func(g *generator, id string) nodes.Node { return play{id, draw(g, someSpan)} }},
		{"count", false, func(_ *generator, id string) nodes.Node {
			return do(id, func(c nodes.Context) { score.Set(c, score.Get(c)+1) })
		}},
		{"raise", false, func(g *generator, id string) nodes.Node {
			name := draw(g, someName)
			return do(id, func(c nodes.Context) { c.Raise(name, events.Data{"n": 1}) })
		}},
		{"send", false, func(g *generator, id string) nodes.Node {
			to, name := draw(g, someOwner), draw(g, someName)
			return do(id, func(c nodes.Context) { c.Send(to, name, events.Data{"n": 2, "token": c.Token()}) })
		}},
		{"broadcast", false, func(g *generator, id string) nodes.Node {
			name := draw(g, someName)
			return do(id, func(c nodes.Context) { c.Broadcast(name, events.Data{"at": c.Now()}) })
		}},
		{"failure", false, func(_ *generator, id string) nodes.Node { return failure(id) }},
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
	return children
}

func (g *generator) child() nodes.Node {
	g.ids++
	g.depth++
	defer func() { g.depth-- }()
	fit := slices.DeleteFunc(makers(), func(m maker) bool { return m.parent && g.depth > 3 })
	// rapid favours small numbers; the shift spreads them over the whole table.
	m := fit[(g.upTo(len(fit))+g.ids*7)%len(fit)]
	g.t.Logf("%*s%s n%d", 2*g.depth, "", m.kind, g.ids)
	return m.make(g, fmt.Sprint("n", g.ids))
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
