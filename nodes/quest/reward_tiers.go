package quest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Tier is the reward for those who have added AtLeast so much to a [Goal].
type Tier struct {
	AtLeast int
	Reward  Grant
}

// Tiers pays the highest tier that the player has reached, if any, and succeeds. It goes after
// the quest's [Goal.Contribute], and measures what this attempt added in that round. As for a
// [Choice], the key names the step and not the tier, so no edit leads to a second payment.
func (g Goal) Tiers(id string, levels ...Tier) nodes.Node {
	t := tiers{id: id, goal: g, levels: slices.Clone(levels)}
	slices.SortStableFunc(t.levels, func(a, b Tier) int { return cmp.Compare(a.AtLeast, b.AtLeast) })
	t.spec = payerSpec(id, t.grants())
	t.spec.Source = nodes.Caller()
	for i, level := range t.levels {
		if level.AtLeast < 0 || i > 0 && level.AtLeast == t.levels[i-1].AtLeast {
			err := fmt.Errorf("its tier %q starts at %d: want 0 or more, and another number for each tier", level.Reward.id, level.AtLeast)
			t.spec.Err = errors.Join(t.spec.Err, err)
		}
		t.spec.Captions = append(t.spec.Captions, fmt.Sprintf("%s from %d", level.Reward.id, level.AtLeast))
	}
	return t
}

type tiers struct {
	described
	id   string
	goal Goal
	// levels are in rising order.
	levels []Tier
}

func (t tiers) Init(f nodes.Frame) nodes.Status {
	if tooLate(f) {
		return nodes.Running
	}
	contributed := t.goal.contributed(f)
	for _, level := range slices.Backward(t.levels) {
		if contributed >= int64(level.AtLeast) {
			level.Reward.payAs(f, t.id)
			break
		}
	}
	return nodes.Success
}

// Patched pays a player who was at a [Choice] that this has replaced.
func (t tiers) Patched(f nodes.Frame) nodes.Status { return t.Init(f) }

func (tiers) Remembers() (bool, []string) { return true, nil }

func (t tiers) grants() (grants []Grant) {
	for _, level := range t.levels {
		grants = append(grants, level.Reward)
	}
	return grants
}

func (t tiers) listing() ListedReward {
	listed := ListedReward{ID: t.id}
	for _, level := range t.levels {
		tier := level.Reward.listing()
		tier.AtLeast = int64(level.AtLeast)
		listed.Tiers = append(listed.Tiers, tier)
	}
	return listed
}

// checkTiers refuses tiers that nothing in the quest could reach.
func (c *compiler) checkTiers() {
	for _, step := range c.rewards {
		t, tiered := step.payer.(tiers)
		contributes := func(o listedObjective) bool {
			to, is := o.objective.(*contribution)
			return is && to.goal.Name == t.goal.Name
		}
		if tiered && !slices.ContainsFunc(c.objectives, contributes) {
			c.refuse(fmt.Errorf("has the tiers %q, but does not contribute to the goal %q", t.id, t.goal.Name))
		}
	}
}

// A player counts their own contributions, so tiers cost the host nothing. Those sent between
// rounds must not count, and only the host knows which they were. So a contribution that asks for
// credit says how much was sent before it, and the credit repeats that number.
//
// The count is on the root blackboard, as an object of "sent", "before" and the "round" of the credit.
func (g Goal) countVar() string { return "$quest/contributed/" + g.Name }

// maxCounted is the largest whole number that a value holds exactly.
const maxCounted = 1<<53 - 1

// noteSent counts a contribution and completes its message, if the quest has tiers for the goal.
func (g Goal) noteSent(f nodes.Frame, amount int64, message events.Data) {
	credit := f.State().Get("credit")
	// Check plays one owner, so no credit comes. A count would only give it endless states to try.
	if host, ok := f.(indexHost); !g.hasTiers(f) || ok && host.Observed() && credit.IsNil() {
		return
	}
	count := f.Load(nodes.RootBlackboard, g.countVar())
	before := count.Get("sent").Int()
	message["before"] = before
	if count.Get("round").IsNil() { // a patch may have added the tiers since the credit came
		count = count.With("round", credit)
	}
	f.Store(nodes.RootBlackboard, g.countVar(), count.With("sent", events.Int(before+min(amount, maxCounted-before))))
}

func (g Goal) noteCredit(f nodes.Frame, credit events.Event) {
	count := f.Load(nodes.RootBlackboard, g.countVar())
	round, before := credit.Data.Get("round"), credit.Data.Get("before")
	// Several contributions may have asked before the first credit came.
	if !before.IsNil() && (!round.Equal(count.Get("round")) || before.Int() < count.Get("before").Int()) {
		f.Store(nodes.RootBlackboard, g.countVar(), count.With("round", round).With("before", before))
	}
}

// contributed returns how much the attempt has added in the last round that counted it.
func (g Goal) contributed(c nodes.Context) int64 {
	count := c.Load(nodes.RootBlackboard, g.countVar())
	if count.Get("round").IsNil() {
		return 0
	}
	return max(0, count.Get("sent").Int()-count.Get("before").Int())
}

func (g Goal) hasTiers(c nodes.Context) bool {
	return slices.ContainsFunc(questNamed(c, running(c)).rewards, func(step rewardStep) bool {
		t, tiered := step.payer.(tiers)
		return tiered && t.goal.Name == g.Name
	})
}
