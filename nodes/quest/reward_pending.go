package quest

import (
	"slices"
	"strconv"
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
	// maxOpenOffers is how many of an owner's rewards may await a reply at once.
	maxOpenOffers = 8
	// offersVar, on that tree's blackboard, has the id of each node's latest offer.
	offersVar = "$quest/offers"
)

var pending = nodes.StateVar[[]PendingReward](pendingVar, nil)

func claim(s nodes.Scope, _ events.Event) error { return s.StartTree(pendingTree, events.Value{}) }

func offered(r PendingReward) bool    { return r.Offer != "" }
func notOffered(r PendingReward) bool { return r.Offer == "" }
func awaitsTurn(r PendingReward) bool { return notOffered(r) && !r.Refused }

// A rewardOfferer offers pending rewards, oldest first. A node has one request, so while it awaits
// a reply it leaves the other rewards to its child, which is another of its kind.
//
// An offer is never timed out, since the game may have acted on it, and is replaced only after a
// load, when the game that was asked is gone. The node's state is the timeline of its open offer.
type rewardOfferer struct{ depth int }

func (o rewardOfferer) id() string {
	if o.depth == 0 {
		return "offer"
	}
	return "offer" + strconv.Itoa(o.depth+1)
}

func (o rewardOfferer) hasChild() bool { return o.depth+1 < maxOpenOffers }

func (o rewardOfferer) Spec() nodes.Spec {
	spec := nodes.Spec{
		Kind: "quest_purse", ID: o.id(), Keeps: true, Effect: true,
		Events: []nodes.Subscription{{Name: claimEvent}, {Name: events.Online}},
	}
	if o.hasChild() {
		spec.Children = []nodes.Node{rewardOfferer{o.depth + 1}}
	}
	return spec
}

func (o rewardOfferer) Init(f nodes.Frame) nodes.Status {
	if o.depth == 0 {
		return o.retry(f)
	}
	return o.offer(f, pending.Get(f))
}

func (o rewardOfferer) Update(f nodes.Frame, _ time.Duration) nodes.Status {
	result := o.retry(f)
	if slices.ContainsFunc(pending.Get(f), awaitsTurn) { // another node may be free to offer it
		f.Raise(claimEvent, nil)
	}
	return result
}

func (o rewardOfferer) ChildDone(f nodes.Frame, _ int, _ nodes.Status) nodes.Status {
	return o.offer(f, pending.Get(f))
}

func (o rewardOfferer) HandleEvent(f nodes.Frame, e events.Event) nodes.Status {
	if e.Name != events.Reply {
		return o.retry(f)
	}
	owed := pending.Get(f)
	switch i := o.onOffer(f, owed); {
	case i < 0:
	case e.Data.Get("ok").Bool():
		owed = slices.Delete(owed, i, i+1)
	default:
		owed[i].Offer, owed[i].Refused = "", true
	}
	return o.offer(f, owed)
}

// Exit counts an offer that a repair has cancelled as refused, so that it is made again.
func (o rewardOfferer) Exit(f nodes.Frame, _ nodes.Status) {
	owed := pending.Get(f)
	if i := o.onOffer(f, owed); i >= 0 {
		owed[i].Offer, owed[i].Refused = "", true
		pending.Set(f, owed)
	}
}

// onOffer returns the index of the reward that this node has on offer, or -1.
func (o rewardOfferer) onOffer(f nodes.Frame, owed []PendingReward) int {
	offers := f.Load(nodes.RootBlackboard, offersVar)
	if offers.IsNil() { // no child has run, as in every save of formats 1 and 2
		return slices.IndexFunc(owed, offered)
	}
	return slices.IndexFunc(owed, func(r PendingReward) bool { return offered(r) && r.Offer == offers.Get(o.id()).Text() })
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

// retry offers again what was refused, and what this node had on offer in a loaded save.
func (o rewardOfferer) retry(f nodes.Frame) nodes.Status {
	owed := pending.Get(f)
	for i := range owed {
		owed[i].Refused = false
	}
	if i := o.onOffer(f, owed); i >= 0 && f.State().Int() != timeline(f) {
		owed[i].Offer = ""
	}
	return o.offer(f, owed)
}

// offer saves owed, with as many rewards on their way as there are nodes for.
func (o rewardOfferer) offer(f nodes.Frame, owed []PendingReward) nodes.Status {
	if len(owed) == 0 {
		f.Store(nodes.OwnerState, pendingVar, events.Value{})
		return nodes.Success
	}
	own := o.onOffer(f, owed)
	if own < 0 {
		if own = slices.IndexFunc(owed, awaitsTurn); own >= 0 {
			f.SetState(events.Int(timeline(f)))
			r := &owed[own]
			r.Offer = f.Request(events.Command{Name: events.RewardGrant, Key: r.Key, Data: events.Body(r.Data.String())}, 0).ID
		}
	}
	pending.Set(f, owed)
	if offers := f.Load(nodes.RootBlackboard, offersVar); own >= 0 && (len(owed) > 1 || !offers.IsNil()) {
		f.Store(nodes.RootBlackboard, offersVar, offers.With(o.id(), events.String(owed[own].Offer)))
	}
	more, childRuns := slices.ContainsFunc(owed, notOffered), o.hasChild() && f.Active(0)
	switch {
	case own < 0 && more: // they were all refused
		f.AfterPlay(retryPause)
	case own < 0 && !childRuns:
		return nodes.Success
	case more && o.hasChild() && !childRuns:
		f.Start(0)
	}
	return nodes.Running
}
