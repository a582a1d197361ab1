// Package check finds the mistakes in a Yarn project that no one line shows: those of types, names and ids.
package check

import (
	"fmt"
	"iter"
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/markup"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

// Env is what the scripts can use besides the language.
type Env struct {
	// Functions has the functions besides the standard ones of package eval, visited, visited_count and has_any_content.
	Functions map[string]value.Signature
	// Variables has those whose types Go code has fixed. The names have no $.
	Variables map[string]value.Kind
	// Dialogs names those outside the project, to which a script may jump.
	Dialogs map[string]bool
}

// Project is what the checker learned about the scripts.
type Project struct {
	// Titles is in the order written, and has each title once.
	Titles []string
	// Nodes has, by title, one node or the members of a node group.
	Nodes map[string][]*syntax.Node
	// Variables has every variable that the scripts use, by its name without $.
	Variables map[string]*Variable
	// Lines has every line by its ID.
	Lines map[string]*syntax.Line
	// Warnings are about what is valid, but is unlikely to be meant.
	Warnings syntax.Errors

	functions map[string]value.Signature
}

// Variable is a variable of the project. Its position is that of its declaration, or else of its first use.
type Variable struct {
	syntax.Pos
	Name string
	Kind value.Kind
	// Enum names the variable's type if that is an enum, whose raw values are of Kind.
	Enum string
	// Initial is the value of a stored variable before it is set.
	Initial value.Value
	// Smart is the definition of a smart variable, and nil for a stored one.
	Smart    syntax.Expr
	Declared bool
	// Assigned says that some script sets it, and Read that one reads it, other than to set it anew.
	Assigned, Read bool
}

// Check checks the files as one project. It completes their trees: the IDs of lines, the cases of enums and the smart variables.
// The trees can be run only if neither the parser nor Check found a mistake.
func Check(files []*syntax.File, env Env) (*Project, syntax.Errors) {
	syntax.AssignIDs(files)
	c := &checker{
		Project: &Project{
			Nodes: map[string][]*syntax.Node{}, Variables: map[string]*Variable{}, Lines: map[string]*syntax.Line{},
			functions: env.Functions,
		},
		fixed: env.Variables, dialogs: env.Dialogs, names: map[string]*syntax.Node{}, enums: map[string]*enum{}, casesOf: map[string][]*enum{},
		slots: map[string]*slot{},
	}
	var nodes []*syntax.Node
	for _, f := range files {
		nodes = append(nodes, f.Nodes...)
	}
	// Anything may be used above its declaration or in another file, so the declarations go first.
	var declarations []*syntax.Declare
	for _, n := range nodes {
		c.addNode(n)
		for s := range syntax.Statements(n.Body) {
			switch s := s.(type) {
			case *syntax.Line:
				c.addLine(s)
			case *syntax.Enum:
				c.addEnum(s)
			case *syntax.Declare:
				declarations = append(declarations, s)
			}
		}
	}
	c.declare(declarations)
	for _, n := range nodes {
		for _, when := range n.When {
			c.condition(when.If)
		}
		for s := range syntax.Statements(n.Body) {
			c.statement(s)
		}
	}
	c.settle()
	return c.Project, c.errs
}

type checker struct {
	*Project
	errs    syntax.Errors
	fixed   map[string]value.Kind
	dialogs map[string]bool
	// names has the nodes by title, and by Title.Subtitle.
	names map[string]*syntax.Node
	enums map[string]*enum
	// casesOf has the enums that have a case of each name.
	casesOf map[string][]*enum
	// slots has the type of each variable, and used the variables in the order met.
	slots map[string]*slot
	used  []*Variable
	// assigning names the variable whose new value is being checked.
	assigning string
	// These wait until every use has said what it can about types, and then go in this order.
	members   []member
	arguments []func()
	later     []func()
}

func (c *checker) addNode(n *syntax.Node) {
	group := c.Nodes[n.Title]
	switch {
	case group == nil:
		c.Titles, c.names[n.Title] = append(c.Titles, n.Title), n
	case len(n.When) == 0 && len(group[0].When) == 0:
		c.errs.Add(n.Pos, "there is already a node titled %q, at %s", n.Title, group[0].Pos)
	case len(n.When) == 0 || len(group[0].When) == 0:
		c.errs.Add(n.Pos, "the title %q is also used at %s: nodes can share a title only if each has a when: header", n.Title, group[0].Pos)
	}
	c.Nodes[n.Title] = append(group, n)
	if name := n.Name(); name != n.Title {
		if other := c.names[name]; other != nil {
			c.errs.Add(n.Pos, "the group %q already has a node with the subtitle %q, at %s", n.Title, n.Header("subtitle"), other.Pos)
		}
		c.names[name] = n
	}
}

func (c *checker) addLine(l *syntax.Line) {
	if other := c.Lines[l.ID]; other != nil {
		c.errs.Add(l.Pos, "the id %q is already used at %s", l.ID, other.Pos)
	} else {
		c.Lines[l.ID] = l
	}
	if l.CutsLink {
		c.Warnings.Add(l.Pos, `the // of the link begins a comment, so players do not see the rest: write \/\/`)
	}
	if _, err := markup.Parse(l.Text); err != nil {
		c.errs.Add(l.Pos, "%v", err)
	}
}

func (c *checker) shadow(l *syntax.Line) {
	switch source := c.Lines[l.Shadow]; {
	case source == nil || !source.Tagged:
		c.errs.Add(l.Pos, "the shadow line has no source: no line has the tag %q", "#"+l.Shadow)
	case len(l.Args) > 0:
		c.errs.Add(l.Pos, "a shadow line cannot have expressions in its text")
	case l.Text != source.Text && l.Text != "" && source.Text != "":
		c.errs.Add(l.Pos, "a shadow line must have the same text as its source, at %s", source.Pos)
	}
}

func (c *checker) statement(s syntax.Statement) {
	switch s := s.(type) {
	case *syntax.Line:
		if s.Shadow != "" {
			c.shadow(s)
		}
		c.condition(s.If)
		for _, arg := range s.Args {
			c.infer(arg)
		}
	case *syntax.Command:
		for _, arg := range s.Args {
			c.infer(arg)
		}
	case *syntax.If:
		for _, clause := range s.Clauses {
			c.condition(clause.If)
		}
	case *syntax.Once:
		c.condition(s.If)
	case *syntax.Set:
		c.set(s)
	case *syntax.CallStatement:
		c.call(s.Call)
	case *syntax.Jump:
		c.need(s.Target, value.String, "a node's title")
		if title, ok := literalString(s.Target); ok && c.Nodes[title] == nil && !c.dialogs[title] {
			c.errs.Add(s.Target.Position(), "there is no node titled %q%s", title, c.suggest(title, maps.Keys(c.Nodes)))
		}
	}
}

func (c *checker) condition(e syntax.Expr) {
	if e != nil {
		c.need(e, value.Bool, "a condition")
	}
}

func literalString(e syntax.Expr) (string, bool) {
	if l, ok := e.(*syntax.Literal); ok && l.Value.Kind == value.String {
		return l.Value.Str, true
	}
	return "", false
}

// suggest is Suggest for the first errors only, because each suggestion reads every known name.
func (c *checker) suggest(name string, known iter.Seq[string]) string {
	if len(c.errs) >= 50 {
		return ""
	}
	return Suggest(name, known)
}

// Suggest returns the end of an error about an unknown name: `; did you mean "Start"?`, or "" if no known name is close.
func Suggest(name string, known iter.Seq[string]) string {
	const longest = 100 // The distance costs the product of the two lengths.
	best, least := "", min(1+utf8.RuneCountInString(name)/3, 3)
	for candidate := range known {
		if len(name) > longest || len(candidate) > longest {
			continue
		}
		edits := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if edits < least || edits == least && (best == "" || candidate < best) {
			best, least = candidate, edits
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
