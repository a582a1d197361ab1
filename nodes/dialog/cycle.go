package dialog

import (
	"slices"

	"github.com/throughline-engine/throughline/nodes"
)

// Cycle says the next of its lines each time that a player gets to it. It passes over a once-only
// line that the player has had.
func Cycle(id string, lines ...Line) Group {
	items := make([]Item, len(lines))
	for i, l := range lines {
		items[i] = Variant(l.id, l)
		items[i].line = &l
	}
	return OneOf(id, items...).By(InTurn)
}

// Random says one of its lines, drawn so that a player hears none again until they have heard
// all, and none twice running. It passes over a once-only line that the player has had.
func Random(id string, lines ...Line) nodes.Node {
	lines = slices.Clone(lines)
	options := []nodes.RandomOption{nodes.NoRepeats()}
	for _, l := range lines {
		var step nodes.Node = l
		if l.once.wanted() {
			step = unlessSpent{l, lines}
		}
		options = append(options, nodes.Option(l.id, 1, step))
	}
	return nodes.Caller().Locate(nodes.RandomSelector(id, options...))
}

// unlessSpent fails in place of a spent line, so that [Random] draws another. If all its lines
// are spent, it lets this one succeed unspoken.
type unlessSpent struct {
	line  Line
	among []Line
}

func (u unlessSpent) Spec() nodes.Spec {
	return nodes.Spec{Kind: "unless_spent", Children: []nodes.Node{u.line}, Source: u.line.source}
}

func (u unlessSpent) Init(f nodes.Frame) nodes.Status {
	unspent := func(l Line) bool { return !l.ownMark(f.Tree()).spent(f) }
	if _, jumping := f.Entry(); !jumping && !unspent(u.line) && slices.ContainsFunc(u.among, unspent) {
		return nodes.Failure
	}
	return f.Start(0)
}

func (unlessSpent) ChildDone(_ nodes.Frame, _ int, result nodes.Status) nodes.Status { return result }
