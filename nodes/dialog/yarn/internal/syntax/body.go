package syntax

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// entry is a statement or a keyword as written, before it is put in its block.
type entry struct {
	Statement
	// arrow is "->" or "=>" if the statement is the Line of an Item.
	arrow  string
	indent int
	// gap is the least indentation among the blank lines before the entry, or noGap.
	gap int
	// blankBelow is the indentation of the next line, if that is blank.
	blankBelow int
}

const noGap = math.MaxInt

// body collects the entries of a node.
type body struct {
	entries []entry
	// comments and gaps are those since the last entry.
	comments []string
	gapped   bool
	gap      int
}

// add reads a line of the body, whose indentation the cursor has passed.
func (b *body) add(c *cursor, space string) {
	indent := utf8.RuneCountInString(space) + 7*strings.Count(space, "\t") // To Yarn, a tab is eight spaces.
	if c.rest() == "" {
		if n := len(b.entries); n > 0 && b.entries[n-1].Position().Line == c.pos().Line-1 {
			b.entries[n-1].blankBelow = indent
		}
		if !b.gapped || indent < b.gap {
			b.gap = indent
		}
		b.gapped, b.comments = true, nil
		return
	}
	if c.ended() {
		b.comments = append(b.comments, c.comment())
	}
	// More may follow a command on its line, as in <<else>><<stop>>.
	for !c.ended() {
		e := entry{indent: indent, gap: noGap}
		if b.gapped {
			e.gap = b.gap
		}
		if c.sees("<<") {
			e.Statement = c.command()
		} else {
			if c.take("->") || c.take("=>") {
				e.arrow = c.text[c.at-2 : c.at]
			}
			line := c.line()
			line.Comment = strings.TrimSpace(strings.Join(append(b.comments, line.Comment), " "))
			e.Statement = line
		}
		b.entries, b.comments, b.gapped = append(b.entries, e), nil, false
	}
}

// nester builds blocks from the entries that it has left.
type nester struct {
	entries []entry
	errs    Errors
	depth   int
	// open counts the blocks now open, by the keyword that started them.
	open map[string]int
	// tooDeep is set when the nester gives up, after which no block finds its end.
	tooDeep bool
}

func nest(entries []entry) ([]Statement, Errors) {
	n := nester{entries: entries, open: map[string]int{}}
	return n.block(-1), n.errs
}

// peek returns the next entry if it is indented by more than outer, the indentation of the Item that it would be in.
func (n *nester) peek(outer int) *entry {
	if len(n.entries) == 0 || n.entries[0].indent <= outer {
		return nil
	}
	return &n.entries[0]
}

func (n *nester) pass() { n.entries = n.entries[1:] }

// takeKeyword passes and returns the next entry if it is that keyword.
func (n *nester) takeKeyword(outer int, word string) *keyword {
	if e := n.peek(outer); e != nil {
		if k, ok := e.Statement.(*keyword); ok && k.word == word {
			n.pass()
			return k
		}
	}
	return nil
}

// openers has, for each keyword that divides or ends a block, the keyword that must come before it.
var openers = map[string]string{"elseif": "if", "else": "if", "endif": "if", "endonce": "once", "endenum": "enum"}

// block reads statements up to a keyword that divides or ends an open block.
func (n *nester) block(outer int) (list []Statement) {
	n.depth++
	defer func() { n.depth-- }()
	for e := n.peek(outer); e != nil; e = n.peek(outer) {
		if n.depth > MaxDepth+1 {
			n.errs.Add(e.Position(), "blocks are nested more than %d deep", MaxDepth)
			n.entries, n.tooDeep = nil, true
			break
		}
		if e.arrow == "->" && len(list) > 0 {
			tagLastLine(list[len(list)-1])
		}
		if e.arrow != "" {
			list = append(list, n.group(outer))
			continue
		}
		if k, ok := e.Statement.(*keyword); ok && (n.open[openers[k.word]] > 0 || k.word == "else" && n.open["once"] > 0) {
			break
		}
		n.pass()
		if s := n.statement(outer, e.Statement); s != nil {
			list = append(list, s)
		}
	}
	return list
}

// tagLastLine is given the statement before a group of options. If that is a line, it gets the tag by which
// games know to keep it on screen, as in Yarn's own compiler.
func tagLastLine(s Statement) {
	const tag = "lastline"
	if line, ok := s.(*Line); ok && !slices.Contains(line.Tags, tag) {
		line.Tags = append(line.Tags, tag)
	}
}

// statement reads the block that s starts, if it starts one. It returns nil for what has no place in the tree.
func (n *nester) statement(outer int, s Statement) Statement {
	switch s := s.(type) {
	case *keyword:
		switch s.word {
		case "if":
			return n.ifBlock(outer, s)
		case "once":
			return n.onceBlock(outer, s)
		}
		n.errs.Add(s.Pos, "<<%s>> has no <<%s>> before it", s.word, openers[s.word])
		return nil
	case *Case:
		n.errs.Add(s.Pos, "<<case>> has no <<enum>> before it")
		return nil
	case *Enum:
		for e := n.peek(outer); e != nil; e = n.peek(outer) {
			c, ok := e.Statement.(*Case)
			if !ok {
				break
			}
			s.Cases = append(s.Cases, c)
			n.pass()
		}
		n.end(outer, s.Pos, "enum")
	}
	return s
}

func (n *nester) end(outer int, start Pos, word string) {
	if n.takeKeyword(outer, "end"+word) != nil || n.tooDeep {
		return
	}
	where := ""
	if outer >= 0 {
		where = " among the lines indented under its option"
	}
	n.errs.Add(start, "<<%s>> has no <<end%[1]s>>%s", word, where)
}

func (n *nester) ifBlock(outer int, k *keyword) *If {
	s := &If{Pos: k.Pos}
	n.open["if"]++
	for last := ""; k != nil; {
		if last == "else" {
			n.errs.Add(k.Pos, "<<%s>> cannot follow <<else>>", k.word)
		}
		s.Clauses, last = append(s.Clauses, Clause{k.Pos, k.If, n.block(outer)}), k.word
		if k = n.takeKeyword(outer, "elseif"); k == nil {
			k = n.takeKeyword(outer, "else")
		}
	}
	n.open["if"]--
	n.end(outer, s.Pos, "if")
	return s
}

func (n *nester) onceBlock(outer int, k *keyword) *Once {
	n.open["once"]++
	s := &Once{Pos: k.Pos, Condition: k.Condition, Body: n.block(outer)}
	if n.takeKeyword(outer, "else") != nil {
		s.Else = n.block(outer)
	}
	n.open["once"]--
	n.end(outer, s.Pos, "once")
	return s
}

// group reads options, or a line group. A blank line between two items ends the group, unless it is indented as part of an item.
func (n *nester) group(outer int) Statement {
	first := n.entries[0]
	var items []Item
	for e := &first; e != nil && e.arrow == first.arrow && (items == nil || e.gap > e.indent); e = n.peek(outer) {
		n.pass()
		item := Item{e.Statement.(*Line), n.block(e.indent)}
		if item.Body == nil && e.blankBelow > e.indent && !n.tooDeep {
			n.errs.Add(Pos{item.Line.File, item.Line.Line + 1, 1}, "the line is indented under an option but has nothing on it: remove its spaces")
		}
		items = append(items, item)
	}
	if first.arrow == "->" {
		return &Options{first.Position(), items}
	}
	return &LineGroup{first.Position(), items}
}
