package exec

import (
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
)

// Begin and End are the two halves of [Runner.Run], for a resident that finds only in the middle of its
// work that it needs a step. The caller must contain panics, and start no other step between the two.
func (r *Runner) Begin(o *state.Owner, now int64) nodes.Scope {
	s := r.outer.begin(o, 0, now)
	s.cursor = cursor{}
	return s.content
}

// End ends the step of [Runner.Begin].
func (r *Runner) End() { r.outer.end() }
