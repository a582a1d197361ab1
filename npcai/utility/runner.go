package utility

import (
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/npcai"
)

// A Runner chooses and runs one NPC's behaviours for [Brain.Loop]. It is valid only during that call.
type Runner struct {
	mind *mind
	npc  *npcai.NPC
}

// RunBest is the whole think of a brain that has no Loop. It chooses a behaviour unless the last choice
// is still held, runs it, and returns its delay.
func (r Runner) RunBest() time.Duration {
	m, n := r.mind, r.npc
	if n.Now() >= m.HeldUntil || m.active() == nil {
		m.choose(n)
		m.HeldUntil = n.Now() + m.program.Hold
	}
	if b := m.active(); b != nil {
		return b.Run(n)
	}
	return noWinnerDelay
}

// Run makes one of the brain's behaviours the active one, whatever the scores, runs it and returns its
// delay. That choice is not held. An id that the brain does not list is a fault.
func (r Runner) Run(id string) time.Duration {
	m, n := r.mind, r.npc
	if !slices.Contains(m.program.Behaviors, id) {
		n.Scope().Abort(fmt.Errorf("its loop runs %q, which is not one of its behaviors %q", id, m.program.Behaviors))
	}
	if d := n.Decided("behavior", id); d != nil {
		d.Reason = "the brain's loop chose it"
	}
	m.activate(n, id)
	r.Hold(0)
	return m.active().Run(n)
}

// Hold keeps RunBest from choosing again for d from now, in place of the hold under way. Zero ends that.
func (r Runner) Hold(d time.Duration) { r.mind.HeldUntil = r.npc.Now() + d }

// Active returns the id of the active behaviour, or "".
func (r Runner) Active() string { return r.mind.Active }
