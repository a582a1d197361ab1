package npcai

import (
	"fmt"
	"reflect"

	"github.com/huandu/go-clone"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Var is a typed name on each NPC's blackboard. In a tree brain, a
// nodes.StateVar of the same name is the same variable.
type Var[T any] struct {
	name    string
	initial T
	// mutable says that initial holds a map, slice or pointer, so each Get copies it.
	mutable bool
	// shared puts it on the blackboard of the NPC's squad.
	shared bool
}

// NewVar names a variable that reads as initial until it is set, so a default
// never overwrites a saved value.
func NewVar[T any](name string, initial T) Var[T] {
	return Var[T]{name: name, initial: initial, mutable: holdsReference(reflect.ValueOf(initial))}
}

// SquadVar is [NewVar] for the blackboard that the members of a squad share. An NPC that is in no
// squad keeps the variable on its own.
func SquadVar[T any](name string, initial T) Var[T] {
	v := NewVar(name, initial)
	v.shared = true
	return v
}

func (v Var[T]) load(n *NPC) events.Value {
	if v.shared && n.squad() != nil {
		return n.squad().Board[v.name]
	}
	return n.Load(v.name)
}

func (v Var[T]) store(n *NPC, value events.Value) {
	if v.shared && n.squad() != nil {
		n.squad().store(v.name, value)
	} else {
		n.Store(v.name, value)
	}
}

func holdsReference(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Map, reflect.Slice, reflect.Pointer:
		return !v.IsNil()
	case reflect.Interface:
		return holdsReference(v.Elem())
	case reflect.Array:
		for i := range v.Len() {
			if holdsReference(v.Index(i)) {
				return true
			}
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			if holdsReference(field) {
				return true
			}
		}
	default:
	}
	return false
}

// Define implements [nodes.Definition]. A variable need not be listed, but only then
// does the check command see a type that cannot be saved.
func (v Var[T]) Define(r nodes.Registry) {
	if _, err := events.ValueOf(v.initial); err != nil {
		r.Refuse(fmt.Errorf("variable %q: its default: %w", v.name, err))
	} else if err := events.CheckSaved(v.initial); err != nil {
		r.Warn(fmt.Errorf("variable %q: %w", v.name, err))
	}
}

// Get returns a copy of the variable's value. One of another type is a fault.
func (v Var[T]) Get(n *NPC) T {
	value := v.load(n)
	switch {
	case value.IsNil() && v.mutable:
		// A copy through JSON would lose unexported fields, and the types in interfaces.
		return clone.Slowly(v.initial).(T)
	case value.IsNil():
		return v.initial
	}
	t, err := events.As[T](value)
	if err != nil {
		n.Scope().Abort(fmt.Errorf("get variable %q: %w", v.name, err))
	}
	return t
}

// Set stores a copy of t. A nil pointer or Value unsets the variable.
func (v Var[T]) Set(n *NPC, t T) {
	value, err := events.ValueOf(t)
	if err != nil {
		n.Scope().Abort(fmt.Errorf("set variable %q: %w", v.name, err))
	}
	// A nil slice or map would unset the variable, and bring the initial items back.
	if value.IsNil() && v.mutable {
		switch reflect.ValueOf(t).Kind() {
		case reflect.Slice:
			value = events.List()
		case reflect.Map:
			value = events.Map(nil)
		default:
		}
	}
	v.store(n, value)
}

// Unset makes the variable read as its initial value again.
func (v Var[T]) Unset(n *NPC) { v.store(n, events.Value{}) }

// Load returns a value of the NPC's blackboard. Load and Store are the untyped form of [Var].
func (n *NPC) Load(name string) events.Value { return n.blackboard[name] }

// Store sets a value on its blackboard. Nil unsets it.
func (n *NPC) Store(name string, v events.Value) {
	if v.Equal(n.blackboard[name]) {
		return
	}
	if err := v.Validate(); err != nil {
		n.Scope().Abort(err)
	}
	if n.blackboard == nil {
		n.blackboard = map[string]events.Value{}
	}
	if n.blackboard[name] = v; v.IsNil() {
		delete(n.blackboard, name)
	}
	n.Touch()
}
