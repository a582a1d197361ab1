package quest

import (
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A ListedReward describes a reward that has yet to be earned. It has Data if it is a
// [Reward], Options if it is a [Choice], and Tiers if it comes from [Goal.Tiers].
type ListedReward struct {
	ID string `json:"id"`
	// Data holds the fields of reward.grant that are fixed. Computed names the others, which
	// are worked out when it is paid.
	Data      events.Value `json:"data,omitzero"`
	Computed  []string     `json:"computed,omitempty"`
	Pending   bool         `json:"pending,omitempty"`
	ToMembers bool         `json:"to_members,omitempty"`

	Options []ListedReward `json:"options,omitempty"`
	// Open says that the quest is waiting for the player to take one of the Options.
	Open bool `json:"open,omitempty"`

	// Tiers are in rising order of their AtLeast.
	Tiers   []ListedReward `json:"tiers,omitempty"`
	AtLeast int64          `json:"at_least,omitempty"`
	// Contributed is how much the player has added to the goal that the Tiers measure.
	Contributed int64 `json:"contributed,omitempty"`
}

// A payer is a step that pays one of its grants, under the step's own id.
type payer interface {
	nodes.Node
	grants() []Grant
	listing() ListedReward
}

// A rewardStep is a payer's place in its quest.
type rewardStep struct {
	payer
	// node is the id under those of the subtrees around it.
	id, node string
	// under holds the option that each Pick around it must have drawn.
	under []choice
}

func (c *compiler) addReward(step rewardStep) {
	step.under = slices.Clone(step.under)
	c.rewards = append(c.rewards, step)
	if slices.ContainsFunc(step.grants(), func(g Grant) bool { return g.toMembers }) {
		c.shares = append(c.shares, shareVar(c.name, step.id))
	}
}

func (g Grant) grants() []Grant { return []Grant{g} }

func (g Grant) listing() ListedReward {
	listed := ListedReward{ID: g.id, Pending: g.held, ToMembers: g.toMembers}
	fixed := fields{}
	for _, command := range g.commands {
		for _, name := range slices.Sorted(maps.Keys(command.Data)) {
			if v, isFixed := command.Data[name].(events.Value); isFixed {
				fixed[name] = v
			} else {
				listed.Computed = append(listed.Computed, name)
			}
		}
	}
	listed.Data = events.Map(fixed)
	return listed
}

// unpaidRewards returns, in the order written, what the owner's present or next attempt could
// still pay. It leaves out those under the options that a Pick has passed over. It only reads.
func (q *quest) unpaidRewards(s nodes.Scope) []ListedReward {
	var paid, picks events.Value
	switch r := q.record(s); q.status(s) {
	case Active, Failed:
		paid, picks = r.get(paidField), r.get(picksField)
	case Completed:
		if !q.repeatable {
			return nil
		}
	}
	for _, p := range q.streakPicks { // whose option is known before the step is reached
		if picks.Get(p.spec.ID).IsNil() {
			picks = picks.With(p.spec.ID, events.String(p.names[p.byStreak(q.streakOf(s))]))
		}
	}
	passedOver := func(c choice) bool { return !picks.Get(c.pick).IsNil() && picks.Get(c.pick).Text() != c.option }
	var unpaid []ListedReward
	for _, step := range q.rewards {
		listed := step.listing()
		if listed.Options != nil && q.underWay(s) {
			listed.Open = s.Inspect(q.name, step.node, func(nodes.Frame) {})
		}
		if t, tiered := step.payer.(tiers); tiered && q.underWay(s) {
			s.Inspect(q.name, "", func(f nodes.Frame) { listed.Contributed = t.goal.contributed(f) })
		}
		// In a loop, a choice that has paid may be open again.
		if listed.Open || paid.Get(step.id).IsNil() && !slices.ContainsFunc(step.under, passedOver) {
			unpaid = append(unpaid, listed)
		}
	}
	return unpaid
}
