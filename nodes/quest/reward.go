package quest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// shareEvent takes a party's reward to one member.
const shareEvent = "quest.share"

// A Grant is the step that [Reward] makes. Its methods return changed copies.
type Grant struct {
	id              string
	data            func(nodes.Context) events.Body
	commands        []nodes.Hint
	err             error
	held, toMembers bool
	source          nodes.Source
}

// Reward sends reward.grant, with data as in [nodes.Emit], and succeeds. An owner who
// passes it, fails the quest and passes it again is not paid again.
func Reward(id string, data events.Data) Grant {
	read, err := nodes.Computed(data)
	commands := nodes.Emit(id, events.RewardGrant, data).Spec().Commands
	return Grant{id: id, data: read, commands: commands, err: err, source: nodes.Caller()}
}

// Pending holds the reward until the game replies that it was given. The step still
// succeeds at once: from then on the reward belongs to the owner, and nothing that
// happens to the quest can take it away.
func (g Grant) Pending() Grant {
	g.held = true
	return g
}

// ToMembers pays those who are in the [Party] at that moment, each on their own
// subject. A player is paid once ever, or once a period if the quest has periods,
// whatever parties they join.
func (g Grant) ToMembers() Grant {
	g.toMembers = true
	return g
}

// Spec implements [nodes.Node].
func (g Grant) Spec() nodes.Spec {
	return nodes.Spec{Kind: "quest_reward", ID: g.id, Effect: true, Commands: g.commands, Err: g.err, Source: g.source}
}

// Init implements [nodes.Node].
func (g Grant) Init(f nodes.Frame) nodes.Status {
	name := running(f)
	r := recordOf(f, name)
	if tooLate(f) {
		return nodes.Running
	}
	f.RewardKey() // for the count: a quest makes keys of its own
	if g.toMembers {
		share := events.Data{
			"quest": name, "reward": g.id, "resets": r.get(resetsField).Int(), "held": g.held, "data": g.data(f).Value(),
		}
		for _, member := range Members(f) {
			f.Send(member, shareEvent, share)
		}
		return nodes.Success
	}
	// In a loop, only the rounds that no earlier attempt reached are paid.
	nth := f.Load(nodes.RootBlackboard, earnedPrefix+g.id).Int() + 1
	f.Store(nodes.RootBlackboard, earnedPrefix+g.id, events.Int(nth))
	if nth > r.get(paidField).Get(g.id).Int() {
		key := fmt.Sprintf("%s/%s/%s/%d", f.Owner(), name, g.id, r.round())
		if nth > 1 {
			key += "#" + strconv.FormatInt(nth, 10)
		}
		pay(f, name, key, g.data(f), g.held)
		r.put(paidField, g.id, events.Int(nth))
	}
	return nodes.Success
}

func pay(c nodes.Context, quest, key string, data events.Body, held bool) {
	if !held {
		c.Issue(events.Command{Name: events.RewardGrant, Key: key, Data: data})
		return
	}
	pending.Set(c, append(pending.Get(c), PendingReward{Quest: quest, Key: key, Data: data.Value()}))
	c.Raise(claimEvent, nil)
}

// receiveShare runs for the member, who alone knows what other parties have paid.
func (reg *registry) receiveShare(s nodes.Scope, e events.Event) error {
	if e.From == "" {
		return errors.New("only a party's quest may send this event")
	}
	quest, reward := reg.followShare(s, e.Data.Get("quest").Text(), e.Data.Get("reward").Text())
	round, due := reg.byName[quest].takeShare(s, shareVar(quest, reward), e.Data.Get("resets").Int())
	if !due {
		return nil
	}
	// The key names no party, so it is the same whichever one earns it after a load.
	key := fmt.Sprintf("%s/%s/%s/%d", s.Owner(), quest, reward, round)
	pay(s, quest, key, events.Body(e.Data.Get("data").String()), e.Data.Get("held").Bool())
	return nil
}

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
