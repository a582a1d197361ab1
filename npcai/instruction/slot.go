package instruction

import (
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/internal/geometry"
)

// A Slot names a place in an NPC's memory that holds one entity, until that dies or is gone. While a slot is
// empty, the fact of its name on the NPC's body stands in, which is how the game fills one.
type Slot string

// LockedTarget is the slot of the NPC's own target. Where a part needs a slot, "" means this one.
const LockedTarget Slot = "LockedTarget"

func (s Slot) isLocked() bool { return s == "" || s == LockedTarget }

// inSlot returns the living entity in a slot, or nil.
func (t *Tick) inSlot(s Slot) *npcai.Entity {
	if s.isLocked() {
		return t.locked()
	}
	id, filled := t.mind.readExtra().Targets[string(s)]
	if !filled {
		id = t.Body().Facts[string(s)].Text()
	}
	if e := t.Entity(id); e.Alive() {
		return e
	}
	return nil
}

// fillSlot puts an entity in a slot, or with "" empties it.
func (t *Tick) fillSlot(s Slot, id string) {
	switch {
	case s.isLocked():
		t.SetTarget(id)
	case t.mind.readExtra().Targets[string(s)] == id:
	case id == "":
		delete(t.mind.Extra.Targets, string(s))
		t.Touch()
	default:
		put(&t.mind.editExtra().Targets, string(s), id)
		t.Touch()
	}
}

// releaseLost empties the slots whose entities are dead or gone, as the zone does for the locked target.
func (t *Tick) releaseLost(x *extraState) {
	for slot, id := range x.Targets {
		if !t.Entity(id).Alive() {
			t.fillSlot(Slot(slot), "")
		}
	}
}

// SetMarkedTarget puts the subject in a slot.
type SetMarkedTarget struct{ TargetSlot Slot }

func (a SetMarkedTarget) CompileAction(*Compiler) func(*Tick) bool {
	return func(t *Tick) bool {
		if e := t.Subject(); e != nil {
			t.fillSlot(a.TargetSlot, e.ID)
		}
		return true
	}
}

// ReleaseTarget empties a slot.
type ReleaseTarget struct{ TargetSlot Slot }

func (a ReleaseTarget) CompileAction(*Compiler) func(*Tick) bool {
	return func(t *Tick) bool { t.fillSlot(a.TargetSlot, ""); return true }
}

// StorePosition remembers under a name the place that its sensors matched, or where the entity that they
// matched is. With no match, it remembers where the NPC is.
type StorePosition struct {
	Slot string `role:"required"`
}

func (a StorePosition) CompileAction(*Compiler) func(*Tick) bool {
	return func(t *Tick) bool {
		at := t.Body().Pos
		if t.focus != (focus{}) {
			at, _ = t.goal()
		}
		if was, stored := t.mind.readExtra().Places[a.Slot]; !stored || was != at {
			put(&t.mind.editExtra().Places, a.Slot, at)
			t.touchIfFar(!stored, was, at)
		}
		return true
	}
}

// touchIfFar follows a change to a remembered place. One that trails a moving entity changes at every think,
// so it is written only when it is first set or enters another cube of a coarse grid.
func (t *Tick) touchIfFar(first bool, was, at npcai.Vec) {
	const side = 4
	cube := func(p npcai.Vec) [3]int { return [3]int{int(p.X / side), int(p.Y / side), int(p.Z / side)} }
	if t.steadyUntil = 0; first || cube(was) != cube(at) {
		t.Touch()
	}
}

// ReadPosition matches the place that [StorePosition] stored under a name, if that is from MinRange to Range
// away. With none stored, it reads the NPC's fact of that name, and then the fact "ReadPosition".
type ReadPosition struct {
	Slot string `role:"required"`
	// A Range of zero is unlimited.
	Range    float64 `role:"nonzero"`
	MinRange float64
	// UseMarkedTarget reads the position of the entity in the target slot of that name instead.
	UseMarkedTarget bool
}

func (s ReadPosition) CompileSensor(c *Compiler) func(*Tick) bool {
	c.distance("Range", s.Range)
	c.minRange(s.MinRange, s.Range)
	return func(t *Tick) bool {
		at, found := s.read(t)
		d := t.Body().Pos.Distance(at)
		t.MatchPlace(at)
		return found && d >= s.MinRange && (s.Range == 0 || d <= s.Range)
	}
}

func (s ReadPosition) read(t *Tick) (at npcai.Vec, found bool) {
	if s.UseMarkedTarget {
		if e := t.inSlot(Slot(s.Slot)); e != nil {
			return e.Pos, true
		}
		return at, false
	}
	if at, found = t.mind.readExtra().Places[s.Slot]; found {
		return at, true
	}
	if at, found = asPlace(t.Body().Facts[s.Slot]); found {
		return at, true
	}
	return asPlace(t.Body().Facts["ReadPosition"])
}

func (c *Compiler) minRange(least, most float64) {
	if c.distance("MinRange", least); most > 0 && least > most {
		c.Refuse("MinRange", fmt.Errorf("is %g, over the Range of %g", least, most))
	}
}

// asPlace reads a fact that is an [x, y, z].
func asPlace(v events.Value) (at npcai.Vec, ok bool) {
	if v.Len() != 3 || !isNumber(v.Index(0)) || !isNumber(v.Index(1)) || !isNumber(v.Index(2)) {
		return at, false
	}
	return geometry.InWorld(npcai.Vec{X: v.Index(0).Float(), Y: v.Index(1).Float(), Z: v.Index(2).Float()}), true
}

// home returns the NPC's leash position.
func (t *Tick) home() npcai.Vec {
	if moved := t.mind.readExtra().Leash; moved != nil {
		return *moved
	}
	return t.Home()
}

// Leash matches the leash position while the NPC is over Range from it. That is its [npcai.NPC.Home], until
// [SetLeashPosition] moves it.
type Leash struct {
	Range float64 `role:"required"`
}

func (s Leash) CompileSensor(c *Compiler) func(*Tick) bool {
	c.distance("Range", s.Range)
	return func(t *Tick) bool {
		home := t.home()
		t.MatchPlace(home)
		return t.Body().Pos.Distance(home) > s.Range
	}
}

// SetLeashPosition moves the leash position to where the NPC is, or to the matched place or the subject.
type SetLeashPosition struct{ ToCurrent, ToTarget bool }

func (a SetLeashPosition) CompileAction(c *Compiler) func(*Tick) bool {
	if !a.ToCurrent && !a.ToTarget {
		c.Refuse("", errors.New("needs ToCurrent or ToTarget"))
	}
	return func(t *Tick) bool {
		at, found := t.Body().Pos, true
		if !a.ToCurrent {
			at, found = t.goal()
		}
		if was := t.home(); found && at != was {
			x := t.mind.editExtra()
			t.touchIfFar(x.Leash == nil, was, at)
			x.Leash = new(at)
		}
		return true
	}
}
