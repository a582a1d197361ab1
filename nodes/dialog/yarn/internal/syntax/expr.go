package syntax

import (
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

// Expr is a *Literal, *Variable, *Member, *Call, *Unary or *Binary.
type Expr interface {
	Position() Pos
	// write adds the expression's text to b.
	write(b *strings.Builder)
}

// Literal is a number, a string, true or false.
type Literal struct {
	Pos
	Value value.Value
}

// Variable is a use of a variable.
type Variable struct {
	Pos
	// Name has no $.
	Name string
	// Smart is the definition of a smart variable, and nil for a stored one. The type checker sets it.
	Smart Expr
}

// Member is a case of an enum: Food.Apple, or .Apple.
type Member struct {
	Pos
	Enum, Case string
	// Value is the case's raw value. The type checker sets it, and an Enum that was left out.
	Value value.Value
}

// Call is a call of a function.
type Call struct {
	Pos
	Name string
	Args []Expr
}

// Unary is Not or Minus before an operand.
type Unary struct {
	Pos
	Op Op
	X  Expr
}

// Binary is an operator between two operands. Its position is the operator's.
type Binary struct {
	Pos
	Op   Op
	X, Y Expr
}

// Op is an operator, in one spelling of the several that Yarn has.
type Op string

// The operators.
const (
	Not          Op = "not"
	And          Op = "and"
	Or           Op = "or"
	Xor          Op = "xor"
	Equal        Op = "=="
	NotEqual     Op = "!="
	Less         Op = "<"
	LessEqual    Op = "<="
	Greater      Op = ">"
	GreaterEqual Op = ">="
	Plus         Op = "+"
	Minus        Op = "-"
	Times        Op = "*"
	Divide       Op = "/"
	Remainder    Op = "%"
)

// Operands yields e and every expression within it. It does not enter the definitions of smart variables.
func Operands(e Expr) iter.Seq[Expr] {
	return func(yield func(Expr) bool) { operands(e, yield) }
}

func operands(e Expr, yield func(Expr) bool) bool {
	switch e := e.(type) {
	case nil:
		return true
	case *Unary:
		return yield(e) && operands(e.X, yield)
	case *Binary:
		return yield(e) && operands(e.X, yield) && operands(e.Y, yield)
	case *Call:
		more := yield(e)
		for _, arg := range e.Args {
			more = more && operands(arg, yield)
		}
		return more
	}
	return yield(e)
}

// Format returns e as Yarn text, which is the same however the writer spaced it or spelled its operators.
func Format(e Expr) string {
	var b strings.Builder
	e.write(&b)
	return b.String()
}

var quoted = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (e *Literal) write(b *strings.Builder) {
	switch e.Value.Kind {
	case value.String:
		b.WriteString(`"` + quoted.Replace(e.Value.Str) + `"`)
	case value.Bool:
		b.WriteString(strconv.FormatBool(e.Value.Bool))
	default:
		b.WriteString(strconv.FormatFloat(e.Value.Num, 'f', -1, 64))
	}
}

func (e *Variable) write(b *strings.Builder) { b.WriteString("$" + e.Name) }

func (e *Member) write(b *strings.Builder) { b.WriteString(e.Enum + "." + e.Case) }

func (e *Call) write(b *strings.Builder) {
	b.WriteString(e.Name + "(")
	for i, arg := range e.Args {
		if i > 0 {
			b.WriteString(", ")
		}
		arg.write(b)
	}
	b.WriteByte(')')
}

func (e *Unary) write(b *strings.Builder) {
	b.WriteString(string(e.Op))
	if e.Op == Not {
		b.WriteByte(' ')
	}
	writeOperand(b, e.X, precedence[Times]+1)
}

func (e *Binary) write(b *strings.Builder) {
	writeOperand(b, e.X, precedence[e.Op])
	fmt.Fprintf(b, " %s ", e.Op)
	writeOperand(b, e.Y, precedence[e.Op]+1)
}

// writeOperand puts e in parentheses if its operator's precedence is below least.
func writeOperand(b *strings.Builder, e Expr, least int) {
	if inner, ok := e.(*Binary); ok && precedence[inner.Op] < least {
		b.WriteByte('(')
		defer b.WriteByte(')')
	}
	e.write(b)
}

// precedence has the binary operators. Unlike most languages, Yarn ranks "and" with "or".
var precedence = map[Op]int{
	And: 1, Or: 1, Xor: 1,
	Equal: 2, NotEqual: 2,
	Less: 3, LessEqual: 3, Greater: 3, GreaterEqual: 3,
	Plus: 4, Minus: 4,
	Times: 5, Divide: 5, Remainder: 5,
}
