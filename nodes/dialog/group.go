package dialog

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Group is a node that runs one of its items, and ends as that does. If none is available, it
// succeeds. Its methods return changed copies.
type Group struct {
	id       string
	items    []Item
	strategy func(nodes.Context) Strategy
	// fixed is the strategy, unless a function picks it.
	fixed  *Strategy
	err    error
	source nodes.Source
}

// OneOf is a group of lines or of steps.
func OneOf(id string, items ...Item) Group {
	return Group{id: id, items: slices.Clone(items), source: nodes.Caller()}.By(RandomBestLeastRecentlyViewed)
}

// Once runs steps the first time that a player gets to it, and from then on succeeds at once.
func Once(id string, steps ...nodes.Node) Group {
	return OneOf(id, Variant(id, steps...).Once()).By(First)
}

// By sets how the group chooses.
func (g Group) By(s Strategy) Group {
	g = g.ByFunc(func(nodes.Context) Strategy { return s })
	g.fixed, g.err = &s, s.validate()
	return g
}

// ByFunc asks for the strategy each time that the group chooses.
func (g Group) ByFunc(strategy func(nodes.Context) Strategy) Group {
	if g.strategy, g.fixed, g.err = strategy, nil, nil; strategy == nil {
		g.err = errNilFunction
	}
	return g
}

// Available reports whether the group would run any item now.
func (g Group) Available(c nodes.Context) bool { return g.availableIn(c, c.Tree()) }

func (g Group) availableIn(c nodes.Context, tree string) bool {
	return slices.ContainsFunc(g.items, func(it Item) bool { return g.offers(c, tree, it) })
}

// maxCalls is a depth of Go calls that the deepest tree stays well within.
const maxCalls = 2500

// HasContent reports whether a dialog has anything for the player now. It is false for a name
// that no dialog has, and for a dialog that is only a [Group] with no item available.
func HasContent(c nodes.Context, dialog string) bool {
	s := extensionOf(c).scripts[dialog]
	if s == nil {
		return false
	}
	// Conditions that ask about each other would overflow the stack, which ends the process. A
	// query may write nothing, so the stack itself is the only count of their depth.
	if runtime.Callers(maxCalls, make([]uintptr, 1)) > 0 {
		c.Abort(fmt.Errorf("the conditions of %s depend on whether it has content", dialog))
	}
	steps := s.root.children[0].children
	return len(steps) != 1 || steps[0].Kind != groupKind || steps[0].group.availableIn(c, dialog)
}

func (g Group) offers(c nodes.Context, tree string, it Item) bool {
	if it.line != nil && it.line.ownMark(tree).spent(c) {
		return false
	}
	return !g.markOf(tree, it).spent(c) && allPass(c, it.tests)
}

func (g Group) markOf(tree string, it Item) boundMark { return it.once.bind(tree, g.id, it.id, "") }

const groupKind = "group"

// Spec implements [nodes.Node].
func (g Group) Spec() nodes.Spec {
	spec := nodes.Spec{Kind: groupKind, ID: g.id, Keeps: true, Exclusive: true, Wraps: true, Err: g.validate(), Source: g.source}
	for _, it := range g.items {
		spec.Shared = append(spec.Shared, it.once.shared()...)
		if len(it.steps) > 0 {
			spec.Children = append(spec.Children, nodes.Sequence(it.steps...))
		}
	}
	return spec
}

func (g Group) validate() error {
	errs := []error{g.err}
	if len(g.items) == 0 {
		errs = append(errs, errors.New("has no items"))
	}
	seen := map[string]bool{}
	for _, it := range g.items {
		if seen[it.id] {
			errs = append(errs, fmt.Errorf("duplicate item %q", it.id))
		}
		seen[it.id] = true
		err := errors.Join(it.once.err, events.ValidateName(it.id))
		if slices.ContainsFunc(it.tests, func(test func(nodes.Context) bool) bool { return test == nil }) {
			err = errNilFunction
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("item %q: %w", it.id, err))
		}
	}
	return errors.Join(errs...)
}

// Register implements [nodes.Registrant].
func (g Group) Register(r nodes.Registry, tree, id string) {
	for _, it := range g.items {
		extensionIn(r).addMark(g.markOf(tree, it), tree, id)
	}
}

// Remembers implements [nodes.Rememberer].
func (g Group) Remembers() (whole bool, marks []string) {
	for _, it := range g.items {
		if it.once.inMemory() {
			marks = append(marks, it.id)
		}
	}
	return false, marks
}

// Init implements [nodes.Node].
func (g Group) Init(f nodes.Frame) nodes.Status {
	if child, jumping := f.Entry(); jumping {
		withSteps := slices.DeleteFunc(slices.Clone(g.items), func(it Item) bool { return len(it.steps) == 0 })
		return g.run(f, withSteps[child], child)
	}
	var available []int
	for i, it := range g.items {
		if g.offers(f, f.Tree(), it) {
			available = append(available, i)
		}
	}
	if len(available) == 0 {
		return nodes.Success
	}
	chosen, child := g.choose(f, available), 0
	for _, it := range g.items[:chosen] {
		child += min(len(it.steps), 1)
	}
	if g.items[chosen].gives {
		updateSession(f, func(s *session) { s.Settling = true })
	}
	return g.run(f, g.items[chosen], child)
}

func (g Group) run(f nodes.Frame, it Item, child int) nodes.Status {
	m := g.markOf(f.Tree(), it)
	m.spend(f)
	if len(it.steps) == 0 {
		return nodes.Success
	}
	m.enter(f)
	return f.Start(child)
}

// ChildDone implements [nodes.Container].
func (Group) ChildDone(_ nodes.Frame, _ int, result nodes.Status) nodes.Status { return result }

// Exit implements [nodes.Exiter].
func (g Group) Exit(f nodes.Frame, _ nodes.Status) {
	for _, it := range g.items {
		g.markOf(f.Tree(), it).leave(f)
	}
}
