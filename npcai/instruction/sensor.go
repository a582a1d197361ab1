package instruction

import (
	"errors"

	"github.com/throughline-engine/throughline/npcai"
)

// Any always matches, unless it has a Range or Filters. Then it tests the locked
// target, or else the entity matched last in this think, and fails with neither.
type Any struct {
	Range   float64 `role:"nonzero"`
	Filters []Filter
}

func (s Any) CompileSensor(c *Compiler) func(*Tick) bool {
	if s.Range == 0 && len(s.Filters) == 0 {
		return func(*Tick) bool { return true }
	}
	return c.testEntity((*Tick).known, s.Range, s.Filters)
}

// Target matches the entity in a slot. A Range of zero is unlimited.
type Target struct {
	Range      float64 `role:"nonzero"`
	Filters    []Filter
	TargetSlot Slot
	// AutoUnlockTarget empties the slot when the sensor fails.
	AutoUnlockTarget bool
}

func (s Target) CompileSensor(c *Compiler) func(*Tick) bool {
	sense := c.testEntity(func(t *Tick) *npcai.Entity { return t.inSlot(s.TargetSlot) }, s.Range, s.Filters)
	return unlockingIf(s.AutoUnlockTarget, s.TargetSlot, sense)
}

func unlockingIf(unlocks bool, slot Slot, sense func(*Tick) bool) func(*Tick) bool {
	if !unlocks {
		return sense
	}
	return func(t *Tick) bool {
		matched := sense(t)
		if !matched {
			t.fillSlot(slot, "")
		}
		return matched
	}
}

func (c *Compiler) testEntity(who func(*Tick) *npcai.Entity, within float64, filters []Filter) func(*Tick) bool {
	c.distance("Range", within)
	passes := c.Filters("Filters", filters)
	return func(t *Tick) bool {
		e := who(t)
		if e == nil || within > 0 && t.Distance(e) > within || !passes(t, e) {
			return false
		}
		t.Match(e)
		return true
	}
}

// Self matches if the NPC's own body passes the filters. It leaves the subject alone.
type Self struct {
	Filters []Filter
}

func (s Self) CompileSensor(c *Compiler) func(*Tick) bool {
	passes := c.Filters("Filters", s.Filters)
	return func(t *Tick) bool { return passes(t, t.Body()) }
}

// Player is [Mob] for players alone.
type Player struct {
	Range        float64 `role:"required"`
	MinRange     float64
	LockOnTarget bool
	Filters      []Filter

	LockedTargetSlot                   Slot
	AutoUnlockTarget, OnlyLockedTarget bool
}

func (s Player) CompileSensor(c *Compiler) func(*Tick) bool {
	return Mob{
		Range: s.Range, MinRange: s.MinRange, LockOnTarget: s.LockOnTarget, Filters: s.Filters, GetPlayers: true,
		LockedTargetSlot: s.LockedTargetSlot, AutoUnlockTarget: s.AutoUnlockTarget, OnlyLockedTarget: s.OnlyLockedTarget,
	}.CompileSensor(c)
}

// Mob matches the nearest living entity in range that passes its filters.
type Mob struct {
	Range    float64 `role:"required"`
	MinRange float64
	// LockOnTarget makes the match the NPC's target, and prefers that while it passes.
	LockOnTarget bool
	Filters      []Filter
	// GetNPCs takes in all that are not players.
	GetPlayers, GetNPCs bool
	// ExcludeOwnType leaves out NPCs spawned with the same brain.
	ExcludeOwnType bool

	// LockedTargetSlot is the slot that LockOnTarget fills. AutoUnlockTarget empties it when the sensor fails,
	// and OnlyLockedTarget tests nobody but the entity in it.
	LockedTargetSlot                   Slot
	AutoUnlockTarget, OnlyLockedTarget bool
}

// NewMob senses NPCs of other types.
func NewMob(within float64, filters ...Filter) *Mob {
	return &Mob{Range: within, Filters: filters, GetNPCs: true, ExcludeOwnType: true}
}

func (s Mob) CompileSensor(c *Compiler) func(*Tick) bool {
	c.positive("Range", s.Range, npcai.MaxCoordinate)
	c.minRange(s.MinRange, s.Range)
	var who npcai.Who
	if s.GetPlayers {
		who |= npcai.Players
	}
	if s.GetNPCs {
		who |= npcai.Others
	}
	if who == 0 {
		c.Refuse("", errors.New("needs GetPlayers or GetNPCs"))
	}
	passes := c.Filters("Filters", s.Filters)
	fits := func(t *Tick, e *npcai.Entity) bool {
		d, wanted := t.Distance(e), e.IsPlayer() && s.GetPlayers || !e.IsPlayer() && s.GetNPCs
		return wanted && d >= s.MinRange && d <= s.Range && (!s.ExcludeOwnType || !t.isOwnType(e)) && passes(t, e)
	}
	return unlockingIf(s.AutoUnlockTarget, s.LockedTargetSlot, func(t *Tick) bool {
		if e := t.inSlot(s.LockedTargetSlot); (s.LockOnTarget || s.OnlyLockedTarget) && e != nil && fits(t, e) {
			t.Match(e)
			return true
		}
		if s.OnlyLockedTarget {
			return false
		}
		for _, e := range t.Near(s.Range, who) {
			if fits(t, e) {
				if t.Match(e); s.LockOnTarget {
					t.fillSlot(s.LockedTargetSlot, e.ID)
				}
				return true
			}
		}
		return false
	})
}

func (t *Tick) isOwnType(e *npcai.Entity) bool {
	return e.NPC() != nil && e.NPC().Spawn().Brain == t.Spawn().Brain
}

// And matches if all of its sensors do, asking them in order.
type And struct {
	Sensors []Sensor `role:"required"`
}

func (s And) CompileSensor(c *Compiler) func(*Tick) bool { return c.until(false, s.Sensors) }

// Or matches as the first of its sensors that does.
type Or struct {
	Sensors []Sensor `role:"required"`
}

func (s Or) CompileSensor(c *Compiler) func(*Tick) bool { return c.until(true, s.Sensors) }

// until compiles sensors that are asked in order until one answers decisive, which is then the result.
func (c *Compiler) until(decisive bool, sensors []Sensor) func(*Tick) bool {
	compiled := each("Sensors", sensors, c.Sensor)
	return func(t *Tick) bool {
		for _, sense := range compiled {
			if sense(t) == decisive {
				return decisive
			}
		}
		return !decisive
	}
}

// Not matches if its sensor does not.
type Not struct {
	Sensor Sensor `role:"required"`
}

func (s Not) CompileSensor(c *Compiler) func(*Tick) bool {
	sense := c.Sensor("Sensor", s.Sensor)
	return func(t *Tick) bool { return !sense(t) }
}

// Switch matches always or never, which lets a template's parameter turn an instruction on.
type Switch struct {
	Switch bool `role:"required"`
}

func (s Switch) CompileSensor(*Compiler) func(*Tick) bool {
	return func(*Tick) bool { return s.Switch }
}
