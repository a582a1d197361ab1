package world

import (
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// builtins are the events and the query that every world has.
func builtins() nodes.Hooks {
	on := func(handle func(*step, events.Event) error) func(nodes.Scope, events.Event) error {
		return func(s nodes.Scope, e events.Event) error { return handle(s.(*step), e) }
	}
	return nodes.Hooks{
		Events: map[string]func(nodes.Scope, events.Event) error{
			events.TreeStart: on((*step).treeStart),
			events.TreeStop:  on((*step).treeStop),
			events.StateSet:  on((*step).stateSet),
			events.Reply:     on((*step).reply),
			events.Online:    on((*step).setPresence),
			events.Offline:   on((*step).setPresence),
		},
		Queries: map[string]func(nodes.Scope) (any, error){
			"state": func(s nodes.Scope) (any, error) { return s.(*step).owner.state(), nil },
		},
	}
}

// namedTree returns the tree that an event asks for.
func (s *step) namedTree(e events.Event) (string, error) {
	name, err := events.Field[string](e.Data, "tree")
	switch t := s.inv.catalog.byName[name]; {
	case err != nil:
		return "", err
	case t == nil:
		return "", fmt.Errorf("unknown tree %.64q", name)
	case t.Managed:
		return "", fmt.Errorf("%s has events of its own, and is not started or stopped as a tree", name)
	}
	return name, nil
}

func (s *step) treeStart(e events.Event) error {
	name, err := s.namedTree(e)
	if err != nil {
		return err
	}
	return s.StartTree(name, e.Data.Get("params"))
}

func (s *step) treeStop(e events.Event) error {
	name, err := s.namedTree(e)
	if err != nil {
		return err
	}
	if s.owner.instance(name) == nil && s.inv.catalog.runs(s.owner, name) {
		return fmt.Errorf("%s is set aside until a patch fits its save", name)
	}
	s.StopTree(name)
	return nil
}

// stateSet sets every variable or none.
func (s *step) stateSet(e events.Event) error {
	var checked []record.Var
	for name, v := range e.Data.Value().Fields() {
		spec := s.inv.catalog.variables[name]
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
		s.Store(nodes.OwnerState, v.Name, v.Value)
	}
	return nil
}
