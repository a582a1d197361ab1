package state

import (
	"math"
	"strconv"
	"time"

	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// LongestTimer keeps deadlines within an int64 of nanoseconds.
	LongestTimer = 100 * 365 * 24 * time.Hour
	// LastClock is where time stops, in 2161, with room left for the longest timer.
	LastClock = math.MaxInt64 - int64(LongestTimer+365*24*time.Hour)
)

// Globals are the clock, the seed and the counters, which belong to no owner. Timers run on
// the clock, which counts nanoseconds. Calendar time is the clock plus an offset.
type Globals struct{ record.World }

// Now returns the calendar time.
func (g *Globals) Now() time.Time { return g.Calendar(g.Clock) }

// Calendar returns the calendar time of a time on the clock.
func (g *Globals) Calendar(clock int64) time.Time { return time.Unix(0, clock+g.Offset).UTC() }

// ClockAt returns the time on the clock of a calendar time, or the present if that is later.
func (g *Globals) ClockAt(now time.Time) int64 { return g.Clock + max(0, int64(now.Sub(g.Now()))) }

// SetTime moves the clock to t, unless it is there or later already.
func (g *Globals) SetTime(t time.Time) {
	// Sub saturates where UnixNano would wrap, so no t can overflow a deadline.
	room := LastClock - max(g.Clock, g.Clock+g.Offset)
	g.Clock += max(0, min(int64(t.Sub(g.Now())), room))
}

// NextID returns an id that has never been used.
func (g *Globals) NextID() string {
	g.Counter++
	var buf [40]byte
	id := append(strconv.AppendUint(buf[:0], g.Epoch, 36), '-')
	return string(strconv.AppendUint(id, g.Counter, 10))
}

// StepCalendar sets the calendar to t while no time passes on the clock, so that every timer
// keeps the time that it had left. A host calls it when the clock that it follows has been set.
// Unlike Rebase, it does not mean that a save was loaded.
func (g *Globals) StepCalendar(t time.Time) {
	by := min(max(t.UnixNano(), 0), LastClock) - g.Now().UnixNano()
	g.Offset += by
	g.Stepped += by
}

// Rebase sets the calendar to now in a world that has just been loaded from a save. No time
// passes on the clock, so each timer has the time that it had left.
func (g *Globals) Rebase(now time.Time) { g.Offset = now.UnixNano() - g.Clock }
