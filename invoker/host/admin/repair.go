package admin

import (
	"cmp"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
)

// The repairs that can pay and have a dry run. Unless they are dry runs, they need a reason.
const (
	RepairOwner Command[RepairOwnerRequest, RepairOwnerAnswer] = "repair.owner"
	RepairBatch Command[RepairBatchRequest, RepairTally]       = "repair.batch"
)

// RepairOptions say which repair to make, and how.
type RepairOptions struct {
	Repair invoker.Repair `json:"repair"`
	// Pay makes the completion of a whole tree play its remaining steps, and so pay their rewards.
	Pay bool `json:"pay,omitzero"`
	// DryRun makes the repair on a copy of each owner, which is then thrown away.
	DryRun bool `json:"dry_run,omitzero"`
}

// A RepairOwnerRequest asks for one repair to an owner. One that cannot be made fails with the code "refused".
type RepairOwnerRequest struct {
	Owner events.Owner `json:"owner"`
	RepairOptions
	// IfPayment, if it is the Payment of a dry run, has the repair refused unless it pays just what that did.
	IfPayment string `json:"if_payment,omitzero"`
}

// A RepairOwnerAnswer says what a repair does, from a dry run just before it.
type RepairOwnerAnswer struct {
	// Sequence is that of the repair in the event stream, or zero after a dry run.
	Sequence uint64 `json:"sequence,omitzero"`
	// Commands are those that it sends to the game, for this owner or for others. They have no ids.
	// Their rewards are those that it earns, even a pending one that is offered only later.
	Commands []events.Command `json:"commands"`
	// Payment is a digest of the rewards among them, for [RepairOwnerRequest].
	Payment string `json:"payment"`
	// WaitsAt is the id of a reward, such as a choice, that needs an answer. Completing with pay stops there.
	WaitsAt string `json:"waits_at,omitzero"`
	// EarnsAgain says, for a reset, that the next attempt can earn every reward.
	EarnsAgain bool `json:"earns_again,omitzero"`
}

// MaxRepairBatch is how many owners a [RepairBatchRequest] may have.
const MaxRepairBatch = 250

// A RepairBatchRequest asks for one repair to each owner who is still where [ListOwners] found it.
// An owner never has the same repair twice for the same reason, so the request may be repeated.
type RepairBatchRequest struct {
	RepairOptions
	// Node is that of the filter by which they were listed.
	Node   string        `json:"node,omitzero"`
	Owners []ListedOwner `json:"owners"`
	// ListDue asks a dry run for the tally's Due.
	ListDue bool `json:"list_due,omitzero"`
}

// A RepairTally says what a bulk repair has done, or after a dry run what it would do.
type RepairTally struct {
	Repaired int `json:"repaired"`
	// Waiting counts those of the repaired who are left at a reward: see [RepairOwnerAnswer].
	Waiting int `json:"waiting,omitzero"`
	// EarnAgain counts those of the repaired who, after a reset, can earn every reward.
	EarnAgain int `json:"earn_again,omitzero"`
	// Earlier counts the owners who had had this repair already.
	Earlier int `json:"earlier"`
	// MovedOn counts those who were no longer where they were listed.
	MovedOn int `json:"moved_on"`
	// Refused counts those for whom it cannot be made, and Refusals has the first ten.
	Refused  int       `json:"refused"`
	Refusals []Refusal `json:"refusals,omitzero"`
	// Rewards has the first hundred different ones, the commonest first. OtherRewards counts the rest.
	Rewards      []RewardCount `json:"rewards,omitzero"`
	OtherRewards int           `json:"other_rewards,omitzero"`
	// Due, if it was asked for, has those who would be repaired, each with its IfPayment. A request
	// for just these pays no more and no other than the dry run did.
	Due []ListedOwner `json:"due,omitzero"`
}

// A Refusal is why one owner cannot have a repair.
type Refusal struct {
	Owner  events.Owner `json:"owner"`
	Reason string       `json:"reason"`
}

// A RewardCount is how many rewards have the same data. That is text, since it is cut short if it is long.
type RewardCount struct {
	Data  string `json:"data"`
	Count int    `json:"count"`
}

const maxRefusals, maxRewardCounts = 10, 100

// Owners returns how many the tally covers.
func (t *RepairTally) Owners() int { return t.Repaired + t.Earlier + t.MovedOn + t.Refused }

// Add counts another tally into t.
func (t *RepairTally) Add(other RepairTally) {
	t.Repaired += other.Repaired
	t.Waiting += other.Waiting
	t.EarnAgain += other.EarnAgain
	t.Earlier += other.Earlier
	t.MovedOn += other.MovedOn
	t.Refused += other.Refused
	t.OtherRewards += other.OtherRewards
	t.Due = append(t.Due, other.Due...)
	t.Refusals = append(t.Refusals, other.Refusals...)
	t.Refusals = t.Refusals[:min(len(t.Refusals), maxRefusals)]
	for _, r := range other.Rewards {
		switch i := slices.IndexFunc(t.Rewards, func(known RewardCount) bool { return known.Data == r.Data }); {
		case i >= 0:
			t.Rewards[i].Count += r.Count
		case len(t.Rewards) < maxRewardCounts:
			t.Rewards = append(t.Rewards, r)
		default:
			t.OtherRewards += r.Count
		}
	}
	slices.SortStableFunc(t.Rewards, func(a, b RewardCount) int { return cmp.Compare(b.Count, a.Count) })
}
