package npcai

import (
	"fmt"

	"github.com/throughline-engine/throughline/events"
)

// A Var is a typed name on each NPC's blackboard. In a tree brain, a
// nodes.StateVar of the same name is the same variable.
type Var[T any] struct {
	name    string
	initial T
}

// NewVar names a variable that reads as initial until it is set, so a default
// never overwrites a saved value.
func NewVar[T any](name string, initial T) Var[T] { return Var[T]{name, initial} }

// Get returns the variable's value. One of another type is a fault.
func (v Var[T]) Get(n *NPC) T {
	value := n.Load(v.name)
	if value.IsNil() {
		return v.initial
	}
	t, err := events.As[T](value)
	if err != nil {
		n.Scope().Abort(fmt.Errorf("get variable %q: %w", v.name, err))
	}
	return t
}

// Set stores a copy of t.
func (v Var[T]) Set(n *NPC, t T) {
	value, err := events.ValueOf(t)
	if err != nil {
		n.Scope().Abort(fmt.Errorf("set variable %q: %w", v.name, err))
	}
	n.Store(v.name, value)
}

// Unset makes the variable read as its initial value again.
func (v Var[T]) Unset(n *NPC) { n.Store(v.name, events.Value{}) }
