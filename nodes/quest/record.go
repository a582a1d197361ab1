package quest

import (
	"cmp"
	"errors"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Status is where an owner stands with a quest. It is empty for one not taken.
type Status string

// The statuses of the journal.
const (
	Active    Status = "active"
	Completed Status = "completed"
	Failed    Status = "failed"
)

// The owner's variables for one quest begin "$<quest>/", as its nodes' memories do, so
// that all of them can follow a renamed tree. No node's id can give these two names.
func recordVar(quest string) string { return "$" + quest + "/" }

// shareVar holds the period for which a party member was last paid a reward.
func shareVar(quest, reward string) string { return recordVar(quest) + "/share/" + reward }

// Variables of the owner that belong to no one quest, and so have no slash.
const (
	// expiresVar is no later than the first reset of an active quest, in Unix seconds.
	expiresVar = "$quest.expires"
	// stoppingVar carries a reason to a tree for as long as it takes to stop it.
	stoppingVar = "$quest.stopping"
	pendingVar  = "$quest.pending"
	// partiesVar is the set of parties that a player is in, for when it is erased.
	partiesVar = "$quest.parties"
	rosterVar  = "$quest.roster"
)

// Variables on a quest's root blackboard.
const (
	// markVar tells a quest from a plain tree.
	markVar    = "$quest"
	outcomeVar = "$quest/outcome"
	// reasonVar is the latest reason given by a step, and failureVar the reason why the quest
	// is failing. A quest that ends by a fault has none.
	reasonVar  = "$quest/reason"
	failureVar = "$quest/verdict"
	// earnedPrefix + reward is how often this attempt has reached that reward.
	earnedPrefix = "$quest/earned/"
	// offeredPrefix + choice is set while that choice is open, if it was reached in time.
	offeredPrefix = "$quest/offered/"
)

// Fields of a record.
const (
	statusField      = "status"
	reasonField      = "reason"
	outcomeField     = "outcome"
	completionsField = "completions"
	// undoneField counts the rounds that an operator's resets have used up, so that no key comes twice.
	undoneField = "undone"
	// resetsField is the end of the period of the latest attempt, in Unix seconds.
	resetsField = "resets"
	// roundField is the number in that period's reward keys, if it is not resetsField.
	roundField = "round"
	// playedField is when the quest was completed in that period, or else when its first
	// attempt ended, in Unix seconds.
	playedField = "played"
	// countsField holds, by id, true for an objective that is done, or else the count
	// at which it stopped. A running objective keeps its own.
	countsField = "tally"
	// paidField and picksField outlast a failure, so that trying again neither pays
	// twice nor draws again.
	paidField  = "paid"
	picksField = "picks"
)

// A record is what an owner keeps of one quest.
type record struct {
	c        nodes.Context
	variable string
}

type fields = map[string]events.Value

func (q *quest) record(c nodes.Context) record { return record{c, q.variable} }

func recordOf(c nodes.Context, quest string) record { return record{c, recordVar(quest)} }

// running returns the name of the quest that c is a part of.
func running(c nodes.Context) string {
	if !inQuest(c) {
		c.Abort(errors.New("belongs in a quest, not in a plain tree"))
	}
	return c.Tree()
}

func inQuest(c nodes.Context) bool { return c.Load(nodes.RootBlackboard, markVar).Bool() }

func (r record) get(field string) events.Value {
	return r.c.Load(nodes.OwnerState, r.variable).Get(field)
}

func (r record) status() Status { return Status(r.get(statusField).Text()) }

// overdue reports whether the latest attempt had a period, and its saved end has passed.
// An edited schedule may put the end later: see [Period.over].
func (r record) overdue() bool {
	resets := r.get(resetsField)
	return !resets.IsNil() && r.c.Now().Unix() >= resets.Int()
}

// round tells apart the times that a quest may pay. It counts nothing that a player
// could do differently after a load and still be earning the same reward.
func (r record) round() int64 {
	return cmp.Or(r.get(roundField).Int(), r.get(resetsField).Int(), r.get(completionsField).Int()+r.get(undoneField).Int()+1)
}

// update changes some fields. A nil change removes its field.
func (r record) update(changes fields) {
	all := r.c.Load(nodes.OwnerState, r.variable)
	for name, v := range changes {
		all = all.With(name, v)
	}
	r.c.Store(nodes.OwnerState, r.variable, all)
}

// put sets one entry of a field that is an object.
func (r record) put(field, id string, v events.Value) {
	all := r.c.Load(nodes.OwnerState, r.variable)
	r.c.Store(nodes.OwnerState, r.variable, all.With(field, all.Get(field).With(id, v)))
}

// StatusOf returns the status of the owner's latest attempt at a quest, in
// whichever period that was. [StatusThisPeriod] asks about the present one.
func StatusOf(c nodes.Context, quest string) Status { return recordOf(c, quest).status() }

// OutcomeOf returns the [Outcome] with which the owner last completed a quest, if any.
func OutcomeOf(c nodes.Context, quest string) string {
	return recordOf(c, quest).get(outcomeField).Text()
}

// Done reports whether an objective of the quest that c is a part of is done.
func Done(c nodes.Context, objective string) bool {
	return recordOf(c, running(c)).get(countsField).Get(objective).Bool()
}
