package explore

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/throughline-engine/throughline/events"
)

const (
	// rewindCost is what a snapshot and its restore take from the budget, in moves.
	rewindCost = 10
	// stride is how many choices one random walk makes.
	stride = 200
	// patience is how many walks from a state must fail before it is given up.
	patience = 8
)

// A state is a place in the graph of plays. Its parents are the play that really
// made its snapshot.
type state struct {
	parent *state
	via    []Step
	// depth counts events and waits from the empty world.
	depth int
	// guesses are the made-up data on the way here, and whims the moves so marked.
	guesses []string
	whims   int
	// used are the owner's variables that the tree read or wrote on the way here.
	used []string

	snapshot []byte
	view     view
	waiting  []string
	// unseen is what could move it that was not tried, and reads the owner's
	// variables that its nodes watch or its moves use.
	unseen, reads []string

	next, previous []*state
	expanded       bool
	// ends says that an ending is known to lie ahead.
	ends bool
	// walks counts those from here that found no ending.
	walks int
}

func (st *state) steps() []Step {
	var parts [][]Step
	for ; st != nil; st = st.parent {
		parts = append(parts, st.via)
	}
	slices.Reverse(parts)
	return compress(slices.Concat(parts...))
}

// A search plays one tree in one world: nearest states first, and then by random
// walks from those whose ending is still in doubt.
type search struct {
	*subject
	table    *table
	settings []setting
	// curious says that the tree may read variables where it cannot be watched.
	curious bool
	random  *rand.Rand
	left    int

	known map[string]*state
	all   []*state
	// queue is sorted with the nearest state last.
	queue   []*state
	outcome outcome
}

func newSearch(t *subject, table *table, settings []setting, budget int) *search {
	s := &search{
		subject: t, table: table, settings: settings, curious: t.opaque(), left: budget,
		random: rand.New(rand.NewPCG(table.seed, 0)), //nolint:gosec // play must repeat
		known:  map[string]*state{},
	}
	table.watch, table.use = s.observe, s.use
	return s
}

// run searches and judges. Only the first search of a tree has the whole budget,
// so only that one may complain of the bounds.
func (s *search) run(openings []opening, first bool) error {
	reserve := s.left / 2
	for _, o := range openings {
		if err := s.open(o); err != nil {
			return err
		}
	}
	for len(s.queue) > 0 && s.left > reserve {
		st := s.queue[len(s.queue)-1]
		s.queue = s.queue[:len(s.queue)-1]
		if err := s.expand(st); err != nil {
			return err
		}
	}
	for _, st := range s.nearestFirst() {
		// Walks add nothing to a state that is idle, with no timer or lambda to move it.
		for ; !st.ends && st.walks < patience && s.left > 0 && (!st.expanded || len(st.next) > 0); st.walks++ {
			if err := s.walk(st); err != nil {
				return err
			}
		}
	}
	s.states += len(s.all)
	s.judge(first)
	if v := s.victory; v != nil {
		s.victory = &state{via: v.steps(), depth: v.depth, guesses: v.guesses} // lets the graph go
	}
	return nil
}

func (s *search) nearestFirst() []*state {
	return slices.SortedStableFunc(slices.Values(s.all), func(a, b *state) int { return cmp.Compare(a.depth, b.depth) })
}

func (s *search) rewind(snapshot []byte) error {
	s.left -= rewindCost
	s.outcome = outcome{}
	return s.table.Rewind(snapshot)
}

func (s *search) open(o opening) error {
	err := s.rewind(s.table.blank)
	var v view
	for _, step := range o.steps {
		for i := 0; i < step.Times && err == nil; i++ {
			v, err = s.play(step, v)
		}
	}
	if err != nil {
		return err
	}
	if s.outcome.rejection != nil && v.place == "" && !s.outcome.ended {
		s.blind(s.Name, fmt.Sprintf("its start was rejected: %v", s.outcome.rejection))
	}
	_, err = s.arrive(&state{via: o.steps, depth: length(o.steps), guesses: o.guesses, view: v})
	return err
}

// expand tries every move from a state.
func (s *search) expand(st *state) error {
	if st.expanded {
		return nil
	}
	st.expanded = true
	moves, err := s.moves(st.view.Prospect)
	if err != nil {
		return err
	}
	for _, m := range moves {
		// Every mix of unread variables would crowd out the story. Walks try more.
		if m.whim && st.whims > 0 {
			continue
		}
		// A count is run to its end, so that Times(1000) is one edge.
		counting := func(before, after view) bool { return before.shape == after.shape && before.counts != after.counts }
		if _, err := s.try(st, m, s.left/2, counting); err != nil {
			return err
		}
	}
	return nil
}

