package dialog

import (
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// These begin the names of the owner's variables that are shared by all dialogs.
const (
	markPrefix  = "$dialog.once:"
	viewsPrefix = "$dialog.views:"
	paidPrefix  = "$dialog.paid:"
)

// A mark records that a player has had a once-only line, choice or item. The zero mark is that
// of something which may be had any number of times, and is never spent.
type mark struct {
	// identity is the same in all copies of one value. Such a mark is saved in the memory of
	// every node that holds a copy, where migrations can follow it.
	identity *byte
	// names are set instead for a mark that has a variable for each. Any one of them makes it spent.
	names []string
	err   error
}

func newMark() mark { return mark{identity: new(byte)} }

func namedMark(name string, others ...string) mark {
	names := append([]string{name}, others...)
	for _, name := range names {
		if err := events.ValidateName(name); err != nil {
			return mark{err: fmt.Errorf("bad mark: %w", err)}
		}
	}
	return mark{names: names}
}

func (m mark) inMemory() bool { return m.identity != nil }
func (m mark) wanted() bool   { return m.inMemory() || m.names != nil }

// shared lists the mark if it is known by name.
func (m mark) shared() []nodes.SharedMemory {
	if m.names == nil {
		return nil
	}
	return []nodes.SharedMemory{{Kind: "once-only part", Names: m.names}}
}

// A boundMark is a mark as one node of one tree uses it.
type boundMark struct {
	mark
	// node is an id without the subtrees around it, and field is a part of that node's memory.
	tree, node, field string
	// text is the key of its text, if that is not the usual one.
	text string
}

func (m mark) bind(tree, node, field, text string) boundMark {
	return boundMark{m, tree, node, field, text}
}

// A markKey is what the places of one mark have in common.
type markKey struct {
	identity                *byte
	tree, node, field, text string
}

// keys gives the two ways in which places share a mark: they hold copies of one value, or they
// have the same id and text in different subtrees of a tree.
func (m boundMark) keys() [2]markKey {
	return [2]markKey{{identity: m.identity, text: m.text}, {tree: m.tree, node: m.node, field: m.field, text: m.text}}
}

// A markPlace is a field of a node's memory.
type markPlace struct{ variable, field string }

// memoryOf names the owner's variable that holds a node's [nodes.Frame.Memory].
func memoryOf(tree, node string) string { return "$" + tree + "/" + node }

func (x *extension) addMark(m boundMark, tree, id string) {
	if m.inMemory() {
		for _, key := range m.keys() {
			x.places[key] = append(x.places[key], markPlace{memoryOf(tree, id), m.field})
		}
	}
}

func (m boundMark) places(c nodes.Context) []markPlace {
	if !m.inMemory() {
		return nil
	}
	all, keys := extensionOf(c).places, m.keys()
	return slices.Concat(all[keys[0]], all[keys[1]])
}

func (m boundMark) spent(c nodes.Context) bool {
	switch {
	case !m.wanted() || m.cutShort(c):
		return false
	case m.names != nil:
		return slices.ContainsFunc(m.names, func(name string) bool { return c.Load(nodes.OwnerState, markPrefix+name).Bool() })
	}
	return slices.ContainsFunc(m.places(c), func(p markPlace) bool {
		return c.Load(nodes.OwnerState, p.variable).Get(p.field).Bool()
	})
}

// spend marks every place, so that the mark outlasts the removal of any one of them.
func (m boundMark) spend(c nodes.Context) {
	for _, name := range m.names {
		c.Store(nodes.OwnerState, markPrefix+name, events.Bool(true))
	}
	for _, p := range m.places(c) {
		c.Store(nodes.OwnerState, p.variable, c.Load(nodes.OwnerState, p.variable).With(p.field, events.Bool(true)))
	}
	if m.wanted() && attempt(c) > 0 {
		m.setInside(c, events.Value{})
	}
}

// When a patch starts a dialog again, the once-only steps that the player was in the middle of
// must be open again, or the rest of them would be lost. So while they run, the blackboard holds
// the attempt that entered them.

func attempt(c nodes.Context) int64 {
	if c, ok := c.(invokerContext); ok {
		return c.Attempt()
	}
	return 0
}

const insidePrefix = "$inside/"

func (m boundMark) insideNames() []string {
	if m.names != nil {
		return m.names
	}
	return []string{m.node + "/" + m.field}
}

func (m boundMark) setInside(c nodes.Context, attempt events.Value) {
	for _, name := range m.insideNames() {
		c.Store(nodes.RootBlackboard, insidePrefix+name, attempt)
	}
}

func (m boundMark) enter(c nodes.Context) {
	if m.wanted() && attempt(c) > 0 {
		m.setInside(c, events.Int(attempt(c)))
	}
}

func (m boundMark) leave(c nodes.Context) {
	if !m.wanted() || attempt(c) == 0 || m.cutShort(c) {
		return
	}
	if _, own := sessionOf(c); own { // otherwise its caller may have been started again
		m.setInside(c, events.Value{})
	}
}

// cutShort reports whether an earlier attempt entered the steps and did not get through them.
func (m boundMark) cutShort(c nodes.Context) bool {
	now := attempt(c)
	if now <= 1 {
		return false
	}
	return slices.ContainsFunc(m.insideNames(), func(name string) bool {
		entered := c.Load(nodes.RootBlackboard, insidePrefix+name).Int()
		return entered > 0 && entered < now
	})
}
