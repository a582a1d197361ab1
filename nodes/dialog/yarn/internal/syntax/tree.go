// Package syntax parses Yarn Spinner 3 scripts.
package syntax

import (
	"iter"
	"strings"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

// File is one parsed script.
type File struct {
	Name string
	// Tags are the hashtags before the first node, without their #.
	Tags  []string
	Nodes []*Node
}

// Node is a list of headers and a body. Its position is that of its title.
type Node struct {
	Pos
	Title string
	// Headers has every header as written, in order.
	Headers []Header
	// When has a condition for each when: header. A node that has one is a member of the node group of its title.
	When []Condition
	Body []Statement
}

// Header is a line such as "tracking: never".
type Header struct {
	Pos
	Key, Value string
}

// Header returns the value of the first header with that key, or "".
func (n *Node) Header(key string) string {
	for _, h := range n.Headers {
		if h.Key == key {
			return h.Value
		}
	}
	return ""
}

// Name is the title, or "Title.Subtitle" for a member of a group that has a subtitle.
func (n *Node) Name() string { return n.nameUnder(n.Title) }

// FirstTitle is the title before any renaming. Ids come from it, so that a new title changes none.
func (n *Node) FirstTitle() string {
	if former := n.Header("formerly"); former != "" {
		return former
	}
	return n.Title
}

// FirstName is [Node.Name] under the first title.
func (n *Node) FirstName() string { return n.nameUnder(n.FirstTitle()) }

func (n *Node) nameUnder(title string) string {
	if subtitle := n.Header("subtitle"); subtitle != "" && len(n.When) > 0 {
		return title + "." + subtitle
	}
	return title
}

// Condition guards a line, an option, a once block or a member of a node group. The zero Condition always holds.
type Condition struct {
	Once bool
	If   Expr // nil if there is none
}

// Complexity ranks the members of a group: one for once, one for an expression, and one for each and, or and xor in it.
func (c Condition) Complexity() int {
	n := 0
	if c.Once {
		n++
	}
	if c.If != nil {
		n++
	}
	for e := range Operands(c.If) {
		if b, ok := e.(*Binary); ok && (b.Op == And || b.Op == Or || b.Op == Xor) {
			n++
		}
	}
	return n
}

// Statement is a *Line, *Options, *LineGroup, *If, *Once, *Set, *Declare, *Enum, *Jump, *Return, *CallStatement or *Command.
type Statement interface{ Position() Pos }

// Line is a line of dialogue, or the text of an Item.
type Line struct {
	Pos
	// Text is what package markup parses and translators see: "Mae: I have [b]{0}[/b] coins".
	Text string
	// Args has the expression of each placeholder in Text.
	Args []Expr
	Condition
	// Tags has all the hashtags without their #, line: and shadow: among them. The parser adds lastline.
	Tags []string
	// ID is the #line: tag, such as "line:a1". AssignIDs gives one to a line that has no tag, and leaves Tagged false.
	ID     string
	Tagged bool
	// Shadow is the ID of the line whose text and translations this one shares, or "".
	Shadow string
	// Comment joins the comments directly above the line and the one beside it.
	Comment string
	// CutsLink says that the comment begins at the // of a link, such as https://example.com.
	CutsLink bool
	// End is the offset in the decoded file just past the line's text, condition and tags.
	End int
}

// Item is an option or a member of a line group, with what is indented below it.
type Item struct {
	Line *Line
	Body []Statement
}

// Options is a run of -> lines.
type Options struct {
	Pos
	Items []Item
}

// LineGroup is a run of => lines.
type LineGroup struct {
	Pos
	Items []Item
}

// If runs the first of its clauses that holds.
type If struct {
	Pos
	Clauses []Clause
}

// Clause is an if, an elseif or, with a nil If, an else.
type Clause struct {
	Pos
	If   Expr
	Body []Statement
}

// Once runs Body the first time that its condition holds, and Else at any other time.
type Once struct {
	Pos
	Condition
	Body, Else []Statement
}

// Set assigns a variable. The parser turns "$a += 1" into "$a = $a + 1".
type Set struct {
	Pos
	Variable *Variable
	Value    Expr
}

// Declare gives a variable its type and first value, or defines a smart variable.
type Declare struct {
	Pos
	Variable *Variable
	Value    Expr
	// As is the type's name after "as", or "".
	As string
}

// Enum declares a type.
type Enum struct {
	Pos
	Name  string
	Cases []*Case
}

// Case is one case of an Enum.
type Case struct {
	Pos
	Name string
	Raw  Expr // nil if there is none
}

// Jump is a jump or a detour. A title that is written out is a *Literal.
type Jump struct {
	Pos
	Detour bool
	Target Expr
}

// Return ends a detour.
type Return struct{ Pos }

// CallStatement is <<call f()>>.
type CallStatement struct {
	Pos
	Call *Call
}

// Command is anything else between << and >>, stop and wait among them.
type Command struct {
	Pos
	// Text is all of the command, and Words the same split at the spaces outside double quotes. There is at least one word.
	Text  Phrase
	Words []Phrase
	// Args has the expressions in braces, which the parts of Text and Words refer to.
	Args []Expr
	Tags []string
}

// Phrase is text with places for values. A value never splits a word, whatever it holds.
type Phrase struct {
	Pos
	Parts []Part
}

// Part is fixed text or, if Text is empty, the value of the command's Args[Arg].
type Part struct {
	Text string
	Arg  int
}

// Literal returns the phrase's text, if it has no expression in it.
func (p Phrase) Literal() (string, bool) {
	for _, part := range p.Parts {
		if part.Text == "" {
			return "", false
		}
	}
	return p.Expand(nil), true
}

// Expand returns the phrase's text, given the values of the command's Args.
func (p Phrase) Expand(args []value.Value) string {
	var b strings.Builder
	for _, part := range p.Parts {
		if part.Text == "" {
			b.WriteString(args[part.Arg].String())
		}
		b.WriteString(part.Text)
	}
	return b.String()
}

// Statements yields every statement in body, at any depth and in the order written. The Line of an Item is among them.
func Statements(body []Statement) iter.Seq[Statement] {
	return func(yield func(Statement) bool) { walk(body, yield) }
}

func walk(body []Statement, yield func(Statement) bool) bool {
	for _, s := range body {
		if !yield(s) {
			return false
		}
		var items []Item
		switch s := s.(type) {
		case *Options:
			items = s.Items
		case *LineGroup:
			items = s.Items
		case *Once:
			if !walk(s.Body, yield) || !walk(s.Else, yield) {
				return false
			}
		case *If:
			for _, c := range s.Clauses {
				if !walk(c.Body, yield) {
					return false
				}
			}
		}
		for _, item := range items {
			if !yield(item.Line) || !walk(item.Body, yield) {
				return false
			}
		}
	}
	return true
}

// Lines yields every line, option and member of a line group in the node.
func (n *Node) Lines() iter.Seq[*Line] {
	return func(yield func(*Line) bool) {
		for s := range Statements(n.Body) {
			if line, ok := s.(*Line); ok && !yield(line) {
				return
			}
		}
	}
}
