package explore

import (
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// maxBases bounds the worlds from which a start is tried while it is refused.
const maxBases = 16

// An opening is the steps that start a tree, with the made-up data in them.
type opening struct {
	steps   []Step
	guesses []string
}

// starts works out the ways in which the game itself starts t. A stage has none.
func (x *explorer) starts(t *subject) error {
	for _, d := range x.definitions {
		if starter, ok := d.(nodes.Starter); ok {
			if err := t.addStart(starter.Start(t.Name)); err != nil {
				return err
			}
		}
	}
	switch {
	case !t.Managed && (len(t.After) == 0 || len(t.params) > 0):
		return t.addStart([]nodes.Hint{treeStart(t.Name)})
	case !t.Managed || len(t.ways) > 0:
	case len(t.given) > 0:
		t.ways = []opening{{}}
	default:
		t.blind(t.Name, "nothing says how it is started: give the events with explore.Given")
	}
	return nil
}

func treeStart(tree string) nodes.Hint {
	return nodes.Hint{Name: events.TreeStart, Data: events.Data{"tree": tree}}
}

// addStart adds a way to start for each set of params, which go in the last event.
func (t *subject) addStart(hints []nodes.Hint) error {
	if len(hints) == 0 {
		return nil
	}
	last := hints[len(hints)-1]
	var guesses []string
	sets := slices.Clone(t.params)
	switch {
	case len(sets) > 0:
	case len(t.Params) == 0:
		sets = []events.Data{nil}
	case t.givenParams(last.Name):
		t.ways = append(t.ways, opening{})
		return nil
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
		way := opening{guesses: guesses}
		for i, h := range hints {
			if i == len(hints)-1 && params != nil {
				h.Data = events.Data{}
				maps.Copy(h.Data, last.Data)
				h.Data["params"] = params
			}
			if err := add(&way.steps, h); err != nil {
				return err
			}
		}
		t.ways = append(t.ways, way)
	}
	return nil
}

// givenParams reports whether a sample's Given is the event that starts t, with its params.
func (t *subject) givenParams(event string) bool {
	return slices.ContainsFunc(t.given, func(s Step) bool {
		return s.Event == event && s.Data.Get(naming[event]).Text() == t.Name && !s.Data.Get("params").IsNil()
	})
}

// begin starts the tree from a base, or if that is nil from wins of what comes before it.
func (s *search) begin(base *state) error {
	ways, bases := s.ways, []*state{base}
	if base == nil {
		var err error
		if bases, err = s.earlier(); err != nil {
			return err
		}
	}
	if len(s.After) > 0 && len(ways) == 0 { // the win itself starts a stage
		ways = []opening{{}}
	}
	if len(bases) == 0 || len(s.After) > 0 && len(s.ways) > 0 && base == nil {
		bases = append(bases, s.table.empty)
	}
	if len(s.asks) > 0 && s.goal == nil && s.table.seed == s.explorer.Seed {
		more, err := s.elsewhere()
		if err != nil {
			return err
		}
		bases = append(bases, more...)
	}
	for i := 0; i < len(bases); i++ {
		for _, way := range ways {
			if err := s.openEach(bases[i], way); err != nil {
				return err
			}
		}
		if s.started || s.alone || len(bases) >= maxBases {
			continue
		}
		// What an extension has looked at last is the likeliest reason for the refusal.
		asked := slices.Clone(s.outcome.asked)
		slices.Reverse(asked)
		more, err := s.help(bases[i], union(nil, asked...))
		if err != nil {
			return err
		}
		bases = append(bases, more...)
	}
	return nil
}

// openEach starts the tree in one way, and again after each state.set that may matter,
// since a condition may be tested before the tree first waits.
func (s *search) openEach(base *state, way opening) error {
	switch stage := len(s.After) > 0; {
	case stage && len(way.steps) == 0 && (base == s.table.empty || s.alone):
		if err := add(&way.steps, treeStart(s.Name)); err != nil {
			return err
		}
		for _, name := range s.After {
			way.guesses = append(way.guesses, "what "+name+" leaves behind")
		}
	case base.won && (stage || !base.view.Vars.Get(recordOf(s.Name)).IsNil()):
		// The win has started this tree, so its last move is made again, to be watched.
		base, way = base.parent, opening{slices.Concat(base.via, way.steps), union(base.guesses, way.guesses...)}
	}
	all := []opening{{slices.Concat(s.given, way.steps), way.guesses}}
	if s.curious {
		for _, m := range presets(s.subject, s.explorer.settings) {
			all = append(all, opening{slices.Concat(s.given, []Step{m.Step}, way.steps), union(way.guesses, m.guesses()...)})
		}
	}
	for _, o := range all {
		if s.done {
			break
		}
		if err := s.open(base, o); err != nil {
			return err
		}
	}
	return nil
}

// open plays an opening from a state in which the tree is not running.
func (s *search) open(base *state, o opening) error {
	st, err := s.follow(base, o)
	if err != nil {
		return err
	}
	// An automatic quest may have been running for some time.
	running := st.view.place != "" || s.outcome.ended
	if s.outcome.rejection != nil && !running && s.runs == 1 {
		s.blind(s.Name, "its start was rejected: "+s.outcome.rejection.Error())
	}
	s.started, st.opens = s.started || running, s.runs == 1
	_, err = s.arrive(st)
	return err
}

// follow plays steps from a state, and returns where they lead, which is not yet in the graph.
func (s *search) follow(from *state, o opening) (*state, error) {
	st := &state{
		parent: from, via: o.steps, depth: from.depth + length(o.steps), guesses: union(from.guesses, o.guesses...),
		whims: from.whims, used: from.used, view: from.view,
	}
	err := s.rewind(from.snapshot)
	if err == nil {
		st.view, err = s.look()
	}
	for _, step := range o.steps {
		for i := 0; i < step.Times && err == nil; i++ {
			st.view, err = s.play(step, st.view)
		}
	}
	return st, err
}
