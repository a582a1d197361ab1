package instruction

import (
	"errors"
	"fmt"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/throughline-engine/throughline/events"
)

// functions are those of expr that give the same answer every time, at small cost.
var functions = []string{"abs", "ceil", "floor", "len", "max", "min", "round"}

const maxExpressionBytes = 1024

// Eval matches if an expression is true. Its names are health and the facts of the
// NPC's body. A missing fact is false in logic, 0 in arithmetic, and otherwise nil.
// An expression that fails does not match, and is reported once in the NPC's life.
type Eval struct {
	Expression string `role:"required"`
}

// CompileSensor implements [Sensor].
func (s Eval) CompileSensor(c *Compiler) func(*Tick) bool {
	if s.Expression == "" {
		return nil
	}
	if len(s.Expression) > maxExpressionBytes {
		c.Refuse("Expression", fmt.Errorf("is longer than the limit of %d bytes", maxExpressionBytes))
		return nil
	}
	tree, err := parser.Parse(s.Expression)
	if err != nil {
		c.Refuse("Expression", fmt.Errorf("parse expression: %w", err))
		return nil
	}
	names, faults := vocabulary{compiler: c, missing: map[string]any{}}, len(c.faults)
	if ast.Walk(&tree.Node, names); len(c.faults) > faults {
		return nil
	}
	names.assume(false, tree.Node)

	options := []expr.Option{expr.Env(map[string]any{"health": 0.0}), expr.AllowUndefinedVariables(), expr.AsBool(), expr.DisableAllBuiltins()}
	for _, name := range functions {
		options = append(options, expr.EnableBuiltin(name))
	}
	program, err := expr.Compile(s.Expression, options...)
	if err != nil {
		c.Refuse("Expression", fmt.Errorf("compile expression: %w", err))
	}
	missing, path, reported := names.missing, c.pathTo(""), NewMemory[bool](c, ForLife)
	return func(t *Tick) bool {
		env := make(map[string]any, len(missing)+1)
		for name, fallback := range missing {
			if env[name] = plain(t.Body().Facts[name]); env[name] == nil {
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

// A vocabulary gathers an expression's names, each with what stands in for a missing
// fact, and refuses what could cost a think more than the expression's length.
type vocabulary struct {
	compiler *Compiler
	missing  map[string]any
}

func (v vocabulary) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if _, seen := v.missing[n.Value]; !seen {
			v.missing[n.Value] = nil
		}
	case *ast.VariableDeclaratorNode:
		v.compiler.Refuse("Expression", errors.New("let is not allowed"))
	case *ast.CallNode:
		v.refuse(n.Callee.String())
	case *ast.BuiltinNode:
		if !slices.Contains(functions, n.Name) {
			v.refuse(n.Name)
		} else if n.Name == "len" {
			v.assume("", n.Arguments...)
		} else {
			v.assume(0, n.Arguments...)
		}
	case *ast.ConditionalNode:
		v.assume(false, n.Cond)
	case *ast.UnaryNode:
		v.operands(n.Operator, n.Node)
	case *ast.BinaryNode:
		v.operands(n.Operator, n.Left, n.Right)
		if n.Operator == "==" || n.Operator == "!=" {
			v.liken(n.Left, n.Right)
			v.liken(n.Right, n.Left)
		}
	}
}

func (v vocabulary) operands(operator string, operands ...ast.Node) {
	switch operator {
	case "..":
		v.compiler.Refuse("Expression", errors.New("the operator .. is not allowed: compare with each end"))
	case "!", "not", "&&", "and", "||", "or":
		v.assume(false, operands...)
	case "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "**", "^":
		v.assume(0, operands...)
	}
}

// liken has a missing fact be the zero of the literal that it is compared with.
func (v vocabulary) liken(name, literal ast.Node) {
	switch literal.(type) {
	case *ast.BoolNode:
		v.assume(false, name)
	case *ast.IntegerNode, *ast.FloatNode:
		v.assume(0, name)
	}
}

func (v vocabulary) assume(fallback any, operands ...ast.Node) {
	for _, operand := range operands {
		if name, ok := operand.(*ast.IdentifierNode); ok {
			v.missing[name.Value] = fallback
		}
	}
}

func (v vocabulary) refuse(function string) {
	v.compiler.Refuse("Expression", fmt.Errorf("calls %.64q: want one of %v", function, functions))
}

func plain(v events.Value) any {
	switch v.Kind() {
	case events.KindBool:
		return v.Bool()
	case events.KindInt:
		return int(v.Int())
	case events.KindFloat:
		return v.Float()
	case events.KindString:
		return v.Text()
	case events.KindList:
		items := make([]any, 0, v.Len())
		for item := range v.Items() {
			items = append(items, plain(item))
		}
		return items
	case events.KindMap:
		fields := make(map[string]any, v.Len())
		for name, field := range v.Fields() {
			fields[name] = plain(field)
		}
		return fields
	default:
		return nil
	}
}
