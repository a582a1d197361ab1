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
	// FinishWithin, if set, has the action wait for [npcai.AttackFinished], for up to so many seconds. The NPC
	// begins no other attack meanwhile, and the pause follows the wait.
	FinishWithin float64
}

// NewAttack attacks at every think, and spares friends.
func NewAttack(name string) *Attack {
	return &Attack{Attack: name, AvoidFriendlyFire: true, Clearance: 1}
}

func (a Attack) CompileAction(c *Compiler) func(*Tick) bool {
	c.times("AimingTimeRange", a.AimingTimeRange)
	c.times("AttackPauseRange", a.AttackPauseRange)
	c.number("FinishWithin", a.FinishWithin, maxSeconds)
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
	var struck Memory[bool]
	if a.FinishWithin > 0 {
		struck = NewMemory[bool](c, WhileRunning)
	}
	pause := func(t *Tick) {
		if a.AttackPauseRange[1] > 0 {
			paused.Set(t, t.after(a.AttackPauseRange))
		}
	}
	return func(t *Tick) bool {
		waits := a.FinishWithin > 0 && struck.Get(t)
		if !t.reached(t.mind.readExtra().Strike.Until) {
			return false
		}
		if waits {
			struck.Set(t, false)
			pause(t)
			return true
		}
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
		aimed.Set(t, windup{})
		// An instruction that is interrupted while it waits still has this pause.
		if pause(t); a.FinishWithin > 0 {
			t.mind.editExtra().Strike = strike{a.Attack, t.Now() + seconds(a.FinishWithin)}
			struck.Set(t, true)
		}
		return a.FinishWithin == 0
	}
}

// A strike is an attack under way, which counts as finished at Until if the game has not said so.
type strike struct {
	Attack string        `json:"attack,omitempty"`
	Until  time.Duration `json:"until"`
}

func (m *mind) finishAttack(n *npcai.NPC, e npcai.Event) {
	if s, named := m.readExtra().Strike, e.Data.Get("attack").Text(); s.Until != 0 && (named == "" || named == s.Attack) {
		m.Extra.Strike = strike{}
		n.Touch()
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
