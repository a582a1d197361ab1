package invokertest

import (
	"bytes"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

// Now returns the story's time.
func (s *Story) Now() time.Time { return s.live.Now() }

// State returns the owner's variables, running trees and results.
func (s *Story) State() invoker.State {
	s.t.Helper()
	state, err := s.live.State(s.owner())
	s.must(err)
	return state
}

// Active returns the ids of a tree's active nodes, parents first, or nil if the
// owner is not running it.
func (s *Story) Active(tree string) []string {
	s.t.Helper()
	s.requireTree(tree)
	for _, t := range s.State().Trees {
		if t.Tree == tree && !t.SetAside {
			return t.Active
		}
	}
	return nil
}

// Result returns how the owner's latest finished run of a tree ended: "success",
// "failure", "interrupted", or "" if none has.
func (s *Story) Result(tree string) string {
	s.t.Helper()
	s.requireTree(tree)
	return s.State().Finished[tree]
}

// requireTree keeps a misspelt name from passing for a tree that has not run.
func (s *Story) requireTree(tree string) {
	s.t.Helper()
	if !slices.ContainsFunc(s.live.Outlines(), func(o invoker.Outline) bool { return o.Name == tree }) {
		s.fail("unknown tree %q", tree)
	}
}

// Query asks a question about the owner, and decodes the JSON answer into the
// value that answer points to. The twin must give the same answer.
func (s *Story) Query(what string, answer any) *Story {
	s.t.Helper()
	text, err := s.live.Query(s.owner(), what)
	if err == nil {
		err = events.Unmarshal(text, answer)
	}
	if err != nil {
		s.fail("query %s: %v", what, err)
	}
	if s.twin != nil {
		other, err := s.twin.Query(s.owner(), what)
		if err != nil {
			other = []byte(err.Error())
		}
		if !bytes.Equal(text, other) {
			s.fail("query %s differs after a restart:\n%s\n%s", what, diff(string(text), string(other)), hiddenStateAdvice)
		}
	}
	return s
}

// Snapshot returns the saved world, for [From].
func (s *Story) Snapshot() []byte {
	s.t.Helper()
	saved, err := s.live.Snapshot()
	s.must(err)
	return saved
}

// Get returns a variable of the owner's game state.
func Get[T any](s *Story, v nodes.Var[T]) (value T) {
	s.t.Helper()
	if v.Spec().Place != nodes.OwnerState {
		s.fail("get variable %q: it is on a tree's blackboard, so use GetIn", v.Spec().Name)
	}
	s.look(func(scope nodes.Scope) { value = v.Get(scope) })
	return value
}

// GetIn returns a variable as the top level of a running tree sees it.
func GetIn[T any](s *Story, tree string, v nodes.Var[T]) (value T) {
	s.t.Helper()
	s.ExpectActive(tree)
	s.look(func(scope nodes.Scope) {
		scope.Inspect(tree, "", func(f nodes.Frame) { value = v.Get(f) })
	})
	return value
}

func (s *Story) look(look func(nodes.Scope)) {
	s.t.Helper()
	s.probe.look = look
	_, err := s.live.Query(s.owner(), probeName)
	s.must(err)
}

const probeName = "invokertest"

// A probe is an extension that gives the test a real Context, so that it reads a
// variable exactly as content does, default and all.
type probe struct{ look func(nodes.Scope) }

func (p *probe) Define(r nodes.Registry) {
	r.Extension(probeName, func() nodes.Extension { return p })
}

func (p *probe) Hooks() (nodes.Hooks, error) {
	return nodes.Hooks{Queries: map[string]func(nodes.Scope) (any, error){
		probeName: func(scope nodes.Scope) (any, error) { p.look(scope); return nil, nil },
	}}, nil
}
