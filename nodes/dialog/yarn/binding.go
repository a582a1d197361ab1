package yarn

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/eval"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

// Function lets scripts call f by a name. List it among the definitions, and in [Options].Game.
//
// The parameters of f are bools, strings and numbers, and may follow a [nodes.Context]. It returns
// at most one of those, and then perhaps an error, which fails the conversation. A line or an
// option calls it again whenever its prompt is described, even for a query, so there it may only read.
func Function(name string, f any) nodes.Definition {
	b := newBinding(name, f, nodes.Caller())
	_, standard := eval.Standard(name)
	if _, ours := builtInFunctions[name]; standard || ours || slices.Contains(nodeFunctions, name) {
		b.err = errBuiltIn
	}
	return b
}

// Command has <<name …>> call f, where it would otherwise send dialog.command. It is listed as a
// [Function] is, and f is as there, but returns only an error or nothing. Each word after the
// name is one argument.
func Command(name string, f any) nodes.Definition {
	b := newBinding(name, f, nodes.Caller())
	b.command = true
	if builtInCommand(name) != nil || slices.Contains(keywords, name) {
		b.err = errBuiltIn
	} else if b.Result != value.None {
		b.err = errors.New("returns a value: want only an error, or nothing")
	}
	return b
}

var (
	errBuiltIn = errors.New("has the name of a built-in one")
	// The parser takes these for statements of the language.
	keywords   = strings.Fields("if elseif else endif once endonce set declare enum case endenum jump detour return call")
	identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
)

// A binding is a Go function that scripts can call.
type binding struct {
	value.Signature
	name    string
	command bool
	f       reflect.Value
	// params are the types that the script's arguments are converted to.
	params              []reflect.Type
	takesContext, fails bool
	err                 error
	source              nodes.Source
}

func newBinding(name string, f any, source nodes.Source) *binding {
	b := &binding{name: name, f: reflect.ValueOf(f), source: source}
	switch {
	case !identifier.MatchString(name):
		b.err = errors.New("needs a name of letters, digits and underscores")
	case b.f.Kind() != reflect.Func || b.f.IsNil():
		b.err = errors.New("is not a Go function")
	default:
		b.err = b.describe(b.f.Type())
	}
	return b
}

func (b *binding) describe(t reflect.Type) error {
	b.params, b.Variadic = slices.Collect(t.Ins()), t.IsVariadic()
	if last := len(b.params) - 1; b.Variadic {
		b.params[last] = b.params[last].Elem()
	}
	if b.takesContext = t.NumIn() > 0 && t.In(0) == reflect.TypeFor[nodes.Context](); b.takesContext {
		b.params = b.params[1:]
	}
	for _, param := range b.params {
		if b.Params = append(b.Params, kindOfType(param)); kindOfType(param) == value.None {
			return fmt.Errorf("takes a %s: want a bool, a string or a number", param)
		}
	}
	results := t.NumOut()
	if b.fails = results > 0 && t.Out(results-1) == reflect.TypeFor[error](); b.fails {
		results--
	}
	if results > 0 {
		if b.Result = kindOfType(t.Out(0)); results > 1 || b.Result == value.None {
			return errors.New("must return at most one bool, string or number, and then perhaps an error")
		}
	}
	return nil
}

func kindOfType(t reflect.Type) value.Kind {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Bool:
		return value.Bool
	case t.Kind() == reflect.String:
		return value.String
	case zero.CanInt() || zero.CanUint() || zero.CanFloat():
		return value.Number
	}
	return value.None
}

func (b *binding) String() string {
	if b.command {
		return fmt.Sprintf("the Yarn command %q", b.name)
	}
	return fmt.Sprintf("the Yarn function %q", b.name)
}

// Define implements [nodes.Definition]. Only Load has a use for a binding.
func (b *binding) Define(r nodes.Registry) {
	if g, loading := r.(*game); loading {
		g.bind(b)
	}
}

func (b *binding) call(c nodes.Context, args []value.Value) (v value.Value, err error) {
	var in []reflect.Value
	if b.takesContext {
		in = append(in, reflect.ValueOf(c))
	}
	for i, arg := range args {
		converted, err := b.argument(i, arg)
		if err != nil {
			return v, err
		}
		in = append(in, converted)
	}
	out := b.f.Call(in)
	if b.fails && !out[len(out)-1].IsNil() {
		return v, out[len(out)-1].Interface().(error)
	}
	switch b.Result {
	case value.Bool:
		v = value.OfBool(out[0].Bool())
	case value.String:
		v = value.OfString(out[0].String())
	case value.Number:
		v = value.OfNumber(out[0].Convert(reflect.TypeFor[float64]()).Float())
	default:
	}
	return v, nil
}

// argument converts a value for parameter i. A command's arguments all come as strings.
func (b *binding) argument(i int, v value.Value) (reflect.Value, error) {
	to := reflect.New(b.params[min(i, len(b.params)-1)]).Elem()
	kind := kindOfType(to.Type())
	if v.Kind == value.String && kind != value.String {
		v = parseWord(v.Str)
	}
	n := value.Rounded(v.Num)
	switch whole := n == math.Trunc(n) && math.Abs(n) < 1<<63; {
	case v.Kind != kind:
		return to, fmt.Errorf("argument %d must be a %s, not %.40q", i+1, kind, v)
	case kind == value.Bool:
		to.SetBool(v.Bool)
	case kind == value.String:
		to.SetString(v.Str)
	case to.CanFloat() && !to.OverflowFloat(v.Num):
		to.SetFloat(v.Num)
	case to.CanInt() && whole && !to.OverflowInt(int64(n)):
		to.SetInt(int64(n))
	case to.CanUint() && whole && n >= 0 && !to.OverflowUint(uint64(n)):
		to.SetUint(uint64(n))
	default:
		return to, fmt.Errorf("argument %d is %.40s, which Go's %s cannot hold", i+1, v, to.Kind())
	}
	return to, nil
}

var decimal = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)$`)

// parseWord reads a word of a command as a number or a bool, if it is one.
func parseWord(word string) value.Value {
	if n, err := strconv.ParseFloat(word, 64); err == nil && decimal.MatchString(word) {
		return value.OfNumber(n)
	}
	if isTrue := strings.EqualFold(word, "true"); isTrue || strings.EqualFold(word, "false") {
		return value.OfBool(isTrue)
	}
	return value.OfString(word)
}
