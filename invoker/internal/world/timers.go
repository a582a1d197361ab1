package world

import (
	"math"
	"time"

	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// A timerIndex keeps one key for each owner that has a timer, at the time of its earliest.
type timerIndex struct {
	env      *exec.Env
	owners   *ownerCache
	presence *presenceTable
	// floor is a key before which the index is known to be empty.
	floor string
}

// earliest returns the owner's next timer and when it is due on the world's
// clock, which is zero if there is none. parked says that it left out a timer
// that cannot come due until its server's clock runs again.
func (t *timerIndex) earliest(o *state.Owner) (at state.Position, due int64, parked bool) {
	presence := o.Presence()
	for _, in := range o.Trees {
		for i := range in.Frames {
			f := &in.Frames[i]
			if f.Rare == nil || f.Rare.Timer.Due == 0 || f.Rare.Timer.Play && !presence.Online {
				continue
			}
			when := f.Rare.Timer.Due
			if f.Rare.Timer.Play {
				clock := t.presence.clockOf(o)
				when = max(1, clock.reaches(when-presence.Played+presence.Since))
				if clock.Until < min(when, t.env.Globals.Clock) {
					parked = true
					continue
				}
			}
			if due == 0 || when < due {
				at, due = in.At(f.Node), when
			}
		}
	}
	return at, due, parked
}

// Index keeps the owner's one key in the timer index at its next timer.
func (t *timerIndex) Index(o *state.Owner) {
	_, due, parked := t.earliest(o)
	t.presence.park(o, parked)
	if due == o.Due {
		return
	}
	if o.Due != 0 {
		t.env.Keys.Delete(record.TimerKey(o.Due, o.Name))
	}
	if due != 0 {
		key := record.TimerKey(due, o.Name)
		t.env.Keys.Set(key, nil)
		t.floor = min(t.floor, key)
	}
	o.Due = due
	t.owners.MarkDirty(o)
}

// recheck corrects a due time that was worked out before a server's clock stopped or
// ran again.
func (t *timerIndex) recheck(o *state.Owner) {
	if p := o.Presence(); p.Server != "" && (p.Parked || o.Due != 0 && o.Due <= t.env.Globals.Clock) {
		t.Index(o)
	}
}

// nextDue returns when the earliest timer is due, or the zero time if none runs.
func (t *timerIndex) nextDue() (time.Time, error) {
	end := record.TimerKey(math.MaxInt64, "")
	first, err := t.env.Keys.Scan(t.floor, end, 1)
	if err != nil {
		return time.Time{}, err
	}
	if len(first) == 0 {
		t.floor = end
		return time.Time{}, nil
	}
	t.floor = first[0].Key
	due, _ := record.ParseTimerKey(first[0].Key)
	return t.env.Globals.Calendar(due), nil
}
