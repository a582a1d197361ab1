// Package drawing draws a tree or a brain as boxes in a designer's words, for the pages that show one.
package drawing

import (
	"embed"
	"html/template"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

//go:embed *.html *.css *.js
var files embed.FS

// Bundle belongs among those that a page with a drawing uses. Its template "drawing tools" has the
// buttons that fold and turn the drawings of the section around it.
var Bundle = &web.Bundle{Name: "drawing", Files: files}

// A Mark is what a page adds to the box of one node.
type Mark struct {
	// Active says that an owner is at the node, or below it.
	Active bool
	// Progress is a count such as "2 of 10", and Note any other few words.
	Progress, Note string
	// Until, if set, is counted down to.
	Until time.Time
	// Count is a number of owners, and Link the address that lists them.
	Count int
	Link  string
}

// ownerBoxes is how much of a large tree is drawn around the place where an owner waits.
const ownerBoxes = 40

// Draw draws a tree with marks, which are keyed by index in the outline's nodes. Of a large tree it
// draws the part around the active nodes, with links to the rest.
func Draw(o invoker.Outline, marks map[int]Mark) template.HTML {
	t := Of(o)
	v := View{Marks: marks, Size: ownerBoxes}
	for node, m := range marks {
		if m.Active && node < len(t.boxOf) {
			v.From = max(v.From, t.boxOf[node].Number-ownerBoxes/4)
		}
	}
	return t.Draw(v).HTML
}

// Category returns "brain", "quest", "dialog" or "tree".
func Category(o invoker.Outline) string {
	switch {
	case o.ForActors:
		return "brain"
	case o.Managed && len(o.Nodes) > 1 && o.Nodes[1].Kind == "quest":
		return "quest"
	case o.Managed && len(o.Nodes) > 1 && o.Nodes[1].Kind == "conversation":
		return "dialog"
	}
	return "tree"
}

// Find returns the outline with a name.
func Find(outlines []invoker.Outline, name string) (invoker.Outline, bool) {
	i := slices.IndexFunc(outlines, func(o invoker.Outline) bool { return o.Name == name })
	if i < 0 {
		return invoker.Outline{}, false
	}
	return outlines[i], true
}
