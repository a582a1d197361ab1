package invoker_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A sketch is a tree that can be edited. Its ids begin with "p", and a rename adds an "x".
type sketch struct {
	kind, id, event string
	n               int
	// stock is a whole subtree from the generator, for the kind of that name.
	stock    nodes.Node
	children []*sketch
}

var (
	someLeaf      = rapid.SampledFrom([]string{"await", "await", "broadcast", "pay", "pay", "tell", "wait", "ask", "stock"})
	someContainer = rapid.SampledFrom([]string{"all", "race", "quorum", "sequence", "selector", "finally", "timeout", "guard", "repeat", "random"})
)

func (g *generator) blank(kind string) *sketch {
	g.ids++
	return &sketch{kind: kind, id: fmt.Sprint("p", g.ids), event: draw(g, someName), n: g.upTo(3)}
}

func (g *generator) sketch(depth int) *sketch {
	if depth > 0 && draw(g, rapid.Bool()) {
		return g.fill(g.blank(draw(g, someContainer)), depth-1)
	}
	s := g.blank(draw(g, someLeaf))
	if s.kind == "stock" {
		g.labels, g.depth = nil, 2
		s.stock = g.child()
	}
	return s
}

func (g *generator) fill(s *sketch, depth int) *sketch {
	for range 1 + g.upTo(2) {
		s.children = append(s.children, g.sketch(depth))
	}
	return s
}

func (s *sketch) String() string { return fmt.Sprint(s.kind, ":", s.id, "*", s.n, s.children) }

func (s *sketch) all() []*sketch {
	all := []*sketch{s}
	for _, child := range s.children {
		all = append(all, child.all()...)
	}
	return all
}

func (s *sketch) node() nodes.Node {
	var children []nodes.Node
	var options []nodes.RandomOption
	for _, child := range s.children {
		n := child.node()
		children, options = append(children, n), append(options, nodes.Option(stem(child.id), 1, n))
	}
	body, n := nodes.Sequence(children...), int64(s.n)
	return map[string]nodes.Node{
		"await":     nodes.Await(s.id, s.event, nodes.Times(s.n)),
		"broadcast": nodes.Await(s.id, s.event, nodes.Times(s.n), nodes.Broadcast()),
		"pay":       nodes.Emit(s.id, events.RewardGrant, nil),
		"tell":      nodes.Emit(s.id, "tell", nil),
		"wait":      nodes.Wait(s.id, time.Duration(n)*time.Second),
		"ask":       nodes.Request(s.id, "ask", nil, time.Minute),
		"stock":     nodes.Named(s.id, s.stock),
		"all":       nodes.All(s.id, children...),
		"race":      nodes.Race(s.id, children...),
		"quorum":    nodes.AtLeast(s.id, min(s.n, len(children)), children...),
		"sequence":  body,
		"selector":  nodes.Selector(children...),
		"finally":   nodes.Finally(s.id, body, func(nodes.Context, nodes.Status) {}),
		"timeout":   nodes.Timeout(s.id, time.Duration(n)*time.Minute, body),
		"guard":     nodes.Guard(s.id, func(c nodes.Context) bool { return score.Get(c)+1 != n }, body),
		"repeat":    nodes.Repeat(s.id, s.n, body),
		"random":    nodes.RandomSelector(s.id, options...),
	}[s.kind]
}

func stem(id string) string { return strings.TrimRight(id, "x") }

// edit makes one change somewhere below top.
func (g *generator) edit(top *sketch) {
	parent := g.container(top)
	i := g.upTo(len(parent.children)) - 1
	child, spare := parent.children[i], len(parent.children) > 1
	switch how := g.upTo(6); {
	case how == 1:
		wrapper := g.blank(draw(g, someContainer))
		wrapper.children, parent.children[i] = []*sketch{child}, wrapper
	case how == 2 && child.children != nil:
		parent.children = slices.Replace(parent.children, i, i+1, child.children...)
	case how == 3 && spare:
		parent.children = slices.Delete(parent.children, i, i+1)
	case how == 4 && spare:
		parent.children = slices.Delete(parent.children, i, i+1)
		g.insert(top, child)
	case how == 5:
		child.n = g.upTo(3)
	default:
		g.insert(top, g.sketch(1))
	}
}

func (g *generator) container(top *sketch) *sketch {
	return draw(g, rapid.SampledFrom(slices.DeleteFunc(top.all(), func(s *sketch) bool { return s.children == nil })))
}

func (g *generator) insert(top, child *sketch) {
	parent := g.container(top)
	parent.children = slices.Insert(parent.children, g.upTo(len(parent.children)+1)-1, child)
}

// migration returns steps that mostly concern the nodes at which there are saves, and
// whether they may lead back over effects, as a Goto may.
func (g *generator) migration(top *sketch, at []string) (steps []nodes.MigrationStep, back bool) {
	for range g.upTo(4) - 1 {
		from, to := draw(g, rapid.SampledFrom(at)), draw(g, rapid.SampledFrom(top.all()))
		switch g.upTo(8) {
		case 1:
			steps, to.id = append(steps, nodes.RenameNode(to.id, to.id+"x")), to.id+"x"
		case 7:
			steps, back = append(steps, nodes.Restart(from)), true
		case 8:
			steps = append(steps, nodes.Retire(from))
		default:
			steps, back = append(steps, nodes.MoveTo(from, to.id)), true
		}
	}
	return steps, back
}

