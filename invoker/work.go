package invoker

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// Work takes due timers and unfinished broadcasts to at most limit owners, and
// reports whether any may be left. A host flushes between calls, which is how a
// large broadcast spans many commits in bounded memory.
func (inv *Invoker) Work(limit int) (more bool, err error) {
	for limit > 0 {
		// Timers go first: one due before a broadcast may add a listener for it.
		done, err := inv.sweepTimers(limit)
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

func (inv *Invoker) finishWork() error {
	for {
		if more, err := inv.Work(1024); !more {
			return err
		}
	}
}

func (inv *Invoker) sweepTimers(limit int) (int, error) {
	end := record.TimerKey(inv.world.Clock+1, "")
	due, err := inv.keys.scan(inv.timerFloor, end, limit)
	if err != nil {
		return 0, err
	}
	// The floor spares later scans the keys that this one deletes.
	if len(due) > 0 {
		inv.timerFloor = due[0].Key
	} else {
		inv.timerFloor = max(inv.timerFloor, end)
	}
	for _, timer := range due {
		_, name := record.ParseTimerKey(timer.Key)
		if err := inv.wake(name); err != nil {
			return 0, err
		}
	}
	return len(due), nil
}

// wake visits an owner only to catch it up.
func (inv *Invoker) wake(name events.Owner) error {
	if _, err := inv.visit(name, passing); err != nil {
		return err
	}
	return inv.deliverMail()
}

// NextDue returns when the earliest timer is due, or the zero time if none runs.
func (inv *Invoker) NextDue() (time.Time, error) {
	end := record.End(record.TimerPrefix)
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
