package instruction

import (
	"math"
	"time"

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
		switch {
		case !found || d > m.AbortDistance || t.focus.isPlace && d <= m.StopDistance:
			return npcai.Intent{}, true
		case t.focus.isPlace:
			return npcai.Move(goal, speed), false
		}
		// The game keeps the distance, so the intent stands while the subject moves.
		follow := npcai.Follow(t.Subject().ID, m.StopDistance)
		follow.Speed = speed
		return follow, d <= m.StopDistance
	}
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

// Wander walks in legs, each until it arrives or its time is up. It turns by up to
// MaxHeadingChange degrees between them, and about if the way is blocked.
type Wander struct {
	MinWalkTime, MaxWalkTime, MaxHeadingChange, RelativeSpeed float64
	// Stride is the length of a leg.
	Stride float64
}

// NewWander strolls at half speed, in legs of 10 that last 2 to 4 seconds.
func NewWander() *Wander {
	return &Wander{MinWalkTime: 2, MaxWalkTime: 4, MaxHeadingChange: 90, RelativeSpeed: 0.5, Stride: 10}
}

func (m Wander) CompileBody(c *Compiler) func(*Tick) (npcai.Intent, bool) {
	return m.compile(c, math.Inf(1))
}

// WanderInCircle is [Wander] within Radius of the NPC's spawn.
type WanderInCircle struct {
	MinWalkTime, MaxWalkTime, MaxHeadingChange, RelativeSpeed float64
	Stride, Radius                                            float64
}

// NewWanderInCircle is [NewWander] within a radius.
func NewWanderInCircle(radius float64) *WanderInCircle {
	w := NewWander()
	return &WanderInCircle{w.MinWalkTime, w.MaxWalkTime, w.MaxHeadingChange, w.RelativeSpeed, w.Stride, radius}
}

func (m WanderInCircle) CompileBody(c *Compiler) func(*Tick) (npcai.Intent, bool) {
	c.positive("Radius", m.Radius, npcai.MaxCoordinate)
	return Wander{m.MinWalkTime, m.MaxWalkTime, m.MaxHeadingChange, m.RelativeSpeed, min(m.Stride, m.Radius)}.compile(c, m.Radius)
}

type leg struct {
	To npcai.Vec
	// Heading is in radians, and is what the next leg turns from.
	Heading float64
	Until   time.Duration
}

func (m Wander) compile(c *Compiler, radius float64) func(*Tick) (npcai.Intent, bool) {
	c.number("MinWalkTime", m.MinWalkTime, maxSeconds)
	c.positive("MaxWalkTime", m.MaxWalkTime, maxSeconds)
	c.number("MaxHeadingChange", m.MaxHeadingChange, 180)
	c.positive("RelativeSpeed", m.RelativeSpeed, maxSpeed)
	if radius > 0 {
		c.positive("Stride", m.Stride, npcai.MaxCoordinate)
	}
	if m.MinWalkTime > m.MaxWalkTime {
		c.times("MinWalkTime", [2]float64{m.MinWalkTime, m.MaxWalkTime})
	}
	memory := NewMemory[leg](c, Loosely)
	return func(t *Tick) (npcai.Intent, bool) {
		l := memory.Get(t)
		if t.reached(l.Until) || t.mind.MoveEnd != "" {
			l = m.next(t, l, radius)
			memory.Set(t, l)
		}
		return npcai.Move(l.To, m.RelativeSpeed), false
	}
}

func (m Wander) next(t *Tick, last leg, radius float64) leg {
	turn := m.MaxHeadingChange * math.Pi / 180
	if last == (leg{}) {
		turn = math.Pi
	}
	heading := last.Heading + turn*(2*t.Rand().Float64()-1)
	if t.mind.MoveEnd == npcai.MoveFailed {
		heading += math.Pi
	}
	sin, cos := math.Sincos(heading)
	to, home := t.Body().Pos.Add(npcai.Vec{X: cos, Y: sin}.Scale(m.Stride)), t.Spawn().Pos
	// A leg that would leave the circle ends on its edge, and the next turns inward.
	if out := (npcai.Vec{X: to.X - home.X, Y: to.Y - home.Y}); out.Len() > radius {
		to = to.Sub(out.Scale(1 - radius/out.Len()))
		heading = math.Atan2(-out.Y, -out.X)
	}
	return leg{To: geometry.InWorld(to), Heading: heading, Until: t.after([2]float64{m.MinWalkTime, m.MaxWalkTime})}
}
