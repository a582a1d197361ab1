package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

// keyword is a command that starts, divides or ends a block.
type keyword struct {
	Pos
	word string
	Condition
}

// command reads everything from << to >>, and the tags after it. It returns a Statement, a *keyword or a *Case.
// It keeps what it can of a command with a mistake, so that the block around it still has its start and its end.
func (c *cursor) command() Statement {
	pos := c.pos()
	c.take("<<")
	c.skipSpace()
	start := c.at
	word := c.name()
	if r, _ := utf8.DecodeRuneInString(c.rest()); c.rest() != "" && !unicode.IsSpace(r) && !strings.ContainsRune(">($!", r) {
		word = "" // as in <<set-up>>
	}
	s := c.builtIn(pos, word)
	if s == nil {
		c.at = start
		s = c.custom(pos)
	}
	if c.skipSpace(); c.rest() == "" {
		c.failAt(pos, "the command has no >>: it must end on the line where it starts")
	}
	c.expect(">>")
	for c.skipSpace(); c.sees("#"); c.skipSpace() {
		tag := c.tag()
		if command, ok := s.(*Command); ok {
			command.Tags = append(command.Tags, tag)
		}
	}
	return s
}

// builtIn reads the rest of a command that is part of the language, or returns nil if word starts none.
func (c *cursor) builtIn(pos Pos, word string) Statement {
	switch word {
	case "if", "elseif":
		return &keyword{pos, word, Condition{If: c.expression()}}
	case "once":
		k := &keyword{pos, word, Condition{Once: true}}
		if c.takeWord("if") {
			k.If = c.expression()
		}
		return k
	case "else", "endif", "endonce", "endenum":
		if word == "else" && c.takeWord("if") {
			c.failAt(pos, "write elseif as one word")
			return &keyword{Pos: pos, word: "elseif"}
		}
		return &keyword{Pos: pos, word: word}
	case "set":
		return c.set(pos)
	case "declare":
		d := &Declare{Pos: pos, Variable: c.variable()}
		if !c.assigns() {
			c.expected("= and the variable's first value")
		}
		if d.Value = c.expression(); c.takeWord("as") {
			d.As = c.needName("the name of a type")
		}
		return d
	case "enum":
		return &Enum{Pos: pos, Name: c.needName("the enum's name")}
	case "case":
		e := &Case{Pos: pos, Name: c.needName("the case's name")}
		if c.assigns() {
			e.Raw = c.expression()
		}
		return e
	case "jump", "detour":
		return &Jump{pos, word == "detour", c.target()}
	case "return":
		return &Return{pos}
	case "call":
		call, ok := c.expression().(*Call)
		if !ok {
			c.failAt(pos, "call needs a function, as in <<call name()>>")
			return &Return{pos}
		}
		return &CallStatement{pos, call}
	}
	return nil
}

func (c *cursor) needName(what string) string {
	name := c.name()
	if name == "" {
		c.expected(what)
	}
	return name
}

func (c *cursor) assigns() bool { return c.take("=") || c.takeWord("to") }

func (c *cursor) variable() *Variable {
	c.skipSpace()
	v := &Variable{Pos: c.pos()}
	if c.take("$") {
		v.Name = c.takeWhile(inName)
	}
	if v.Name == "" {
		c.expected("a variable, such as $gold")
	}
	return v
}

func (c *cursor) set(pos Pos) *Set {
	v := c.variable()
	c.skipSpace()
	at := c.pos()
	for _, op := range []Op{Plus, Minus, Times, Divide, Remainder} {
		if c.take(string(op) + "=") {
			return &Set{pos, v, &Binary{at, op, v, c.expression()}}
		}
	}
	if !c.assigns() {
		c.expected(`= or "to"`)
	}
	return &Set{pos, v, c.expression()}
}

func (c *cursor) target() Expr {
	if c.skipSpace(); c.sees("{") {
		return c.braces()
	}
	title := &Literal{Pos: c.pos()}
	if name := c.needName("a node's title, or an expression in braces"); name != "" {
		title.Value = value.OfString(name)
	}
	return title
}

// custom reads a command of the game's, up to its >>.
func (c *cursor) custom(pos Pos) *Command {
	cmd := &Command{Pos: pos, Text: Phrase{Pos: c.pos()}}
	// open is the position of a quote that is not yet closed.
	var open Pos
	inWord := false
	add := func(at Pos, written, meant Part) {
		if !inWord {
			cmd.Words, inWord = append(cmd.Words, Phrase{Pos: at}), true
		}
		cmd.Text.Parts = append(cmd.Text.Parts, written)
		if written.Text != `"` {
			word := &cmd.Words[len(cmd.Words)-1]
			word.Parts = append(word.Parts, meant)
		}
	}
	for c.rest() != "" && !c.sees(">>") {
		at, rest, quoted := c.pos(), c.rest(), open != Pos{}
		switch {
		case rest[0] == '{':
			arg := Part{Arg: len(cmd.Args)}
			cmd.Args = append(cmd.Args, c.braces())
			add(at, arg, arg)
		case rest[0] == '"':
			if open = at; quoted {
				open = Pos{}
			}
			c.at++
			add(at, Part{Text: `"`}, Part{})
		case quoted && (c.sees(`\"`) || c.sees(`\\`)):
			c.at += 2
			add(at, Part{Text: rest[:2]}, Part{Text: rest[1:2]})
		case !quoted && c.skipSpace() != "":
			if inWord = false; !c.sees(">>") {
				cmd.Text.Parts = append(cmd.Text.Parts, Part{Text: rest[:len(rest)-len(c.rest())]})
			}
		default:
			text := c.takeWhile(func(r rune) bool { return !strings.ContainsRune(`{"\>`, r) && (quoted || !unicode.IsSpace(r)) })
			if text == "" {
				text = rest[:1]
				c.at++
			}
			add(at, Part{Text: text}, Part{Text: text})
		}
	}
	if open != (Pos{}) {
		c.failAt(open, `the string has no closing "`)
	}
	if len(cmd.Words) == 0 {
		c.failAt(pos, "the command is empty")
	}
	return cmd
}
