package quest

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// This file has a quest's say in an operator's repairs. The Invoker reaches its exported methods
// by type assertion.

const (
	// resetReason is that of quest.failed when an operator resets a running quest.
	resetReason = "reset"
	// paidInFull is a count in paidField that no loop reaches.
	paidInFull = math.MaxInt32
)

// Expired is asked of a quest that runs. It reads the time only if the quest can expire.
func (a attempt) Expired(s nodes.Scope) bool { return a.lapsed(s) || a.pastSeason(s) }

// CheckRepair refuses an attempt that can no longer be completed or paid.
func (a attempt) CheckRepair(s nodes.Scope) error {
	if a.pastSeason(s) {
		return a.seasonOver()
	}
	r := a.record(s)
	if resets := r.get(resetsField); a.lapsed(s) && !resets.IsNil() && (a.runs(s) || r.get(reasonField).Text() == expired) {
		at := time.Unix(resets.Int(), 0).UTC().Format(time.RFC3339)
		return fmt.Errorf("%s expired for %s at %s: grant it, to start the present period's", a.name, s.Owner(), at)
	}
	return nil
}

func (q *quest) seasonOver() error {
	return fmt.Errorf("%s expired with the season %s at %s", q.name, q.season.name, q.season.end.UTC().Format(time.RFC3339))
}

// PlanGrant lets an operator pass over every lock, but not have a quest pay a second time, or too late.
func (a attempt) PlanGrant(s nodes.Scope, toComplete bool) (prepare func(), err error) {
	switch completed := a.status(s) == Completed; {
	case s.Owner().Kind() != a.kind:
		return nil, fmt.Errorf("%s is for a %s, not a %s", a.name, a.kind, s.Owner().Kind())
	case a.pastSeason(s):
		return nil, a.seasonOver()
	case !toComplete && a.pauseLock(s) == LockWithdrawn:
		return nil, fmt.Errorf("%s has been withdrawn", a.name)
	case a.underWay(s):
		return nil, fmt.Errorf("%s is running %s already", s.Owner(), a.name)
	case completed && !a.repeatable:
		return nil, fmt.Errorf("%s has completed %s: reset it first", s.Owner(), a.name)
	case completed && toComplete:
		return nil, fmt.Errorf("%s has completed %s: grant it first, to complete it once more", s.Owner(), a.name)
	}
	return func() {
		a.adjust(a.record(s))
		stop(s, a.quest, expired) // any run is of an earlier period
	}, nil
}

// HasPaid reports whether a reward has been paid since the quest was last completed, in this period.
func (a attempt) HasPaid(s nodes.Scope, reward string) bool {
	return !a.record(s).get(paidField).Get(reward).IsNil()
}

// PlanReset takes back the owner's latest attempt, so that the quest can be taken again.
func (a attempt) PlanReset(s nodes.Scope, payAgain bool) (apply func(), earnsAgain bool, err error) {
	r := a.record(s)
	status, paid := a.status(s), r.get(paidField)
	if a.lapsed(s) {
		paid = events.Value{}
	}
	if status == "" && !a.runs(s) && (paid.IsNil() || !payAgain) {
		return nil, false, fmt.Errorf("%s has no attempt at %s to reset", s.Owner(), a.name)
	}
	if status == Completed && !payAgain {
		if paid, err = markPaid(paid, a.steps); err != nil {
			return nil, false, fmt.Errorf("%s: %w", a.name, err)
		}
	}
	return func() {
		a.adjust(r)
		stop(s, a.quest, resetReason)
		changes := fields{statusField: {}, reasonField: {}, countsField: {}, paidField: paid}
		undone := r.get(undoneField).Int()
		if completions := r.get(completionsField).Int(); status == Completed {
			changes[completionsField], undone = events.Int(completions-1), undone+1
			changes[cooledField] = events.Value{}
			if a.streak {
				changes[streakField] = events.Int(max(0, r.get(streakField).Int()-1))
			}
			if completions <= 1 {
				changes[completionsField], changes[outcomeField] = events.Value{}, events.Value{}
			}
		}
		if payAgain {
			changes[paidField], undone = events.Value{}, undone+1
			if a.period != nil {
				changes[roundField] = events.Int(r.round() + 1)
			}
		}
		if payAgain || status == Completed { // otherwise a new draw could pay beside the old one
			changes[picksField] = events.Value{}
		}
		if undone > 0 {
			changes[undoneField] = events.Int(undone)
		}
		r.update(changes)
	}, payAgain || paid.Len() == 0, nil
}

// markPaid adds every reward among some steps to a paidField, since a completed quest has forgotten
// which way it went. It adds the hand-ins too, or they would take items and pay nothing.
func markPaid(paid events.Value, steps []nodes.Node) (_ events.Value, err error) {
	for _, step := range steps {
		spec := step.Spec()
		switch step.(type) {
		case payer, Delivery:
			paid = paid.With(spec.ID, events.Int(paidInFull))
		default:
			if slices.ContainsFunc(spec.Commands, func(c nodes.Hint) bool { return c.Name == events.RewardGrant }) {
				return paid, fmt.Errorf("%s is not a quest.Reward, so it pays in every attempt: ask to pay again", spec.ID)
			}
		}
		if paid, err = markPaid(paid, spec.Children); err != nil {
			return paid, err
		}
	}
	return paid, nil
}

// MainChild is the branch that a repair plays to complete the quest with pay.
func (w withOptional) MainChild() int { return len(w.optional) }
