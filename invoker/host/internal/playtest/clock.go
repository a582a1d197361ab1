package playtest

import (
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/events"
)

const (
	// maxStops is at how many timers one Skip stops. It takes any more late, as after an outage.
	maxStops = 1000
	// lastYear is the last in which a world can be opened, as it is at a reload.
	lastYear = 2150
)

// Skip lets time pass, and stops at each timer as it comes due. The player is online meanwhile, so
// play time passes too.
func (s *Session) Skip(d time.Duration) error {
	end := s.Now().Add(d)
	if d < 0 || end.Year() > lastYear {
		return fmt.Errorf("skip %v: time runs only forward, and to the year %d", d, lastYear)
	}
	for range maxStops {
		due := s.NextDue()
		if due.IsZero() || !due.Before(end) {
			break
		}
		if err := s.moveTo(due); err != nil {
			return err
		}
	}
	if err := s.moveTo(end); err != nil {
		return err
	}
	// A period ends for a player at their next event, and this one changes nothing else.
	return s.send(s.player, events.StateSet, nil)
}

func (s *Session) moveTo(t time.Time) error {
	s.world.SetTime(t)
	return s.catchUp()
}

// NextDue returns when the earliest timer is due, or the zero time if none runs.
func (s *Session) NextDue() time.Time {
	due, _ := s.world.NextDue() // A world in memory can always be read.
	return due
}

// pause returns what is left of the shortest wait in the conversation. It is zero if there is none, or
// if the conversation also awaits a reply or an event, for which the person must be given the chance.
func (s *Session) pause() (left time.Duration) {
	for _, n := range s.active() {
		switch {
		case !n.inDialog || len(n.def.ChildNodes) > 0:
		case n.Request != "" || len(n.def.Events) > 0:
			return 0
		case n.Timer > 0 && (left == 0 || n.Timer < left):
			left = n.Timer
		}
	}
	return left
}
