package yarn

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/check"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/eval"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

// A program is what a project's expressions need when they run. It does not change after Load.
type program struct {
	*check.Project
	game     *game
	stored   map[string]variable
	strategy dialog.Strategy
	// groups has the members of each node group.
	groups map[string][]member
}

// A member is the condition of one node of a group.
type member struct {
	when []syntax.Condition
	// unspent is available unless the node is once-only and the player has had it.
	unspent dialog.Group
}

func newProgram(g *game, strategy dialog.Strategy) *program {
	return &program{game: g, stored: map[string]variable{}, strategy: strategy, groups: map[string][]member{}}
}

// environment tells the type checker what the scripts can use.
func (p *program) environment() check.Env {
	env := check.Env{
		Functions: map[string]value.Signature{}, Variables: map[string]value.Kind{},
		Dialogs: map[string]bool{},
	}
	for name := range p.game.named(dialogKind) {
		env.Dialogs[name] = true
	}
	for name, f := range builtInFunctions {
		env.Functions[name] = f.Signature
	}
	for name, b := range p.game.functions {
		env.Functions[name] = b.Signature
	}
	for name, spec := range p.game.variables {
		env.Variables[name] = kindOfVariable(spec)
	}
	return env
}

// A scope computes expressions for one player at one moment. It implements [eval.Env].
type scope struct {
	*program
	c nodes.Context
	// prompt is the id of the line or option that the expression is a part of, if it is.
	prompt string
	random *rand.Rand
	// content holds what has_any_content has found, and nil for a group that it is still asking.
	content map[string]*bool
}

// in returns the scope of a step.
func (p *program) in(c nodes.Context) *scope { return &scope{program: p, c: c} }

// inPrompt returns a scope whose dice fall the same way each time that the open prompt is described.
func (p *program) inPrompt(c nodes.Context, id string) *scope {
	return &scope{program: p, c: c, prompt: id}
}

// value fails the tree if e has none.
func (s *scope) value(e syntax.Expr) value.Value { return s.values([]syntax.Expr{e})[0] }

func (s *scope) values(list []syntax.Expr) []value.Value {
	values, err := eval.All(list, s)
	if err != nil {
		s.c.Abort(err)
	}
	return values
}

func (s *scope) holds(when ...syntax.Condition) bool {
	return !slices.ContainsFunc(when, func(c syntax.Condition) bool { return c.If != nil && !s.value(c.If).Bool })
}

func (s *scope) Variable(name string) (value.Value, error) { return s.stored[name].get(s.c) }

func (s *scope) Random() float64 {
	if s.prompt == "" {
		return s.c.Rand().Float64()
	}
	if s.random == nil {
		s.random = dialog.Dice(s.c, s.prompt)
	}
	return s.random.Float64()
}

// nodeFunctions are those of the language that ask about a node.
var nodeFunctions = []string{"visited", "visited_count", "has_any_content"}

func (s *scope) Call(name string, args []value.Value) (value.Value, error) {
	switch name {
	case "visited":
		return value.OfBool(dialog.Visits(s.c, args[0].Str) > 0), nil
	case "visited_count":
		return value.OfNumber(float64(dialog.Visits(s.c, args[0].Str))), nil
	case "has_any_content":
		has, err := s.hasContent(args[0].Str)
		return value.OfBool(has), err
	}
	if f, ours := builtInFunctions[name]; ours {
		return f.call(s, args)
	}
	return s.game.functions[name].call(s.c, args)
}

// hasContent asks each group only once, since the when: headers of groups may ask about each other.
func (s *scope) hasContent(title string) (bool, error) {
	members, isGroup := s.groups[title]
	switch has, asked := s.content[title]; {
	case !isGroup:
		return dialog.HasContent(s.c, title), nil
	case has != nil:
		return *has, nil
	case asked:
		return false, fmt.Errorf("the when: headers of %s depend on whether it has content", title)
	case s.content == nil:
		s.content = map[string]*bool{}
	}
	s.content[title] = nil
	has := slices.ContainsFunc(members, func(m member) bool { return m.unspent.Available(s.c) && s.holds(m.when...) })
	s.content[title] = &has
	return has, nil
}
