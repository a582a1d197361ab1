package world

import (
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// This file is a step as nodes.Scope.

func (s *step) StartTree(name string, params events.Value) error {
	s.needNoTree()
	t := s.inv.catalog.byName[name]
	if t == nil || t.ForActors {
		return fmt.Errorf("unknown tree %.64q", name)
	}
	board, err := t.board(params)
	if err != nil {
		return err
	}
	s.spend()
	s.start(t, board)
	return nil
}

// board checks params and makes a blackboard of them.
func (t *tree) board(params events.Value) (vars, error) {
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
	var board vars
	for name, v := range params.Fields() {
		board.set(name, v)
	}
	return board, nil
}

func (s *step) StopTree(name string) {
	s.needNoTree()
	if in := s.owner.instance(name); in != nil {
		s.stop(in)
	}
}

func (s *step) Inspect(tree, id string, look func(nodes.Frame)) bool {
	in := s.owner.instance(tree)
	if in == nil {
		return false
	}
	node, known := in.tree.byID[id]
	if !known || in.frame(node) == nil {
		return false
	}
	defer func(caller cursor, readOnly bool) { s.cursor, s.readOnly = caller, readOnly }(s.cursor, s.readOnly)
	s.cursor, s.readOnly = cursor{position: position{in, node}}, true
	look(s)
	return true
}

// needNoTree stops a lambda that has asserted its Context to Scope: a tree
// stopped from inside itself would be left half run.
func (s *step) needNoTree() {
	if s.in != nil {
		s.Abort(errors.New("a tree starts and stops others by raising tree.start and tree.stop"))
	}
}
