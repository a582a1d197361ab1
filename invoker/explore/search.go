package explore

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
)

const (
	// walkLength is how many choices one random walk makes.
	walkLength = 200
	// maxWalks is how many walks from a state must fail before it is given up.
	maxWalks = 8
)

// A search plays one tree in one world: nearest states first, and then by random
// walks from those whose ending is still in doubt.
type search struct {
	player
	graph  graph
	moves  moveLister
	random *rand.Rand

	// goal is set if the tree is played for the sake of another, and is then not judged. It
	// picks the endings that go in found, and says when there are enough.
	goal  func(end *state) (keep, done bool)
	found []*state
	done  bool
	// alone keeps it from playing other trees, and helped counts the times that it has.
	alone  bool
	helped int

	// started says that the latest attempt to start the tree worked.
	started bool
	runs    runs

	// landmarks are those that it has got to, and firsts the states at them that cover has yet to expand.
	landmarks map[landmark]bool
	firsts    []*state
}

func (x *explorer) newSearch(t *treeInfo, sandbox *sandbox, owner events.Owner, budget int) *search {
	return &search{
		player: player{observer: &observer{explorer: x, tree: t, owner: owner, items: map[int]bool{}}, sandbox: sandbox, left: budget},
		graph:  graph{byKey: map[string]*state{}},
		moves:  moveLister{explorer: x, tree: t, speculates: t.opaque(), used: t.usedSoFar()},
		random: rand.New(rand.NewPCG(sandbox.seed, 0)), //nolint:gosec // play must repeat
		runs:   runs{count: 1, seen: map[string]bool{}},

		landmarks: map[landmark]bool{},
	}
}

// going reports whether the search has more to find, and more than reserve moves left.
func (s *search) going(reserve int) bool { return !s.done && s.left > reserve }

// run plays the tree from a base, as [search.begin] takes it, and then again for the same owner.
func (s *search) run(base *state) {
	budget := s.left
	s.begin(base)
	s.exhaust()
	if s.replays() {
		s.replay(budget / 4)
	}
}

// exhaust spends half of the moves left on the nearest states, and the rest on walks.
func (s *search) exhaust() {
	budget, starts := s.left, slices.Clone(s.graph.queue)
	for patient := s.patience(budget); len(s.graph.queue) > 0 && s.going(budget/2) && patient(); {
		s.expand(s.graph.pop())
	}
	if s.isBrief() && len(s.graph.queue) > 0 {
		s.cover(starts, budget)
	}
	// Walks add nothing where every move has been tried, and no timer or lambda lies ahead.
	doubtful := s.graph.leadingTo(func(st *state) bool {
		timed := slices.ContainsFunc(st.view.Nodes, func(a exec.ActiveNode) bool { return a.Timer > 0 })
		return !st.expanded || len(st.next) > 0 && (timed || len(st.unseen) > 0)
	})
	patient := s.patience(budget)
	for _, st := range nearestFirst(s.graph.all) {
		if !patient() {
			break
		}
		for ; doubtful[st] && !st.ends && !s.alone && st.walks < maxWalks && s.going(0); st.walks++ {
			s.walk(st, func() bool { return !st.ends })
		}
	}
}

// expand tries every move from a state. If none takes the tree further, it plays other trees.
func (s *search) expand(st *state) {
	if st.expanded {
		return
	}
	st.expanded = true
	for _, m := range s.moves.list(st.view.View) {
		// Every mix of unread variables would use up the budget, so only walks set more than one. A
		// brief search sets few enough.
		if m.speculative && st.speculations > 0 && !s.isBrief() || s.isIdle(st, m) || s.done {
			continue
		}
		// A count is run to its end, so that Times(1000) is one edge.
		s.try(st, m, s.left/2, func(before, after view) bool {
			return before.shape == after.shape && before.counts != after.counts && after.counts != st.view.counts // or it has gone round
		})
	}
	if st.advances || s.alone || s.done {
		return
	}
	for _, end := range s.help(st, st.watched) {
		s.link(st, s.follow(st, script{end.via, end.guesses}))
	}
}

