package world

import (
	"math"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// Work takes due timers and unfinished broadcasts to at most limit owners, and
// reports whether any may be left. A host flushes between calls, which is how a
// large broadcast spans many commits in bounded memory.
func (inv *World) Work(limit int) (more bool, err error) {
	if err := inv.deliverRestored(); err != nil {
		return false, err
	}
	for limit > 0 {
		// Timers go first: one due before a broadcast may add a listener for it.
		done, err := inv.sweepTimers(limit)
		if err == nil && done == 0 {
			done, err = inv.resumeResidents(limit)
		}
		if err == nil && done == 0 {
			done, err = inv.retryAside(limit)
		}
		if err == nil && done == 0 && len(inv.broadcasts) > 0 {
			done, err = inv.sweepBroadcast(limit)
		}
		if err != nil || done == 0 {
			return false, err
		}
		limit -= done
	}
	return true, nil
}

func (inv *World) finishWork() error {
	for {
		if more, err := inv.Work(1024); !more {
			return err
		}
	}
}

// runDueTimers lets one owner's timer reach another, by message or broadcast,
// before an event that came after it, even if no tick lay between them.
func (inv *World) runDueTimers() error {
	if err := inv.deliverRestored(); err != nil {
		return err
	}
	for inv.eager < eagerOwners {
		done, err := inv.sweepTimers(eagerOwners - inv.eager)
		if err != nil || done == 0 {
			return err
		}
		if inv.keys.source != nil {
			inv.eager += done
		}
	}
	return nil
}

// sweepTimers wakes owners in the order of their due times, and returns how many.
// It holds back while broadcasts are congested, since timers may make more.
func (inv *World) sweepTimers(limit int) (done int, err error) {
	if soonest, _ := record.ParseTimerKey(inv.timerFloor); soonest > inv.world.Clock {
		return 0, nil
	}
	due, err := inv.keys.scan(inv.timerFloor, record.TimerKey(inv.world.Clock+1, ""), limit)
	if err != nil {
		return 0, err
	}
	for ; done < len(due) && !inv.Congested(); done++ {
		_, name := record.ParseTimerKey(due[done].Key)
		if err := inv.wake(name); err != nil {
			return 0, err
		}
	}
	_, err = inv.NextDue() // raises the floor over the keys just deleted
	return done, err
}

// wake visits an owner only to catch it up.
func (inv *World) wake(name events.Owner) error {
	if _, err := inv.visit(name, passing); err != nil {
		return err
	}
	return inv.deliverMail()
}

// NextDue returns when the earliest timer is due, or the zero time if none runs.
func (inv *World) NextDue() (time.Time, error) {
	end := record.TimerKey(math.MaxInt64, "")
	first, err := inv.keys.scan(inv.timerFloor, end, 1)
	if err != nil {
		return time.Time{}, err
	}
	if len(first) == 0 {
		inv.timerFloor = end
		return time.Time{}, nil
	}
	inv.timerFloor = first[0].Key
	due, _ := record.ParseTimerKey(first[0].Key)
	return inv.calendar(due), nil
}
