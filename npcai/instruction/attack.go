package instruction

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/internal/geometry"
)

// A standing aim is sent again only when it is off by aimTolerance radians, and no sooner than aimInterval
// after the last. A shot carries its own exact aim.
const (
	aimTolerance = 0.03
	aimInterval  = 500 * time.Millisecond
)

// Aim points the head along the launch that would hit the subject, and sets how well
// an [Attack] on it is aimed. It watches a subject that is out of reach.
type Aim struct {
	// Spread is how far to the side of the subject a miss may pass. It passes at
	// least half as far.
	Spread float64
	// HitProbability is the share of shots that are aimed true.
	HitProbability float64
	// Deflection leads the subject by its velocity.
	Deflection bool
}

// NewAim leads its subject, and is true one time in three.
func NewAim() *Aim { return &Aim{Spread: 1, HitProbability: 0.33, Deflection: true} }

// aiming is what Aim and Attack share.
type aiming struct {
	Target string        `json:"target"`
	NoLead bool          `json:"lags,omitempty"`
	Mode   BallisticMode `json:"mode,omitempty"`
	// Miss is the error of the next shot, if that has been Drawn.
	Miss  npcai.Vec `json:"miss,omitzero"`
	Drawn bool      `json:"drawn,omitempty"`
	// To is the standing aim, which holds at least Until then.
	To    npcai.Vec     `json:"to,omitzero"`
	Until time.Duration `json:"until,omitempty"`
}

func (m Aim) CompileHead(c *Compiler) func(*Tick) npcai.Intent {
	c.distance("Spread", m.Spread)
	c.number("HitProbability", m.HitProbability, 1)
	return func(t *Tick) npcai.Intent {
		e, a, pos := t.Subject(), &t.mind.Aim, t.Body().Pos
		if e == nil || t.focus.isPlace {
			return t.watch()
		}
		if a.Target != e.ID {
			*a = aiming{Target: e.ID}
		}
		if t.aimed, a.NoLead = true, !m.Deflection; !a.Drawn {
			a.Miss, a.Drawn = m.miss(t, e.Pos.Sub(pos)), true
		}
		if t.reached(a.Until) {
			f, reaches := a.solve(t, e)
			if !reaches {
				a.Until = 0
				return t.watch()
			}
			if held := a.To.Sub(pos); a.Until == 0 || held.Dot(f.launch) <= math.Cos(aimTolerance)*held.Len()*f.launch.Len() {
				a.To, a.Until = t.sightLine(f), t.Now()+aimInterval
			}
		}
		return npcai.Intent{Do: "aim", Target: e.ID, To: a.To, HasTo: true}
	}
}

func (m Aim) miss(t *Tick, line npcai.Vec) npcai.Vec {
	r := t.Rand()
	if r.Float64() < m.HitProbability {
		return npcai.Vec{}
	}
	sin, cos := math.Sincos(math.Atan2(line.Y, line.X) + math.Pi*(0.5+float64(r.IntN(2))))
	return npcai.Vec{X: cos, Y: sin}.Scale(m.Spread * (1 + r.Float64()) / 2)
}

func (a *aiming) solve(t *Tick, e *npcai.Entity) (flight, bool) {
	velocity := e.Vel
	if a.NoLead {
		velocity = npcai.Vec{}
	}
	return intercept(e.Pos.Add(a.Miss).Sub(t.Body().Pos), velocity, t.Settings(), a.Mode)
}

// sightLine returns where a flight would end if nothing pulled it down.
func (t *Tick) sightLine(f flight) npcai.Vec {
	return geometry.InWorld(t.Body().Pos.Add(f.launch.Scale(f.time)))
}

// Attack strikes or shoots once at the subject, after aiming at it for a time, and
// then pauses. It is done when it has, or if there is nobody that it may attack.
// Under an [Aim] it waits for the subject to be within a projectile's reach.
type Attack struct {
	// Attack is the game's name for it.
	Attack                            string
	AimingTimeRange, AttackPauseRange [2]float64
	// AvoidFriendlyFire never attacks a friend, and holds fire while one is within
	// Clearance of the shot's path.
	AvoidFriendlyFire bool
	Clearance         float64
	BallisticMode     BallisticMode
}

// NewAttack attacks at every think, and spares friends.
func NewAttack(name string) *Attack {
	return &Attack{Attack: name, AvoidFriendlyFire: true, Clearance: 1}
}

func (a Attack) CompileAction(c *Compiler) func(*Tick) bool {
	c.times("AimingTimeRange", a.AimingTimeRange)
	c.times("AttackPauseRange", a.AttackPauseRange)
	c.distance("Clearance", a.Clearance)
	if a.BallisticMode > Long {
		c.Refuse("BallisticMode", fmt.Errorf("is %d: want Short or Long", a.BallisticMode))
	}
	with := c.fields(events.Data{"attack": a.Attack, "once": true})
	type windup struct {
		Target string
		Until  time.Duration
	}
	aimed, paused := NewMemory[windup](c, WhileRunning), NewMemory[time.Duration](c, ForLife)
	return func(t *Tick) bool {
		e := t.Subject()
		if !t.MayAttack(e) || a.AvoidFriendlyFire && t.isFriend(e) {
			return true
		}
		aim := &t.mind.Aim
		if aim.Target != e.ID {
			aim = &aiming{}
		}
		if aim.Mode = a.BallisticMode; !t.reached(paused.Get(t)) {
			return false
		}
		if a.AimingTimeRange[1] > 0 {
			if aimed.Get(t).Target != e.ID {
				aimed.Set(t, windup{e.ID, t.after(a.AimingTimeRange)})
			}
			if !t.reached(aimed.Get(t).Until) {
				return false
			}
		}
		if !a.fire(t, e, aim, with) {
			return false
		}
		if aimed.Set(t, windup{}); a.AttackPauseRange[1] > 0 {
			paused.Set(t, t.after(a.AttackPauseRange))
		}
		return true
	}
}

