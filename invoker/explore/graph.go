package explore

import (
	"cmp"
	"slices"
)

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
	// used are the owner's variables that the tree read or wrote on the way here.
	used []string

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
