package nodes

import (
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/events"
)

// Subtree runs another tree's steps in place, and ends as they do. They get a
// blackboard of their own, which starts as data, and their ids go under this
// node's, so one tree can be used many times. As in [Emit], members of data may
// be read from the caller's context. [Var.Return] and [Var.Export] pass values out.
//
// tree need not be registered, and no tree.finished is sent for it.
func Subtree(id string, tree TreeDef, data events.Data) Node {
	s := &subtree{id: id, tree: tree.spec, template: newTemplate(data), source: Caller()}
	for _, p := range s.tree.Params {
		if _, computed := s.computed[p.Name]; !computed {
			s.err = errors.Join(s.err, p.Check(s.encoded.Get(p.Name)))
		}
	}
	return s
}

type subtree struct {
	relay
	id   string
	tree TreeSpec
	template
	source Source
}

func (s *subtree) Spec() Spec {
	return Spec{Kind: "subtree", ID: s.id, Children: []Node{Sequence(s.tree.Steps...)}, Scope: true, Err: s.err, Source: s.source}
}

func (s *subtree) Init(f Frame) Status {
	data := s.body(f).Value()
	for _, p := range s.tree.Params {
		if err := p.Check(data.Get(p.Name)); err != nil {
			f.Abort(fmt.Errorf("start %s: %w", s.tree.Name, err))
		}
	}
	for name, v := range data.Fields() {
		f.Store(ChildBlackboard, name, v)
	}
	return f.Start(0)
}
