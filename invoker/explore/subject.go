package explore

import (
	"cmp"
	"slices"

	"github.com/throughline-engine/throughline/events"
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

	// ways are those in which the game starts it.
	ways []opening
	// unmet is a prerequisite that no play won, if any.
	unmet nodes.Prerequisite
	// wants are the variables for which it has waited with no move of its own left.
	wants []string
	// asks are those on which its unreached nodes may depend.
	asks []string

	reached []bool
	states  int
	// ended says that some play reached an ending.
	ended bool
	// bounded says that a search ran out of effort.
	bounded bool
	// won says that some play succeeded.
	won bool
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
	owner := events.Owner(cmp.Or(o.OwnerKind, "player") + ".1")
	if owner.Kind() == events.MainWorld.Kind() {
		owner = events.MainWorld
	}
	t := &subject{
		Outline: o, advice: advice{owner: owner},
		index: map[string]int{}, laps: map[int]bool{}, writes: map[string]bool{}, uses: map[string]bool{},
		reached: make([]bool, len(o.Nodes)),
	}
	loops, visited := make([]bool, len(o.Nodes)), make([]bool, len(o.Nodes))
	// raced marks nodes that are expected to end by a child with no Forever in it.
	raced := make([]bool, len(o.Nodes))
	for i, n := range slices.Backward(o.Nodes) {
		t.index[n.Path] = i
		loops[i] = loops[i] || n.Kind == "forever"
		if up := n.Parent; up >= 0 {
			loops[up] = loops[up] || loops[i]
			main := o.Nodes[up].Kind == "quest_optional" && !visited[up] // its last child
			visited[up] = true
			raced[up] = raced[up] || !loops[i] && (main || slices.Contains([]string{"race", "any", "at_least"}, o.Nodes[up].Kind))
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

// opaque reports whether something hidden steers any of the tree, or its start.
func (t *subject) opaque() bool {
	return t.Managed || slices.ContainsFunc(t.Nodes, func(n invoker.NodeOutline) bool { return hidden(&n) != "" })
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
