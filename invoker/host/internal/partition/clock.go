package partition

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

const (
	// maxJitter is how far two clocks may differ before one of them counts as wrong.
	maxJitter = 5 * time.Second
	// settleTime is how long a clock that was set must stay so before the calendar follows it.
	settleTime = time.Minute
)

// A steadyClock is the machine's time as it would be if nobody had set it since the start.
type steadyClock struct{ origin time.Time }

func steadyClockAt(now backend.Time) steadyClock { return steadyClock{now.Wall.Add(-now.Uptime)} }

func (c steadyClock) at(now backend.Time) time.Time { return c.origin.Add(now.Uptime) }

// A reading is what each clock says when an event is read.
type reading struct {
	// stamp is the event's time in the stream, and world the Invoker's calendar.
	stamp, world time.Time
	// steady is the [steadyClock], and wall the machine's clock as it is set now.
	steady, wall time.Time
	// last says that no event waits behind this one.
	last bool
}

// possible reports whether the event can have been published at t.
func (r reading) possible(t time.Time) bool {
	return r.world.Sub(t) <= maxJitter && t.Sub(r.steady) <= maxJitter
}

func agree(a, b time.Time) bool { return a.Sub(b).Abs() <= maxJitter }

// A streamClock is what is known of the clock that stamps events. The zero value trusts it.
type streamClock struct {
	// skew is how far stamps are ahead of the true time, and since is when they became so.
	skew  time.Duration
	since time.Time
}

// A timing says what an event does to the world's time.
type timing struct {
	// at is the time up to which timers run.
	at time.Time
	// calendar, unless it is zero, is what the calendar must then be stepped to.
	calendar time.Time
}

// read decides when an event happened.
func (c streamClock) read(r reading) (streamClock, timing) {
	if r.world.Sub(r.steady) > maxJitter {
		// The world has been ahead of this machine, so the stream decides which is right.
		if r.world.Sub(r.stamp) > maxJitter {
			return streamClock{}, timing{at: r.world, calendar: r.stamp}
		}
		return streamClock{}, timing{at: r.stamp}
	}
	at := r.stamp.Add(-c.skew)
	paced := c.skew != 0 && r.possible(at)
	if r.possible(r.stamp) && (!paced || agree(r.stamp, r.steady)) {
		return streamClock{}, timing{at: r.stamp}
	}
	if !paced {
		// In a backlog, the events behind this one may still be in time for their deadlines.
		at, c.since = r.world, r.steady
	}
	if r.last || at.After(r.steady) {
		at = r.steady
	}
	if agree(r.stamp, r.wall) && r.steady.Sub(c.since) >= settleTime {
		return streamClock{}, timing{at: at, calendar: r.stamp}
	}
	c.skew = r.stamp.Sub(at)
	return c, timing{at: at}
}

// clocks are a partition's sources of time.
type clocks struct {
	steady steadyClock
	stream streamClock
	// entries dates the store's entries. It never follows the calendar, since a step forward
	// would have them forgotten while the streams could still lose what they hold.
	entries steadyClock
	// checked is the steady time at the last reading. A stamp before it is not in the future.
	checked time.Time
	// ticksRead counts the partition's own ticks that have come back through the stream.
	ticksRead uint64
	lastRead  lastRead
}

// keepTime moves the world to the time of an event, and returns that time. A partition does so
// for the events of others too, or those that stand in for them, so that a quiet one meets a step of the clock.
func (c *clocks) keepTime(p *Partition, event *events.Event, last bool) time.Time {
	c.lastRead = lastRead{at: p.now.Uptime, more: !last}
	r := reading{stamp: event.Time, world: p.world.Now(), steady: c.checked, last: last}
	if r.stamp.IsZero() || c.stream.skew == 0 && !r.stamp.After(c.checked) && r.possible(r.stamp) {
		p.world.SetTime(r.stamp)
		return r.stamp
	}
	warn := func(message string, by time.Duration) {
		p.cfg.ClockStepped()
		p.cfg.Logger.Warn(message, "by", by.Round(time.Millisecond), "sequence", event.Sequence)
	}
	r.steady, r.wall = c.steady.at(p.now), p.now.Wall
	stream, t := c.stream.read(r)
	p.world.SetTime(t.at)
	switch {
	case !t.calendar.IsZero():
		warn("the calendar was stepped; timers keep the time that they had left", t.calendar.Sub(p.world.Now()))
		p.world.StepCalendar(t.calendar)
		p.changed(nil)
	case stream.skew != 0 && !stream.since.Equal(c.stream.since):
		warn("the event stream's clock has stepped; time goes by this process's clock", r.stamp.Sub(r.steady))
	}
	if stream.skew == 0 && agree(r.stamp, r.wall) && !agree(r.steady, r.wall) {
		c.steady, r.steady = steadyClockAt(p.now), r.wall
	}
	c.stream, c.checked = stream, r.steady
	return p.world.Now()
}

// ahead returns the world's calendar less the steady clock.
func (c *clocks) ahead(p *Partition) time.Duration { return p.world.Now().Sub(c.steady.at(p.now)) }