// An audit follows the nodes of a sketch by id, since a patch changes their paths.
type audit struct {
	// open counts Init less Exit, and runs each Init, by owner and id.
	open, runs map[[2]string]int
	wrong      []string
}

func (a *audit) note(t invoker.Trace) {
	at := [2]string{string(t.Owner), stem(t.Path[strings.LastIndex(t.Path, "/")+1:])}
	switch mine := strings.HasPrefix(at[1], "p") && !strings.Contains(at[1], "["); {
	case t.Kind == invoker.TraceFault && !strings.Contains(t.Err.Error(), "bad luck"):
		a.wrong = append(a.wrong, fmt.Sprint(at, t.Err))
	case mine && t.Kind == invoker.TraceInit:
		a.open[at]++
		a.runs[at]++
	case mine && t.Kind == invoker.TraceExit:
		a.open[at]--
	}
	if open := a.open[at]; open < 0 || open > 1 {
		a.wrong = append(a.wrong, fmt.Sprint(at, " is open ", open, " times"))
	}
}

// save returns an owner's one saved tree, if it has one.
func (w *driver) save(o events.Owner) (tree *record.Tree, aside bool) {
	saved, err := record.ReadOwner(w.store, o)
	require.NoError(w.t, err)
	if len(saved.Trees) == 0 {
		return nil, false
	}
	return &saved.Trees[0], saved.IsAside(0)
}

// requireWaiting checks that every running node waits, or runs a child that does, and that
// each branch of a parallel node is either running or in its tally.
func requireWaiting(t require.TestingT, saved *record.Tree, shape []record.ShapeNode) {
	for _, n := range saved.Nodes {
		at := slices.IndexFunc(shape, func(s record.ShapeNode) bool { return s.ID == n.ID })
		children, running := 0, map[int]bool{}
		for i := at + 1; i < len(shape) && shape[i].Depth > shape[at].Depth; i++ {
			if shape[i].Depth == shape[at].Depth+1 {
				children++
			}
			if slices.ContainsFunc(saved.Nodes[1:], func(m record.Node) bool { return m.ID == shape[i].ID }) {
				running[children] = true
			}
		}
		if shape[at].Concurrent {
			require.Len(t, running, children-int(n.State.Index(0).Int()+n.State.Index(1).Int()), n.ID)
		} else if !shape[at].Waits {
			require.Len(t, running, 1, n.ID)
		}
	}
}

func TestAPatchedSaveGoesOnSoundlyOrIsSetAside(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 4 { // many edits miss the saves
			playPatch(&generator{t: t, open: map[string]int{}})
		}
	})
}

func playPatch(g *generator) {
	t, top := g.t, g.fill(g.blank("sequence"), 3)
	a := audit{open: map[[2]string]int{}, runs: map[[2]string]int{}}
	w := newWorld(t, invoker.Config{Trace: a.note}, &store{}, []nodes.Definition{score, revision(1, top.node())})
	play := func(moves int, after func()) {
		for range moves {
			g.move([]string{"none"})(w)
			w.pass(0)
			after()
		}
	}
	looped := map[string]bool{}
	noteLoops := func() {
		t.Log(top)
		for _, s := range top.all() {
			for _, below := range s.all() {
				looped[stem(below.id)] = looped[stem(below.id)] || s.kind == "repeat"
			}
		}
	}

	noteLoops()
	for _, o := range cast {
		w.start(o, "t")
	}
	play(g.upTo(12), func() {})
	before, at := map[events.Owner]*record.Tree{}, []string{"nowhere"}
	for _, o := range cast {
		if before[o], _ = w.save(o); before[o] != nil {
			for _, n := range before[o].Nodes[1:] {
				at = slices.Insert(at, 0, n.ID)
			}
		}
	}

	for range g.upTo(3) {
		g.edit(top)
	}
	steps, back := g.migration(top, at)
	noteLoops()
	w.restart(score, revision(2, top.node()), nodes.Migrate("t", 1, steps...))
	w.migrate()
	check := func() {
		require.Empty(t, a.wrong)
		for _, o := range cast {
			if saved, aside := w.save(o); aside {
				saved.Kept = nil // all that may change while it is set aside
				require.Equal(t, before[o], saved)
			} else if saved != nil {
				requireWaiting(t, saved, w.Shapes()[0].Nodes)
			}
		}
	}
	check()
	play(15, check)

	for _, o := range cast {
		w.send(o, events.Offline, "") // an online owner is in the listener index
		_, aside := w.save(o)
		if !aside {
			w.stop(o, "t")
		}
		// A node that the patch removed has no code left to exit by.
		for _, s := range top.all() {
			at := [2]string{string(o), stem(s.id)}
			require.True(t, aside || a.open[at] == 0, "%v has had no Exit", at)
			if once := s.kind == "pay" || s.kind == "tell" && !back; once && !looped[at[1]] {
				require.LessOrEqual(t, a.runs[at], 1, at)
			}
		}
	}
	check()
	w.restart(score, nodes.RetireTree("t"))
	w.migrate()
	w.pass(0)
	for _, prefix := range []string{record.TimerPrefix, record.ListenerPrefix, record.AsidePrefix, record.BroadcastPrefix} {
		require.Zero(t, w.store.count(prefix), prefix)
	}
}
