package yarn

import (
	"fmt"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
)

// This file tells writers, in the words of their scripts, why an edit could pay twice, and reads
// the headers with which they answer.

// These begin the names of once blocks and of the members of node groups.
const (
	blockPrefix  = "once:"
	memberPrefix = "when:"
)

func (c *compiler) notes(members []*syntax.Node) nodes.MemoryNotes {
	notes := nodes.MemoryNotes{
		Labels: c.labels, Remedy: remedy, RenameRemedy: renameRemedy, Ordered: c.untagged, OrderRemedy: orderRemedy, Resumes: true,
	}
	for _, n := range members {
		for _, h := range n.Headers {
			if h.Key == "retired" {
				notes.Retired = append(notes.Retired, strings.Fields(strings.ReplaceAll(h.Value, ",", " "))...)
			}
		}
	}
	return notes
}

// renames carries saves and visits over from each title in a formerly: header.
func (c *compiler) renames() (all []nodes.Definition) {
	renamedTo := map[string]string{}
	for _, title := range c.Titles {
		for _, n := range c.Nodes[title] {
			if n.FirstTitle() != c.Nodes[title][0].FirstTitle() {
				c.errs.Add(n.Pos, "give all the nodes titled %s the same formerly: lines", title)
			}
			for _, h := range n.Headers {
				_, inGame := c.game.trees[h.Value]
				switch {
				case h.Key != "formerly" || h.Value == title || renamedTo[h.Value] == title:
				case events.ValidateName(h.Value) != nil || strings.ContainsAny(h.Value, " ,"):
					c.errs.Add(h.Pos, "formerly: takes one title, so write a line for each, the oldest first")
				case inGame || c.Nodes[h.Value] != nil || renamedTo[h.Value] != "":
					c.errs.Add(h.Pos, "%s cannot be a former title of %s, since something else has or had that title", h.Value, title)
				default:
					renamedTo[h.Value], all = title, append(all, nodes.RenameTree(h.Value, title))
				}
			}
		}
	}
	return all
}

func renameRemedy(from string) string {
	return fmt.Sprintf(`if it is the same node, add the line "formerly: %[1]s" as its last header; if it really is new, add "retired: %[1]s"`, from)
}

func orderRemedy(names []string) string {
	var tags []string
	for _, name := range names {
		if strings.HasPrefix(name, "line:") {
			tags = append(tags, "#"+name)
		}
	}
	return "end each one that was there before with its tag; from the top, they had " + strings.Join(tags, ", ")
}

func (c *compiler) labelLine(l *syntax.Line) {
	if l.Once {
		c.labels[plain(l.ID)], c.untagged[plain(l.ID)] = label(l.Text), !l.Tagged
	}
}

// labelBlock labels a block by its first statement that has a text.
func (c *compiler) labelBlock(name string, body []syntax.Statement) {
	for s := range syntax.Statements(body) {
		text := textOf(s)
		if l, ok := s.(*syntax.Line); ok {
			text = l.Text
		}
		if text != "" {
			c.labels[name] = label(text)
			return
		}
	}
}

func label(text string) string { return fmt.Sprintf("%.80s", strings.Join(strings.Fields(text), " ")) }

func remedy(gone nodes.SharedMemory) string {
	same := "undo the edit"
	if gone.Kind == "reward" {
		same = fmt.Sprintf("write <<reward %s>> again, with any fields", gone.Names[0])
	} else if strings.HasPrefix(gone.Names[0], "line:") {
		same = "end its line with the tag #" + gone.Names[0]
	} else {
		for _, name := range gone.Names {
			if id := strings.TrimPrefix(strings.TrimPrefix(name, blockPrefix), memberPrefix); strings.HasPrefix(id, "line:") {
				same = "give its first line the tag #" + id + ", and no other line"
				break
			}
		}
	}
	return fmt.Sprintf(`if it is the same one, %s; if it really is new, add the line "retired: %s" below the node's title`, same, gone.Names[0])
}
