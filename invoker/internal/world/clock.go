package world

import "time"

// StepCalendar makes it t on the calendar while no time passes on the clock, so that every
// timer keeps the time that it had left. A host calls it when the clock that it follows has
// been set. Unlike Rebase, it does not mean that a save was loaded.
func (inv *World) StepCalendar(t time.Time) {
	by := min(max(t.UnixNano(), 0), lastClock) - inv.Now().UnixNano()
	inv.world.Offset += by
	inv.world.Stepped += by
}

// CalendarSteps is how far the calendar has been stepped in all. With it, package quest tells
// a step from a load, since both move Now against Clock.
func (s *step) CalendarSteps() time.Duration { return time.Duration(s.inv.world.Stepped) }
