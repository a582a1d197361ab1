package explore

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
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

	// opens marks a state in which the tree has just started for the first time, and won
	// one in which it has just succeeded.
	opens, won bool

	snapshot []byte
	view     view
	waiting  []string
	// unseen is what could move it that was not tried, and reads the owner's
	// variables that its nodes watch or its moves use.
	unseen, reads []string
	// watched are those of reads that its nodes watch.
	watched []string

	next, previous []*state
	expanded       bool
	// ends says that an ending is known to lie ahead.
	ends bool
	// moves says that one of its own moves takes the tree to other nodes, or to success.
	moves bool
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
	explorer *explorer
	table    *table
	// owner is the subject's own, unless it is played for the sake of another tree.
	owner events.Owner
	// goal is set for such a search, which is not judged. It picks the endings that go
	// in found, and says when there are enough.
	goal  func(end *state) (keep, done bool)
	found []*state
	done  bool
	// alone keeps it from playing other trees, and helped counts the times that it has.
	alone  bool
	helped int
	// curious says that the tree may read variables where it cannot be watched.
	curious bool
	random  *rand.Rand
	left    int

	known map[string]*state
	all   []*state
	// queue is sorted with the nearest state last.
	queue   []*state
	outcome outcome

	started bool
	// runs counts the times that the tree has been started for the owner. The next run
	// starts from exits, and exited holds the shapes of all that ever were.
	runs   int
	exits  []*state
	exited map[string]bool
}

func (x *explorer) newSearch(t *subject, table *table, owner events.Owner, budget int) *search {
	return &search{
		subject: t, explorer: x, table: table, owner: owner, curious: t.opaque(), left: budget, runs: 1,
		random: rand.New(rand.NewPCG(table.seed, 0)), //nolint:gosec // play must repeat
		known:  map[string]*state{}, exited: map[string]bool{},
	}
}

// going reports whether the search has more to find, and more than reserve moves left.
func (s *search) going(reserve int) bool { return !s.done && s.left > reserve }

// run plays the tree from a base, as [search.begin] takes it, and then again for the same
// owner. Those later runs share a budget of their own, so that they take nothing from the first.
func (s *search) run(base *state) error {
	budget := s.left
	if err := s.begin(base); err != nil {
		return err
	}
	if err := s.exhaust(); err != nil {
		return err
	}
	if !s.replays() {
		return nil
	}
	left, from := s.left, 0
	defer func() { s.left = left }()
	s.left = budget / 4
	for s.going(0) && (s.runs < leastRuns || s.runs < mostRuns && slices.Contains(s.reached, false)) {
		lastRun := s.all[from:]
		from, s.queue = len(s.all), nil
		if err := s.again(lastRun); err != nil {
			return err
		}
		if err := s.exhaust(); err != nil {
			return err
		}
	}
	return nil
}

