package yarn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
)

// This file names the nodes and once-only marks of a dialog. Saves hold these names, so the way
// that they are made must never change. None depends on a file's name or on a line's number.

// ids are the names in one dialog.
type ids struct {
	title string
	taken map[string]int
	// written counts the statements that have each text.
	written map[string]int
	// blocks counts the once blocks and members of a node group that have each content.
	blocks map[string]int
	// project has all the nodes, by title.
	project map[string][]*syntax.Node
}

func newIDs(members []*syntax.Node, project map[string][]*syntax.Node) *ids {
	x := &ids{title: members[0].FirstTitle(), project: project, taken: map[string]int{}, written: map[string]int{}, blocks: map[string]int{}}
	for _, n := range members {
		if len(n.When) > 0 {
			x.blocks[x.content(memberPrefix, n.Body)]++
		}
		for s := range syntax.Statements(n.Body) {
			x.written[x.textOf(s)]++
			if once, ok := s.(*syntax.Once); ok {
				x.blocks[x.content(blockPrefix, once.Body)]++
			}
		}
	}
	return x
}

func digest(text string) string { return fmt.Sprintf("%010x", xxhash.Sum64String(text)>>24) }

// plain returns name if it can be a part of any id, and otherwise its digest.
func plain(name string) string {
	if len(name) > 100 || strings.ContainsAny(name, "/~") || events.ValidateName(name) != nil {
		return digest(name)
	}
	return name
}

// next returns an id of the form "set.gold~1f0c9a77b2": what the step does, and a digest of its
// text. When the text is edited, a patch follows the step by the first part: see [nodes.TreeSpec].
func (x *ids) next(stem, text string) string {
	id := plain(stem) + "~" + digest(text)
	if x.taken[id]++; x.taken[id] > 1 {
		id += fmt.Sprint(".", x.taken[id])
	}
	return id
}

func (x *ids) firstTitle(title string) string {
	if members := x.project[title]; len(members) > 0 {
		return members[0].FirstTitle()
	}
	return title
}

// textOf is the function of that name, with the first title of the node that a jump leads to.
func (x *ids) textOf(s syntax.Statement) string {
	if jump, ok := s.(*syntax.Jump); ok {
		if title, fixed := literal(jump.Target); fixed {
			return "jump\n" + strings.Replace(syntax.Format(jump.Target), title, x.firstTitle(title), 1)
		}
	}
	return textOf(s)
}

// textOf returns a statement as written but for its spacing, or "" for one that only holds others.
func textOf(s syntax.Statement) string {
	var parts []string
	switch s := s.(type) {
	case *syntax.Line:
		return "line " + s.Shadow + " " + s.Text
	case *syntax.Set:
		parts = append(parts, "set", s.Variable.Name)
	case *syntax.CallStatement:
		parts = append(parts, "call")
	case *syntax.Jump:
		parts = append(parts, "jump")
	case *syntax.Command:
		for _, word := range s.Words {
			parts = append(parts, " ")
			for _, part := range word.Parts {
				parts = append(parts, part.Text)
			}
		}
	default:
		return ""
	}
	for _, e := range expressions(s) {
		if e != nil {
			parts = append(parts, syntax.Format(e))
		}
	}
	return strings.Join(parts, "\n")
}

// anchors returns the names by which a once block or a member of a node group is known, since
// Yarn gives those no ids. They are its first and last line, and its first and last other statement.
// A statement that the dialog has twice says nothing of which block it is in, and is passed over.
// So that such a copy cannot take a block's only name, its content as a whole is a name too.
func (x *ids) anchors(prefix string, body []syntax.Statement) []string {
	var lines, others []string
	inner := map[syntax.Statement]bool{}
	for s := range syntax.Statements(body) {
		if inner[s] {
			continue
		}
		switch s := s.(type) {
		case *syntax.Once: // What is inside it names that block.
			for within := range syntax.Statements(s.Body) {
				inner[within] = true
			}
		case *syntax.Line:
			if s.Tagged || x.written[textOf(s)] == 1 {
				lines = append(lines, plain(s.ID))
			}
		default:
			if text := x.textOf(s); text != "" && x.written[text] == 1 {
				others = append(others, digest(x.title+"\n"+text))
			}
		}
	}
	names := slices.Concat(ends(lines), ends(others))
	if len(names) == 0 {
		var all strings.Builder
		for s := range syntax.Statements(body) {
			all.WriteString(x.textOf(s))
		}
		names = append(names, digest(x.title+"\n"+x.next("block", all.String())))
	}
	if content := x.content(prefix, body); x.blocks[content] == 1 {
		names = append(names, content)
	}
	return names
}

// content returns a digest of the different statements in a block.
func (x *ids) content(prefix string, body []syntax.Statement) string {
	texts := []string{}
	for s := range syntax.Statements(body) {
		texts = append(texts, x.textOf(s))
	}
	slices.Sort(texts)
	return digest(x.title + "\n" + prefix + strings.Join(slices.Compact(texts), "\x00"))
}

// ends returns the first and the last of a list.
func ends(list []string) []string {
	if len(list) <= 2 {
		return list
	}
	return []string{list[0], list[len(list)-1]}
}

func prefixed(prefix string, names []string) (all []string) {
	for _, name := range names {
		all = append(all, prefix+name)
	}
	return all
}
