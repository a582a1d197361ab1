package tree

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// Between is the condition that the zone's time of day is at or after from, and before to. The span may cross midnight.
func Between(from, to time.Duration) func(*npcai.NPC) bool {
	return wordedCondition(func(n *npcai.NPC) bool { return n.TimeBetween(from, to) },
		func() string { return "the time of day is from " + nodes.Plain(from) + " to " + nodes.Plain(to) })
}

// Fact is the condition that a fact of the zone has a value.
func Fact(name string, value events.Value) func(*npcai.NPC) bool {
	return wordedCondition(func(n *npcai.NPC) bool { return n.Fact(name).Equal(value) },
		func() string { return "the zone's " + name + " is " + nodes.Plain(value) })
}

// Doing is the condition that the NPC's schedule has it at one of some activities.
func Doing(activities ...string) func(*npcai.NPC) bool {
	activities = slices.Clone(activities)
	return wordedCondition(func(n *npcai.NPC) bool { return slices.Contains(activities, n.Activity()) },
		func() string { return "its schedule says " + strings.Join(activities, " or ") })
}

// GoToPost walks to where the NPC's schedule or formation wants it, and succeeds when it is there or
// can come no nearer. After a fight, it goes back only if it is farther off than within.
func GoToPost(id string, within float64) nodes.Node {
	return postLeaf("go_to_post", id, within, nodes.Success)
}

// KeepPost is a [GoToPost] that never ends, and so follows each change of place.
func KeepPost(id string, within float64) nodes.Node {
	return postLeaf("keep_post", id, within, nodes.Running)
}

func postLeaf(kind, id string, within float64, there nodes.Status) nodes.Node {
	explain := func(d *nodes.Description) {
		d.Details = []string{fmt.Sprintf("After a fight, only if it is farther off than %g", within)}
	}
	return leaf{source: nodes.Caller(), kind: kind, id: id, err: checkRange(within), exit: stopping("move"), explain: explain, think: func(n *npcai.NPC) nodes.Status {
		if n.GoToPost(within) {
			return nodes.Running
		}
		return there
	}}
}
