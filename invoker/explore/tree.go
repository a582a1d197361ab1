package explore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

// A treeInfo is one tree, with what all the searches of it have learnt.
type treeInfo struct {
	invoker.Outline
	sampleData
	index map[string]int
	// laps are the nodes whose success is a round of a Forever that is meant to last.
	laps map[int]bool

	// ways are the scripts by which the game starts it.
	ways []script
	// unmet is a prerequisite that no play won, if any.
	unmet nodes.Prerequisite
	// wants are the variables for which it has waited with no move of its own left.
	wants []string
	// asks are the variables on which its unreached nodes may depend.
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
	// uses are the variables that its nodes read or wrote, even to no effect.
	uses       map[string]bool
	candidates []candidate
}

// A candidate is a finding that may yet hinge on what other trees and plays do.
type candidate struct {
	Finding
	// reads are the owner's variables on which a soft-lock waits, and used those
	// that the tree read or wrote on the way to the finding.
	reads, used []string
}

func newTreeInfo(o invoker.Outline) *treeInfo {
	owner := events.Owner(cmp.Or(o.OwnerKind, "player") + ".1")
	if owner.Kind() == events.MainWorld.Kind() {
		owner = events.MainWorld
	}
	t := &treeInfo{
		Outline: o, sampleData: sampleData{owner: owner},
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

func (t *treeInfo) has(kinds ...string) bool {
	return slices.ContainsFunc(t.Nodes, func(n invoker.NodeOutline) bool { return slices.Contains(kinds, n.Kind) })
}

// names reports whether a node of the tree listens for an event.
func (t *treeInfo) names(event string) bool {
	return slices.ContainsFunc(t.Nodes, func(n invoker.NodeOutline) bool {
		return slices.ContainsFunc(n.Events, func(s nodes.Subscription) bool { return s.Name == event })
	})
}

// opaque reports whether something hidden steers any of the tree, or its start.
func (t *treeInfo) opaque() bool {
	return t.Managed || slices.ContainsFunc(t.Nodes, func(n invoker.NodeOutline) bool { return hidden(&n) != "" })
}

// note keeps the best candidate of each kind at each node: the surest, then the shortest.
func (t *treeInfo) note(c candidate) {
	c.Tree = t.Name
	i := slices.IndexFunc(t.candidates, func(old candidate) bool { return old.Kind == c.Kind && old.Path == c.Path })
	if i < 0 {
		t.candidates = append(t.candidates, c)
		return
	}
	rank := func(c candidate) []int {
		return []int{min(len(c.Unseen), 1), min(len(c.reads)+len(c.used), 1), length(c.Steps)}
	}
	if slices.Compare(rank(c), rank(t.candidates[i])) < 0 {
		t.candidates[i] = c
	}
}

func (t *treeInfo) blind(path, message string) {
	t.note(candidate{Finding: Finding{Kind: Blind, Path: path, Message: message}})
}

// position returns the author's file and line for one of the tree's nodes.
func (t *treeInfo) position(path string) (file string, line int) {
	i := t.index[path]
	// The steps of a choice are in a sequence that the author did not write.
	if file, _ = t.Nodes[i].Source.Position(); file == "" && i > 0 && t.Nodes[i].Kind == "sequence" {
		i++
	}
	for ; i > 0; i = t.Nodes[i].Parent {
		if file, line = t.Nodes[i].Source.Position(); file != "" {
			return file, line
		}
	}
	return t.Source.Position()
}

// obstacle says what to do about a tree that no play started.
func (t *treeInfo) obstacle() string {
	switch p := t.unmet; {
	case p.Quest == "":
		return "meet its conditions with explore.Given"
	case len(p.Outcomes) > 0:
		return fmt.Sprintf("no play completed %s as %s", p.Quest, strings.Join(p.Outcomes, " or "))
	default:
		return "no play completed " + p.Quest
	}
}
