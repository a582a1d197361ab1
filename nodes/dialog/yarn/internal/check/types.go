package check

import (
	"fmt"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/eval"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

// typ is a kind, or an enum whose raw values are of that kind. The zero typ is not yet known.
type typ struct {
	kind value.Kind
	enum *enum
}

func (t typ) String() string {
	if t.enum != nil {
		return "a case of " + t.enum.Name
	}
	return "a " + t.kind.String()
}

// slot holds the type of an expression. Slots that must have one type are joined in a union-find tree, whose root holds it.
type slot struct {
	typ
	parent *slot
	// failed says that an error already explains why the type is unknown.
	failed bool
}

func of(kind value.Kind) *slot { return &slot{typ: typ{kind: kind}} }

func (s *slot) root() *slot {
	for s.parent != nil {
		if s.parent.parent != nil {
			s.parent = s.parent.parent
		}
		s = s.parent
	}
	return s
}

// join gives a and b one type, and returns false if they already have two.
func join(a, b *slot) bool {
	a, b = a.root(), b.root()
	if a.kind != value.None && b.kind != value.None {
		return a.typ == b.typ
	}
	if a.kind == value.None {
		a, b = b, a
	}
	if a != b {
		b.parent, a.failed = a, a.failed || b.failed
	}
	return true
}

// need requires e, which is what the error calls it, to be of that kind.
func (c *checker) need(e syntax.Expr, kind value.Kind, what string) {
	if s := c.infer(e); !join(s, of(kind)) {
		c.errs.Add(e.Position(), "%s must be a %s, not %s", what, kind, s.root().typ)
	}
}

func (c *checker) infer(e syntax.Expr) *slot {
	switch e := e.(type) {
	case *syntax.Literal:
		return &slot{typ: typ{kind: e.Value.Kind}, failed: e.Value.Kind == value.None}
	case *syntax.Variable:
		return c.read(e)
	case *syntax.Member:
		return c.member(e)
	case *syntax.Call:
		s := c.call(e)
		if s.kind == value.None && !s.failed {
			c.errs.Add(e.Pos, "%s returns nothing, so it can only be used in <<call>>", e.Name)
			s.failed = true
		}
		return s
	case *syntax.Unary:
		kind := value.Number
		if e.Op == syntax.Not {
			kind = value.Bool
		}
		c.need(e.X, kind, `what follows "`+string(e.Op)+`"`)
		return of(kind)
	}
	return c.binary(e.(*syntax.Binary))
}

// operators has the kind that each operator takes and gives. It is None where the two sides need only agree.
var operators = map[syntax.Op]struct{ takes, gives value.Kind }{
	syntax.And: {value.Bool, value.Bool}, syntax.Or: {value.Bool, value.Bool}, syntax.Xor: {value.Bool, value.Bool},
	syntax.Equal: {value.None, value.Bool}, syntax.NotEqual: {value.None, value.Bool},
	syntax.Less: {value.Number, value.Bool}, syntax.LessEqual: {value.Number, value.Bool},
	syntax.Greater: {value.Number, value.Bool}, syntax.GreaterEqual: {value.Number, value.Bool},
	syntax.Minus: {value.Number, value.Number}, syntax.Times: {value.Number, value.Number},
	syntax.Divide: {value.Number, value.Number}, syntax.Remainder: {value.Number, value.Number},
}

func (c *checker) binary(e *syntax.Binary) *slot {
	op := operators[e.Op]
	if op.takes != value.None {
		what := `each side of "` + string(e.Op) + `"`
		c.need(e.X, op.takes, what)
		c.need(e.Y, op.takes, what)
		return of(op.gives)
	}
	x, y := c.infer(e.X), c.infer(e.Y)
	agree := join(x, y)
	switch {
	case e.Op != syntax.Plus:
		if !agree {
			c.errs.Add(e.Pos, "cannot compare %s with %s", x.root().typ, y.root().typ)
		}
		return of(value.Bool)
	case !agree:
		c.errs.Add(e.Pos, "cannot add %s to %s: convert one with string() or number()", y.root().typ, x.root().typ)
		return &slot{failed: true}
	}
	c.later = append(c.later, func() {
		if t := x.root().typ; t.kind == value.Bool || t.enum != nil {
			c.errs.Add(e.Pos, `"+" adds numbers or joins strings, and cannot take %s`, t)
		}
	})
	return x
}

// aboutNodes has the functions of the language that take a node's title. The caller of eval answers them.
var aboutNodes = map[string]value.Signature{
	"visited":         {Params: []value.Kind{value.String}, Result: value.Bool},
	"visited_count":   {Params: []value.Kind{value.String}, Result: value.Number},
	"has_any_content": {Params: []value.Kind{value.String}, Result: value.Bool},
}

func (p *Project) signature(name string) (sig value.Signature, ok bool) {
	if sig, ok = eval.Standard(name); !ok {
		if sig, ok = aboutNodes[name]; !ok {
			sig, ok = p.functions[name]
		}
	}
	return sig, ok
}

func (c *checker) functionNames(yield func(string) bool) {
	names := slices.AppendSeq(eval.Names(), maps.Keys(aboutNodes))
	slices.Values(slices.AppendSeq(names, maps.Keys(c.functions)))(yield)
}

func (c *checker) call(e *syntax.Call) *slot {
	sig, known := c.signature(e.Name)
	least, orMore := len(sig.Params), ""
	if sig.Variadic {
		least, orMore = least-1, " or more"
	}
	fits := len(e.Args) == least || sig.Variadic && len(e.Args) > least
	if !known {
		c.errs.Add(e.Pos, "there is no function %s%s", e.Name, c.suggest(e.Name, c.functionNames))
	} else if !fits {
		c.errs.Add(e.Pos, "%s takes %s%s, not %d", e.Name, arguments(least), orMore, len(e.Args))
	}
	for i, arg := range e.Args {
		if s := c.infer(arg); known && fits {
			c.argument(e, i, s, sig.Params[min(i, len(sig.Params)-1)])
		} else {
			s.root().failed = true
		}
	}
	if _, ok := aboutNodes[e.Name]; ok && fits {
		if name, ok := literalString(e.Args[0]); ok && c.names[name] == nil && !c.dialogs[name] {
			c.errs.Add(e.Args[0].Position(), "there is no node titled %q%s", name, c.suggest(name, maps.Keys(c.names)))
		}
	}
	return &slot{typ: typ{kind: sig.Result}, failed: !known}
}

func arguments(n int) string {
	if n == 1 {
		return "1 argument"
	}
	return fmt.Sprint(n, " arguments")
}

// argument requires an argument to be of its parameter's kind. An enum with raw values of that kind will do,
// so a parameter gives a variable its type only if no other use does.
func (c *checker) argument(e *syntax.Call, i int, s *slot, kind value.Kind) {
	if kind == value.Any {
		return
	}
	c.arguments = append(c.arguments, func() {
		if root := s.root(); root.kind == value.None {
			root.kind = kind
		} else if root.kind != kind {
			c.errs.Add(e.Args[i].Position(), "argument %d of %s must be a %s, not %s", i+1, e.Name, kind, root.typ)
		}
	})
}

// KindOf returns the kind of an expression in the project. That of an enum is the kind of its raw values.
func (p *Project) KindOf(e syntax.Expr) value.Kind {
	switch e := e.(type) {
	case *syntax.Literal:
		return e.Value.Kind
	case *syntax.Member:
		return e.Value.Kind
	case *syntax.Variable:
		if v := p.Variables[e.Name]; v != nil {
			return v.Kind
		}
	case *syntax.Call:
		sig, _ := p.signature(e.Name)
		return sig.Result
	case *syntax.Unary:
		return p.KindOf(e.X)
	case *syntax.Binary:
		if e.Op == syntax.Plus {
			return p.KindOf(e.X)
		}
		return operators[e.Op].gives
	}
	return value.None
}
