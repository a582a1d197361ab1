package instruction

import (
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/internal/geometry"
)

// Nothing claims the head or the body and leaves it at rest. As an action it is done
// at once.
type Nothing struct{}

func (Nothing) CompileHead(*Compiler) func(*Tick) npcai.Intent {
	return func(*Tick) npcai.Intent { return npcai.Intent{} }
}

func (Nothing) CompileBody(*Compiler) func(*Tick) (npcai.Intent, bool) {
	return func(*Tick) (npcai.Intent, bool) { return npcai.Intent{}, false }
}

func (Nothing) CompileAction(*Compiler) func(*Tick) bool { return func(*Tick) bool { return true } }

// Watch faces the subject, or the matched place.
type Watch struct{}

func (Watch) CompileHead(*Compiler) func(*Tick) npcai.Intent { return (*Tick).watch }

func (t *Tick) watch() npcai.Intent {
	if t.focus.isPlace {
		return npcai.Intent{Do: "look", To: t.focus.place, HasTo: true}
	}
	if e := t.Subject(); e != nil {
		return npcai.Look(e.ID)
	}
	return npcai.Intent{}
}

// Seek follows the subject, or walks to the matched place, at half speed within
// SlowDownDistance. It is done within StopDistance, and stands, done, beyond
// AbortDistance or with nothing to seek.
type Seek struct{ RelativeSpeed, StopDistance, SlowDownDistance, AbortDistance float64 }

// NewSeek comes within 10 at full speed, and gives up at 96.
func NewSeek() *Seek {
	return &Seek{RelativeSpeed: 1, StopDistance: 10, SlowDownDistance: 8, AbortDistance: 96}
}

// maxSpeed leaves room for a sprint over the body's usual top speed.
const maxSpeed = 2

func (m Seek) CompileBody(c *Compiler) func(*Tick) (npcai.Intent, bool) {
	c.positive("RelativeSpeed", m.RelativeSpeed, maxSpeed)
	c.distance("StopDistance", m.StopDistance)
	c.distance("SlowDownDistance", m.SlowDownDistance)
	c.positive("AbortDistance", m.AbortDistance, npcai.MaxCoordinate)
	return func(t *Tick) (npcai.Intent, bool) {
		goal, found := t.goal()
		d, speed := t.Body().Pos.Distance(goal), m.RelativeSpeed
		if d < m.SlowDownDistance {
			speed /= 2
		}
		if !found || d > m.AbortDistance || t.focus.isPlace && d <= m.StopDistance {
			return npcai.Intent{}, true
		}
		return t.approach(goal, m.StopDistance, speed), d <= m.StopDistance
	}
}

// approach walks to the matched place, or else follows the subject. The game keeps the distance then, so the
// intent stands while the subject moves.
func (t *Tick) approach(goal npcai.Vec, distance, speed float64) npcai.Intent {
	if t.focus.isPlace {
		return npcai.Move(goal, speed)
	}
	follow := npcai.Follow(t.Subject().ID, distance)
	follow.Speed = speed
	return follow
}

// Flee runs from the subject or the matched place, at half speed beyond
// SlowDownDistance. It stands, done, from StopDistance on or with nothing to flee.
type Flee struct{ RelativeSpeed, StopDistance, SlowDownDistance float64 }

// NewFlee gets 10 away at full speed.
func NewFlee() *Flee { return &Flee{RelativeSpeed: 1, StopDistance: 10, SlowDownDistance: 8} }

func (m Flee) CompileBody(c *Compiler) func(*Tick) (npcai.Intent, bool) {
	c.positive("RelativeSpeed", m.RelativeSpeed, maxSpeed)
	c.distance("StopDistance", m.StopDistance)
	c.distance("SlowDownDistance", m.SlowDownDistance)
	type refuge struct {
		Chosen bool
		At     npcai.Vec
	}
	memory := NewMemory[refuge](c, Loosely)
	return func(t *Tick) (npcai.Intent, bool) {
		threat, found := t.goal()
		pos, speed := t.Body().Pos, m.RelativeSpeed
		d := pos.Distance(threat)
		if !found || d >= m.StopDistance {
			return npcai.Intent{}, true
		}
		if d > m.SlowDownDistance {
			speed /= 2
		}
		// The point is farther off than it need be, so that it serves for many thinks.
		r := memory.Get(t)
		if !r.Chosen || t.mind.MoveEnd != "" || r.At.Distance(threat) < m.StopDistance || r.At.Sub(pos).Dot(threat.Sub(pos)) > 0 {
			r = refuge{true, geometry.InWorld(pos.Away(threat, 1.5*m.StopDistance-d))}
			memory.Set(t, r)
		}
		return npcai.Move(r.At, speed), false
	}
}

// Timer runs a motion for a time, and then stands, done.
type Timer struct {
	Motion BodyMotion `role:"required"`
	Time   [2]float64
}

func (m Timer) CompileBody(c *Compiler) func(*Tick) (npcai.Intent, bool) {
	c.times("Time", m.Time)
	move, running := c.Body("Motion", m.Motion), NewMemory[wait](c, WhileRunning)
	return func(t *Tick) (npcai.Intent, bool) {
		if t.waited(running, m.Time) {
			return npcai.Intent{}, true
		}
		intent, _ := move(t)
		return intent, false
	}
}

// Sequence runs each motion until that is done. After the last it begins again if it
// is Looped, and otherwise stands, done.
type Sequence struct {
	Motions []BodyMotion `role:"required"`
	Looped  bool
}

// NewSequence loops over motions.
func NewSequence(motions ...BodyMotion) *Sequence { return &Sequence{Motions: motions, Looped: true} }

func (m Sequence) CompileBody(c *Compiler) func(*Tick) (npcai.Intent, bool) {
	// The cells of motion i run from bounds[i] to bounds[i+1].
	bounds := []int{len(c.cells)}
	motions := each("Motions", m.Motions, func(field string, motion BodyMotion) func(*Tick) (npcai.Intent, bool) {
		move := c.Body(field, motion)
		bounds = append(bounds, len(c.cells))
		return move
	})
	position := NewMemory[int](c, WhileRunning)
	return func(t *Tick) (npcai.Intent, bool) {
		// Each motion has one turn at most, since all may be done at once.
		i := position.Get(t)
		for turns := 0; turns < len(motions) && i < len(motions); turns++ {
			if intent, done := motions[i](t); !done {
				position.Set(t, i)
				return intent, false
			}
			for index := bounds[i]; index < bounds[i+1]; index++ {
				if t.mind.program.cells[index].lifetime >= WhileRunning {
					t.forget(index)
				}
			}
			if i++; m.Looped {
				i %= len(motions)
			}
		}
		position.Set(t, i)
		return npcai.Intent{}, i == len(motions)
	}
}
