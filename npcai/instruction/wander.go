package instruction

import (
	"math"
	"time"

	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/internal/geometry"
)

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
	return m.compile(c, math.Inf(1), func(npcai.Vec) float64 { return 0 })
}

// WanderInCircle is [Wander] within Radius of the NPC's [Leash] position.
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
	w := Wander{m.MinWalkTime, m.MaxWalkTime, m.MaxHeadingChange, m.RelativeSpeed, m.Stride}
	return w.compile(c, m.Radius, func(out npcai.Vec) float64 { return 1 - m.Radius/out.Len() })
}

// WanderInRect is [Wander] within a rectangle that is centred on the NPC's [Leash] position. Width lies along
// X, and Depth along Y.
type WanderInRect struct {
	MinWalkTime, MaxWalkTime, MaxHeadingChange, RelativeSpeed float64
	Stride, Width, Depth                                      float64
}

// NewWanderInRect is [NewWander] within a rectangle.
func NewWanderInRect(width, depth float64) *WanderInRect {
	w := NewWander()
	return &WanderInRect{w.MinWalkTime, w.MaxWalkTime, w.MaxHeadingChange, w.RelativeSpeed, w.Stride, width, depth}
}

func (m WanderInRect) CompileBody(c *Compiler) func(*Tick) (npcai.Intent, bool) {
	c.positive("Width", m.Width, npcai.MaxCoordinate)
	c.positive("Depth", m.Depth, npcai.MaxCoordinate)
	w := Wander{m.MinWalkTime, m.MaxWalkTime, m.MaxHeadingChange, m.RelativeSpeed, m.Stride}
	return w.compile(c, max(m.Width, m.Depth)/2, func(out npcai.Vec) float64 {
		return 1 - min(m.Width/math.Abs(out.X), m.Depth/math.Abs(out.Y))/2
	})
}

// An overshoot returns the share of an offset from home that lies outside a wanderer's area. It is zero or
// less for an offset within it.
type overshoot func(out npcai.Vec) float64

type leg struct {
	To npcai.Vec
	// Heading is in radians, and is what the next leg turns from.
	Heading float64
	Until   time.Duration
}

func (m Wander) compile(c *Compiler, radius float64, outside overshoot) func(*Tick) (npcai.Intent, bool) {
	c.number("MinWalkTime", m.MinWalkTime, maxSeconds)
	c.positive("MaxWalkTime", m.MaxWalkTime, maxSeconds)
	c.number("MaxHeadingChange", m.MaxHeadingChange, 180)
	c.positive("RelativeSpeed", m.RelativeSpeed, maxSpeed)
	if m.Stride = min(m.Stride, radius); radius > 0 {
		c.positive("Stride", m.Stride, npcai.MaxCoordinate)
	}
	if m.MinWalkTime > m.MaxWalkTime {
		c.times("MinWalkTime", [2]float64{m.MinWalkTime, m.MaxWalkTime})
	}
	memory := NewMemory[leg](c, Loosely)
	return func(t *Tick) (npcai.Intent, bool) {
		l := memory.Get(t)
		if t.reached(l.Until) || t.mind.MoveEnd != "" {
			l = m.next(t, l, outside)
			memory.Set(t, l)
		}
		return npcai.Move(l.To, m.RelativeSpeed), false
	}
}

func (m Wander) next(t *Tick, last leg, outside overshoot) leg {
	turn := m.MaxHeadingChange * math.Pi / 180
	if last == (leg{}) {
		turn = math.Pi
	}
	heading := last.Heading + turn*(2*t.Rand().Float64()-1)
	if t.mind.MoveEnd == npcai.MoveFailed {
		heading += math.Pi
	}
	sin, cos := math.Sincos(heading)
	to, home := t.Body().Pos.Add(npcai.Vec{X: cos, Y: sin}.Scale(m.Stride)), t.home()
	// A leg that would leave the area ends on its edge, and the next turns inward.
	if out := (npcai.Vec{X: to.X - home.X, Y: to.Y - home.Y}); outside(out) > 0 {
		to = to.Sub(out.Scale(outside(out)))
		heading = math.Atan2(-out.Y, -out.X)
	}
	return leg{To: geometry.InWorld(to), Heading: heading, Until: t.after([2]float64{m.MinWalkTime, m.MaxWalkTime})}
}
