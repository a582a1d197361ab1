package instruction

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

func (c *Compiler) send(do string, data events.Data) func(*Tick) bool {
	intent := npcai.Intent{Do: do, With: c.fields(data)}
	return func(t *Tick) bool { t.Do(intent); return true }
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

func (a SpawnParticles) CompileAction(c *Compiler) func(*Tick) bool {
	c.distance("Range", a.Range)
	return c.send("particles", events.Data{"system": a.ParticleSystem, "range": a.Range, "offset": a.Offset})
}

// DisplayName labels the body. It is sent when it changes.
type DisplayName struct{ DisplayName string }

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

// Timeout waits and then runs its Action, if it has one, or with DelayAfter runs that
// first. It starts over if its instruction stops running.
type Timeout struct {
	Delay      [2]float64
	DelayAfter bool
	Action     Action
}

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

// ActionSequence is the action Sequence, which runs a list of actions as an instruction does. With Blocking,
// each waits for the one before it, and it is done with the last. Without, it is done at once.
type ActionSequence struct {
	Actions  []Action `role:"required"`
	Blocking bool
}

func (a ActionSequence) CompileAction(c *Compiler) func(*Tick) bool {
	return c.actions(a.Actions, a.Blocking)
}

// Despawn asks the game to remove the NPC's body, once.
type Despawn struct{}

func (Despawn) CompileAction(c *Compiler) func(*Tick) bool {
	asked := NewMemory[bool](c, ForLife)
	return func(t *Tick) bool {
		if !asked.Get(t) {
			asked.Set(t, true)
			t.Dismiss()
		}
		return true
	}
}
