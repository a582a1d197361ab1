package yarn

import (
	"fmt"
	"strings"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
)

// This file tells writers, in the words of their scripts, why an edit could pay twice.

// These begin the names of once blocks and of the members of node groups.
const (
	blockPrefix  = "once:"
	memberPrefix = "when:"
)

func (c *compiler) notes(members []*syntax.Node) nodes.MemoryNotes {
	notes := nodes.MemoryNotes{Labels: c.labels, Remedy: remedy}
	for _, n := range members {
		for _, h := range n.Headers {
			if h.Key == "retired" {
				notes.Retired = append(notes.Retired, strings.Fields(strings.ReplaceAll(h.Value, ",", " "))...)
			}
		}
	}
	return notes
}

func (c *compiler) labelLine(l *syntax.Line) {
	if l.Once {
		c.labels[plain(l.ID)] = label(l.Text)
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
