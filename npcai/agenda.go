package npcai

import "time"

// slotLength is short enough that one slot's turns fit in the processor's cache.
const slotLength = 4 * time.Millisecond

// An agenda gives turns in order, as one queue would. A queue of a whole crowd would miss
// the cache at every level, so later turns wait unsorted in slots of time.
type agenda struct {
	// soon holds the turns before horizon, and is empty only if all is.
	soon    queue
	horizon time.Duration
	// later holds the rest by the start of their slot, and slots orders those starts.
	later map[time.Duration][]turn
	slots queue
	spare [][]turn
}

func (a *agenda) add(t turn) {
	start := t.at.Truncate(slotLength)
	if len(a.soon) == 0 {
		a.horizon = start + slotLength
	}
	if t.at < a.horizon {
		a.soon.add(t)
		return
	}
	slot, open := a.later[start]
	if !open {
		a.slots.add(turn{at: start})
		if last := len(a.spare) - 1; last >= 0 {
			slot, a.spare = a.spare[last], a.spare[:last]
		}
	}
	if a.later == nil {
		a.later = map[time.Duration][]turn{}
	}
	a.later[start] = append(slot, t)
}

// next returns the time of the first turn, if there is one.
func (a *agenda) next() (at time.Duration, ok bool) {
	if len(a.soon) == 0 {
		return 0, false
	}
	return a.soon[0].at, true
}

func (a *agenda) take() turn {
	first := a.soon.take()
	if len(a.soon) > 0 || len(a.slots) == 0 {
		return first
	}
	start := a.slots.take().at
	slot := a.later[start]
	delete(a.later, start)
	for _, t := range slot {
		a.soon.add(t)
	}
	clear(slot)
	a.horizon, a.spare = start+slotLength, append(a.spare, slot[:0])
	return first
}
