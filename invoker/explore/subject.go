package explore

import (
	"slices"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

// A subject is one tree, with what all the searches of it have learnt.
type subject struct {
	invoker.Outline
	advice
	index map[string]int
	// laps are the nodes whose success is a round of a Forever that is meant to last.
	laps map[int]bool

	visited bool
	reached []bool
	states  int
	// ended says that some play reached an ending.
	ended bool
	// bounded says that a search ran out of effort.
	bounded bool
	// victory is the shortest play that succeeded, from which its stages start.
	victory *state
	// writes are the owner's variables that changed while it ran.
	writes map[string]bool
	// uses are those that its nodes read or wrote, even to no effect.
	uses  map[string]bool
	leads []lead
}

// A lead is a finding that may yet hinge on what other trees and plays do.
type lead struct {
	Finding
	// reads are the owner's variables on which a soft-lock waits, and used those
	// that the tree read or wrote on the way to the finding.
	reads, used []string
}

func newSubject(o invoker.Outline) *subject {
	t := &subject{
		Outline: o, advice: advice{owner: "player.1", tree: o.Name},
		index: map[string]int{}, laps: map[int]bool{}, writes: map[string]bool{}, uses: map[string]bool{},
		reached: make([]bool, len(o.Nodes)),
	}
	loops := make([]bool, len(o.Nodes))
	// raced marks nodes that are expected to end by a child with no Forever in it.
	raced := make([]bool, len(o.Nodes))
	for i, n := range slices.Backward(o.Nodes) {
		t.index[n.Path] = i
		loops[i] = loops[i] || n.Kind == "forever"
		if up := n.Parent; up >= 0 {
			loops[up] = loops[up] || loops[i]
			raced[up] = raced[up] || !loops[i] && slices.Contains([]string{"race", "any", "at_least"}, o.Nodes[up].Kind)
		}
	}
	for i, n := range o.Nodes[1:] {
		raced[i+1] = raced[i+1] || raced[n.Parent]
		if o.Nodes[n.Parent].Kind == "forever" && !raced[n.Parent] {
			t.laps[i+1] = true
		}
	}
	return t
}

func (t *subject) has(kinds ...string) bool {
	return slices.ContainsFunc(t.Nodes, func(n invoker.NodeOutline) bool { return slices.Contains(kinds, n.Kind) })
}

func (t *subject) names(event string) bool {
	return slices.ContainsFunc(t.Nodes, func(n invoker.NodeOutline) bool {
		return slices.ContainsFunc(n.Events, func(s nodes.Subscription) bool { return s.Name == event })
	})
}

// hidden says what steers a node that its Spec does not show, or is empty for a
// node that events and timers alone decide.
func hidden(n *invoker.NodeOutline) string {
	switch n.Kind {
	case "sequence", "selector", "race", "any", "all", "exhaust", "at_least", "invert", "named", "subtree", "goto",
		"repeat", "forever", "until_success", "until_fail", "wait", "timeout", "emit", "send", "request":
		return ""
	case "await":
		if !n.Effect && !hasWhen(n.Events[0]) {
			return ""
		}
		return "what data " + n.Path + " wants"
	case "if", "switch", "condition", "guard", "wait_until", "ticker", "poll":
		return "the condition of " + n.Path
	case "random":
		return "every draw of " + n.Path
	case "cooldown":
		return "every timing of " + n.Path
	default:
		return "the code of " + n.Path
	}
}

func hasWhen(sub nodes.Subscription) bool {
	return slices.ContainsFunc(sub.Filters, func(f nodes.Filter) bool { return f.Test != nil })
}

// opaque reports whether something hidden steers any of the tree.
func (t *subject) opaque() bool {
	return slices.ContainsFunc(t.Nodes, func(n invoker.NodeOutline) bool { return hidden(&n) != "" })
}

// note keeps the best lead of each kind at each node: the surest, then the shortest.
func (t *subject) note(l lead) {
	l.Tree = t.Name
	i := slices.IndexFunc(t.leads, func(old lead) bool { return old.Kind == l.Kind && old.Path == l.Path })
	if i < 0 {
		t.leads = append(t.leads, l)
		return
	}
	rank := func(l lead) []int {
		return []int{min(len(l.Unseen), 1), min(len(l.reads)+len(l.used), 1), length(l.Steps)}
	}
	if slices.Compare(rank(l), rank(t.leads[i])) < 0 {
		t.leads[i] = l
	}
}

func (t *subject) blind(path, message string) {
	t.note(lead{Finding: Finding{Kind: Blind, Path: path, Message: message}})
}
