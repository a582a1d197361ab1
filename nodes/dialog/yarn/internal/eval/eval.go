// Package eval computes the values of Yarn expressions that have passed the type checker.
package eval

import (
	"errors"
	"fmt"
	"math"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

// MaxString is the most bytes that joining two strings may give. Without it, a script that doubles a string would use up the memory.
const MaxString = 1 << 20

// Env is what an expression can reach.
type Env interface {
	// Variable returns the value of a stored variable. The name has no $.
	Variable(name string) (value.Value, error)
	// Call calls a function that is not one of the standard ones.
	Call(name string, args []value.Value) (value.Value, error)
	// Random returns a number that is at least 0 and less than 1.
	Random() float64
}

// Eval returns the value of e. An error starts with the position of the part that failed.
// The right side of "and" and "or" is computed only if it matters, and a smart variable at most once.
func Eval(e syntax.Expr, env Env) (value.Value, error) {
	return (&evaluator{env: env}).eval(e)
}

// All returns the value of each expression, computed in order.
func All(list []syntax.Expr, env Env) ([]value.Value, error) {
	return (&evaluator{env: env}).all(list)
}

type evaluator struct {
	env Env
	// smart has the smart variables computed so far. Each may use another twice, which would otherwise double the work at every step.
	smart map[string]value.Value
}

func (ev *evaluator) all(list []syntax.Expr) (values []value.Value, err error) {
	values = make([]value.Value, len(list))
	for i, e := range list {
		if values[i], err = ev.eval(e); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (ev *evaluator) eval(e syntax.Expr) (v value.Value, err error) {
	switch e := e.(type) {
	case *syntax.Literal:
		return e.Value, nil
	case *syntax.Member:
		return e.Value, nil
	case *syntax.Variable:
		if e.Smart != nil {
			return ev.smartVariable(e)
		}
		v, err = ev.env.Variable(e.Name)
	case *syntax.Unary:
		if v, err = ev.eval(e.X); e.Op == syntax.Not {
			return value.OfBool(!v.Bool), err
		}
		return value.OfNumber(0 - v.Num), err
	case *syntax.Binary:
		var x, y value.Value
		if x, err = ev.eval(e.X); err != nil || e.Op == syntax.And && !x.Bool || e.Op == syntax.Or && x.Bool {
			return x, err
		}
		if y, err = ev.eval(e.Y); err != nil {
			return y, err
		}
		v, err = apply(e.Op, x, y)
	case *syntax.Call:
		var args []value.Value
		if args, err = ev.all(e.Args); err != nil {
			return v, err
		}
		if f, ok := standard[e.Name]; ok {
			v, err = f.call(args, ev.env)
		} else {
			v, err = ev.env.Call(e.Name, args)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", e.Name, err)
		}
	}
	// JSON has no way to write these, so they must not reach a variable or a command.
	if err == nil && (math.IsInf(v.Num, 0) || math.IsNaN(v.Num)) {
		err = errors.New("the result is too large, or is not a number")
	}
	if err != nil {
		return value.Value{}, fmt.Errorf("%s: %w", e.Position(), err)
	}
	return v, nil
}

func (ev *evaluator) smartVariable(e *syntax.Variable) (value.Value, error) {
	if v, ok := ev.smart[e.Name]; ok {
		return v, nil
	}
	v, err := ev.eval(e.Smart)
	if ev.smart == nil {
		ev.smart = map[string]value.Value{}
	}
	ev.smart[e.Name] = v
	return v, err
}

func apply(op syntax.Op, x, y value.Value) (value.Value, error) {
	switch op {
	case syntax.And, syntax.Or:
		return y, nil // x did not decide it
	case syntax.Xor:
		return value.OfBool(x.Bool != y.Bool), nil
	case syntax.Plus:
		if x.Kind == value.Number {
			return value.OfNumber(x.Num + y.Num), nil
		}
		if len(x.Str)+len(y.Str) > MaxString {
			return x, fmt.Errorf("the string would be longer than %d bytes", MaxString)
		}
		return value.OfString(x.Str + y.Str), nil
	case syntax.Minus:
		return value.OfNumber(x.Num - y.Num), nil
	case syntax.Times:
		return value.OfNumber(x.Num * y.Num), nil
	case syntax.Divide, syntax.Remainder:
		if y.Num == 0 {
			return x, errors.New("division by zero")
		}
		if op == syntax.Divide {
			return value.OfNumber(x.Num / y.Num), nil
		}
		return value.OfNumber(math.Mod(value.Rounded(x.Num), y.Num)), nil
	}
	x.Num, y.Num = value.Rounded(x.Num), value.Rounded(y.Num)
	switch op {
	case syntax.Less:
		return value.OfBool(x.Num < y.Num), nil
	case syntax.LessEqual:
		return value.OfBool(x.Num <= y.Num), nil
	case syntax.Greater:
		return value.OfBool(x.Num > y.Num), nil
	case syntax.GreaterEqual:
		return value.OfBool(x.Num >= y.Num), nil
	}
	return value.OfBool((x == y) == (op == syntax.Equal)), nil
}
