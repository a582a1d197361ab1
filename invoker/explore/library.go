package explore

import (
	"path"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

// This file is what the search knows of the node library, and of quests and dialogs.

// The kinds of the top nodes of a quest, a dialog and the tree that offers pending rewards.
const (
	questKind          = "quest"
	dialogKind         = "conversation"
	pendingRewardsKind = "quest_purse"
)

// sessionVar holds the open conversation.
const sessionVar = "$dialog"

// hidden says what steers a node that its Spec does not show, or is empty for a
// node that events and timers alone decide.
func hidden(n *invoker.NodeOutline) string {
	switch n.Kind {
	case "sequence", "selector", "race", "any", "all", "exhaust", "at_least", "invert", "named", "subtree", "goto",
		"repeat", "forever", "until_success", "until_fail", "wait", "timeout", "emit", "send", "request",
		"quest_accept", "quest_outcome", "quest_fail", "quest_optional", "quest_reward", pendingRewardsKind,
		dialogKind, "end", "start_quest":
		return ""
	case "await", questKind, "quest_count", "quest_distinct", "quest_collect":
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

// answered reports whether a node is a line whose choice's steps are running. It then
// has no say until they end.
func answered(n *invoker.NodeOutline, state events.Value) bool {
	return n.Kind == "line" && state.IsNil()
}

// withoutToken leaves out of a node's state the token of its prompt, which is new each time
// and would keep a dialog's loops from closing.
func withoutToken(n *invoker.NodeOutline, state events.Value) events.Value {
	if n.Kind == "line" {
		return events.Bool(state.IsNil())
	}
	return state
}

// varsWithoutToken does the same for the owner's variables.
func varsWithoutToken(vars events.Value) events.Value {
	if session := vars.Get(sessionVar); !session.IsNil() {
		return vars.With(sessionVar, session.With("prompt", events.Value{}))
	}
	return vars
}

// mayWrite reports whether a node runs code of the author's that could set a variable.
func mayWrite(n *invoker.NodeOutline) bool {
	return n.Kind == "request" || hidden(n) != "" && !slices.Contains([]string{"line", "random", "quest_pick", "cooldown"}, n.Kind)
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
	return strings.HasPrefix(variable, recordOf(t.Name)) || variable == sessionVar ||
		strings.HasPrefix(variable, "$quest.") && variable != "$quest.roster" && !strings.Contains(variable, "/")
}

// meets reports whether an owner with these variables has met a prerequisite.
func meets(vars events.Value, p nodes.Prerequisite) bool {
	record := vars.Get(recordOf(p.Quest))
	return record.Get("completions").Int() > 0 && (len(p.Outcomes) == 0 || slices.Contains(p.Outcomes, record.Get("outcome").Text()))
}
