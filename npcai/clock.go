package npcai

import (
	"fmt"
	"math"
	"time"
)

const (
	dayLength = 24 * time.Hour
	// At maxRate a game day passes in a second.
	maxRate = 86_400
	maxDay  = 1e9
	never   = time.Duration(math.MaxInt64)
)

// A gameClock is a zone's time of day. It is worked out from the world's clock, so it writes nothing as it runs.
type gameClock struct {
	// When the world's clock read SetAt, it was Time on Day.
	SetAt time.Duration `json:"set_at"`
	Time  time.Duration `json:"time"`
	Day   int           `json:"day"`
	// Rate is in game seconds a real second.
	Rate float64 `json:"rate"`
}

// read returns the day and the time of day. A nil clock stands at noon.
func (c *gameClock) read(now time.Duration) (day int, timeOfDay time.Duration) {
	if c == nil {
		return 0, dayLength / 2
	}
	// A fast clock that has run for long would overflow a Duration.
	total := float64(c.Time) + float64(max(now-c.SetAt, 0))*c.Rate
	rest := math.Mod(total, float64(dayLength))
	return c.Day + int(math.Round((total-rest)/float64(dayLength))), time.Duration(rest)
}

// next returns a time on the world's clock that is no later than when the time of day next becomes t.
func (c *gameClock) next(now, t time.Duration) time.Duration {
	if c == nil || c.Rate == 0 {
		return never
	}
	_, timeOfDay := c.read(now)
	wait := float64(dayLength-sinceTimeOfDay(t, timeOfDay)) / c.Rate
	return now + time.Duration(min(wait, float64(maxDelay)))
}

// sinceTimeOfDay returns how long ago it last was t, which is less than a day.
func sinceTimeOfDay(t, now time.Duration) time.Duration {
	return ((now-t)%dayLength + dayLength) % dayLength
}

// setClock handles zone.clock.
func (v *environment) setClock(f *fieldReader) error {
	// The step has the time at which the game sent the event, however long that waited in the stream.
	next := gameClock{SetAt: v.zone.scope().Clock(), Rate: 1}
	if v.Clock != nil {
		next.Rate = v.Clock.Rate
	}
	hour := required[float64](f, "hour")
	next.Time = time.Duration(math.Round(hour * float64(time.Hour)))
	setIfGiven(&next.Rate, optional[*float64](f, "rate"))
	day, was := v.Clock.read(next.SetAt)
	// A correction that crosses midnight, either way, crosses into that day.
	if jump := next.Time - was; v.Clock != nil && jump.Abs() > dayLength/2 {
		day = max(day-int(jump/jump.Abs()), 0)
	}
	setIfGiven(&day, optional[*int](f, "day"))
	switch {
	case f.err != nil:
		return f.err
	case hour < 0 || hour > 24:
		return fmt.Errorf(`field "hour" is %g: want 0 to 24`, hour)
	case next.Rate < 0 || next.Rate > maxRate:
		return fmt.Errorf(`field "rate" is %g: want 0 to %d`, next.Rate, maxRate)
	case day < 0 || day > maxDay:
		return fmt.Errorf(`field "day" is %d: want 0 to %g`, day, maxDay)
	}
	next.Day, v.Clock = day, &next
	v.changed()
	return nil
}

// TimeOfDay returns the time since midnight on the zone's game clock. It is noon until the game sets the clock.
func (n *NPC) TimeOfDay() time.Duration {
	z := n.zone
	if c := z.env.Clock; c != nil && c.Rate != 0 {
		n.endSkip()
	}
	_, timeOfDay := z.env.Clock.read(z.now)
	return timeOfDay
}

// TimeBetween reports whether the time of day is at or after from, and before to. The span may cross
// midnight. Unlike [NPC.TimeOfDay], it lets [NPC.SkipUntil] skip thinks until the answer changes.
func (n *NPC) TimeBetween(from, to time.Duration) bool {
	z, c := n.zone, n.zone.env.Clock
	z.minds.inputs.expire(min(c.next(z.now, from), c.next(z.now, to)))
	_, timeOfDay := c.read(z.now)
	return to-from >= dayLength || sinceTimeOfDay(from, timeOfDay) < sinceTimeOfDay(from, to)
}

// Day returns the number of the day on the zone's game clock, which rises at midnight.
func (n *NPC) Day() int {
	z := n.zone
	z.minds.inputs.expire(z.env.Clock.next(z.now, 0))
	day, _ := z.env.Clock.read(z.now)
	return day
}