// walk plays at random while wanted is true. Half of the time it repeats a move until the tree
// gets to other nodes, which takes it past counts and deadlines that lambdas keep.
func (s *search) walk(st *state, wanted func() bool) {
	for i := 0; i < walkLength && st != nil && wanted() && s.going(0); i++ {
		s.expand(st)
		moves := slices.DeleteFunc(s.moves.list(st.view.View), func(m move) bool { return s.isIdle(st, m) })
		if len(moves) == 0 {
			return
		}
		m, limit := moves[s.random.IntN(len(moves))], 1
		if s.random.IntN(2) == 0 {
			limit = s.left / 8
		}
		seen := map[string]bool{st.view.key(): true}
		st = s.try(st, m, limit, func(before, after view) bool {
			changed := m.Wait > 0 || !seen[after.key()]
			seen[after.key()] = true
			return before.place == after.place && changed
		})
	}
}

// try makes a move from a state, up to limit times while again allows. It returns
// the state that follows, or nil if the tree ended.
func (s *search) try(from *state, m move, limit int, again func(before, after view) bool) *state {
	s.rewind(from)
	to := &state{parent: from, guesses: union(from.guesses, m.guesses...), speculations: from.speculations, used: from.used, view: from.view}
	if m.speculative {
		to.speculations++
	}
	times := 0
	for more := true; more; {
		after := s.play(m.Step, to.view)
		times++
		more = times < limit && !s.outcome.ended && !s.outcome.lapped && !s.outcome.crashed && again(to.view, after)
		to.view = after
	}
	to.via, to.depth = []Step{m.times(times)}, from.depth+times
	from.unseen = union(from.unseen, s.outcome.unseen...)
	from.reads = union(from.reads, s.outcome.used...)
	if m.To != "" {
		if home := s.explorer.home(s.tree, m.To); home.Nodes[home.index[m.To]].Kind == "request" {
			from.unseen = union(from.unseen, m.guesses...)
		}
	}
	from.advances = from.advances || s.outcome.won || !s.outcome.ended && to.view.place != from.view.place
	to = s.link(from, to)
	s.noteLandmark(to)
	return to
}

// link puts a state that has just been played to in the graph, as arrive does, and joins it to from.
func (s *search) link(from, to *state) *state {
	to = s.arrive(to)
	if to != nil && !slices.Contains(from.next, to) {
		from.next, to.previous = append(from.next, to), append(to.previous, from)
	}
	if s.goal == nil && (s.outcome.ended || s.outcome.lapped) || to != nil && to.ends {
		markBackward([]*state{from}, func(st *state) bool {
			was := st.ends
			st.ends = true
			return !was
		})
	}
	return to
}

// arrive records the outcome of a play, and returns the graph's state for it, or
// nil if the tree is not running.
func (s *search) arrive(st *state) *state {
	s.recordFaults(st)
	s.recordCoverage(st)
	st.won, st.justUsed = s.outcome.won, s.outcome.used
	if st.items = st.parent.items; s.outcome.newItem {
		st.items = len(s.items)
	}
	if s.outcome.ended || s.outcome.lapped {
		s.offer(st)
	}
	if s.outcome.ended {
		s.noteExit(st, maxExits)
		return nil
	}
	if st.view.place == "" { // its start was refused
		return nil
	}
	key := st.view.key() + " " + strconv.Itoa(st.items)
	if len(st.via) > 0 && st.via[0].Wait == idleTime && s.tree.has("cooldown") {
		key += "rested"
	}
	if old := s.graph.byKey[key]; old != nil && (old.expanded || old.depth <= st.depth) {
		return old
	}
	st.snapshot = must(s.sandbox.Snapshot())
	s.survey(st)
	return s.graph.add(key, st)
}

