package dialog

import (
	"slices"

	"github.com/throughline-engine/throughline/nodes"
)

// An Item is one member of a [Group]. Its methods return changed copies.
type Item struct {
	id, name   string
	steps      []nodes.Node
	tests      []func(nodes.Context) bool
	once       mark
	complexity *int
	// gives says that its steps have an effect, which a player must not lose by leaving.
	gives bool
	// line is set in a Cycle, whose item is spent when its line is.
	line   *Line
	source nodes.Source
}

// Variant is an item whose steps run in order. Its id need only be unique in its group.
func Variant(id string, steps ...nodes.Node) Item {
	return Item{id: id, steps: slices.Clone(steps), source: nodes.Caller()}
}

// If makes the item available only while test is true.
func (it Item) If(test func(nodes.Context) bool) Item {
	it.tests = append(slices.Clone(it.tests), test)
	return it
}

// Once makes the item available only until a player has first had it. If its steps have an
// effect and the player leaves, they still run up to the next question, as those after a payment do.
func (it Item) Once() Item {
	it.once, it.gives = newMark(), hasEffect(it.steps)
	return it
}

// OnceAs is [Item.Once] with a mark that is known by name, in all dialogs and whatever is edited.
// With several names, the item is spent for a player who has had it under any of them.
func (it Item) OnceAs(name string, others ...string) Item {
	it.once, it.gives = namedMark(name, others...), hasEffect(it.steps)
	return it
}

// ViewedAs counts the times that a player has had the item under a name, in place of the
// names of its tree and its group and its own id.
func (it Item) ViewedAs(name string) Item {
	it.name = name
	return it
}

// Complexity says how specific the item is. Without it, each If counts 1, and so does Once.
func (it Item) Complexity(n int) Item {
	it.complexity = &n
	return it
}

func (it Item) score() int {
	switch {
	case it.complexity != nil:
		return *it.complexity
	case it.once.wanted():
		return len(it.tests) + 1
	}
	return len(it.tests)
}

func hasEffect(steps []nodes.Node) bool {
	return slices.ContainsFunc(steps, func(n nodes.Node) bool {
		if n == nil { // registration refuses it
			return false
		}
		spec := n.Spec()
		return spec.Effect || len(spec.Enters) > 0 || hasEffect(spec.Children)
	})
}
