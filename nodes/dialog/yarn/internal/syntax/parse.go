package syntax

import (
	"regexp"
	"slices"
	"strings"
)

var colourCode = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]?`)

// Parse reads one script. It goes on past a mistake, so the File has everything that was sound, and is never nil.
func Parse(name string, data []byte) (*File, Errors) {
	p := parser{file: &File{Name: name}}
	if len(data) > MaxFileSize {
		p.errs.Add(Pos{name, 1, 1}, "the file is larger than %d MiB: split it", MaxFileSize>>20)
		return p.file, p.errs
	}
	text, _ := Decode(data)
	misread, coloured := false, false
	for c := range split(name, text) {
		// One error is enough for a file in another encoding. Its nodes are still read, so that jumps to them are not errors too.
		if at := notUTF8(c.text); at >= 0 && !misread {
			p.errs.Add(c.posAt(at), "this is not UTF-8 text: save the file as UTF-8")
			misread = true
		}
		// The line is read without the codes, so that they are not also reported as broken markup.
		if at := strings.Index(c.text, "\x1b["); at >= 0 {
			if !coloured {
				p.errs.Add(c.posAt(at), "the file has terminal colour codes, which an editor may show as ESC[: remove them")
			}
			c, coloured = cursor{text: colourCode.ReplaceAllString(c.text, ""), offset: c.offset, known: c.posAt(0)}, true
		}
		switch {
		case strings.Contains(c.text, "\x00"): // It is no text at all, or UTF-16 without its byte order mark.
			return p.file, p.errs
		case len(c.text) > MaxLineSize:
			c.fail("the line is longer than %d bytes", MaxLineSize)
		case p.body == nil:
			p.headLine(&c)
		default:
			p.bodyLine(&c)
		}
		if c.err != nil {
			p.errs = append(p.errs, c.err)
		}
		if len(p.errs) >= MaxErrors {
			return p.file, append(p.errs[:MaxErrors], Errorf(c.pos(), "too many errors: the rest of the file was not read"))
		}
	}
	if p.body != nil {
		p.errs.Add(p.node.Pos, "the node has no === at its end")
		p.endNode()
	} else if p.node != nil {
		p.errs.Add(p.node.Pos, "the node has no body: its headers must be followed by --- and ===")
	}
	return p.file, p.errs
}

// parser divides a file into nodes.
type parser struct {
	file *File
	errs Errors
	// node is nil between nodes, and body is nil until the node's ---.
	node *Node
	body *body
	// strayTitle is a line in the body that looks like the title of the next node.
	strayTitle *cursor
	// lost is set after a line that is no header, so that a body without its --- is one error and not one for each line.
	lost bool
}

func (p *parser) headLine(c *cursor) {
	if c.ended() {
		return
	}
	if p.node == nil && c.sees("#") {
		p.file.Tags = append(p.file.Tags, strings.TrimSpace(strings.TrimPrefix(c.untilComment(), "#")))
		return
	}
	if p.node == nil {
		p.node = &Node{Pos: c.pos()}
	}
	switch {
	case c.marker("---"):
		p.body, p.lost = &body{}, false
		if !slices.ContainsFunc(p.node.Headers, func(h Header) bool { return h.Key == "title" }) {
			p.errs.Add(p.node.Pos, "the node has no title: header")
		}
	case c.sees("==="):
		if !p.lost {
			c.fail("expected --- and the node's body before ===")
		}
		p.body = &body{}
		p.endNode()
	case !p.lost:
		p.header(c)
	}
}

func (p *parser) header(c *cursor) {
	n, h := p.node, Header{Pos: c.pos(), Key: c.name()}
	if h.Key == "" || !c.take(":") {
		c.failAt(h.Pos, `expected a header such as "title: Start", or the --- that starts the node's body`)
		p.lost = true
		return
	}
	if len(n.Headers) == MaxHeaders {
		c.failAt(h.Pos, "the node has more than %d headers", MaxHeaders)
		p.lost = true
		return
	}
	c.skipSpace()
	h.Value = c.untilComment()
	if (h.Key == "title" && n.Title != "") || (h.Key == "subtitle" || h.Key == "tracking") && n.Header(h.Key) != "" {
		c.failAt(h.Pos, "the node has a second %s: header", h.Key)
		return
	}
	switch h.Key {
	case "title":
		n.Pos, n.Title = c.pos(), h.Value
		if c.name() == "" || !c.ended() {
			c.failAt(n.Pos, "%.40q cannot be a title: use letters, digits and _, and start with no digit", h.Value)
		}
	case "tracking":
		if h.Value != "always" && h.Value != "never" {
			c.expected("always or never")
		}
	case "when":
		start := c.at
		n.When = append(n.When, c.when())
		h.Value = strings.TrimSpace(c.text[start:c.at]) // A string in it may have a //.
	}
	n.Headers = append(n.Headers, h)
}

func (c *cursor) when() Condition {
	var cond Condition
	if !c.takeWord("always") {
		if cond.Once = c.takeWord("once"); !cond.Once || c.takeWord("if") {
			cond.If = c.expression()
		}
	}
	if !c.ended() {
		c.expected("the end of the line")
	}
	return cond
}

func (c *cursor) untilComment() string {
	text, _, _ := strings.Cut(c.rest(), "//")
	return strings.TrimSpace(text)
}

// marker reads --- or ===, which must be alone on its line.
func (c *cursor) marker(marker string) bool {
	if !c.take(marker) {
		return false
	}
	if !c.ended() {
		c.fail("%s must be on a line of its own", marker)
	}
	return true
}

func (p *parser) bodyLine(c *cursor) {
	indent := c.skipSpace()
	switch {
	case c.marker("==="):
		p.endNode()
		return
	case c.sees("title:"):
		title := *c
		p.strayTitle = &title
	case p.strayTitle != nil && c.untilComment() == "---":
		title := p.strayTitle
		p.errs.Add(title.pos(), "the node before this one has no === at its end")
		p.endNode()
		p.headLine(title)
		p.headLine(c)
		return
	}
	p.body.add(c, indent)
}

func (p *parser) endNode() {
	var errs Errors
	p.node.Body, errs = nest(p.body.entries)
	p.errs = append(p.errs, errs...)
	if p.node.Title != "" {
		p.file.Nodes = append(p.file.Nodes, p.node)
	}
	p.node, p.body, p.strayTitle, p.lost = nil, nil, nil, false
}
