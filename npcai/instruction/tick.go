package instruction

import (
	"cmp"
	"fmt"
	"reflect"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// A Tick is one think of one NPC. It is valid until the function given it returns.
type Tick struct {
	*npcai.NPC
	mind *mind
	findings
	head, body       npcai.Intent
	hasHead, hasBody bool
	// succeeded says that an instruction has succeeded below the nearest TreeMode.
	succeeded bool
	aimed     bool
	target    string
	// steadyUntil is the time before which another think with the same inputs would go the same way
	// and change nothing. It is zero once this one has changed something, or run a studio's part.
	steadyUntil time.Duration
}

// Now is the time on the world's clock.
func (t *Tick) Now() time.Duration {
	t.steadyUntil = 0
	return t.NPC.Now()
}

// reached reports whether a deadline has come. Unlike Now, it lets thinks be skipped until then.
func (t *Tick) reached(deadline time.Duration) bool {
	if t.NPC.Now() >= deadline {
		return true
	}
	t.steadyUntil = min(t.steadyUntil, deadline)
	return false
}

// Target returns the id of the locked target, or "".
func (t *Tick) Target() string { return t.target }

// SetTarget locks on an entity, or with "" lets go. The zone is told when the think
// ends, so that a lock taken and released within it costs no write.
func (t *Tick) SetTarget(id string) { t.target = id }

// findings are what sensors have matched. A sensor that fails restores them.
type findings struct {
	focus focus
	// last is the entity matched last in this think, by any instruction.
	last *npcai.Entity
	// latches belong to the Once sensors that have matched. They are set when their instructions are done.
	latches []Memory[bool]
}

// A focus is what the sensors of the running instruction and those above it found.
type focus struct {
	entity  *npcai.Entity
	place   npcai.Vec
	isPlace bool
}

// Match makes an entity the subject of the sensor's instruction.
func (t *Tick) Match(e *npcai.Entity) { t.focus, t.last = focus{entity: e}, e }

// MatchPlace gives the sensor's instruction a place to seek, flee or watch.
func (t *Tick) MatchPlace(p npcai.Vec) { t.focus = focus{place: p, isPlace: true} }

// Subject returns whom motions and actions are about: the entity that their
// instruction or one above it matched, or else the locked target, or else the entity
// matched last in this think. It may be nil.
func (t *Tick) Subject() *npcai.Entity {
	if t.focus.entity != nil {
		return t.focus.entity
	}
	return t.known()
}

func (t *Tick) known() *npcai.Entity { return cmp.Or(t.locked(), t.last) }

func (t *Tick) locked() *npcai.Entity {
	if e := t.Entity(t.Target()); e.Alive() {
		return e
	}
	return nil
}

// goal returns the matched place, or else where the subject is.
func (t *Tick) goal() (at npcai.Vec, found bool) {
	if t.focus.isPlace {
		return t.focus.place, true
	}
	if e := t.Subject(); e != nil {
		return e.Pos, true
	}
	return at, false
}

// after draws a deadline from a range of seconds.
func (t *Tick) after(r [2]float64) time.Duration { return t.Now() + seconds(t.draw(r)) }

func (t *Tick) draw(r [2]float64) float64 {
	if r[0] == r[1] {
		return r[0]
	}
	return r[0] + t.Rand().Float64()*(r[1]-r[0])
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// A wait is a delay in progress, or zero.
type wait struct {
	Begun bool
	Until time.Duration
}

// waited begins a delay if none has begun, and reports whether it is over.
func (t *Tick) waited(m Memory[wait], delay [2]float64) bool {
	w := m.Get(t)
	if !w.Begun {
		if delay[1] == 0 {
			return true
		}
		w = wait{Begun: true, Until: t.after(delay)}
		m.Set(t, w)
	}
	return t.reached(w.Until)
}

// A Lifetime says when a [Memory] goes back to zero. All do when the role has been
// edited in more than its numbers.
type Lifetime uint8

const (
	// ForLife lasts until the NPC is spawned again.
	ForLife Lifetime = iota
	// UntilStateChange lasts until the state or sub-state changes.
	UntilStateChange
	// WhileRunning lasts until a think neither gets nor sets it.
	WhileRunning
	// Loosely is WhileRunning for what is not worth a write to disk: it is saved
	// along with the NPC's next change that is.
	Loosely
)

// A Memory is a value that each NPC keeps for one part of its role. It is saved as
// JSON, so a struct needs exported fields.
type Memory[T comparable] struct{ index int }

type cellSpec struct {
	lifetime Lifetime
	// blank returns a pointer to a zero value of the memory's type.
	blank func() any
}

// A cell is one NPC's value of a Memory.
type cell struct {
	// value points to a T. It is kept for reuse while held is false, which stands for the zero T. used says
	// that this think has read or set it.
	value      any
	held, used bool
}

// NewMemory makes room for a value in each NPC of the role.
func NewMemory[T comparable](c *Compiler, l Lifetime) Memory[T] {
	// The name of T is part of the saved fingerprint, so renaming a type resets the memories of every NPC.
	c.shape.Write(fmt.Appendln(nil, reflect.TypeFor[T](), l))
	if err := events.CheckSaved(new(T)); err != nil {
		c.warnings = append(c.warnings, Fault{Path: c.pathTo(""), Err: err})
	}
	c.cells = append(c.cells, cellSpec{lifetime: l, blank: func() any { return new(T) }})
	return Memory[T]{len(c.cells) - 1}
}

// Get returns the NPC's value.
func (m Memory[T]) Get(t *Tick) (v T) {
	c := &t.mind.cells[m.index]
	if c.used = true; c.held {
		return *c.value.(*T)
	}
	return v
}

// Set changes the NPC's value, and has it saved if it differs.
func (m Memory[T]) Set(t *Tick, v T) {
	if m.Get(t) == v {
		return
	}
	c := &t.mind.cells[m.index]
	if c.value == nil {
		c.value = new(T)
	}
	var zero T
	*c.value.(*T), c.held = v, v != zero
	t.changed(m.index)
}

func (t *Tick) changed(index int) {
	if t.steadyUntil = 0; t.mind.program.cells[index].lifetime != Loosely {
		t.Touch()
	}
}

func (t *Tick) forget(index int) {
	if c := &t.mind.cells[index]; c.held {
		c.held = false
		t.changed(index)
	}
}

// sweep ends a think. It clears the WhileRunning memories that the think did not use.
func (t *Tick) sweep() {
	for i, spec := range t.mind.program.cells {
		if spec.lifetime >= WhileRunning && !t.mind.cells[i].used {
			t.forget(i)
		}
		t.mind.cells[i].used = false
	}
}
