package instruction

import (
	"slices"
	"time"

	"github.com/throughline-engine/throughline/npcai"
)

// RandomSensor is the sensor Random, which fails and matches by turns, each for a time.
type RandomSensor struct {
	TrueDurationRange, FalseDurationRange [2]float64 `role:"required"`
}

func (s RandomSensor) CompileSensor(c *Compiler) func(*Tick) bool {
	c.times("TrueDurationRange", s.TrueDurationRange)
	c.times("FalseDurationRange", s.FalseDurationRange)
	type turn struct {
		Matches bool
		Until   time.Duration
	}
	memory := NewMemory[turn](c, Loosely)
	return func(t *Tick) bool {
		now := memory.Get(t)
		switch {
		case !t.reached(now.Until):
		case now.Matches || now == turn{}:
			now = turn{false, t.after(s.FalseDurationRange)}
		default:
			now = turn{true, t.after(s.TrueDurationRange)}
		}
		memory.Set(t, now)
		return now.Matches
	}
}

// RandomAction is the action Random. It draws one of its actions by weight, and runs that until it is done.
type RandomAction struct {
	Actions []WeightedAction `role:"required"`
}

// A WeightedAction is a choice of a [RandomAction]. One with no weight is never drawn.
type WeightedAction struct {
	Action Action  `role:"required"`
	Weight float64 `role:"required"`
}

func (a RandomAction) CompileAction(c *Compiler) func(*Tick) bool {
	var total float64
	var bounds []float64
	actions := each("Actions", a.Actions, func(field string, choice WeightedAction) func(*Tick) bool {
		c.number(field+".Weight", choice.Weight, maxWeight)
		total += choice.Weight
		bounds = append(bounds, total)
		return c.Action(field+".Action", choice.Action)
	})
	// chosen counts from 1.
	chosen := NewMemory[int](c, WhileRunning)
	return func(t *Tick) bool {
		number := chosen.Get(t)
		if number == 0 {
			drawn := t.Rand().Float64() * total
			number = 1 + slices.IndexFunc(bounds, func(bound float64) bool { return drawn < bound })
		}
		if number == 0 || actions[number-1](t) {
			number = 0
		}
		chosen.Set(t, number)
		return number == 0
	}
}

// Observe looks about, at angles within AngleRange of the way that the NPC faced when it began. It looks at
// the two ends by turns, or with PickRandomAngle anywhere between them.
type Observe struct {
	AngleRange      [2]float64 `role:"required"`
	PauseTimeRange  [2]float64
	PickRandomAngle bool
}

// NewObserve looks to each side by turns, for two seconds.
func NewObserve(degrees float64) *Observe {
	return &Observe{AngleRange: [2]float64{-degrees, degrees}, PauseTimeRange: [2]float64{2, 2}}
}

func (m Observe) CompileHead(c *Compiler) func(*Tick) npcai.Intent {
	const lookDistance = 100
	c.span("AngleRange", m.AngleRange, -180, 180)
	c.times("PauseTimeRange", m.PauseTimeRange)
	type glance struct {
		// Ahead is a bearing, and End is the index in AngleRange to look at next.
		Ahead float64
		End   int
		To    npcai.Vec
		Until time.Duration
	}
	memory := NewMemory[glance](c, Loosely)
	return func(t *Tick) npcai.Intent {
		g := memory.Get(t)
		if t.reached(g.Until) {
			if g == (glance{}) || t.Body().Vel != (npcai.Vec{}) {
				g.Ahead = bearing(npcai.Vec{}, facing(t.Body()))
			}
			angle := m.AngleRange[g.End%2]
			if m.PickRandomAngle {
				angle = t.draw(m.AngleRange)
			}
			g = glance{g.Ahead, 1 - g.End%2, around(t.Body().Pos, g.Ahead+angle*radiansPerDegree, lookDistance), t.after(m.PauseTimeRange)}
			memory.Set(t, g)
		}
		return npcai.Intent{Do: "look", To: g.To, HasTo: true}
	}
}
