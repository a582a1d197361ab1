package state

import (
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
)

// A run of a restartable tree counts its effects on the root's blackboard, so that none is
// repeated when a patch starts the run again.
const (
	// AttemptVar is 1, plus the times that the run has been started again.
	AttemptVar = "$attempt"
	// RanPrefix and a node's id name the count of its successes in this attempt.
	RanPrefix = "$ran/"
	// RanBeforePrefix does the same for the highest count of any earlier attempt.
	RanBeforePrefix = "$ran_before/"
)

// NextAttempt turns a blackboard into that of the run's next attempt.
func (vs *Vars) NextAttempt() {
	for _, v := range slices.Clone(*vs) {
		if id, counted := strings.CutPrefix(v.Name, RanPrefix); counted {
			vs.Set(RanBeforePrefix+id, events.Int(max(v.Value.Int(), vs.Get(RanBeforePrefix+id).Int())))
			vs.Set(v.Name, events.Value{})
		}
	}
	vs.Set(AttemptVar, events.Int(vs.Get(AttemptVar).Int()+1))
}
