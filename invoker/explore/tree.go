package explore

import (
	"cmp"
	"path"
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

	// played are the trees, by name, whose nodes its search moves on: itself, and every dialog if
	// it leads to any. entered are those others that a play has got to.
	played  map[string]*treeInfo
	entered map[*treeInfo]bool
	leads   bool
	// enteredBefore says that the search of another dialog got to it before its own began.
	enteredBefore, searched bool

	// ways are the scripts by which the game starts it.
	ways []script
	// needs are its prerequisites, each as its alternatives, and unmet is one that no play met.
	needs [][]ending
	unmet []ending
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
		Outline: o, needs: needsOf(o), sampleData: sampleData{owner: owner},
		index: map[string]int{}, laps: map[int]bool{}, writes: map[string]bool{}, uses: map[string]bool{},
		reached: make([]bool, len(o.Nodes)), entered: map[*treeInfo]bool{},
	}
	t.played = map[string]*treeInfo{o.Name: t}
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

// raises reports whether a node of the tree says that it raises an event.
func (t *treeInfo) raises(event string) bool {
	return slices.ContainsFunc(t.Nodes, func(n invoker.NodeOutline) bool {
		return n.Kind == "raise" && slices.ContainsFunc(n.Sends, func(h nodes.Hint) bool { return h.Name == event })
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

// source returns where the author made one of the tree's nodes.
func (t *treeInfo) source(path string) nodes.Source {
	i := t.index[path]
	// The steps of a choice are in a sequence that the author did not write.
	if t.Nodes[i].Source.String() == "" && i > 0 && t.Nodes[i].Kind == "sequence" {
		i++
	}
	for ; i > 0; i = t.Nodes[i].Parent {
		if t.Nodes[i].Source.String() != "" {
			return t.Nodes[i].Source
		}
	}
	return t.Source
}

// The rest of this file is what the search knows of the node library, and of quests and dialogs.

// The kinds of the top nodes of a quest, a dialog and the tree that offers pending rewards.
const (
	questKind          = "quest"
	dialogKind         = "conversation"
	pendingRewardsKind = "quest_purse"
)

// hidden says what steers a node that its Spec does not show, or is empty for a
// node that events and timers alone decide.
func hidden(n *invoker.NodeOutline) string {
	switch n.Kind {
	case "sequence", "selector", "race", "any", "all", "exhaust", "at_least", "invert", "named", "subtree", "goto",
		"repeat", "forever", "until_success", "until_fail", "wait", "timeout", "emit", "send", "request",
		"quest_hold", "quest_accept", "quest_outcome", "quest_fail", "quest_optional", "quest_reward", pendingRewardsKind,
		dialogKind, "end", "start_quest", "set", "add", "raise", "bark", "dialog_reward", "return", "counted":
		return ""
	case "jump", "detour":
		if slices.Contains(n.Enters, "") {
			return "where " + n.Path + " leads"
		}
		return ""
	case "group":
		return "every choice of " + n.Path
	case "await", questKind, "quest_hand_in", "quest_count", "quest_distinct", "quest_collect":
		if handled := n.Kind == "await" && n.Effect; !handled && !slices.ContainsFunc(n.Events, hasWhen) {
			return ""
		}
		return "what data " + n.Path + " wants"
	case "if", "switch", "condition", "guard", "wait_until", "ticker", "poll", "quest_fact":
		return "the condition of " + n.Path
	case "random", "quest_pick":
		return "every draw of " + n.Path
	case "cooldown":
		return "every timing of " + n.Path
	case "line":
		return "the conditions of " + n.Path + ", or whether it is left by dialog.end"
	default:
		return "the code of " + n.Path
	}
}

func hasWhen(sub nodes.Subscription) bool {
	return slices.ContainsFunc(sub.Filters, func(f nodes.Filter) bool { return f.Test != nil })
}

// counting reports whether a node's state is a count toward a target.
func counting(n *invoker.NodeOutline) bool {
	return n.Kind == "await" || n.Kind == "repeat" || n.Kind == "quest_count"
}

// mayWrite reports whether a node runs code of the author's that could set a variable.
func mayWrite(n *invoker.NodeOutline) bool {
	return slices.Contains([]string{"request", "set", "add"}, n.Kind) ||
		hidden(n) != "" && !slices.Contains([]string{"line", "random", "quest_pick", "cooldown"}, n.Kind)
}

// outcomes lists each outcome of a quest by itself, after nil, which stands for any win.
func (t *treeInfo) outcomes() [][]string {
	all := [][]string{nil}
	for _, n := range t.Nodes {
		if n.Kind == "quest_outcome" {
			all = append(all, []string{path.Base(n.ID)})
		}
	}
	return all
}

// isRandom reports whether the tree has a node that draws random numbers.
func (t *treeInfo) isRandom() bool { return t.has("random", "quest_pick") }

// quit returns the step by which a player leaves a quest or a dialog.
func (t *treeInfo) quit() Step {
	if t.has(questKind) {
		data := events.Map(map[string]events.Value{"quest": events.String(t.Name)})
		return Step{Event: "quest.abandon", Data: events.Body(data.String()), Times: 1}
	}
	return Step{Event: "dialog.end", Times: 1}
}

// recordOf is the variable that holds a quest's record. Its nodes' memories, like those
// of any tree, begin with the same text.
func recordOf(tree string) string { return "$" + tree + "/" }

// recorded returns the quest whose record a variable is, if it is one.
func recorded(variable string) (quest string, is bool) {
	name, reserved := strings.CutPrefix(variable, "$")
	name, rest, cut := strings.Cut(name, "/")
	return name, reserved && cut && rest == ""
}

// keeps reports whether a variable is one that the library keeps for t, which only a
// play of t changes in any way that could steer it.
func (t *treeInfo) keeps(variable string) bool {
	return strings.HasPrefix(variable, recordOf(t.Name)) || variable == sessionVar || variable == languageVar ||
		strings.HasPrefix(variable, "$quest.") && variable != "$quest.roster" && !strings.Contains(variable, "/")
}
