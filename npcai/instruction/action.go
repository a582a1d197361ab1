package instruction

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

func (c *Compiler) send(do string, data events.Data) func(*Tick) bool {
	intent := npcai.Intent{Do: do, With: c.fields(data)}
	return func(t *Tick) bool { t.Do(intent); return true }
}

// PlayAnimation plays an animation in one of the body's slots, or with none clears it.
type PlayAnimation struct {
	Slot      string `role:"required"`
	Animation string
}

// CompileAction implements [Action].
func (a PlayAnimation) CompileAction(c *Compiler) func(*Tick) bool {
	return c.send("animate", events.Data{"slot": a.Slot, "animation": a.Animation})
}

// SpawnParticles shows an effect at an offset from the body, to those within Range.
type SpawnParticles struct {
	ParticleSystem string `role:"required"`
	Range          float64
	Offset         [3]float64
}

// NewSpawnParticles shows an effect within 75.
func NewSpawnParticles(system string) *SpawnParticles {
	return &SpawnParticles{ParticleSystem: system, Range: 75}
}

// CompileAction implements [Action].
func (a SpawnParticles) CompileAction(c *Compiler) func(*Tick) bool {
	c.distance("Range", a.Range)
	return c.send("particles", events.Data{"system": a.ParticleSystem, "range": a.Range, "offset": a.Offset})
}

// DisplayName labels the body. It is sent when it changes.
type DisplayName struct{ DisplayName string }

// CompileAction implements [Action].
func (a DisplayName) CompileAction(c *Compiler) func(*Tick) bool {
	send := c.send("display_name", events.Data{"name": a.DisplayName})
	return func(t *Tick) bool {
		if t.mind.Shown != a.DisplayName {
			t.mind.Shown = a.DisplayName
			t.Touch()
			send(t)
		}
		return true
	}
}

// ReleaseTarget lets go of the locked target.
type ReleaseTarget struct{}

// CompileAction implements [Action].
func (ReleaseTarget) CompileAction(*Compiler) func(*Tick) bool {
	return func(t *Tick) bool { t.SetTarget(""); return true }
}

// Timeout waits and then runs its Action, if it has one, or with DelayAfter runs that
// first. It starts over if its instruction stops running.
type Timeout struct {
	Delay      [2]float64
	DelayAfter bool
	Action     Action
}

// CompileAction implements [Action].
func (a Timeout) CompileAction(c *Compiler) func(*Tick) bool {
	c.times("Delay", a.Delay)
	if a.Action == nil {
		a.Action = Nothing{}
	}
	act, delay := c.Action("Action", a.Action), NewMemory[wait](c, WhileRunning)
	return func(t *Tick) (done bool) {
		if a.DelayAfter {
			done = (delay.Get(t).Begun || act(t)) && t.waited(delay, a.Delay)
		} else {
			done = t.waited(delay, a.Delay) && act(t)
		}
		if done {
			delay.Set(t, wait{})
		}
		return done
	}
}
