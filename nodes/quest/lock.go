package quest

import (
	"slices"
	"time"

	"github.com/throughline-engine/throughline/nodes"
)

// A Lock says why an owner cannot take a quest, as data that a game puts into its own words.
// The zero Lock stands for none.
type Lock struct {
	Kind LockKind `json:"kind"`
	// Quests are the other quests that the lock is about.
	Quests []string `json:"quests,omitempty"`
	// Outcomes are those that would do, if not all would.
	Outcomes []string `json:"outcomes,omitempty"`
	// Reasons are the reasons for a failure that would do, if any were named.
	Reasons []string `json:"reasons,omitempty"`
	// Group is the exclusive group.
	Group string `json:"group,omitempty"`
	// Members is the least size of the party.
	Members int `json:"members,omitempty"`
	// Until is when the lock ends by itself, if it does.
	Until time.Time `json:"until,omitzero"`
}

// A LockKind is one cause of a [Lock]. Later versions may add more.
type LockKind string

// The kinds of lock.
const (
	// LockOwner is for a quest that belongs to another kind of owner.
	LockOwner LockKind = "owner"
	// LockAttempted is for a [Def.OneAttempt] quest that has failed or been abandoned.
	LockAttempted LockKind = "attempted"
	// LockAfter waits for the completion of a quest.
	LockAfter LockKind = "after"
	// LockAfterAny waits for the completion of one of several.
	LockAfterAny LockKind = "after_any"
	// LockAfterFailure waits for the failure of a quest.
	LockAfterFailure LockKind = "after_failure"
	// LockRival is for a quest whose rival in an exclusive group has been taken.
	LockRival LockKind = "rival"
	// LockPartySize waits for the party to have more members.
	LockPartySize LockKind = "party_size"
	// LockSeason waits for the start of the quest's [Season].
	LockSeason LockKind = "season"
	// LockSeasonOver is for a quest whose season has ended.
	LockSeasonOver LockKind = "season_over"
	// LockCooldown waits for the end of a [Def.Cooldown].
	LockCooldown LockKind = "cooldown"
	// LockCondition waits for a test given to [Def.When].
	LockCondition LockKind = "condition"
)

// lockOf returns the first thing that keeps the owner from a quest which is neither under way nor
// completed. It only reads, and ignores the [Limit].
func (reg *registry) lockOf(c nodes.Context, q *quest) Lock {
	if lock := q.calendarLock(c); lock.Kind != "" && c.Owner().Kind() == q.kind {
		return lock
	}
	if q.oneAttempt && q.status(c) == Failed {
		return Lock{Kind: LockAttempted}
	}
	if lock := reg.recordLock(c, q); lock.Kind != "" {
		return lock
	}
	return reg.conditionLock(c, q)
}

// recordLock holds the locks that follow from the owner's kind and its prerequisites alone. The
// index of Auto quests saves the answer, so nothing here may depend on the time or on a lambda.
func (reg *registry) recordLock(c nodes.Context, q *quest) Lock {
	if c.Owner().Kind() != q.kind {
		return Lock{Kind: LockOwner}
	}
	for _, p := range q.after {
		if !slices.ContainsFunc(p.quests, func(name string) bool { return p.metBy(reg.byName[name].record(c)) }) {
			return p.lock()
		}
	}
	return Lock{}
}

// conditionLock holds all other locks. The index notes what it reads and asks again when that
// changes, or at every event if it has read the time.
func (reg *registry) conditionLock(c nodes.Context, q *quest) Lock {
	if kind := q.pauseLock(c); kind != "" {
		return Lock{Kind: kind}
	}
	if lock := reg.rivalLock(c, q); lock.Kind != "" {
		return lock
	}
	if least := reg.parties[q.kind].MinSize; least > 0 && c.Load(nodes.OwnerState, rosterVar).Len() < least {
		return Lock{Kind: LockPartySize, Members: least}
	}
	if slices.ContainsFunc(q.tests, func(test func(nodes.Context) bool) bool { return !test(c) }) {
		return Lock{Kind: LockCondition}
	}
	return Lock{}
}

func (reg *registry) follows(c nodes.Context, q *quest) bool { return reg.recordLock(c, q).Kind == "" }

func (reg *registry) allows(c nodes.Context, q *quest) bool {
	return reg.conditionLock(c, q).Kind == ""
}