func (a Attack) fire(t *Tick, e *npcai.Entity, aim *aiming, with events.Body) bool {
	shot, line := npcai.Intent{Do: "attack", Target: e.ID, With: with}, e.Pos.Sub(t.Body().Pos)
	f, reaches := aim.solve(t, e)
	switch {
	case reaches:
		shot.To, shot.HasTo = t.sightLine(f), true
	case aim.Target != "":
		return false
	default:
		f = flight{launch: line, time: 1}
	}
	if a.AvoidFriendlyFire {
		reach := max(f.launch.Len()*f.time, f.at(f.time).Len()) + a.Clearance
		for _, other := range t.Near(min(reach, npcai.MaxCoordinate), npcai.Everyone) {
			if other != e && t.isFriend(other) && f.grazes(other.Pos.Sub(t.Body().Pos), a.Clearance) {
				return false
			}
		}
	}
	t.Do(shot)
	aim.Drawn = false
	return true
}

func (t *Tick) isFriend(e *npcai.Entity) bool {
	attitude, group := t.Attitude(e), t.Body().Group
	return attitude == npcai.Friendly || attitude == npcai.Revered || e.Attackable && !t.MayAttack(e) ||
		attitude != npcai.Hostile && (t.isOwnType(e) || group != "" && e.Group == group)
}

// A BallisticMode chooses between the two arcs that reach a target.
type BallisticMode uint8

// Short is the flat arc, and Long the lob.
const (
	Short BallisticMode = iota
	Long
)

// MarshalText writes what UnmarshalText reads.
func (m BallisticMode) MarshalText() ([]byte, error) {
	if m > Long {
		return nil, fmt.Errorf("%d is no ballistic mode", m)
	}
	return []byte([...]string{"short", "long"}[m]), nil
}

// UnmarshalText reads a mode in any case.
func (m *BallisticMode) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "short":
		*m = Short
	case "long":
		*m = Long
	default:
		return fmt.Errorf("%.64q is no ballistic mode: want Short or Long", text)
	}
	return nil
}

// maxFlight is how many seconds a projectile may take.
const maxFlight = 120

// A flight is a projectile's path from the origin.
type flight struct {
	launch        npcai.Vec
	gravity, time float64
}

func (f flight) at(time float64) npcai.Vec {
	return f.launch.Scale(time).Sub(npcai.Vec{Z: f.gravity * time * time / 2})
}

// intercept finds the flight that meets a target at offset d with velocity v. That is
// at a time t when |d + vt + gt²/2| = speed × t, which squared is a quartic in t.
func intercept(d, v npcai.Vec, s *npcai.Settings, mode BallisticMode) (flight, bool) {
	gravity := max(s.Gravity, 0)
	a := npcai.Vec{Z: gravity / 2}
	times, n := polynomial{
		d.Dot(d), 2 * d.Dot(v), v.Dot(v) + 2*d.Dot(a) - s.ProjectileSpeed*s.ProjectileSpeed, 2 * v.Dot(a), a.Dot(a),
	}.roots(4)
	if n == 0 {
		return flight{}, false
	}
	t := times[0]
	if mode == Long {
		t = times[n-1]
	}
	return flight{launch: d.Scale(1 / t).Add(v).Add(a.Scale(t)), gravity: gravity, time: t}, true
}

// A polynomial has its constant first.
type polynomial [5]float64

func (p polynomial) negative(x float64) bool { return p[0]+x*(p[1]+x*(p[2]+x*(p[3]+x*p[4]))) < 0 }

// roots returns, in order, where p changes sign up to maxFlight. It does so at most
// once between two roots of its derivative, so bisection misses none.
func (p polynomial) roots(degree int) (roots [4]float64, n int) {
	if degree == 0 {
		return roots, 0
	}
	turns, count := polynomial{p[1], 2 * p[2], 3 * p[3], 4 * p[4]}.roots(degree - 1)
	turns[count] = maxFlight
	from := 0.0
	for _, to := range turns[:count+1] {
		if low, high, below := from, to, p.negative(from); below != p.negative(to) {
			for range 40 {
				if middle := (low + high) / 2; p.negative(middle) == below {
					low = middle
				} else {
					high = middle
				}
			}
			roots[n] = high
			n++
		}
		from = to
	}
	return roots, n
}

// grazes reports whether the flight passes within clearance of a point that is
// neither behind its start nor beyond its end.
func (f flight) grazes(p npcai.Vec, clearance float64) bool {
	const chords = 16
	var from npcai.Vec
	for i := 1; i <= chords; i++ {
		to := f.at(f.time * float64(i) / chords)
		chord := to.Sub(from)
		along := p.Sub(from).Dot(chord) / chord.Dot(chord)
		switch {
		case along <= 0 && i == 1, along > 1 && i == chords:
		case along > 1 && p.Sub(to).Dot(f.at(f.time*float64(i+1)/chords).Sub(to)) > 0: // The next chord is nearer.
		case along <= 0 && p.Sub(from).Dot(from.Sub(f.at(f.time*float64(i-2)/chords))) < 0: // The last chord was nearer.
		case p.Distance(from.Add(chord.Scale(min(max(along, 0), 1)))) < clearance:
			return true
		}
		from = to
	}
	return false
}
