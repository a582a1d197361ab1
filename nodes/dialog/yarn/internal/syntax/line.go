package syntax

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

var linkScheme = regexp.MustCompile(`(?i)\b(https?|ftps?|wss?|file|steam):$`)

// line reads a line of dialogue, with its condition, tags and comment.
func (c *cursor) line() *Line {
	c.skipSpace()
	l := &Line{Pos: c.pos()}
	c.lineText(l)
	if l.Text == "" {
		c.failAt(l.Pos, `the line has no text: write \# for a # that is not a tag`)
	}
	for !c.ended() {
		switch {
		case c.sees("#"):
			c.lineTag(l)
		case c.sees("<<") && l.Condition == (Condition{}):
			l.Condition = c.lineCondition()
		default:
			c.fail(`only tags and a comment can follow a condition or a tag: write \# for a # that is not a tag`)
		}
	}
	l.End = c.offset + len(strings.TrimRightFunc(c.text[:c.at], unicode.IsSpace))
	l.Comment = c.comment()
	l.CutsLink = l.Comment != "" && (linkScheme.MatchString(l.Text) || linkScheme.MatchString(c.text[:c.at]))
	if c.err != nil {
		l.Text, l.Args = "", nil // so that later checks do not report the same mistake in other words
	}
	return l
}

func (c *cursor) lineText(l *Line) {
	var text strings.Builder
	for {
		text.WriteString(c.takeWhile(func(r rune) bool { return r != '#' && r != '{' && r != '\\' && r != '<' && r != '/' }))
		rest := c.rest()
		switch {
		case rest == "" || rest[0] == '#' || c.sees("<<") || c.sees("//"):
			l.Text = strings.TrimRightFunc(text.String(), unicode.IsSpace)
			return
		case rest[0] == '{':
			text.WriteString("{" + strconv.Itoa(len(l.Args)) + "}")
			l.Args = append(l.Args, c.braces())
		case rest[0] != '\\':
			text.WriteByte(rest[0])
			c.at++
		case len(rest) > 1 && strings.Contains(`#<>/`, rest[1:2]):
			text.WriteByte(rest[1])
			c.at += 2
		case len(rest) > 1 && strings.Contains(`\{}[]:"%`, rest[1:2]):
			text.WriteString(rest[:2]) // These mean something in markup, so their escapes stay.
			c.at += 2
		default:
			c.fail(`this \ escapes nothing: write \\ for a backslash`)
		}
	}
}

// braces reads {expression}.
func (c *cursor) braces() Expr {
	c.at++
	e := c.expression()
	c.expect("}")
	return e
}

func (c *cursor) lineCondition() Condition {
	pos := c.pos()
	c.take("<<")
	var cond Condition
	cond.Once = c.takeWord("once")
	if c.takeWord("if") {
		cond.If = c.expression()
	} else if !cond.Once {
		c.failAt(pos, `only <<if>> or <<once>> can follow text: put a command on a line of its own, or write \<\< for <<`)
	}
	c.expect(">>")
	return cond
}

func (c *cursor) lineTag(l *Line) {
	pos, tag := c.pos(), c.tag()
	l.Tags = append(l.Tags, tag)
	kind, id, found := strings.Cut(tag, ":")
	switch {
	case !found || kind != "line" && kind != "shadow":
	case id == "":
		c.failAt(pos, "#%s: needs an id directly after it", kind)
	case l.Tagged || l.Shadow != "":
		c.failAt(pos, "a line can have only one #line: or #shadow: tag")
	case kind == "line":
		l.ID, l.Tagged = tag, true
	default:
		l.Shadow = "line:" + id
	}
}

// tag reads a hashtag, and returns it without its #.
func (c *cursor) tag() string {
	pos := c.pos()
	c.takeWhile(func(r rune) bool { return r == '#' || unicode.IsSpace(r) })
	start := c.at
	for {
		c.takeWhile(func(r rune) bool { return r != '#' && r != '<' && r != '/' && !unicode.IsSpace(r) })
		if !c.sees("/") || c.sees("//") {
			break
		}
		c.at++
	}
	tag := c.text[start:c.at]
	if tag == "" {
		c.failAt(pos, `the tag is empty: write \# for a # that is not a tag`)
	}
	return tag
}