// offer shows an ending to the goal, if there is one. An ending that the goal wants is kept
// with its snapshot and that of the state before it, and nothing else of the graph.
func (s *search) offer(end *state) {
	if s.goal == nil || s.done {
		return
	}
	var keep bool
	if keep, s.done = s.goal(end); keep {
		kept, before := end.detached(), end.parent.detached()
		kept.parent, kept.via, before.via = before, end.via, end.parent.steps()
		kept.snapshot = must(s.sandbox.Snapshot())
		s.found = append(s.found, kept)
	}
}

// A state is one place in the graph of plays. Its chain of parents is the play that made its snapshot.
type state struct {
	parent *state
	via    []Step
	// depth counts events and waits from the empty world.
	depth int
	// guesses name the made-up data on the way here.
	guesses []string
	// speculations counts the speculative moves on the way here.
	speculations int
	// used are the owner's variables that the tree read or wrote on the way here, and justUsed
	// those of the last move.
	used, justUsed []string

	// items is how many items of groups the search had run when the way here last ran a new one.
	items int

	// first marks a state in which the tree has just started for the first time, and won
	// one in which it has just succeeded.
	first, won bool

	snapshot []byte
	view     view
	// waiting are the paths of the tree's innermost active nodes.
	waiting []string
	// unseen describes what could move the tree from here, and was not tried.
	unseen []string
	// watched are the owner's variables that its nodes watch, and reads adds those that its moves use.
	watched, reads []string

	next, previous []*state
	// expanded says that every move from it has been tried.
	expanded bool
	// ends says that an ending is known to lie ahead.
	ends bool
	// advances says that one of its own moves takes the tree to other nodes, or to success.
	advances bool
	// walks counts the random walks from here that found no ending.
	walks int
}

// steps returns the whole play that leads to st.
func (st *state) steps() []Step {
	var parts [][]Step
	for ; st != nil; st = st.parent {
		parts = append(parts, st.via)
	}
	slices.Reverse(parts)
	return compress(slices.Concat(parts...))
}

// detached returns a copy of st that holds nothing else of its graph in memory.
func (st *state) detached() *state {
	return &state{depth: st.depth, guesses: st.guesses, snapshot: st.snapshot, view: st.view, won: st.won}
}

func byDepth(a, b *state) int { return cmp.Compare(a.depth, b.depth) }

func nearestFirst(states []*state) []*state {
	return slices.SortedStableFunc(slices.Values(states), byDepth)
}

// A graph holds the distinct states that one search has found.
type graph struct {
	byKey map[string]*state
	all   []*state
	// queue holds the states that have yet to be expanded, with the nearest last.
	queue []*state
}

// add queues a state. If its key is known, it is a shorter way to a state that has yet to be
// expanded, and overwrites that one. add returns the state as the graph holds it.
func (g *graph) add(key string, st *state) *state {
	if old := g.byKey[key]; old == nil {
		g.byKey[key], g.all = st, append(g.all, st)
	} else {
		st.previous = old.previous
		*old, st = *st, old
		g.queue = slices.DeleteFunc(g.queue, func(q *state) bool { return q == old })
	}
	at, _ := slices.BinarySearchFunc(g.queue, st, func(q, st *state) int { return byDepth(st, q) })
	g.queue = slices.Insert(g.queue, at, st)
	return st
}

// pop takes the nearest state from the queue.
func (g *graph) pop() *state {
	st := g.queue[len(g.queue)-1]
	g.queue = g.queue[:len(g.queue)-1]
	return st
}

// leadingTo returns the states that can reach one for which test is true.
func (g *graph) leadingTo(test func(*state) bool) map[*state]bool {
	found := map[*state]bool{}
	markBackward(slices.DeleteFunc(slices.Clone(g.all), func(st *state) bool { return !test(st) }), func(st *state) bool {
		was := found[st]
		found[st] = true
		return !was
	})
	return found
}

// markBackward calls mark for some states and, wherever it returns true, for those that lead to them.
func markBackward(queue []*state, mark func(*state) bool) {
	for len(queue) > 0 {
		st := queue[len(queue)-1]
		if queue = queue[:len(queue)-1]; mark(st) {
			queue = append(queue, st.previous...)
		}
	}
}
