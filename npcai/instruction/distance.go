package instruction

import (
	"math"
	"time"

	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/internal/geometry"
)

// MaintainDistance keeps within DesiredDistanceRange of the subject or the matched place, and may strafe
// around it. It stands, done, with nothing to keep a distance from.
type MaintainDistance struct {
	DesiredDistanceRange [2]float64 `role:"required"`
	// TargetDistanceFactor is the point of that range to make for, from 0 for its near end to 1.
	TargetDistanceFactor float64
	// MoveThreshold is how far outside the range it may be before it moves.
	MoveThreshold                                 float64
	RelativeForwardsSpeed, RelativeBackwardsSpeed float64
	// It comes at half speed over the last MoveTowardsSlowdownThreshold.
	MoveTowardsSlowdownThreshold float64
	// Within the range it strafes for StrafingDurationRange, after each rest of StrafingFrequencyRange.
	StrafingDurationRange, StrafingFrequencyRange [2]float64
}

// NewMaintainDistance makes for the middle of a range at full speed, and does not strafe.
func NewMaintainDistance(near, far float64) *MaintainDistance {
	return &MaintainDistance{
		DesiredDistanceRange: [2]float64{near, far}, TargetDistanceFactor: 0.5, MoveThreshold: 1, MoveTowardsSlowdownThreshold: 2,
		RelativeForwardsSpeed: 1, RelativeBackwardsSpeed: 1, StrafingFrequencyRange: [2]float64{2, 2},
	}
}

// A manoeuvre is what MaintainDistance is doing. The zero one has yet to be chosen.
type manoeuvre struct {
	Kind  manoeuvreKind
	To    npcai.Vec
	Until time.Duration
}

type manoeuvreKind uint8

const (
	resting manoeuvreKind = iota + 1
	closing
	backing
	strafing
)

const (
	// replanInterval is how long a retreat keeps its goal, so that a chase does not send a move at every think.
	replanInterval = 500 * time.Millisecond
	strafeAngle    = 45 * radiansPerDegree
)

func (m MaintainDistance) CompileBody(c *Compiler) func(*Tick) (npcai.Intent, bool) {
	c.span("DesiredDistanceRange", m.DesiredDistanceRange, 0, npcai.MaxCoordinate)
	c.number("TargetDistanceFactor", m.TargetDistanceFactor, 1)
	c.distance("MoveThreshold", m.MoveThreshold)
	c.distance("MoveTowardsSlowdownThreshold", m.MoveTowardsSlowdownThreshold)
	c.positive("RelativeForwardsSpeed", m.RelativeForwardsSpeed, maxSpeed)
	c.positive("RelativeBackwardsSpeed", m.RelativeBackwardsSpeed, maxSpeed)
	c.times("StrafingDurationRange", m.StrafingDurationRange)
	c.times("StrafingFrequencyRange", m.StrafingFrequencyRange)
	near, far := m.DesiredDistanceRange[0], m.DesiredDistanceRange[1]
	best, memory := near+m.TargetDistanceFactor*(far-near), NewMemory[manoeuvre](c, Loosely)
	return func(t *Tick) (npcai.Intent, bool) {
		goal, found := t.goal()
		if !found {
			return npcai.Intent{}, true
		}
		now := m.choose(t, memory.Get(t), goal, best)
		memory.Set(t, now)
		switch now.Kind {
		case backing:
			return npcai.Move(now.To, m.RelativeBackwardsSpeed), false
		case strafing:
			return npcai.Move(now.To, m.RelativeForwardsSpeed), false
		case closing:
			speed := m.RelativeForwardsSpeed
			if t.Body().Pos.Distance(goal) < best+m.MoveTowardsSlowdownThreshold {
				speed /= 2
			}
			return t.approach(goal, best, speed), false
		default:
			return npcai.Intent{}, false
		}
	}
}

// choose goes on closing or backing until it is halfway from the edge of the range to the best distance, since
// a body seldom stops at the very distance that it was given.
func (m MaintainDistance) choose(t *Tick, last manoeuvre, goal npcai.Vec, best float64) manoeuvre {
	pos, near, far := t.Body().Pos, m.DesiredDistanceRange[0], m.DesiredDistanceRange[1]
	d, underWay := pos.Distance(goal), t.mind.MoveEnd == ""
	switch {
	case d > far+m.MoveThreshold, last.Kind == closing && d > (best+far)/2:
		return manoeuvre{Kind: closing}
	case d < near-m.MoveThreshold, last.Kind == backing && underWay && d < (best+near)/2:
		if last.Kind == backing && underWay && (last.To.Distance(goal) >= near || !t.reached(last.Until)) {
			return last
		}
		return manoeuvre{backing, geometry.InWorld(pos.Away(goal, best-d)), t.Now() + replanInterval}
	case m.StrafingDurationRange[1] == 0:
		return manoeuvre{Kind: resting}
	case (last.Kind == resting || last.Kind == strafing && underWay) && !t.reached(last.Until):
		return last
	case last.Kind == resting:
		to := around(goal, bearing(goal, pos)+strafeAngle*float64(1-2*t.Rand().IntN(2)), best)
		to.Z = pos.Z
		return manoeuvre{strafing, to, t.after(m.StrafingDurationRange)}
	}
	return manoeuvre{Kind: resting, Until: t.after(m.StrafingFrequencyRange)}
}

// bearing returns the direction from one point to another, in radians.
func bearing(from, to npcai.Vec) float64 { return math.Atan2(to.Y-from.Y, to.X-from.X) }

// around returns the point at a bearing and a distance from a centre, on its level.
func around(centre npcai.Vec, bearing, distance float64) npcai.Vec {
	sin, cos := math.Sincos(bearing)
	return geometry.InWorld(centre.Add(npcai.Vec{X: cos, Y: sin}.Scale(distance)))
}

// Teleport puts the body OffsetRange away from the subject or the matched place, at most once a second. It is
// done when it has, if the body is there already, or with nowhere to go.
type Teleport struct {
	OffsetRange [2]float64
	// OffsetSector is the angle within which it lands, centred on the side that it comes from.
	OffsetSector float64
}

const (
	teleportInterval = time.Second
	// teleportTolerance allows for a game that moves the body clear of an obstacle.
	teleportTolerance = 1
)

func (m Teleport) CompileBody(c *Compiler) func(*Tick) (npcai.Intent, bool) {
	c.span("OffsetRange", m.OffsetRange, 0, npcai.MaxCoordinate)
	c.number("OffsetSector", m.OffsetSector, 360)
	there := [2]float64{m.OffsetRange[0] - teleportTolerance, m.OffsetRange[1] + teleportTolerance}
	next := NewMemory[time.Duration](c, ForLife)
	return func(t *Tick) (npcai.Intent, bool) {
		goal, found := t.goal()
		if !found || inSpan(t.Body().Pos.Distance(goal), there) {
			return npcai.Intent{}, true
		}
		if !t.reached(next.Get(t)) {
			return npcai.Intent{}, false
		}
		side := bearing(goal, t.Body().Pos) + t.draw([2]float64{-m.OffsetSector / 2, m.OffsetSector / 2})*radiansPerDegree
		t.Do(npcai.Teleport(around(goal, side, t.draw(m.OffsetRange))))
		next.Set(t, t.Now()+teleportInterval)
		return npcai.Intent{}, true
	}
}
