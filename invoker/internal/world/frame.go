package world

import (
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// This file is a step as nodes.Frame, but for timers, requests and jumps.

// live returns the current node's frame, for a change that Exit may not make.
func (s *step) live() *frame {
	s.needTree("nodes")
	s.touch()
	f := s.in.frame(s.node)
	if f.exiting {
		s.Abort(errors.New("cannot start anything while it exits"))
	}
	return f
}

// saved is live for a change that must outlast a restart.
func (s *step) saved() *frame {
	f := s.live()
	if s.def().id == "" {
		s.Abort(errors.New("keeps state, so it needs an id"))
	}
	return f
}

func (s *step) State() events.Value { return s.in.frame(s.node).state }

func (s *step) SetState(v events.Value) {
	if err := v.Validate(); err != nil {
		s.Abort(fmt.Errorf("set node state: %w", err))
	}
	s.saved().state = v
}

func (s *step) Memory() events.Value { return s.Load(nodes.OwnerState, s.memoryName()) }

func (s *step) SetMemory(v events.Value) { s.Store(nodes.OwnerState, s.memoryName(), v) }

func (s *step) memoryName() string {
	if s.def().id == "" {
		s.Abort(errors.New("has a memory, so it needs an id"))
	}
	return memoryName(s.in.tree.Name, s.def().id)
}

func (s *step) Reject(err error) {
	// This also has the owner saved, so a broadcast is not rejected again after a restart.
	s.spend()
	s.touches-- // a rejection is not progress
	s.inv.reject(&s.cause, fmt.Errorf("%s: %w", s.def().path, err))
}

func (s *step) child(i int) int32 {
	children := s.def().children
	if i < 0 || i >= len(children) {
		s.Abort(fmt.Errorf("has no child %d", i))
	}
	return children[i]
}

func (s *step) Start(child int) nodes.Status {
	s.live()
	if s.wrapping == s.node && s.node != root && s.Active(child) {
		return nodes.Running
	}
	if s.Active(child) || !s.def().Concurrent && s.in.deepest(s.node) != s.node {
		s.Abort(fmt.Errorf("starts child %d while a child runs: stop that one first", child))
	}
	if len(s.jumps) > 0 && s.abandoned() {
		return nodes.Running
	}
	return s.enter(s.child(child))
}

func (s *step) Stop(child int) {
	if s.Active(child) {
		s.exit(s.child(child), nodes.Interrupted)
	}
}

func (s *step) Active(child int) bool { return s.in.frame(s.child(child)) != nil }
