package quest

import (
	"errors"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// streakField counts the periods in a row in which a quest was completed, up to the record's
// period if it is completed, and otherwise up to the one before.
const streakField = "streak"

// Streak makes a quest with [Def.Resets] count the periods in a row in which it is completed, for
// [StreakOf]. A quest that holds [ByStreak] or [CycleByStreak] counts them anyway.
func (d Def) Streak() Def {
	d.streak = true
	return d
}

// ByStreak runs its first option in the first period of a streak, the second in the second, and so
// on. The last serves for all later periods. In other ways it is a [Pick].
func ByStreak(id string, options ...nodes.Node) nodes.Node {
	p := newPick(id, options)
	p.byStreak = func(before int) int { return min(before, len(options)-1) }
	return p
}

// CycleByStreak is [ByStreak], but starts again from the first option after the last.
func CycleByStreak(id string, options ...nodes.Node) nodes.Node {
	p := newPick(id, options)
	p.byStreak = func(before int) int { return before % len(options) }
	return p
}

// StreakOf returns in how many periods in a row the owner has completed a quest that keeps a
// streak. The present period counts once the quest is completed, so inside the quest this is 0 on
// the first day. It falls to 0 when a period ends without a completion.
func StreakOf(c nodes.Context, quest string) int {
	recordOf(c, quest).status() // check reports an unknown name by this read
	q := questNamed(c, quest)
	if q == nil {
		return 0
	}
	if !q.streak {
		c.Abort(errors.New("asks for the streak of " + quest + ", which keeps none: give it Streak()"))
	}
	return q.streakOf(c)
}

func (q *quest) streakOf(c nodes.Context) int {
	if !q.streak {
		return 0
	}
	r := q.record(c)
	if q.lapsed(c) {
		// The period after the record's is the only one that can carry the streak on.
		end := q.period.end(r.get(resetsField).Int(), r.get(playedField).Int())
		if r.status() != Completed || c.Now().Unix() >= q.period.after(end) {
			return 0
		}
	}
	return int(max(0, r.get(streakField).Int()))
}

// carriedStreak returns the streakField for a new attempt. It must be asked before the record changes.
func (q *quest) carriedStreak(c nodes.Context) events.Value {
	if n := q.streakOf(c); n > 0 {
		return events.Int(int64(n))
	}
	return events.Value{}
}

func (q *quest) extendStreak(r record) {
	if q.streak {
		r.update(fields{streakField: events.Int(r.get(streakField).Int() + 1)})
	}
}
