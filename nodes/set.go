package nodes

import (
	"errors"
	"fmt"
	"math"

	"github.com/throughline-engine/throughline/events"
)

// An assignment is an action that sets a variable.
type assignment struct {
	variable VarSpec
	action
}

// Writes tells an import the type of a variable that is not listed among the definitions.
func (a assignment) Writes() VarSpec { return a.variable }

// Set gives a variable a value and succeeds. For a value that must be worked out, use [Exec].
//
//go:noinline
func Set[T any](id string, v Var[T], value T) Node {
	// Values are immutable, so the author's maps and slices are no longer shared.
	fixed, err := events.ValueOf(value)
	spec := &Spec{Kind: "set", ID: id, Effect: true, Err: errors.Join(v.spec.Err, err), Source: Caller()}
	describe := func() Description { return Description{Title: "Set " + v.spec.Name + " to " + Plain(fixed)} }
	return assignment{v.spec, action{described{spec}, describe, func(f Frame) Status {
		t, err := events.As[T](fixed)
		if err != nil {
			f.Abort(fmt.Errorf("set variable %q: %w", v.spec.Name, err))
		}
		v.Set(f, t)
		return Success
	}}}
}

// Add adds an amount, which may be negative, to a variable and succeeds. A sum that the
// variable's type cannot hold fails the tree.
func Add[T ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~float32 | ~float64](id string, v Var[T], amount T) Node {
	_, err := events.ValueOf(amount)
	if v.spec.Place == WorldState {
		err = fmt.Errorf("adds to the world variable %q, where owners would overwrite each other's sums: count in one owner, and set it there", v.spec.Name)
	}
	spec := &Spec{Kind: "add", ID: id, Effect: true, Err: errors.Join(v.spec.Err, err), Source: Caller()}
	describe := func() Description { return Description{Title: fmt.Sprintf("Add %v to %s", amount, v.spec.Name)} }
	return assignment{v.spec, action{described{spec}, describe, func(f Frame) Status {
		old := v.Get(f)
		sum := old + amount
		if amount > 0 && sum < old || amount < 0 && sum > old || math.IsInf(float64(sum), 0) {
			f.Abort(fmt.Errorf("add %v to variable %q, which is %v: the sum is out of range", amount, v.spec.Name, old))
		}
		v.Set(f, sum)
		return Success
	}}}
}
