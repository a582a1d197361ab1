package exec

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/invoker/internal/trace"
	"github.com/throughline-engine/throughline/nodes"
)

// Query runs an extension's query, which may only read, and returns its answer as JSON.
func (r *Runner) Query(o *state.Owner, ask func(nodes.Scope) (any, error)) (text []byte, err error) {
	s := r.outer.begin(o, 0, r.env.Globals.Clock)
	s.readOnly = true
	defer func() { s.readOnly = false }()
	err = s.runExtension(func() error {
		answer, err := ask(s.content)
		if err == nil {
			text, err = json.Marshal(answer)
		}
		return err
	})
	return text, err
}

// State is the answer to the query "state".
type State struct {
	// Vars are the variables that have been set, but for those whose names start
	// with "$", which extensions keep for themselves.
	Vars  map[string]events.Value `json:"vars"`
	Trees []TreeState             `json:"trees"`
	// Finished holds the result of each tree's latest finished run.
	Finished map[string]string `json:"finished"`
}

// A TreeState is where an owner stands in a running tree.
type TreeState struct {
	Tree    string `json:"tree"`
	Version uint64 `json:"version"`
	// Active are the ids of the active nodes, parents first.
	Active    []string `json:"active"`
	Listening []string `json:"listening"`
	// SetAside says that no definition can run the save, so nothing runs.
	SetAside bool `json:"set_aside,omitempty"`
}

// State answers the query "state".
func (r *Runner) State(o *state.Owner) State {
	return stateOf(r.outer.begin(o, 0, r.env.Globals.Clock))
}

// stateOf gives a run that has expired as the failure that its owner's next event will make it.
func stateOf(step *step) State {
	o := step.owner
	s := State{Vars: map[string]events.Value{}, Trees: []TreeState{}, Finished: map[string]string{}}
	vars, finished := o.All()
	for _, v := range vars {
		if !strings.HasPrefix(v.Name, "$") {
			s.Vars[v.Name] = v.Value
		}
	}
	for _, f := range finished {
		if f.Result != "" { // a reset leaves only the count of runs
			s.Finished[f.Tree] = f.Result
		}
	}
	for _, in := range o.Trees {
		if step.expired(in) {
			s.Finished[in.Tree.Name] = nodes.Failure.String()
		} else {
			s.Trees = append(s.Trees, treeState(in))
		}
	}
	for _, t := range o.Aside() {
		aside := TreeState{Tree: t.Name, Version: t.Version, Active: []string{}, Listening: []string{}, SetAside: true}
		for _, n := range t.Nodes[1:] {
			aside.Active = append(aside.Active, n.ID)
		}
		s.Trees = append(s.Trees, aside)
	}
	return s
}

func treeState(in *state.Instance) TreeState {
	s := TreeState{Tree: in.Tree.Name, Version: in.Tree.Version, Active: []string{}, Listening: []string{}}
	for _, f := range in.Frames {
		n := &in.Tree.Nodes[f.Node]
		if n.FullID != "" {
			s.Active = append(s.Active, n.FullID)
		}
		for _, sub := range n.Events {
			s.Listening = append(s.Listening, sub.Name)
		}
		if f.Request() != "" {
			s.Listening = append(s.Listening, events.Reply)
		}
	}
	slices.Sort(s.Listening)
	s.Listening = slices.Compact(s.Listening)
	return s
}

// A View is where an owner stands, and what could move it on.
type View struct {
	// Vars is an object of every variable that is set, the world's too, with all "$" names but
	// [state.CacheVar] and [state.SharedVar].
	Vars   events.Value
	Online bool
	// Nodes are the active nodes of all its trees, parents first.
	Nodes []ActiveNode
}

// An ActiveNode is one node of a [View].
type ActiveNode struct {
	Tree string
	// Index is its place in Outline.Nodes.
	Index int
	// State is what it has saved, and Board the blackboard that it holds.
	State, Board events.Value
	// Request is the id of the command whose reply it awaits.
	Request string
	// Timer is how long its timer has left, on play time if Play, or zero for none.
	Timer time.Duration
	Play  bool
	Hints []nodes.Hint
	// Reads is what it would look at if its timer or a change woke it now.
	Reads Reads
}

// Awaited returns the node's hints. If it gives none, it makes one for each of the node's
// subscriptions, with the data that their filters spell out.
func (a ActiveNode) Awaited(subscriptions []nodes.Subscription) (hints []nodes.Hint) {
	if len(a.Hints) > 0 {
		return a.Hints
	}
	for _, on := range subscriptions {
		data := events.Data{}
		for _, f := range on.Filters {
			if f.Test == nil {
				data[f.Field] = f.Want
			}
		}
		hints = append(hints, nodes.Hint{Name: on.Name, Data: data, Broadcast: on.Broadcast})
	}
	return hints
}

