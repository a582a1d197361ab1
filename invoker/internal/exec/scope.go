package exec

import (
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/invoker/internal/trace"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A scope is what [nodes.Scope] adds to a Context. It also handles the built-in events.
type scope struct{ *step }

// Builtins returns the events and the query that every world has.
func Builtins() nodes.Hooks {
	on := func(handle func(*content, events.Event) error) func(nodes.Scope, events.Event) error {
		return func(s nodes.Scope, e events.Event) error { return handle(s.(*content), e) }
	}
	return nodes.Hooks{
		Events: map[string]func(nodes.Scope, events.Event) error{
			events.TreeStart: on((*content).treeStart),
			events.TreeStop:  on((*content).treeStop),
			events.StateSet:  on((*content).stateSet),
			events.Reply:     on((*content).reply),
			events.Online:    on((*content).setPresence),
			events.Offline:   on((*content).setPresence),
		},
		Queries: map[string]func(nodes.Scope) (any, error){
			"state": func(s nodes.Scope) (any, error) { return stateOf(s.(*content).scope.step), nil },
		},
	}
}

// namedTree returns the tree that an event asks for.
func (s *scope) namedTree(e events.Event) (string, error) {
	name, err := events.Field[string](e.Data, "tree")
	switch t := s.env.Catalog.ByName[name]; {
	case err != nil:
		return "", err
	case t == nil:
		return "", fmt.Errorf("unknown tree %.64q", name)
	case t.Managed:
		return "", fmt.Errorf("%s has events of its own, and is not started or stopped as a tree", name)
	}
	return name, nil
}

func (s *scope) treeStart(e events.Event) error {
	name, err := s.namedTree(e)
	if err != nil {
		return err
	}
	return s.StartTree(name, e.Data.Get("params"))
}

func (s *scope) treeStop(e events.Event) error {
	name, err := s.namedTree(e)
	if err != nil {
		return err
	}
	if s.owner.Instance(name) == nil && s.owner.Runs(s.env.Catalog, name) {
		return fmt.Errorf("%s is set aside until a patch fits its save", name)
	}
	s.StopTree(name)
	return nil
}

// stateSet sets every variable or none.
func (s *scope) stateSet(e events.Event) error {
	var checked []record.Var
	for name, v := range e.Data.Value().Fields() {
		spec := s.env.Catalog.Variables[name]
		if !spec.GameSet {
			return fmt.Errorf("variable %.64q is not one that the game may set", name)
		}
		v, err := spec.Normalize(v)
		if err != nil {
			return fmt.Errorf("variable %q: %w", name, err)
		}
		checked = append(checked, record.Var{Name: name, Value: v})
	}
	for _, v := range checked {
		s.content.Store(nodes.OwnerState, v.Name, v.Value)
	}
	return nil
}

func (s *scope) setPresence(e events.Event) error {
	if s.env.Presence.Update(s.owner, e) {
		s.touch()
		s.waiter.retimed = true
	}
	return nil
}

func (s *scope) StartTree(name string, params events.Value) error {
	s.needNoTree()
	t := s.env.Catalog.ByName[name]
	if t == nil || t.ForActors {
		return fmt.Errorf("unknown tree %.64q", name)
	}
	if s.env.Shared.Pauses[name].Final() {
		return fmt.Errorf("%s is withdrawn", name)
	}
	board, err := boardOf(t, params)
	if err != nil {
		return err
	}
	s.spend()
	s.walker.start(t, board)
	return nil
}

// boardOf checks a tree's params and makes a blackboard of them.
func boardOf(t *catalog.Tree, params events.Value) (state.Vars, error) {
	if !params.IsNil() && params.Kind() != events.KindMap {
		return nil, fmt.Errorf("params: want an object, got %.64s", params)
	}
	if err := params.Validate(); err != nil {
		return nil, fmt.Errorf("params: %w", err)
	}
	for _, p := range t.Params {
		if err := p.Check(params.Get(p.Name)); err != nil {
			return nil, err
		}
	}
	var board state.Vars
	for name, v := range params.Fields() {
		board.Set(name, v)
	}
	return board, nil
}

func (s *scope) StopTree(name string) {
	s.needNoTree()
	if in := s.owner.Instance(name); in != nil {
		s.walker.stop(in)
	}
}

func (s *scope) Inspect(tree, id string, look func(nodes.Frame)) bool {
	s.access.untracked = true
	in := s.owner.Instance(tree)
	if in == nil {
		return false
	}
	node, known := in.Tree.ByID[id]
	if !known || in.Frame(node) == nil {
		return false
	}
	defer func(caller cursor, readOnly bool) { s.cursor, s.readOnly = caller, readOnly }(s.cursor, s.readOnly)
	s.cursor, s.readOnly = cursor{Position: in.At(node)}, true
	look(s.content)
	return true
}

func (s *scope) Resident() nodes.Resident {
	s.access.untracked = true
	if l := s.owner.Resident(); l != nil {
		return l.Resident
	}
	return nil
}

func (s *scope) Touch() { s.touch() }
func (s *scope) Report(err error) {
	s.emitTrace(trace.Trace{Kind: trace.Fault, Err: trace.Printable(err)})
}

func (s *scope) SendLive(data []byte) {
	s.env.Outbox.Live = append(s.env.Outbox.Live, LiveMessage{Owner: s.owner.Name, Data: data})
}

func (s *scope) Try(run func() error) error {
	s.needNoTree()
	return s.runExtension(run)
}

// needNoTree stops a lambda that has asserted its Context to Scope: a tree
// stopped from inside itself would be left half run.
func (s *scope) needNoTree() {
	if s.Instance != nil {
		abort(errors.New("a tree starts and stops others by raising tree.start and tree.stop"))
	}
}
