package exec

import (
	"github.com/throughline-engine/throughline/invoker/internal/funnel"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// This file tells the funnel of a run's start, steps and end. Times are taken from the step's
// origin, so a timer that fires late after an outage counts as of when it was due.

// The reasons that the core itself gives for a failure.
const (
	reasonFailed  = "failed"
	reasonFault   = "fault"
	reasonErased  = "erased"
	reasonRetired = "retired"
)

// countStart begins a run's attempt. A Managed tree may have been through some steps by then.
func (s *step) countStart(in *state.Instance) {
	if !in.Tree.HasFunnel || in.Attempt.Version != 0 || s.env.Funnels.Off {
		return
	}
	a := &in.Attempt
	a.Version, a.Started, a.Day = in.Tree.Version, s.origin, funnel.DayOf(s.env.Globals.Calendar(s.origin))
	s.env.Funnels.Started(in)
	for step := range int32(len(in.Tree.Steps)) {
		if in.Reached(step) {
			s.env.Funnels.Reached(in, step, s.origin)
		}
	}
}

// countStep counts each step once, however often a loop, a patch or a repair leads back to it.
func (s *step) countStep(step int32) {
	in := s.Instance
	if in.Reached(step) || s.env.Funnels.Off {
		return
	}
	if in.Reach(step); in.Attempt.Version != 0 {
		s.env.Funnels.Reached(in, step, s.origin)
	}
}

// countEnd ends the current run's attempt, unless its extension has done that with a reason.
func (s *step) countEnd(result nodes.Status, fault error) {
	switch in := s.Instance; {
	case in.Attempt.Version == 0:
	case result == nodes.Success:
		s.env.Funnels.Completed(in, s.origin)
	case result == nodes.Interrupted:
		s.countFailure(in, funnel.Abandoned)
	case fault != nil:
		s.countFailure(in, reasonFault)
	default:
		s.countFailure(in, reasonFailed)
	}
}

func (s *step) countFailure(in *state.Instance, reason string) {
	if in.Attempt.Version == 0 {
		return
	}
	if s.walker.erasing {
		reason = reasonErased
	}
	s.env.Funnels.Failed(in.Tree.Name, in.Attempt, reason, s.origin)
	in.Attempt.Version = 0
}

// countRetired ends the attempt of a save whose definition is gone.
func (s *step) countRetired(saved *record.Tree) {
	if a := saved.Attempt; a.Version != 0 {
		s.env.Funnels.Failed(saved.Name, state.Attempt{Version: a.Version, Started: a.Started, Day: a.Day}, reasonRetired, s.origin)
	}
}

// Package quest reaches the remaining methods by type assertion.

// CountStart begins the attempt of a Managed tree, one of whose nodes has a CountsAttempts method.
func (c *context) CountStart() {
	c.touch()
	c.countStart(c.Instance)
}

// CountFailure gives the reason why the tree is about to end without success.
func (c *context) CountFailure(reason string) { c.countFailure(c.Instance, reason) }
