package explore

import (
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

// An ending is how one tree must have ended before another can start. The Outcomes of a failure
// are its reasons.
type ending struct {
	nodes.Prerequisite
	failure bool
}

func completion(tree string, outcomes []string) ending {
	return ending{Prerequisite: nodes.Prerequisite{Quest: tree, Outcomes: outcomes}}
}

// A questRoot is the top node of a quest, which knows the prerequisites that a TreeSpec cannot hold.
type questRoot interface {
	Prerequisites() (anyOf [][]nodes.Prerequisite, failures []nodes.Prerequisite)
}

func needsOf(o invoker.Outline) (needs [][]ending) {
	for _, p := range o.Requires {
		needs = append(needs, []ending{{Prerequisite: p}})
	}
	root, isQuest := o.Steps[0].(questRoot)
	if !isQuest {
		return needs
	}
	anyOf, failures := root.Prerequisites()
	for _, quests := range anyOf {
		var alternatives []ending
		for _, p := range quests {
			alternatives = append(alternatives, ending{Prerequisite: p})
		}
		needs = append(needs, alternatives)
	}
	for _, p := range failures {
		needs = append(needs, []ending{{p, true}})
	}
	return needs
}

// metBy reports whether an owner with these variables has had the ending.
func (e ending) metBy(vars events.Value) bool {
	record := vars.Get(recordOf(e.Quest))
	if !e.failure {
		return record.Get("completions").Int() > 0 && (len(e.Outcomes) == 0 || slices.Contains(e.Outcomes, record.Get("outcome").Text()))
	}
	reason := record.Get("reason").Text()
	return record.Get("status").Text() == "failed" && (len(e.Outcomes) == 0 && reason != "abandoned" || slices.Contains(e.Outcomes, reason))
}

// giveUp offers the goal the two failures that no move leads to: abandoning the quest, and
// coming back after its period has ended.
func (s *search) giveUp() {
	quit := s.tree.quit()
	for _, steps := range [][]Step{{quit}, {{Wait: idleTime, Times: 1}, quit}} {
		if !s.done && len(s.graph.all) > 0 {
			s.arrive(s.follow(s.graph.all[0], script{steps: steps}))
		}
	}
}

// obstacle says what to do about a tree that no play started.
func (t *treeInfo) obstacle() string {
	if len(t.unmet) == 0 {
		return "meet its conditions with explore.Given"
	}
	var quests []string
	for _, need := range t.unmet {
		quests = append(quests, need.Quest)
	}
	text := "no play completed "
	if t.unmet[0].failure {
		text = "no play failed "
	}
	text += strings.Join(quests, " or ")
	if outcomes := t.unmet[0].Outcomes; len(outcomes) > 0 {
		text += " as " + strings.Join(outcomes, " or ")
	}
	return text
}
