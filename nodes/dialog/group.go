package dialog

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Strategy is how a [Group] chooses among the items that are available.
type Strategy uint8

const (
	// RandomBestLeastRecentlyViewed draws one of the items that [BestLeastRecentlyViewed] finds
	// equally good. It is the default.
	RandomBestLeastRecentlyViewed Strategy = iota
	// BestLeastRecentlyViewed is [Best] among the items that the player has had least often.
	BestLeastRecentlyViewed
	// Best takes the first of the items with the highest complexity.
	Best
	// First takes the first item.
	First
	// InTurn takes the item after the one that the player had last, and the first after the last.
	InTurn
	// AtRandom draws any of the items.
	AtRandom
)

// A Group is a node that runs one of its items, and ends as that does. If none is available, it
// succeeds. Its methods return changed copies.
type Group struct {
	id       string
	items    []Item
	strategy func(nodes.Context) Strategy
	err      error
	source   nodes.Source
}

// OneOf is a group of lines or of steps.
func OneOf(id string, items ...Item) Group {
	return Group{id: id, items: slices.Clone(items), source: nodes.Caller()}.By(RandomBestLeastRecentlyViewed)
}

// Once runs steps the first time that a player gets to it, and from then on succeeds at once.
func Once(id string, steps ...nodes.Node) Group {
	return OneOf(id, Variant(id, steps...).Once()).By(First)
}

// Cycle says the next of its lines each time that a player gets to it.
func Cycle(id string, lines ...Line) Group {
	items := make([]Item, len(lines))
	for i, l := range lines {
		items[i] = Variant(l.id, l)
	}
	return OneOf(id, items...).By(InTurn)
}

// Random says one of its lines, drawn so that a player hears none again until they have heard
// all, and none twice running.
func Random(id string, lines ...Line) nodes.Node {
	options := []nodes.RandomOption{nodes.NoRepeats()}
	for _, l := range lines {
		options = append(options, nodes.Option(l.id, 1, l))
	}
	return nodes.Caller().Locate(nodes.RandomSelector(id, options...))
}

// By sets how the group chooses.
func (g Group) By(s Strategy) Group {
	g = g.ByFunc(func(nodes.Context) Strategy { return s })
	g.err = s.validate()
	return g
}

// ByFunc asks for the strategy each time that the group chooses.
func (g Group) ByFunc(strategy func(nodes.Context) Strategy) Group {
	if g.strategy, g.err = strategy, nil; strategy == nil {
		g.err = errNilFunction
	}
	return g
}

func (s Strategy) validate() error {
	if s > AtRandom {
		return fmt.Errorf("has the unknown strategy %d", s)
	}
	return nil
}

// An Item is one member of a [Group]. Its methods return changed copies.
type Item struct {
	id, name   string
	steps      []nodes.Node
	tests      []func(nodes.Context) bool
	once       mark
	complexity *int
	// gives says that its steps have an effect, which a player must not lose by leaving.
	gives bool
}

// Variant is an item whose steps run in order. Its id need only be unique in its group.
func Variant(id string, steps ...nodes.Node) Item { return Item{id: id, steps: slices.Clone(steps)} }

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
	if m.spend(f); len(it.steps) == 0 {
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

// choose returns one of some indexes of items, and notes what its strategy needs for the next time.
func (g Group) choose(f nodes.Frame, among []int) int {
	strategy := g.strategy(f)
	if err := strategy.validate(); err != nil {
		f.Abort(err)
	}
	switch strategy {
	case First:
		return among[0]
	case Best:
		return g.best(among)[0]
	case InTurn:
		return g.next(f, among)
	case AtRandom:
		return among[f.Rand().IntN(len(among))]
	default:
	}
	views := func(i int) int { return int(f.Load(nodes.OwnerState, g.viewsVar(f, i)).Int()) }
	among = g.best(lowest(among, views))
	chosen := among[0]
	if strategy == RandomBestLeastRecentlyViewed && len(among) > 1 {
		chosen = among[f.Rand().IntN(len(among))]
	}
	f.Store(nodes.OwnerState, g.viewsVar(f, chosen), events.Int(int64(views(chosen))+1))
	return chosen
}

func (g Group) viewsVar(c nodes.Context, item int) string {
	return viewsPrefix + cmp.Or(g.items[item].name, c.Tree()+" "+g.id+" "+g.items[item].id)
}

func (g Group) best(among []int) []int {
	return lowest(among, func(i int) int { return -g.items[i].score() })
}

// lowest returns the items that tie for the lowest rank, in their order.
func lowest(items []int, rank func(int) int) (tied []int) {
	least := 0
	for _, item := range items {
		if r := rank(item); len(tied) == 0 || r < least {
			tied, least = append(tied[:0], item), r
		} else if r == least {
			tied = append(tied, item)
		}
	}
	return tied
}

// lastField is the part of a group's memory that holds the id of its last item. No item has this id.
const lastField = ""

func (g Group) next(f nodes.Frame, among []int) int {
	lastID := f.Memory().Get(lastField).Text()
	last := slices.IndexFunc(g.items, func(it Item) bool { return it.id == lastID })
	chosen := among[max(0, slices.IndexFunc(among, func(i int) bool { return i > last }))]
	f.SetMemory(f.Memory().With(lastField, events.String(g.items[chosen].id)))
	return chosen
}
