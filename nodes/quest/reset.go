package quest

import (
	"cmp"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A saved period was worked out from the schedule and the calendar of its time. This file
// says what it means after an edit to the one, or a step of the other.

// length is in seconds, and ignores changes of the clocks. A month counts as its longest.
func (p Period) length() int64 {
	const day = 24 * 60 * 60
	switch {
	case p.date != 0:
		return 31 * day
	case p.weekly:
		return 7 * day
	}
	return day
}

func (p Period) after(unix int64) int64 { return p.Next(time.Unix(unix, 0)).Unix() }

// end returns when a period that was saved as ending at resets is over. That is resets unless
// the schedule has been edited. It then lasts through the new period in which it was last
// played, and takes in a remainder of less than half a period. played is zero if not known.
func (p Period) end(resets, played int64) int64 {
	const halfDay = 12 * 60 * 60
	end := max(resets, p.after(cmp.Or(played, resets-halfDay)))
	if next := p.after(end - 1); next-end < p.length()/2 {
		return next
	}
	return end
}

// tooFar reports whether a period ends later than any that has begun by now could.
func (p Period) tooFar(resets, now int64) bool { return now < p.earliest(resets) }

// earliest returns the first time at which a period that ends at resets can have begun.
func (p Period) earliest(resets int64) int64 {
	const clockChange = 2 * 60 * 60
	return resets - 2*p.length() - clockChange
}

// over reports whether the period of a record has ended on this schedule.
func (p Period) over(r record) bool {
	if !r.overdue() {
		return false
	}
	resets, now := r.get(resetsField).Int(), r.c.Now().Unix()
	return now > resets+2*p.length() || now >= p.end(resets, r.get(playedField).Int())
}

// adjust moves the end of a record's period to where the schedule and the calendar now put
// it. The round stays, so that its rewards keep their keys.
func (q *quest) adjust(r record) {
	resets, now := r.get(resetsField).Int(), r.c.Now().Unix()
	switch p := q.period; {
	case p == nil || resets == 0:
	case p.tooFar(resets, now):
		r.update(fields{resetsField: events.Int(p.after(now)), roundField: events.Int(r.round()), playedField: {}})
		if q.runs(r.c) {
			expireBy(r.c, p.after(now))
			q.setAlarm(r.c)
		}
	case now >= resets && !p.over(r):
		r.update(fields{resetsField: events.Int(p.end(resets, r.get(playedField).Int())), roundField: events.Int(r.round())})
	}
}

// A span is the Unix seconds from one up to, but not including, another.
type span struct{ from, until int64 }

var always = span{-never, never}

func (s span) contains(t int64) bool { return s.from <= t && t < s.until }

// settled returns a span in which adjust would leave the owner's record as it is. It includes the
// present, unless the record needs adjusting now.
func (q *quest) settled(c nodes.Context) span {
	p, r := q.period, q.record(c)
	resets := r.get(resetsField).Int()
	if resets == 0 {
		return always
	}
	switch over := min(p.end(resets, r.get(playedField).Int()), resets+2*p.length()+1); {
	case over == resets:
		return span{p.earliest(resets), never}
	case c.Now().Unix() >= over:
		return span{over, never}
	default:
		return span{p.earliest(resets), resets}
	}
}

// nextRound returns the roundField for a new period that ends at resets. Rounds only grow, so
// a date that the calendar reaches twice gives no key twice.
func nextRound(last, resets int64) events.Value {
	if resets > last {
		return events.Value{}
	}
	return events.Int(last + 1)
}

// adjustAll adjusts every period that an owner has saved.
func (reg *registry) adjustAll(s nodes.Scope) {
	for _, q := range reg.periodic {
		q.adjust(q.record(s))
		for _, variable := range q.shares {
			q.adjustShare(s, variable)
		}
	}
}

// A share is the period for which a party member was last paid a reward.
type share struct{ resets, round int64 }

// loadShare reads a number, or an object if the round is not the period's end.
func loadShare(c nodes.Context, variable string) (last share, paid bool) {
	v := c.Load(nodes.OwnerState, variable)
	if round := v.Get(roundField); !round.IsNil() {
		return share{v.Get(resetsField).Int(), round.Int()}, true
	}
	return share{v.Int(), v.Int()}, !v.IsNil()
}

func (s share) store(c nodes.Context, variable string) {
	v := events.Int(s.resets)
	if s.round != s.resets {
		v = events.Map(fields{resetsField: v, roundField: events.Int(s.round)})
	}
	c.Store(nodes.OwnerState, variable, v)
}

func (q *quest) adjustShare(c nodes.Context, variable string) {
	if last, paid := loadShare(c, variable); paid && q.period.tooFar(last.resets, c.Now().Unix()) {
		share{q.period.after(c.Now().Unix()), last.round}.store(c, variable)
	}
}

// shareSettled is settled for a share.
func (q *quest) shareSettled(c nodes.Context, variable string) span {
	if last, paid := loadShare(c, variable); paid {
		return span{q.period.earliest(last.resets), never}
	}
	return always
}

// takeShare notes that a member is paid for the period that ends at resets, unless they have
// been, and returns the round for its key. q is nil for a quest that a patch has removed.
func (q *quest) takeShare(c nodes.Context, variable string, resets int64) (round int64, due bool) {
	periodic := q != nil && q.period != nil
	if periodic {
		q.adjustShare(c, variable)
		if now := c.Now().Unix(); q.period.tooFar(resets, now) {
			resets = q.period.after(now)
		}
	}
	next := share{resets, resets}
	if last, paid := loadShare(c, variable); paid {
		if last.resets >= resets || periodic && q.period.end(last.resets, 0) >= q.period.end(resets, 0) {
			return 0, false
		}
		next.round = max(resets, last.round+1)
	}
	next.store(c, variable)
	return next.round, true
}

// StatusThisPeriod returns where the owner stands with a quest in its present period, as the
// journal does: it is empty from a reset until the quest is taken again. For a quest with no
// periods it is the status of the latest attempt.
func StatusThisPeriod(c nodes.Context, d Def) Status {
	q := quest{Def: d, variable: recordVar(d.name)}
	return q.status(c)
}
