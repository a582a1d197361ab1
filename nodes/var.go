package nodes

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/throughline-engine/throughline/events"
)

// A Place is where a variable lives.
type Place uint8

const (
	// OwnerState is the owner's game state, which outlives its trees.
	OwnerState Place = iota
	// Blackboard belongs to the running tree, or to the subtree around the node.
	Blackboard
	// RootBlackboard is the tree's own blackboard, from any depth of subtrees.
	RootBlackboard
	// ChildBlackboard is the one that a node whose Spec has Scope gives its children.
	ChildBlackboard
	// WorldState is shared by all owners: see [WorldVar].
	WorldState
	// CallerBlackboard is that of the tree or subtree which called the subtree around the node.
	// Outside any subtree it is the root's.
	CallerBlackboard
)

// A Var is a typed name for a variable. It holds no value itself, so one Var
// serves every owner. T may be anything that [events.ValueOf] accepts.
type Var[T any] struct{ spec VarSpec }

// A Variable is a [Var] of any type.
type Variable interface{ Spec() VarSpec }

// A VarSpec is a variable as a [Registry] takes it.
type VarSpec struct {
	Name  string
	Place Place
	// Type is the Go type's name, or [AnyNumber].
	Type string
	// Initial is what the variable reads as until it is set.
	Initial events.Value
	// GameSet lets the state.set event change the variable.
	GameSet bool
	// Scripted says that a writer's script defines it. Every such variable is GameSet, so tools
	// do not take that to mean that the game sets it often.
	Scripted bool
	// Formerly are the names that it has had.
	Formerly []string
	// Normalize returns a value as the variable would store it, or the reason
	// why it is not of the variable's type.
	Normalize func(events.Value) (events.Value, error)
	// Err says what is wrong with the default.
	Err error
}

// AnyNumber is the Type of a script's number, which Go code may read as any type of number.
const AnyNumber = "number"

// Check reports why given will not do for a param that a tree needs.
func (v VarSpec) Check(given events.Value) error {
	if given.IsNil() {
		return fmt.Errorf("param %q is missing", v.Name)
	}
	if _, err := v.Normalize(given); err != nil {
		return fmt.Errorf("param %q: %w", v.Name, err)
	}
	return nil
}

// StateVar names a variable of the owner's game state. It reads as initial
// until it is set.
func StateVar[T any](name string, initial T) Var[T] { return newVar(OwnerState, name, initial) }

// TreeVar names a variable on the blackboard, which starts as the tree's params
// and ends with the tree. It reads as initial until it is set.
func TreeVar[T any](name string, initial T) Var[T] { return newVar(Blackboard, name, initial) }

func newVar[T any](place Place, name string, initial T) Var[T] {
	value, err := events.ValueOf(initial)
	return Var[T]{VarSpec{Name: name, Place: place, Type: fmt.Sprintf("%T", initial), Initial: value, Normalize: normalize[T], Err: err}}
}

func normalize[T any](v events.Value) (events.Value, error) {
	t, err := events.As[T](v)
	if err != nil {
		return events.Value{}, err
	}
	return events.ValueOf(t)
}

// GameSet returns the variable, opened to the state.set event, or to the world.set broadcast if
// it is a [WorldVar]. List it among the definitions for that to take effect.
func (v Var[T]) GameSet() Var[T] {
	v.spec.GameSet = true
	return v
}

// Formerly returns the variable, taking over the value that each owner has saved
// under an earlier name. List it among the definitions for that to take effect.
func (v Var[T]) Formerly(name string) Var[T] {
	v.spec.Formerly = append(slices.Clone(v.spec.Formerly), name)
	return v
}

// Get returns the variable's value. A value of another type fails the tree.
func (v Var[T]) Get(c Context) T {
	value := c.Load(v.spec.Place, v.spec.Name)
	if value.IsNil() {
		if value = v.spec.Initial; v.spec.Err != nil {
			c.Abort(fmt.Errorf("get variable %q: its default: %w", v.spec.Name, v.spec.Err))
		}
	}
	t, err := events.As[T](value)
	if w, ok := c.(typeWatcher); ok && w.WatchesTypes() {
		w.NoteType(v.spec, t)
	}
	if err != nil {
		c.Abort(fmt.Errorf("get variable %q: %w", v.spec.Name, err))
	}
	return t
}

// GetOr is Get with another value for a variable that is not set.
func (v Var[T]) GetOr(c Context, fallback T) T {
	if c.Load(v.spec.Place, v.spec.Name).IsNil() {
		return fallback
	}
	return v.Get(c)
}

// Return sets a blackboard variable on the blackboard of whatever called the [Subtree]
// around the node. The subtree goes on, and its own variable of that name is unchanged.
func (v Var[T]) Return(c Context, t T) {
	if v.spec.Place == Blackboard {
		v.spec.Place = CallerBlackboard
	}
	v.Set(c, t)
}

// Export sets a blackboard variable on the root's blackboard, from any depth of subtrees.
// A subtree between does not see it: use [Var.Return] for that.
func (v Var[T]) Export(c Context, t T) {
	if v.spec.Place == Blackboard {
		v.spec.Place = RootBlackboard
	}
	v.Set(c, t)
}

// Set stores a copy of t. A nil pointer or Value unsets the variable.
func (v Var[T]) Set(c Context, t T) {
	if w, ok := c.(typeWatcher); ok && w.WatchesTypes() {
		w.NoteType(v.spec, t)
	}
	value, err := events.ValueOf(t)
	if err != nil {
		c.Abort(fmt.Errorf("set variable %q: %w", v.spec.Name, err))
	}
	if value.IsNil() && !v.spec.Initial.IsNil() {
		value = emptied(t)
	}
	c.Store(v.spec.Place, v.spec.Name, value)
}

// emptied stands in for a nil slice or map, which would otherwise unset its
// variable and bring the initial items back.
func emptied(x any) events.Value {
	switch reflect.ValueOf(x).Kind() {
	case reflect.Slice:
		return events.List()
	case reflect.Map:
		return events.Map(nil)
	default:
		return events.Value{}
	}
}

// Spec implements [Variable].
func (v Var[T]) Spec() VarSpec { return v.spec }

// Define implements [Definition].
func (v Var[T]) Define(r Registry) {
	r.AddVariable(v.spec)
	var zero T
	if err := events.CheckSaved(zero); err != nil {
		r.Warn(fmt.Errorf("variable %q: %w", v.spec.Name, err))
	}
}

// A typeWatcher is a Context that can record the Go types of state. The check command uses that to find types
// which no definition shows, because only a lambda uses them.
type typeWatcher interface {
	WatchesTypes() bool
	// NoteType takes the zero VarSpec for a node's state.
	NoteType(v VarSpec, value any)
}

// NodeState is a typed view of a node's saved state, for nodes of your own. Of
// a struct, only the exported fields are kept.
type NodeState[T any] struct{}

// Get returns the state, which is T's zero value after Init.
func (NodeState[T]) Get(f Frame) (t T) {
	if f.State().IsNil() {
		return t
	}
	t, err := events.As[T](f.State())
	if err != nil {
		f.Abort(fmt.Errorf("get node state: %w", err))
	}
	return t
}

// Set stores a copy of t.
func (NodeState[T]) Set(f Frame, t T) {
	if w, ok := f.(typeWatcher); ok && w.WatchesTypes() {
		w.NoteType(VarSpec{}, t)
	}
	value, err := events.ValueOf(t)
	if err != nil {
		f.Abort(fmt.Errorf("set node state: %w", err))
	}
	f.SetState(value)
}
