package world

import (
	"errors"
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

func (s *step) After(d time.Duration)     { s.setTimer(d, record.Timer{}) }
func (s *step) AfterPlay(d time.Duration) { s.setTimer(d, record.Timer{Play: true}) }

func (s *step) Every(interval time.Duration) {
	s.setTimer(interval, record.Timer{Every: span(interval)})
}

// span is never zero, so a timer cannot come due in the instant that set it.
func span(d time.Duration) int64 { return int64(min(max(d, 1), longestTimer)) }

func (s *step) setTimer(d time.Duration, t record.Timer) {
	f := s.saved()
	if d < 0 {
		s.Abort(fmt.Errorf("waits for the negative duration %v", d))
	}
	if s.def().updater == nil {
		s.Abort(errors.New("sets a timer but has no Update method"))
	}
	t.Since = s.timeOn(t, s.origin)
	t.Due = t.Since + span(d)
	f.more().timer = t
	s.retimed = true
}

// timeOn turns a time of the world's clock into one of the clock that t runs on.
func (s *step) timeOn(t record.Timer, clock int64) int64 {
	if t.Play {
		return s.inv.playTime(s.owner, clock)
	}
	return clock
}

func (s *step) Lap() { s.origin = s.now }

// earliest returns the owner's next timer and when it is due on the world's
// clock, which is zero if there is none. parked says that it left out a timer
// that cannot come due until its server's clock runs again.
func (inv *World) earliest(o *owner) (at position, due int64, parked bool) {
	presence := o.presence()
	for _, in := range o.trees {
		for i := range in.frames {
			f := &in.frames[i]
			if f.rare == nil || f.rare.timer.Due == 0 || f.rare.timer.Play && !presence.Online {
				continue
			}
			when := f.rare.timer.Due
			if f.rare.timer.Play {
				clock := inv.playClock(o)
				when = max(1, clock.reaches(when-presence.Played+presence.Since))
				if clock.Until < min(when, inv.world.Clock) {
					parked = true
					continue
				}
			}
			if due == 0 || when < due {
				at, due = position{in, f.node}, when
			}
		}
	}
	return at, due, parked
}

// indexTimers keeps the owner's one key in the timer index at its next timer.
func (inv *World) indexTimers(o *owner) {
	_, due, parked := inv.earliest(o)
	inv.park(o, parked)
	if due == o.due {
		return
	}
	if o.due != 0 {
		inv.keys.delete(record.TimerKey(o.due, o.name))
	}
	if due != 0 {
		key := record.TimerKey(due, o.name)
		inv.keys.set(key, nil)
		inv.timerFloor = min(inv.timerFloor, key)
	}
	o.due = due
	inv.markDirty(o)
}

// fireTimer runs a step for the owner's earliest timer, which must be due.
func (inv *World) fireTimer(o *owner, origin int64) {
	at, _, _ := inv.earliest(o)
	inv.step.begin(o, 0, origin)
	inv.step.resume(at, (*step).fire)
	inv.step.end()
}

func (s *step) fire() nodes.Status {
	f := s.live().rare
	s.retimed = true
	t, now := f.timer, s.timeOn(f.timer, s.now)
	if _, waiting := s.inv.unsent[f.request]; waiting {
		// The game has not been asked yet. Sent will set the true deadline.
		f.timer.Since, f.timer.Due = now, now+t.Due-t.Since
		return nodes.Running
	}
	f.timer = record.Timer{}
	if t.Every > 0 {
		s.Lap()
		missed := (now - t.Due) / t.Every
		f.timer = record.Timer{Due: t.Due + (missed+1)*t.Every, Since: now, Every: t.Every}
	}
	s.trace(Trace{Kind: TraceTimer})
	s.cancelRequest()
	return s.def().updater.Update(s, time.Duration(now-t.Since))
}
