package quest

import (
	"time"

	"github.com/throughline-engine/throughline/nodes"
)

// A timing is what time means to one owner's quest. A time that does not apply is zero.
type timing struct {
	// deadline is when the attempt under way fails: at its limit on the wall clock, its reset or
	// the end of its season, whichever is first.
	deadline time.Time
	// playLeft is what the attempt has left of a limit in play time.
	playLeft time.Duration
	// periodEnd is when the status and the streak of the present period lapse. nextReset is the
	// same, but zero unless a new period then begins within the season.
	periodEnd, nextReset time.Time
	cooldownEnd          time.Time
	// season is nil for a quest that has none.
	season *Season
	streak int
}

// timing only reads. Its times are in UTC.
func (q *quest) timing(s nodes.Scope) timing {
	t := timing{season: q.season, cooldownEnd: q.cooldownEnd(s), streak: q.streakOf(s)}
	if q.period != nil {
		t.periodEnd = q.nextReset(s)
		t.nextReset = t.periodEnd
	}
	if q.underWay(s) {
		if t.deadline = t.nextReset; q.season != nil {
			t.deadline = earlier(t.deadline, q.season.end)
		}
		switch left, limited := q.limitLeft(s); {
		case limited && q.playLimit:
			t.playLeft = left
		case limited && q.pauseLock(s) == "": // a paused limit has no date
			t.deadline = earlier(t.deadline, s.Now().Add(left))
		}
	}
	if q.season != nil && (!t.nextReset.Before(q.season.end) || !q.season.Open(s)) {
		t.nextReset = time.Time{}
	}
	return t
}

// nextReset returns the end of the owner's present period, which after an edit to the schedule need
// not be the schedule's next reset. It gives what adjust would save.
func (q *quest) nextReset(c nodes.Context) time.Time {
	p, r, now := q.period, q.record(c), c.Now().Unix()
	switch resets := r.get(resetsField).Int(); {
	case resets == 0 || p.over(r) || p.tooFar(resets, now):
		return p.Next(c.Now())
	default:
		return time.Unix(p.end(resets, r.get(playedField).Int()), 0).UTC()
	}
}

func (q *quest) limitLeft(s nodes.Scope) (left time.Duration, limited bool) {
	if q.limit > 0 {
		s.Inspect(q.name, "quest", func(f nodes.Frame) {
			if timer, ok := f.(interface{ TimeLeft() (time.Duration, bool) }); ok {
				left, limited = timer.TimeLeft()
			}
		})
	}
	return left, limited
}

// earlier takes the zero time for none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}

// Package explore reaches the remaining methods by type assertion.

// FirstDate returns the earliest start of a season, or the zero time.
func (reg *registry) FirstDate() (first time.Time) {
	for _, q := range reg.quests {
		if q.season != nil {
			first = earlier(first, q.season.start)
		}
	}
	return first
}

// Dated reports whether a tree is a quest for which it matters when it is taken, and whether it
// keeps a streak.
func (reg *registry) Dated(tree string) (dated, streak bool) {
	q := reg.byName[tree]
	return q != nil && (q.season != nil || q.cooldown > 0 || q.streak), q != nil && q.streak
}

// WaitToStart returns how long the owner must wait until the calendar lets it take a dated quest.
func (reg *registry) WaitToStart(s nodes.Scope, tree string) time.Duration {
	q := reg.byName[tree]
	until := q.calendarLock(s).Until
	if until.IsZero() && q.period != nil && q.status(s) == Completed {
		until = q.nextReset(s)
	}
	return max(0, until.Sub(s.Now()))
}
