package dialog

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// Visits returns how often the player has been through a dialog, or through the steps that
// [Counted] has given that name. A visit counts once it is over, by running out of steps or by
// an [End], a [Jump] or a [Return]. One that fails or that the player walks out of does not.
func Visits(c nodes.Context, name string) int {
	return int(c.Load(nodes.OwnerState, visitsVar(name)).Int())
}

// visitsVar is the memory of a dialog's conversation node, so that it follows a renamed dialog.
func visitsVar(name string) string { return memoryOf(name, conversationID) }

func countVisit(c nodes.Context, name string) {
	c.Store(nodes.OwnerState, visitsVar(name), events.Int(int64(Visits(c, name))+1))
}

func (s *script) countVisit(c nodes.Context) {
	if s != nil && !s.uncounted {
		countVisit(c, s.name)
	}
}

// Counted runs steps in order, and counts the player's [Visits] to them under name.
func Counted(id, name string, steps ...nodes.Node) nodes.Node {
	return counted{id, name, slices.Clone(steps), nodes.Caller()}
}

type counted struct {
	id, name string
	steps    []nodes.Node
	source   nodes.Source
}

func (c counted) Spec() nodes.Spec {
	spec := nodes.Spec{Kind: "counted", ID: c.id, Keeps: true, Wraps: true, Err: events.ValidateName(c.name), Source: c.source}
	if len(c.steps) > 0 {
		spec.Children = []nodes.Node{nodes.Sequence(c.steps...)}
	}
	return spec
}

func (c counted) Init(f nodes.Frame) nodes.Status {
	if len(c.steps) == 0 {
		return nodes.Success
	}
	return f.Start(0)
}

func (counted) ChildDone(_ nodes.Frame, _ int, result nodes.Status) nodes.Status { return result }

func (c counted) Exit(f nodes.Frame, why nodes.Status) {
	if s, own := sessionOf(f); why == nodes.Success || why == nodes.Interrupted && own && s.leaving() {
		countVisit(f, c.name)
	}
}
