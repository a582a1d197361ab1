package explore

import (
	"maps"
	"slices"
	"strconv"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// maxBases bounds the worlds from which a start is tried while it is refused.
const maxBases = 16

// findStarts works out the ways in which the game itself starts t. A stage has none.
func (x *explorer) findStarts(t *treeInfo) {
	for _, d := range x.definitions {
		if starter, ok := d.(nodes.Starter); ok {
			t.addStart(starter.Start(t.Name))
		}
	}
	switch {
	case !t.Managed && (len(t.After) == 0 || len(t.params) > 0):
		t.addStart([]nodes.Hint{treeStart(t.Name)})
	case !t.Managed || len(t.ways) > 0:
	case len(t.given) > 0:
		t.ways = []script{{}}
	default:
		t.blind(t.Name, "nothing says how it is started: give the events with explore.Given")
	}
}

func treeStart(tree string) nodes.Hint {
	return nodes.Hint{Name: events.TreeStart, Data: events.Data{"tree": tree}}
}

// addStart adds a way to start for each set of params, which go in the last event.
func (t *treeInfo) addStart(hints []nodes.Hint) {
	if len(hints) == 0 {
		return
	}
	last := hints[len(hints)-1]
	var guesses []string
	sets := slices.Clone(t.params)
	switch {
	case len(sets) > 0:
	case len(t.Params) == 0:
		sets = []events.Data{nil}
	case t.givenParams(last.Name):
		t.ways = append(t.ways, script{})
		return
	case last.Data["params"] != nil:
		sets, guesses = []events.Data{nil}, []string{"the real params of " + t.Name}
	default:
		sets, guesses = []events.Data{{}}, []string{"the real params of " + t.Name}
		for _, p := range t.Params {
			if values := plausible(p); len(values) > 0 {
				sets[0][p.Name] = values[0]
			}
		}
		t.blind(t.Name, "its params were made up: give real ones with explore.Params")
	}
	for _, params := range sets {
		way := script{guesses: guesses}
		for i, h := range hints {
			if i == len(hints)-1 && params != nil {
				h.Data = events.Data{}
				maps.Copy(h.Data, last.Data)
				h.Data["params"] = params
			}
			check(add(&way.steps, h))
		}
		t.ways = append(t.ways, way)
	}
}

// givenParams reports whether a sample's Given is the event that starts t, with its params.
func (t *treeInfo) givenParams(event string) bool {
	return slices.ContainsFunc(t.given, func(s Step) bool {
		return s.Event == event && s.Data.Get(naming[event]).Text() == t.Name && !s.Data.Get("params").IsNil()
	})
}

// begin starts the tree from a base, or if that is nil from wins of what comes before it.
func (s *search) begin(base *state) {
	ways, bases := s.tree.ways, []*state{base}
	if base == nil {
		bases = newPreparer(s).bases()
	}
	if len(s.tree.After) > 0 && len(ways) == 0 { // the win itself starts a stage
		ways = []script{{}}
	}
	if len(bases) == 0 || len(s.tree.After) > 0 && len(s.tree.ways) > 0 && base == nil {
		bases = append(bases, s.sandbox.empty)
	}
	if len(s.tree.asks) > 0 && s.goal == nil && s.sandbox.seed == s.explorer.Seed {
		bases = append(bases, newPreparer(s).askedAbout()...)
	}
	for i := 0; i < len(bases); i++ {
		for _, way := range ways {
			s.openEach(bases[i], way)
		}
		if s.started || s.alone || len(bases) >= maxBases {
			continue
		}
		// What an extension has looked at last is the likeliest reason for the refusal.
		asked := slices.Clone(s.outcome.asked)
		slices.Reverse(asked)
		bases = append(bases, s.help(bases[i], union(nil, asked...))...)
	}
}

// openEach starts the tree in one way, and again after each state.set that may matter,
// since a condition may be tested before the tree first waits.
func (s *search) openEach(base *state, way script) {
	switch stage := len(s.tree.After) > 0; {
	case stage && len(way.steps) == 0 && (base == s.sandbox.empty || s.alone):
		check(add(&way.steps, treeStart(s.tree.Name)))
		for _, name := range s.tree.After {
			way.guesses = append(way.guesses, "what "+name+" leaves behind")
		}
	case base.won && (stage || !base.view.Vars.Get(recordOf(s.tree.Name)).IsNil()):
		// The win has started this tree, so its last move is made again, to be watched.
		base, way = base.parent, script{slices.Concat(base.via, way.steps), union(base.guesses, way.guesses...)}
	}
	all := []script{{slices.Concat(s.tree.given, way.steps), way.guesses}}
	if s.moves.speculates {
		for _, m := range s.moves.presets() {
			all = append(all, script{slices.Concat(s.tree.given, []Step{m.Step}, way.steps), union(way.guesses, m.guesses...)})
		}
	}
	for _, o := range all {
		if s.done {
			break
		}
		s.open(base, o)
	}
}

// open plays a script that starts the tree, from a state in which it is not running.
func (s *search) open(base *state, o script) {
	st := s.follow(base, s.afterWaiting(base, o))
	// An automatic quest may have been running for some time.
	running := st.view.place != "" || s.outcome.ended
	if s.outcome.rejection != nil && !running && s.runs.count == 1 {
		s.tree.blind(s.tree.Name, "its start was rejected: "+s.outcome.rejection.Error())
	}
	s.started, st.first = s.started || running, s.runs.count == 1
	s.arrive(st)
}

const (
	// leastRuns is how often a tree is played, and mostRuns how often while it has nodes
	// that no play has reached.
	leastRuns, mostRuns = 3, 10
	// maxExits bounds the endings, and the states that are abandoned, from which
	// each run starts.
	maxExits = 32
)

// runs are the times that a search starts its tree for one owner.
type runs struct {
	count int
	// exits are the endings from which the next run starts, and seen holds the shapes of all so far.
	exits []*state
	seen  map[string]bool
}

// replays reports whether the search starts its tree again, as players may a quest or a
// dialog. One world is enough for that, since each run draws anew.
func (s *search) replays() bool {
	return s.sandbox.seed == s.explorer.Seed && s.tree.has(questKind, dialogKind)
}

// noteExit keeps an ending to start again from, unless another left the same state behind.
func (s *search) noteExit(end *state, limit int) {
	if r, key := &s.runs, end.view.shape+strconv.Itoa(end.items); s.replays() && !r.seen[key] && len(r.exits) < limit {
		r.seen[key], r.exits = true, append(r.exits, end)
		end.snapshot = must(s.sandbox.Snapshot())
	}
}

// replay makes the runs after the first. They have a budget of their own, so that they take
// nothing from the searches of other worlds.
func (s *search) replay(budget int) {
	left, from := s.left, 0
	for s.left = budget; s.going(0) && (s.runs.count < leastRuns || s.runs.count < s.maxRuns() && s.tree.hasUnreached()); {
		lastRun := s.graph.all[from:]
		from, s.graph.queue = len(s.graph.all), nil
		s.abandon(lastRun)
		s.restart()
		s.exhaust()
	}
	s.left = left
}

// abandon makes more exits, by having the player quit in each state, the nearest first.
func (s *search) abandon(states []*state) {
	tried := map[string]bool{}
	for _, st := range nearestFirst(states) {
		vars := s.steering(st.view.Vars).String()
		if tried[vars] || s.left <= 0 {
			continue
		}
		tried[vars] = true
		end := s.follow(st, script{steps: []Step{s.tree.quit()}})
		if s.recordFaults(end); s.outcome.ended {
			end.items = st.items
			s.noteExit(end, 2*maxExits)
		}
	}
}

// restart starts the tree anew after each exit.
func (s *search) restart() {
	exits := s.runs.exits
	s.runs.exits = nil
	s.runs.count++
	for _, end := range exits {
		if s.tree.leads && end.view.place != "" { // its play ended at a jump
			end = s.follow(end, script{steps: []Step{s.tree.quit()}})
			end.items, end.snapshot = end.parent.items, must(s.sandbox.Snapshot())
		}
		for _, way := range s.tree.ways {
			if len(way.steps) == 0 {
				way.steps = s.tree.given
			}
			s.started = false
			// A daily quest needs time to pass before it starts again, and so does a cooldown.
			if s.open(end, way); !s.started || s.tree.has("cooldown") {
				s.open(end, script{slices.Concat([]Step{{Wait: idleTime, Times: 1}}, way.steps), way.guesses})
			}
		}
	}
}
