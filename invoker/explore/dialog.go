package explore

import (
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	ownerstate "github.com/throughline-engine/throughline/invoker/internal/state"
)

// This file is what the search knows of dialogs that lead to each other, and of what they count.

const (
	// sessionVar holds the open conversation.
	sessionVar = "$dialog"
	// languageVar holds the player's language, which every line reads for its words.
	languageVar = "$dialog.lang"
	// viewsPrefix begins the variables that count how often each item of a group has run.
	viewsPrefix = "$dialog.views:"
	// suspendedPrefix begins those that hold the earlier runs of a dialog that has entered itself.
	// Their counts and timers would multiply the states at each level.
	suspendedPrefix = "$dialog.suspended:"
	// visitsSuffix ends those that count visits, after a "$" and the dialog's name.
	visitsSuffix = "/dialog"
	// mostForeignVisits is as far as states are told apart by the visits to other dialogs.
	mostForeignVisits = 3
	// enteredShare divides the moves of a dialog that earlier searches have played as part of another.
	enteredShare = 50
)

// linkDialogs has each dialog with a jump or a detour played together with all the others. It
// returns the trees with those that nothing leads to first, so that the rest are first played as
// players come to them.
func (x *explorer) linkDialogs() []*treeInfo {
	dialogs, entered := map[string]*treeInfo{}, map[string]int{}
	for _, t := range x.trees {
		if !t.has(dialogKind) {
			continue
		}
		dialogs[t.Name] = t
		for _, n := range t.Nodes {
			for _, name := range n.Enters {
				if t.played, t.leads = dialogs, true; name != t.Name {
					entered[name] = 1
				}
			}
		}
	}
	return slices.SortedStableFunc(slices.Values(x.trees), func(a, b *treeInfo) int { return entered[a.Name] - entered[b.Name] })
}

// conversationEnded reports whether the play of a dialog that leads to others is over. A dialog
// that an earlier search has entered is played only as far as its jumps, or a chain of dialogs
// would be played again from each of its links.
func (t *treeInfo) conversationEnded(v view) bool {
	session := v.Vars.Get(sessionVar)
	return v.place == "" || t.enteredBefore && session.Get("callers").Len() == 0 && session.Get("dialog").Text() != t.Name
}

// hasUnreached reports whether t, or a dialog that its plays have entered, has a node that never started.
func (t *treeInfo) hasUnreached() bool {
	incomplete := func(t *treeInfo) bool { return slices.Contains(t.reached, false) }
	for other := range t.entered {
		if incomplete(other) {
			return true
		}
	}
	return incomplete(t)
}

// usedSoFar returns the variables that t has used, with those of the dialogs that its plays have entered.
func (t *treeInfo) usedSoFar() map[string]bool {
	used := map[string]bool{}
	maps.Copy(used, t.uses)
	for other := range t.entered {
		maps.Copy(used, other.uses)
	}
	return used
}

// visitsOf is the variable that counts the visits to a dialog.
func visitsOf(dialog string) string { return "$" + dialog + visitsSuffix }

func (x *explorer) countsVisits(variable string) bool {
	name, is := strings.CutSuffix(variable, visitsSuffix)
	if !is || !strings.HasPrefix(name, "$") {
		return false
	}
	t := x.byName[name[1:]]
	return t == nil || t.is("dialog")
}

// noteVisitsRead notes a count of visits that steers something, unless it is only being raised.
func (x *explorer) noteVisitsRead(t *treeInfo, path, variable string) {
	if kind := t.Nodes[t.index[path]].Kind; kind != dialogKind && kind != "counted" && x.countsVisits(variable) {
		x.visitsRead[variable] = true
	}
}

// steering returns the owner's variables without what is new each time round a dialog's loop, and
// would keep it from closing: the token and the dice of its prompt, and counts that have no end.
func (o *observer) steering(vars events.Value) events.Value {
	kept := make(map[string]events.Value, vars.Len())
	for name, v := range vars.Fields() {
		switch {
		case name == sessionVar:
			kept[name] = v.With("prompt", events.Value{}).With("dice", events.Value{}).With("deadline", events.Value{})
		case strings.HasPrefix(name, viewsPrefix), strings.HasPrefix(name, suspendedPrefix):
		case !o.explorer.countsVisits(name):
			kept[name] = v
		case !o.explorer.visitsRead[name]:
		case name == visitsOf(o.tree.Name):
			kept[name] = events.Int(min(v.Int(), mostRuns))
		default:
			kept[name] = events.Int(min(v.Int(), mostForeignVisits))
		}
	}
	return events.Map(kept)
}

// withoutEffectCounts does the same for a blackboard.
func withoutEffectCounts(board events.Value) events.Value {
	if board.Get(ownerstate.AttemptVar).IsNil() {
		return board
	}
	kept := map[string]events.Value{}
	for name, v := range board.Fields() {
		if !strings.HasPrefix(name, ownerstate.RanPrefix) {
			kept[name] = v
		}
	}
	return events.Map(kept)
}

// withoutToken does the same for a node's state.
func withoutToken(n *invoker.NodeOutline, state events.Value) events.Value {
	if n.Kind == "line" {
		return events.Bool(state.IsNil())
	}
	return state
}

// answered reports whether a node has no say until other steps have ended: it is a line whose
// choice's steps are running, or a detour.
func answered(n *invoker.NodeOutline, state events.Value) bool {
	return n.Kind == "line" && state.IsNil() || n.Kind == "detour"
}

// noteItem notes the first time in a search that a group of its tree runs an item. Counts of views
// do not tell states apart, so this does, or the search would never come round to the next item.
func (o *observer) noteItem(node int) {
	if n := &o.tree.Nodes[node]; n.Parent >= 0 && o.tree.Nodes[n.Parent].Kind == "group" && !o.items[node] {
		o.items[node], o.outcome.newItem = true, true
	}
}
