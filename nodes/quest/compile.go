package quest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/nodes"
)

// maxWalk stops the walk of a node that contains itself, which the Invoker refuses.
const maxWalk = 100_000

// A quest is a Def with what its steps were found to hold.
type quest struct {
	Def
	// place is its index in the registry's list.
	place      int
	variable   string
	objectives []listedObjective
	rewards    []rewardStep
	outcomes   []string
	// streakPicks are its ByStreak and CycleByStreak steps.
	streakPicks []pick
	// handIns are the ids of its HandIn steps.
	handIns []string
	// acceptsLater says that the steps hold an Accept.
	acceptsLater bool
	// alarmAtReset says that an attempt expires at its reset, and not when its owner is next seen.
	alarmAtReset bool
	// shares are the variables in which members remember its ToMembers rewards.
	shares []string
}

// A listedObjective is an objective's place in its quest.
type listedObjective struct {
	objective
	// node is the objective's id under those of the subtrees around it.
	node     string
	optional bool
	// under holds the option that each Pick around it must have drawn.
	under []choice
}

type choice struct{ pick, option string }

type compiler struct {
	*quest
	// ids are those that key a part of the record, which knows nothing of subtrees.
	ids    map[string]bool
	walked int
}

func compile(d Def) *quest {
	c := compiler{quest: &quest{Def: d, variable: recordVar(d.name)}, ids: map[string]bool{}}
	for _, step := range d.steps {
		c.walk(step, listedObjective{})
	}
	if d.auto && (len(d.params) > 0 || c.acceptsLater) {
		c.refuse(errors.New("is accepted automatically, so it cannot need params or have an Accept step"))
	}
	c.checkTiers()
	if d.cooldown > 0 && d.period != nil {
		c.refuse(errors.New("has both a cooldown and resets: want one of them"))
	} else if d.repeatable && d.period != nil {
		c.refuse(errors.New("is both repeatable at once and once a period"))
	}
	if c.streak && d.period == nil {
		c.refuse(errors.New("keeps a streak, so it needs Resets"))
	}
	return c.quest
}

func (c *compiler) refuse(err error) { c.Def = c.withError(err) }

func (c *compiler) claim(id string) {
	if c.ids[id] {
		c.refuse(fmt.Errorf("uses the id %q twice: objectives, rewards and picks need their own, even in subtrees", id))
	}
	c.ids[id] = true
}

// walk visits n, where at.node is the prefix of the subtrees around it.
func (c *compiler) walk(n nodes.Node, at listedObjective) {
	if c.walked++; n == nil || c.walked > maxWalk {
		return
	}
	spec := n.Spec()
	switch n := unwrapped(n).(type) {
	case objective:
		c.claim(spec.ID)
		at.objective, at.node = n, at.node+spec.ID
		c.objectives = append(c.objectives, at)
	case payer:
		c.claim(spec.ID)
		c.addReward(rewardStep{n, spec.ID, at.node + spec.ID, at.under})
	case Delivery:
		c.claim(spec.ID)
		c.handIns = append(c.handIns, spec.ID)
		for _, h := range n.holds {
			c.walk(h, at)
		}
	case outcome:
		c.outcomes = append(c.outcomes, spec.ID)
	case acceptance:
		if !c.acceptsLater && len(c.ids) > 0 {
			c.refuse(errors.New("has an objective, reward or pick before its Accept step"))
		}
		c.acceptsLater = true
	case withOptional:
		c.walk(n.main, at)
		at.optional = true
		for _, side := range n.optional {
			c.walk(side, at)
		}
	case pick:
		c.claim(spec.ID)
		if n.byStreak != nil {
			c.streak, c.streakPicks = true, append(c.streakPicks, n)
		}
		around := slices.Clip(at.under)
		for i, option := range spec.Children {
			at.under = append(around, choice{spec.ID, n.names[i]})
			c.walk(option, at)
		}
	default:
		if spec.Scope {
			at.node += spec.ID + "/"
		}
		for _, child := range spec.Children {
			c.walk(child, at)
		}
	}
}