// exhaust spends half of the moves left on the nearest states, and the rest on walks.
func (s *search) exhaust() error {
	for reserve := s.left / 2; len(s.queue) > 0 && s.going(reserve); {
		st := s.queue[len(s.queue)-1]
		s.queue = s.queue[:len(s.queue)-1]
		if err := s.expand(st); err != nil {
			return err
		}
	}
	// Walks add nothing where every move has been tried, and no timer or lambda lies ahead.
	doubtful := s.leadingTo(func(st *state) bool {
		timed := slices.ContainsFunc(st.view.Nodes, func(a exec.ActiveNode) bool { return a.Timer > 0 })
		return !st.expanded || len(st.next) > 0 && (timed || len(st.unseen) > 0)
	})
	for _, st := range s.nearestFirst() {
		for ; doubtful[st] && !st.ends && !s.alone && st.walks < patience && s.going(0); st.walks++ {
			if err := s.walk(st); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *search) nearestFirst() []*state {
	return slices.SortedStableFunc(slices.Values(s.all), func(a, b *state) int { return cmp.Compare(a.depth, b.depth) })
}

func (s *search) rewind(snapshot []byte) error {
	s.left -= rewindCost
	s.outcome, s.table.search = outcome{}, s
	s.table.Observe(s)
	return s.table.Backtrack(snapshot)
}

// expand tries every move from a state.
func (s *search) expand(st *state) error {
	if st.expanded {
		return nil
	}
	st.expanded = true
	moves, err := s.moves(st.view.View)
	if err != nil {
		return err
	}
	for _, m := range moves {
		// Every mix of unread variables would crowd out the story. Walks try more.
		if m.whim && st.whims > 0 || s.done {
			continue
		}
		// A count is run to its end, so that Times(1000) is one edge.
		oneCount := func(before, after view) bool {
			return before.shape == after.shape && before.counts != after.counts && after.counts != st.view.counts // or it has gone round
		}
		if _, err := s.try(st, m, s.left/2, oneCount); err != nil {
			return err
		}
	}
	if st.moves || s.alone || s.done {
		return nil
	}
	return s.unstick(st)
}

// walk plays at random until an ending, now and then leaning on one move until
// the tree stirs, which gets past counts and deadlines that lambdas keep.
func (s *search) walk(from *state) error {
	st := from
	for i := 0; i < stride && st != nil && !from.ends && s.going(0); i++ {
		if err := s.expand(st); err != nil {
			return err
		}
		moves, err := s.moves(st.view.View)
		if err != nil || len(moves) == 0 {
			return err
		}
		m, limit := moves[s.random.IntN(len(moves))], 1
		if s.random.IntN(2) == 0 {
			limit = s.left / 8
		}
		seen := map[string]bool{st.view.key(): true}
		st, err = s.try(st, m, limit, func(before, after view) bool {
			stirred := m.Wait > 0 || !seen[after.key()]
			seen[after.key()] = true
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
		more = times < limit && !s.outcome.ended && !s.outcome.lapped && !s.outcome.crashed && again(to.view, after)
		to.view = after
	}
	to.via, to.depth = []Step{m.times(times)}, from.depth+times
	from.unseen = union(from.unseen, s.outcome.unseen...)
	from.reads = union(from.reads, s.outcome.used...)
	if m.To != "" && s.Nodes[s.index[m.To]].Kind == "request" {
		from.unseen = union(from.unseen, m.guesses()...)
	}
	from.moves = from.moves || s.outcome.won || !s.outcome.ended && to.view.place != from.view.place
	return s.link(from, to)
}

// link puts a state that has just been played to in the graph, as arrive does, and joins it to from.
func (s *search) link(from, to *state) (*state, error) {
	to, err := s.arrive(to)
	if to != nil && !slices.Contains(from.next, to) {
		from.next, to.previous = append(from.next, to), append(to.previous, from)
	}
	if s.goal == nil && (s.outcome.ended || s.outcome.lapped) || to != nil && to.ends {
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
	st.won = s.outcome.won
	if s.outcome.ended || s.outcome.lapped {
		if err := s.offer(st); err != nil {
			return nil, err
		}
	}
	if s.outcome.ended {
		return nil, s.noteExit(st, maxExits)
	}
	if st.view.place == "" {
		return nil, nil //nolint:nilnil // a start that was refused is no state
	}
	key := st.view.key()
	if len(st.via) > 0 && st.via[0].Wait == rest && s.has("cooldown") {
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

// offer shows an ending to the goal, if there is one.
func (s *search) offer(end *state) error {
	if s.goal == nil || s.done {
		return nil
	}
	var keep bool
	if keep, s.done = s.goal(end); !keep {
		return nil
	}
	kept, err := s.keep(end)
	s.found = append(s.found, kept)
	return err
}

// record keeps what the play to st has shown of the tree.
func (s *search) record(st *state) {
	s.recordFaults(st)
	s.ended = s.ended || s.outcome.ended && !s.outcome.crashed || s.outcome.lapped
	s.won = s.won || s.outcome.won
	for name, v := range st.view.Vars.Fields() {
		own := slices.Contains(s.outcome.used, name) || !slices.Contains(s.outcome.foreign, name)
		if own && !v.Equal(st.parent.view.Vars.Get(name)) {
			s.writes[name] = true
		}
	}
}

func (s *search) recordFaults(st *state) {
	for _, f := range s.outcome.faults {
		l := lead{Finding: Finding{Kind: Fault, Path: cmp.Or(f.path, s.Name), Message: f.err.Error(), Steps: st.steps(), Seed: s.table.seed}}
		if !errors.As(f.err, new(misspelling)) {
			l.Unseen, l.used = union(st.guesses, f.unseen...), st.used
		}
		s.note(l)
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
