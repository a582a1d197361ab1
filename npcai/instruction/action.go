package instruction

import (
	"cmp"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/internal/geometry"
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

// ReleaseTarget lets go of the locked target.
type ReleaseTarget struct{}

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

// Fact leaves a test to the game. As a sensor it reads a fact of the NPC's body, and
// as a filter one of the candidate. It holds unless that is missing, false, zero or
// empty. A sensor's fact that is an entity's id or an [x, y, z] is also its match.
type Fact struct {
	Name string `role:"required"`
}

func (f Fact) CompileSensor(*Compiler) func(*Tick) bool {
	return func(t *Tick) bool {
		v := t.Body().Facts[f.Name]
		if e := t.Entity(v.Text()); e.Alive() {
			t.Match(e)
		} else if v.Len() == 3 && isNumber(v.Index(0)) && isNumber(v.Index(1)) && isNumber(v.Index(2)) {
			t.MatchPlace(geometry.InWorld(npcai.Vec{X: v.Index(0).Float(), Y: v.Index(1).Float(), Z: v.Index(2).Float()}))
		}
		return holds(v)
	}
}

func (f Fact) CompileFilter(*Compiler) func(*Tick, *npcai.Entity) bool {
	return func(_ *Tick, e *npcai.Entity) bool { return holds(e.Facts[f.Name]) }
}

func isNumber(v events.Value) bool { return v.Kind() == events.KindInt || v.Kind() == events.KindFloat }

func holds(v events.Value) bool { return v.Bool() || v.Float() != 0 || v.Text() != "" || v.Len() > 0 }

// Custom leaves an action or a motion to the game, as the intent "custom". The action
// is done at once, and the motion never.
type Custom struct {
	Type   string `role:"required"`
	Params events.Body
}

// intent returns a function that gives the intent, with its subject as the target.
func (x Custom) intent(c *Compiler, part string) func(*Tick) npcai.Intent {
	if err := x.Params.Validate(); err != nil {
		c.Refuse("Params", fmt.Errorf("read params: %w", err))
		return nil
	}
	data := events.Data{"type": x.Type, "params": cmp.Or(x.Params, "{}").Value()}
	if part != "" {
		data["part"] = part
	}
	with := c.fields(data)
	return func(t *Tick) npcai.Intent {
		i := npcai.Intent{Do: "custom", With: with}
		if e := t.Subject(); e != nil {
			i.Target = e.ID
		}
		return i
	}
}

func (x Custom) CompileAction(c *Compiler) func(*Tick) bool {
	intent := x.intent(c, "")
	return func(t *Tick) bool { t.Do(intent(t)); return true }
}

func (x Custom) CompileHead(c *Compiler) func(*Tick) npcai.Intent { return x.intent(c, "head") }

func (x Custom) CompileBody(c *Compiler) func(*Tick) (npcai.Intent, bool) {
	intent := x.intent(c, "body")
	return func(t *Tick) (npcai.Intent, bool) { return intent(t), false }
}
