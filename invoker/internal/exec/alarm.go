package exec

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
)

// Ring runs a step for the owner's alarm, which must be due: see [catalog.Alarm].
func (r *Runner) Ring(o *state.Owner, origin int64) {
	s, alarm := r.outer.begin(o, 0, origin), r.env.Catalog.Alarm
	s.touch()
	o.SetVar(alarm.Variable, events.Value{})
	s.runHooks([]func(nodes.Scope){alarm.Ring})
	s.waiter.retimed = true
	s.end()
}

// Package quest reaches the remaining methods by type assertion.

// StepTime is the calendar time of the step's cause. It is before Now when a timer or a broadcast
// is taken late.
func (c *context) StepTime() time.Time {
	c.noteClockRead()
	return c.env.Globals.Calendar(c.origin)
}

// TimeLeft is what the current node's timer has left, on the clock that it runs on.
func (w *waiter) TimeLeft() (left time.Duration, running bool) {
	f := w.Frame()
	if f.Rare == nil || f.Rare.Timer.Due == 0 {
		return 0, false
	}
	w.noteClockRead()
	return time.Duration(max(0, f.Rare.Timer.Due-w.timeOn(f.Rare.Timer, w.now))), true
}
