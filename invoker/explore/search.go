package explore

import (
	"math/rand/v2"
	"slices"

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
}

func (x *explorer) newSearch(t *treeInfo, sandbox *sandbox, owner events.Owner, budget int) *search {
	return &search{
		player: player{observer: &observer{explorer: x, tree: t, owner: owner}, sandbox: sandbox, left: budget},
		graph:  graph{byKey: map[string]*state{}},
		moves:  moveLister{tree: t, settings: x.settings, speculates: t.opaque()},
		random: rand.New(rand.NewPCG(sandbox.seed, 0)), //nolint:gosec // play must repeat
		runs:   runs{count: 1, seen: map[string]bool{}},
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
	for reserve := s.left / 2; len(s.graph.queue) > 0 && s.going(reserve); {
		s.expand(s.graph.pop())
	}
	// Walks add nothing where every move has been tried, and no timer or lambda lies ahead.
	doubtful := s.graph.leadingTo(func(st *state) bool {
		timed := slices.ContainsFunc(st.view.Nodes, func(a exec.ActiveNode) bool { return a.Timer > 0 })
		return !st.expanded || len(st.next) > 0 && (timed || len(st.unseen) > 0)
	})
	for _, st := range nearestFirst(s.graph.all) {
		for ; doubtful[st] && !st.ends && !s.alone && st.walks < maxWalks && s.going(0); st.walks++ {
			s.walk(st)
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
		// Every mix of unread variables would use up the budget, so only walks set more than one.
		if m.speculative && st.speculations > 0 || s.done {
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

// walk plays at random until an ending. Half of the time it repeats a move until the tree
// gets to other nodes, which takes it past counts and deadlines that lambdas keep.
func (s *search) walk(from *state) {
	st := from
	for i := 0; i < walkLength && st != nil && !from.ends && s.going(0); i++ {
		s.expand(st)
		moves := s.moves.list(st.view.View)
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
	if m.To != "" && s.tree.Nodes[s.tree.index[m.To]].Kind == "request" {
		from.unseen = union(from.unseen, m.guesses...)
	}
	from.advances = from.advances || s.outcome.won || !s.outcome.ended && to.view.place != from.view.place
	return s.link(from, to)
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
	st.won = s.outcome.won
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
	key := st.view.key()
	if len(st.via) > 0 && st.via[0].Wait == idleTime && s.tree.has("cooldown") {
		key += "rested"
	}
	if old := s.graph.byKey[key]; old != nil && (old.expanded || old.depth <= st.depth) {
		return old
	}
	st.snapshot = must(s.sandbox.Snapshot())
	s.tree.survey(st)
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
