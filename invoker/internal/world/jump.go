package world

import (
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/nodes"
)

// A jump waits until the calls that led to it have returned, so that no
// container finds its children changed under it.
type jump struct{ from, target int32 }

func (s *step) Jump(id string) {
	s.live()
	target, declared := s.def().targets[id]
	if !declared {
		s.Abort(fmt.Errorf("jump to %q: not among the node's Targets", id))
	}
	s.dropJump(s.node)
	s.jumps = append(s.jumps, jump{from: s.node, target: target})
}

func (s *step) Entry() (child int, jumping bool) {
	t := s.in.tree
	if s.toward == root || s.toward == s.node || !t.contains(s.node, s.toward) {
		return 0, false
	}
	return t.nodes[t.branch(s.node, s.toward)].place, true
}

func (s *step) jumping(node int32) bool {
	return slices.ContainsFunc(s.jumps, func(j jump) bool { return j.from == node })
}

// abandoned reports whether a jump is about to leave the current node.
func (s *step) abandoned() bool {
	t := s.in.tree
	return slices.ContainsFunc(s.jumps, func(j jump) bool {
		return t.contains(s.node, j.from) && !t.contains(s.node, t.pivot(j.from, j.target))
	})
}

func (s *step) dropJump(node int32) {
	if len(s.jumps) > 0 {
		s.jumps = slices.DeleteFunc(s.jumps, func(j jump) bool { return j.from == node })
	}
}

// jump makes the oldest jump: out to the lowest node above both ends, then in.
func (s *step) jump() {
	j, t := s.jumps[0], s.in.tree
	s.jumps = s.jumps[1:]
	// The jumper pays too, so that every cycle runs out of budget.
	s.node = j.from
	s.spend()
	if j.target <= j.from { // a jump back is a loop with no set end
		s.Lap()
	}

	s.node = t.pivot(j.from, j.target)
	if s.node != j.from {
		s.exit(t.branch(s.node, j.from), nodes.Interrupted)
	} else {
		for child := range s.def().children {
			s.Stop(child)
		}
	}
	s.toward = j.target
	way := t.branch(s.node, j.target)
	result := s.enter(way)
	if result != nodes.Running {
		s.report(s.checked(s.def().container.ChildDone(s, t.nodes[way].place, result)))
	}
}