// walk plays at random until an ending, now and then leaning on one move until
// the tree stirs, which gets past counts and deadlines that lambdas keep.
func (s *search) walk(from *state) error {
	st := from
	for i := 0; i < stride && st != nil && !from.ends && s.left > 0; i++ {
		if err := s.expand(st); err != nil {
			return err
		}
		moves, err := s.moves(st.view.Prospect)
		if err != nil || len(moves) == 0 {
			return err
		}
		m, limit := moves[s.random.IntN(len(moves))], 1
		if s.random.IntN(2) == 0 {
			limit = s.left / 8
		}
		st, err = s.try(st, m, limit, func(before, after view) bool {
			stirred := m.Wait > 0 || before.shape != after.shape || before.counts != after.counts
			return before.place == after.place && stirred
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// try makes a move from a state, up to limit times while again allows. It returns
// the state that follows, or nil if the tree ended.
func (s *search) try(from *state, m move, limit int, again func(before, after view) bool) (*state, error) {
	if err := s.rewind(from.snapshot); err != nil {
		return nil, err
	}
	to := &state{parent: from, guesses: union(from.guesses, m.guesses()...), whims: from.whims, used: from.used, view: from.view}
	if m.whim {
		to.whims++
	}
	times := 0
	for more := true; more; {
		after, err := s.play(m.Step, to.view)
		if err != nil {
			return nil, err
		}
		times++
		more = times < limit && !s.outcome.ended && !s.outcome.lapped && len(s.outcome.faults) == 0 && again(to.view, after)
		to.view = after
	}
	to.via, to.depth = []Step{m.times(times)}, from.depth+times
	from.unseen = union(from.unseen, s.outcome.unseen...)
	from.reads = union(from.reads, s.outcome.used...)
	if m.To != "" && s.Nodes[s.index[m.To]].Kind == "request" {
		from.unseen = union(from.unseen, m.guesses()...)
	}
	to, err := s.arrive(to)
	if to != nil && !slices.Contains(from.next, to) {
		from.next, to.previous = append(from.next, to), append(to.previous, from)
	}
	if s.outcome.ended || s.outcome.lapped || to != nil && to.ends {
		spread([]*state{from}, func(st *state) bool {
			was := st.ends
			st.ends = true
			return !was
		})
	}
	return to, err
}

// arrive records the outcome of a play, and returns the graph's state for it, or
// nil if the tree is not running.
func (s *search) arrive(st *state) (*state, error) {
	st.used = union(st.used, s.outcome.used...)
	s.record(st)
	if s.outcome.ended || st.view.place == "" {
		return nil, nil //nolint:nilnil // an ending is no state
	}
	key := st.view.shape + st.view.counts
	if st.parent != nil && st.via[0].Wait == rest {
		key += "rested"
	}
	old := s.known[key]
	if old != nil && (old.expanded || old.depth <= st.depth) {
		return old, nil
	}
	var err error
	if st.snapshot, err = s.table.Snapshot(); err != nil {
		return nil, err
	}
	s.survey(st, st.view)
	if old == nil {
		s.known[key], s.all = st, append(s.all, st)
	} else { // a shorter way to a state that has yet to be played from
		st.previous = old.previous
		*old, st = *st, old
		s.queue = slices.DeleteFunc(s.queue, func(q *state) bool { return q == old })
	}
	at, _ := slices.BinarySearchFunc(s.queue, st.depth, func(q *state, depth int) int { return cmp.Compare(depth, q.depth) })
	s.queue = slices.Insert(s.queue, at, st)
	return st, nil
}

// record keeps what the play to st has shown of the tree.
func (s *search) record(st *state) {
	for _, f := range s.outcome.faults {
		s.note(lead{Finding: Finding{
			Kind: Fault, Path: cmp.Or(f.Path, s.Name), Message: f.Err.Error(),
			Steps: st.steps(), Seed: s.table.seed, Unseen: st.guesses,
		}, used: st.used})
	}
	s.ended = s.ended || s.outcome.ended && len(s.outcome.faults) == 0 || s.outcome.lapped
	if s.outcome.won && (s.victory == nil || st.depth < s.victory.depth) {
		s.victory = st
	}
	var before events.Value
	if st.parent != nil {
		before = st.parent.view.Vars
	}
	for name, v := range st.view.Vars.Fields() {
		if !v.Equal(before.Get(name)) {
			s.writes[name] = true
		}
	}
}

// spread visits states and those that lead to them, as far as mark allows.
func spread(queue []*state, mark func(*state) bool) {
	for len(queue) > 0 {
		st := queue[len(queue)-1]
		if queue = queue[:len(queue)-1]; mark(st) {
			queue = append(queue, st.previous...)
		}
	}
}
