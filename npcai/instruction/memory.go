package instruction

import (
	"fmt"
	"reflect"

	"github.com/throughline-engine/throughline/events"
)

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
	if t.mind.program.cells[index].lifetime != Loosely {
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
