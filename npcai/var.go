package npcai

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/huandu/go-clone"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Var is a typed name on each NPC's blackboard. In a tree brain, a
// nodes.StateVar of the same name is the same variable.
type Var[T any] struct {
	// shared does the reading and writing, through a varContext.
	shared  *nodes.Var[T]
	name    string
	initial T
	// mutable says that initial may hold a map, slice or pointer, so each Get copies it.
	mutable bool
}

// NewVar names a variable that reads as initial until it is set, so a default
// never overwrites a saved value.
func NewVar[T any](name string, initial T) Var[T] {
	composite := []reflect.Kind{reflect.Array, reflect.Map, reflect.Pointer, reflect.Slice, reflect.Struct}
	v := reflect.ValueOf(initial)
	return Var[T]{new(nodes.StateVar(name, initial)), name, initial, slices.Contains(composite, v.Kind()) && !v.IsZero()}
}

// A varContext is the zone's step with one NPC's blackboard in place of the owner's state.
// Each zone reuses one, so that a variable is read without allocating.
type varContext struct {
	nodes.Scope
	npc *NPC
}

func contextOf(n *NPC) *varContext {
	n.zone.vars = varContext{n.Scope(), n}
	return &n.zone.vars
}

func (c *varContext) Load(_ nodes.Place, name string) events.Value     { return c.npc.Load(name) }
func (c *varContext) Store(_ nodes.Place, name string, v events.Value) { c.npc.Store(name, v) }

// Define implements [nodes.Definition]. A variable need not be listed, but only then
// does the check command see a type that cannot be saved.
func (v Var[T]) Define(r nodes.Registry) {
	if err := v.shared.Spec().Err; err != nil {
		r.Refuse(fmt.Errorf("variable %q: its default: %w", v.name, err))
	} else if err := events.CheckSaved(v.initial); err != nil {
		r.Warn(fmt.Errorf("variable %q: %w", v.name, err))
	}
}

// Get returns a copy of the variable's value. One of another type is a fault.
func (v Var[T]) Get(n *NPC) T {
	switch {
	case !n.Load(v.name).IsNil():
		return v.shared.Get(contextOf(n))
	case v.mutable:
		// A copy through JSON would lose unexported fields, and the types in interfaces.
		return clone.Slowly(v.initial).(T)
	}
	return v.initial
}

// Set stores a copy of t. A nil pointer or Value unsets the variable.
func (v Var[T]) Set(n *NPC, t T) { v.shared.Set(contextOf(n), t) }

// Unset makes the variable read as its initial value again.
func (v Var[T]) Unset(n *NPC) { n.Store(v.name, events.Value{}) }