// Reads is what a node consults beyond its own tree.
type Reads struct {
	// Vars are the owner's variables, and Trees those whose results it asks for.
	Vars, Trees []string
	Time        bool
	// Partial says that the node went on to change something or to draw a random
	// number, and was not followed further.
	Partial bool
}

// View describes an owner, and changes nothing. It fails if a [nodes.Hinter] panics or writes.
func (r *Runner) View(o *state.Owner) (View, error) {
	vars, _ := o.All()
	view := View{Vars: state.WithoutCache(vars).Object(), Online: o.Presence().Online}
	if shared := &r.env.Shared; shared.Version != 0 {
		view.Vars = view.Vars.With(state.SharedVar, events.Value{})
		for name, v := range shared.Vars {
			view.Vars = view.Vars.With(name, v.Value)
		}
	}
	for _, in := range o.Trees {
		for i := range in.Frames {
			active, err := r.outer.begin(o, 0, r.env.Globals.Clock).describe(in.At(in.Frames[i].Node))
			if err != nil {
				return View{}, err
			}
			view.Nodes = append(view.Nodes, active)
		}
	}
	return view, nil
}

func (s *step) describe(at state.Position) (ActiveNode, error) {
	f, n := at.Frame(), at.Def()
	a := ActiveNode{Tree: at.Instance.Tree.Name, Index: int(at.Node), State: f.State}
	if f.Rare != nil {
		a.Board, a.Request = f.Rare.Board.Object(), f.Rare.Request
		if t := f.Rare.Timer; t.Due != 0 {
			s.noteClockRead()
			a.Timer, a.Play = time.Duration(max(1, t.Due-s.waiter.timeIn(at.Instance, t, s.env.Globals.Clock))), t.Play
		}
	}
	if h, ok := n.Impl.(nodes.Hinter); ok {
		if err := s.peek(at, func() { a.Hints = h.Hints(s.content) }); err != nil {
			return a, fmt.Errorf("get hints of %s: %w", n.Path, err)
		}
	}
	if n.Watcher == nil && a.Timer == 0 {
		return a, nil
	}
	watched := &readRecorder{Frame: s.content}
	err := s.peek(at, func() {
		if n.Watcher != nil {
			n.Watcher.Changed(watched)
		}
		if a.Timer != 0 {
			n.Updater.Update(watched, a.Timer)
		}
	})
	a.Reads = watched.reads
	a.Reads.Partial = err != nil
	return a, nil
}

// peek runs a node's code read-only. A panic in it is no fault of the tree.
func (s *step) peek(at state.Position, look func()) (err error) {
	s.cursor, s.readOnly = cursor{Position: at}, true
	defer func() {
		s.cursor, s.readOnly = cursor{}, false
		if p := recover(); p != nil {
			err = trace.Recovered(p).Err
		}
	}()
	look()
	return nil
}

// A readRecorder is a frame that notes what is read through it.
type readRecorder struct {
	nodes.Frame
	reads Reads
}

func (r *readRecorder) Now() time.Time          { r.reads.Time = true; return r.Frame.Now() }
func (r *readRecorder) Clock() time.Duration    { r.reads.Time = true; return r.Frame.Clock() }
func (r *readRecorder) PlayTime() time.Duration { r.reads.Time = true; return r.Frame.PlayTime() }

func (r *readRecorder) Load(place nodes.Place, name string) events.Value {
	if place == nodes.OwnerState || place == nodes.WorldState {
		r.reads.Vars = append(r.reads.Vars, name)
	}
	return r.Frame.Load(place, name)
}

func (r *readRecorder) Result(tree string) (nodes.Status, bool) {
	r.reads.Trees = append(r.reads.Trees, tree)
	return r.Frame.Result(tree)
}

// An Observer is told of what content does that no trace shows. The tree and the path
// are those of the running node, and are empty for an extension.
type Observer interface {
	// Variable reports a read or a write of one of the owner's variables.
	Variable(tree, path, name string)
	// Result reports that content asked how another tree ended.
	Result(tree, path, other string)
	// Event reports an event that content raised or sent.
	Event(tree, path string, e events.Event)
	// Command reports a command that content sent.
	Command(path string, c events.Command)
}

// A TypeUse is one reading or writing of a variable, or one writing of a node's state.
type TypeUse struct {
	// Tree and Path are the node that was running.
	Tree, Path string
	// Variable has no name for a node's state.
	Variable nodes.VarSpec
	// Listed is the type of the owner's variable of that name among the definitions, if any.
	Listed string
	Value  any
}
