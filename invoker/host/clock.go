package host

import (
	"time"

	"github.com/throughline-engine/throughline/events"
)

const (
	// maxJitter is how far two clocks may differ before one of them counts as wrong.
	maxJitter = 5 * time.Second
	// settleTime is how long a clock that was set must stay so before the calendar follows it.
	settleTime = time.Minute
)

// A hostClock is the machine's time as it would be if nobody had set it since start.
type hostClock struct{ start time.Time }

// at returns the time for a result of time.Now, by its monotonic reading.
func (c hostClock) at(now time.Time) time.Time { return c.start.Round(0).Add(now.Sub(c.start)) }

func (c hostClock) now() time.Time { return c.at(time.Now()) }

// A reading is what each clock says when an event is read.
type reading struct {
	// stamp is the event's time in the stream, and world the Invoker's calendar.
	stamp, world time.Time
	// host is the [hostClock], and wall the machine's clock as it is set now.
	host, wall time.Time
	// last says that no event waits behind this one.
	last bool
}

// possible reports whether the event can have been published at t.
func (r reading) possible(t time.Time) bool {
	return r.world.Sub(t) <= maxJitter && t.Sub(r.host) <= maxJitter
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
	if r.world.Sub(r.host) > maxJitter {
		// The world has been ahead of this machine, so the stream decides which is right.
		if r.world.Sub(r.stamp) > maxJitter {
			return streamClock{}, timing{at: r.world, calendar: r.stamp}
		}
		return streamClock{}, timing{at: r.stamp}
	}
	at := r.stamp.Add(-c.skew)
	paced := c.skew != 0 && r.possible(at)
	if r.possible(r.stamp) && (!paced || agree(r.stamp, r.host)) {
		return streamClock{}, timing{at: r.stamp}
	}
	if !paced {
		// In a backlog, the events behind this one may still be in time for their deadlines.
		at, c.since = r.world, r.host
	}
	if r.last || at.After(r.host) {
		at = r.host
	}
	if agree(r.stamp, r.wall) && r.host.Sub(c.since) >= settleTime {
		return streamClock{}, timing{at: at, calendar: r.stamp}
	}
	c.skew = r.stamp.Sub(at)
	return c, timing{at: at}
}

// clocks are an engine's sources of time.
type clocks struct {
	host   hostClock
	stream streamClock
	// checked is the host's time at the last reading. A stamp before it is not in the future.
	checked time.Time
}

// keepTime moves the world to the time of an event, and returns that time. Every partition
// does so for every event, so that all of them meet a step at the same place.
func (e *engine) keepTime(event *events.Event, last bool) time.Time {
	c := &e.clocks
	r := reading{stamp: event.Time, world: e.inv.Now(), host: c.checked, last: last}
	if r.stamp.IsZero() || c.stream.skew == 0 && !r.stamp.After(c.checked) && r.possible(r.stamp) {
		e.inv.SetTime(r.stamp)
		return r.stamp
	}
	now := time.Now()
	r.host, r.wall = c.host.at(now), now.Round(0)
	stream, t := c.stream.read(r)
	e.inv.SetTime(t.at)
	switch {
	case !t.calendar.IsZero():
		e.noteStep("the calendar was stepped; timers keep the time that they had left", event, t.calendar.Sub(e.inv.Now()))
		e.inv.StepCalendar(t.calendar)
		e.changed(nil)
	case stream.skew != 0 && !stream.since.Equal(c.stream.since):
		e.noteStep("the event stream's clock has stepped; time goes by this process's clock", event, r.stamp.Sub(r.host))
	}
	if stream.skew == 0 && agree(r.stamp, r.wall) && !agree(r.host, r.wall) {
		c.host, r.host = hostClock{start: now}, r.wall
	}
	c.stream, c.checked = stream, r.host
	return e.inv.Now()
}

func (e *engine) noteStep(message string, event *events.Event, by time.Duration) {
	e.meters.clockSteps.Inc()
	e.cfg.Logger.Warn(message, "by", by.Round(time.Millisecond), "sequence", event.Sequence)
}
