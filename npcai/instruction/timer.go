package instruction

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A TimerState is what a named timer is doing.
type TimerState uint8

// A timer is Stopped until it is started, and Elapsed from when it runs out until it
// is started or stopped again.
const (
	Stopped TimerState = iota
	Running
	Paused
	Elapsed
)

var timerStates = []string{"stopped", "running", "paused", "elapsed"}

// MarshalText writes what UnmarshalText reads.
func (s TimerState) MarshalText() ([]byte, error) {
	if s > Elapsed {
		return nil, fmt.Errorf("%d is no timer state", s)
	}
	return []byte(timerStates[s]), nil
}

// UnmarshalText reads a state in any case.
func (s *TimerState) UnmarshalText(text []byte) error {
	i := slices.Index(timerStates, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("%.64q is no timer state: want Stopped, Running, Paused or Elapsed", text)
	}
	*s = TimerState(i)
	return nil
}

// A countdown is a named timer. It holds a deadline, so it needs saving only when an action changes it.
type countdown struct {
	State TimerState `json:"state"`
	// Time is when it runs out, or while it is paused how long it has left.
	Time   time.Duration `json:"time"`
	Length time.Duration `json:"length"`
}

func (t *Tick) countdown(name string) countdown {
	c := t.mind.Timers[name]
	if c.State == Running && t.reached(c.Time) {
		c.State = Elapsed
	}
	return c
}

func changeTimer(name string, change func(*Tick, countdown) countdown) func(*Tick) bool {
	return func(t *Tick) bool {
		before := t.countdown(name)
		if after := change(t, before); after != before {
			put(&t.mind.Timers, name, after)
			t.Touch()
		}
		return true
	}
}

// TimerIs is the sensor Timer, which matches a named timer in a state.
type TimerIs struct {
	Name  string     `role:"required"`
	State TimerState `role:"required"`
}

func (s TimerIs) CompileSensor(c *Compiler) func(*Tick) bool {
	if s.State > Elapsed {
		c.Refuse("State", fmt.Errorf("is %d: want Stopped, Running, Paused or Elapsed", s.State))
	}
	return func(t *Tick) bool { return t.countdown(s.Name).State == s.State }
}

// Time matches while the zone's game clock is within Period. That is in hours, and may cross midnight.
type Time struct {
	Period [2]float64 `role:"required"`
}

func (s Time) CompileSensor(c *Compiler) func(*Tick) bool {
	for _, hour := range s.Period {
		c.number("Period", hour, 24)
	}
	from, to := seconds(3600*s.Period[0]), seconds(3600*s.Period[1])
	return func(t *Tick) bool { return t.TimeBetween(from, to) }
}

// TimerStart starts a named timer, unless it is running or paused.
type TimerStart struct {
	Name            string     `role:"required"`
	StartValueRange [2]float64 `role:"required"`
}

func (a TimerStart) CompileAction(c *Compiler) func(*Tick) bool {
	c.times("StartValueRange", a.StartValueRange)
	return changeTimer(a.Name, func(t *Tick, timer countdown) countdown {
		if timer.State == Running || timer.State == Paused {
			return timer
		}
		until := t.after(a.StartValueRange)
		return countdown{State: Running, Time: until, Length: until - t.Now()}
	})
}

// TimerRestart runs a timer that has ever been started for its whole length again.
type TimerRestart struct {
	Name string `role:"required"`
}

func (a TimerRestart) CompileAction(*Compiler) func(*Tick) bool {
	return changeTimer(a.Name, func(t *Tick, timer countdown) countdown {
		if timer != (countdown{}) {
			timer.State, timer.Time = Running, t.Now()+timer.Length
		}
		return timer
	})
}

// TimerStop stops a timer.
type TimerStop struct {
	Name string `role:"required"`
}

func (a TimerStop) CompileAction(*Compiler) func(*Tick) bool {
	return changeTimer(a.Name, func(_ *Tick, timer countdown) countdown { return countdown{Length: timer.Length} })
}

// TimerPause holds a running timer.
type TimerPause struct {
	Name string `role:"required"`
}

func (a TimerPause) CompileAction(*Compiler) func(*Tick) bool {
	return changeTimer(a.Name, func(t *Tick, timer countdown) countdown {
		if timer.State == Running {
			timer.State, timer.Time = Paused, timer.Time-t.Now()
		}
		return timer
	})
}

// TimerContinue lets a paused timer run on.
type TimerContinue struct {
	Name string `role:"required"`
}

func (a TimerContinue) CompileAction(*Compiler) func(*Tick) bool {
	return changeTimer(a.Name, func(t *Tick, timer countdown) countdown {
		if timer.State == Paused {
			timer.State, timer.Time = Running, t.Now()+timer.Time
		}
		return timer
	})
}
