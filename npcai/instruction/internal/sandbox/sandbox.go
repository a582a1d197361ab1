// Package sandbox compiles the expressions that designers write, in a subset of the expr
// language that its caller chooses.
package sandbox

import (
	"fmt"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
)

// MaxBytes bounds the length of an expression.
const MaxBytes = 1024

// Compile passes each node of source to allow, children first, and stops at its first error.
// Only then does it apply options and compile, because compiling already evaluates constants.
// The functions of expr are off unless an option enables them.
func Compile(source string, allow func(ast.Node) error, options ...expr.Option) (*vm.Program, error) {
	if len(source) > MaxBytes {
		return nil, fmt.Errorf("is longer than the limit of %d bytes", MaxBytes)
	}
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, fmt.Errorf("parse expression: %w", err)
	}
	ast.Find(tree.Node, func(node ast.Node) bool {
		if err == nil {
			err = allow(node)
		}
		return false
	})
	if err != nil {
		return nil, err
	}
	program, err := expr.Compile(source, append([]expr.Option{expr.DisableAllBuiltins()}, options...)...)
	if err != nil {
		return nil, fmt.Errorf("compile expression: %w", err)
	}
	return program, nil
}
