package npcai

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A step is what the parts of a zone know of the running step. A zone that thinks in parallel with others
// does without a scope for as long as it can, since a scope reaches what all owners share.
type step struct {
	// begun is the scope, or nil if begin has yet to be called for it.
	begun nodes.Scope
	begin func() nodes.Scope
	// touched and unsent are what waits for a scope.
	touched bool
	unsent  [][]byte
	// now never runs backward, though events and thinks bring different clocks.
	now time.Duration
}

// scope may wait for the zones that come before this one.
func (s *step) scope() nodes.Scope {
	if s.begun == nil {
		s.handOver(s.begin())
	}
	return s.begun
}

// handOver takes a scope, and gives it what was waiting for one.
func (s *step) handOver(scope nodes.Scope) {
	if s.begun = scope; s.touched {
		scope.Touch()
	}
	for _, message := range s.unsent {
		scope.SendLive(message)
	}
	s.touched, s.unsent = false, nil
}

func (s *step) touch() {
	if s.begun == nil {
		s.touched = true
	} else {
		s.begun.Touch()
	}
}

func (s *step) sendLive(message []byte) {
	if s.begun == nil {
		s.unsent = append(s.unsent, message)
	} else {
		s.begun.SendLive(message)
	}
}

// try is [nodes.Scope.Try], which needs a scope only to report a panic.
func (s *step) try(run func() error) (err error) {
	if s.begun != nil {
		return s.begun.Try(run)
	}
	defer func() {
		if p := recover(); p != nil {
			err = s.scope().Try(func() error { panic(p) })
		}
	}()
	return run()
}

// createBody and removeBody send the commands that ask the game for a body, and to remove one.
func (s *step) createBody(id, template string, pos Vec) {
	s.scope().Emit("npc.create", events.Data{"npc": id, "template": template, "pos": pos})
}

func (s *step) removeBody(id string) { s.scope().Emit("npc.remove", events.Data{"npc": id}) }
