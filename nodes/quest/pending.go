package quest

import (
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

const (
	// pendingTree runs while an owner has pending rewards. It is apart from the quests
	// so that no ending of theirs can cancel an offer.
	pendingTree = "quest.rewards"
	claimEvent  = "quest.claim"
	// retryPause is in play time, so that absent players are never woken.
	retryPause = 5 * time.Minute
)

var pending = nodes.StateVar[[]PendingReward](pendingVar, nil)

func claim(s nodes.Scope, _ events.Event) error { return s.StartTree(pendingTree, events.Value{}) }

// A rewardOfferer offers pending rewards one at a time. An offer is never timed out, since the
// game may have acted on it, and is replaced only after a load, when the game that was
// asked is gone. Its state is the timeline of the open offer.
type rewardOfferer struct{}

func (rewardOfferer) Spec() nodes.Spec {
	return nodes.Spec{
		Kind: "quest_purse", ID: "offer", Keeps: true, Effect: true,
		Events: []nodes.Subscription{{Name: claimEvent}, {Name: events.Online}},
	}
}

func (o rewardOfferer) Init(f nodes.Frame) nodes.Status { return o.retry(f) }

func (o rewardOfferer) Update(f nodes.Frame, _ time.Duration) nodes.Status { return o.retry(f) }

func (o rewardOfferer) HandleEvent(f nodes.Frame, e events.Event) nodes.Status {
	if e.Name != events.Reply {
		return o.retry(f)
	}
	owed := pending.Get(f)
	switch i := slices.IndexFunc(owed, offered); {
	case i < 0:
	case e.Data.Get("ok").Bool():
		owed = slices.Delete(owed, i, i+1)
	default:
		owed[i].Offer, owed[i].Refused = "", true
	}
	return o.offer(f, owed)
}

// timeline returns a number that changes when a save is loaded, and not at a restart. It is the
// offset of the calendar from the world's clock, less what steps of the host's clock have added.
func timeline(f nodes.Frame) int64 {
	f.Lap() // the clock is behind in a step that is taken late
	offset := f.Now().UnixNano() - int64(f.Clock())
	if step, ok := f.(interface{ CalendarSteps() time.Duration }); ok {
		offset -= int64(step.CalendarSteps())
	}
	return offset
}

func offered(r PendingReward) bool { return r.Offer != "" }

func (o rewardOfferer) retry(f nodes.Frame) nodes.Status {
	owed := pending.Get(f)
	for i := range owed {
		owed[i].Refused = false
		if offered(owed[i]) && f.State().Int() != timeline(f) {
			owed[i].Offer = ""
		}
	}
	return o.offer(f, owed)
}

// offer saves owed, with the next reward on its way unless one is already.
func (rewardOfferer) offer(f nodes.Frame, owed []PendingReward) nodes.Status {
	next := slices.IndexFunc(owed, func(r PendingReward) bool { return !r.Refused })
	switch {
	case len(owed) == 0:
		f.Store(nodes.OwnerState, pendingVar, events.Value{})
		return nodes.Success
	case slices.ContainsFunc(owed, offered):
	case next < 0:
		f.AfterPlay(retryPause)
	default:
		f.SetState(events.Int(timeline(f)))
		r := &owed[next]
		r.Offer = f.Request(events.Command{Name: events.RewardGrant, Key: r.Key, Data: events.Body(r.Data.String())}, 0).ID
	}
	pending.Set(f, owed)
	return nodes.Running
}
