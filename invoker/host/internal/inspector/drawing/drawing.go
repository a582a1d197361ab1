// Package drawing draws a tree as boxes, for the pages that show one.
package drawing

import (
	"embed"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
)

//go:embed *.html *.css
var files embed.FS

// Bundle has the template "drawing", which takes the root's [Box].
var Bundle = &web.Bundle{Name: "drawing", Files: files}

// A Box is a node as it is drawn.
type Box struct {
	invoker.NodeOutline
	Label string
	// Active is for an owner's page, and Runs for a definition's.
	Active   *exec.ActiveNode
	Runs     int
	Children []*Box
}

// Draw returns a box for each node of the outline, in its order.
func Draw(o invoker.Outline) []*Box {
	boxes := make([]*Box, len(o.Nodes))
	parents := make([]*Box, len(o.Nodes))
	for i, n := range o.Nodes {
		b := &Box{NodeOutline: n, Label: n.ID}
		boxes[i], parents[i] = b, b
		switch {
		case n.Parent < 0:
			b.Label, b.Kind = o.Name, CategoryOf(o)
		case n.Kind == "sequence" && len(n.Children) == 1:
			parents[i] = parents[n.Parent] // Drawing it would only make the diagram wider.
		default:
			parents[n.Parent].Children = append(parents[n.Parent].Children, b)
		}
	}
	return boxes
}

// Waits says that the node is where an owner stands, and not just on the way there.
func (b *Box) Waits() bool {
	return b.Active != nil && !slices.ContainsFunc(b.Children, func(c *Box) bool { return c.Active != nil })
}

// Listens describes the events that the node waits for.
func (b *Box) Listens() string {
	var all []string
	for _, on := range b.Events {
		all = append(all, describe(on))
	}
	return strings.Join(all, ", ")
}

func describe(on nodes.Subscription) string {
	text := on.Name
	if on.Broadcast {
		text = "broadcast " + text
	}
	for _, f := range on.Filters {
		if f.Test == nil {
			text += " " + f.Field + "=" + rpc.AsTyped(f.Want.String())
		}
	}
	return text
}

// CategoryOf returns "brain", "quest", "dialog" or "tree".
func CategoryOf(o invoker.Outline) string {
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

// Board returns the node's blackboard, without what extensions keep there.
func (b *Box) Board() map[string]events.Value {
	board := map[string]events.Value{}
	for name, value := range b.Active.Board.Fields() {
		if !strings.HasPrefix(name, "$") {
			board[name] = value
		}
	}
	return board
}
