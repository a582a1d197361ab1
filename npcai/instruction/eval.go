package instruction

import (
	"errors"
	"fmt"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai/instruction/internal/sandbox"
)

// functions are those of expr that give the same answer every time, at small cost.
var functions = []string{"abs", "ceil", "floor", "len", "max", "min", "round"}

// Eval matches if an expression is true. Its names are health and the facts of the
// NPC's body. A missing fact is false in logic, 0 in arithmetic, and otherwise nil.
// An expression that fails does not match, and is reported once in the NPC's life.
type Eval struct {
	Expression string `role:"required"`
}

func (s Eval) CompileSensor(c *Compiler) func(*Tick) bool {
	if s.Expression == "" {
		return nil
	}
	options := []expr.Option{expr.Env(map[string]any{"health": 0.0}), expr.AllowUndefinedVariables(), expr.AsBool()}
	for _, name := range functions {
		options = append(options, expr.EnableBuiltin(name))
	}
	missing := fallbacks{}
	program, err := sandbox.Compile(s.Expression, missing.visit, options...)
	if err != nil {
		c.Refuse("Expression", err)
		return nil
	}
	missing.assume(false, program.Node())
	path, reported := c.pathTo(""), NewMemory[bool](c, ForLife)
	return func(t *Tick) bool {
		env := make(map[string]any, len(missing)+1)
		for name, fallback := range missing {
			if env[name] = t.Body().Facts[name].Any(asInt); env[name] == nil {
				env[name] = fallback
			}
		}
		env["health"] = t.Body().Health
		result, err := expr.Run(program, env)
		if err != nil && !reported.Get(t) {
			reported.Set(t, true)
			t.Scope().Report(fmt.Errorf("evaluate %s of npc %q: %w", path, t.Name(), err))
		}
		return result == true
	}
}

// asInt gives integers the type that expr gives its own.
func asInt(v events.Value) any {
	if v.Kind() == events.KindInt {
		return int(v.Int())
	}
	return nil
}

// fallbacks holds the names in an expression, each with the value that stands in for a missing fact.
type fallbacks map[string]any

// visit infers fallbacks from how a node uses names. It refuses what could cost a think more
// than the length of the expression.
func (f fallbacks) visit(node ast.Node) error {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		if _, seen := f[n.Value]; !seen {
			f[n.Value] = nil
		}
	case *ast.VariableDeclaratorNode:
		return errors.New("let is not allowed")
	case *ast.CallNode:
		return unknownFunction(n.Callee.String())
	case *ast.BuiltinNode:
		if !slices.Contains(functions, n.Name) {
			return unknownFunction(n.Name)
		} else if n.Name == "len" {
			f.assume("", n.Arguments...)
		} else {
			f.assume(0, n.Arguments...)
		}
	case *ast.ConditionalNode:
		f.assume(false, n.Cond)
	case *ast.UnaryNode:
		f.operands(n.Operator, n.Node)
	case *ast.BinaryNode:
		if n.Operator == ".." {
			return errors.New("the operator .. is not allowed: compare with each end")
		}
		f.operands(n.Operator, n.Left, n.Right)
		if n.Operator == "==" || n.Operator == "!=" {
			f.compared(n.Left, n.Right)
			f.compared(n.Right, n.Left)
		}
	}
	return nil
}

func (f fallbacks) operands(operator string, operands ...ast.Node) {
	switch operator {
	case "!", "not", "&&", "and", "||", "or":
		f.assume(false, operands...)
	case "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "**", "^":
		f.assume(0, operands...)
	}
}

// compared makes the fallback of a name the zero value of the literal that it is compared with.
func (f fallbacks) compared(name, literal ast.Node) {
	switch literal.(type) {
	case *ast.BoolNode:
		f.assume(false, name)
	case *ast.IntegerNode, *ast.FloatNode:
		f.assume(0, name)
	}
}

func (f fallbacks) assume(fallback any, operands ...ast.Node) {
	for _, operand := range operands {
		if name, ok := operand.(*ast.IdentifierNode); ok {
			f[name.Value] = fallback
		}
	}
}

func unknownFunction(name string) error {
	return fmt.Errorf("calls %.64q: want one of %v", name, functions)
}
