package quest

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// shareEvent takes a party's reward to one member.
const shareEvent = "quest.share"

// A Grant is the step that [Reward] makes. Its methods return changed copies.
type Grant struct {
	id              string
	data            func(nodes.Context) events.Body
	err             error
	held, toMembers bool
	source          nodes.Source
}

// Reward sends reward.grant, with data as in [nodes.Emit], and succeeds. An owner who
// passes it, fails the quest and passes it again is not paid again.
func Reward(id string, data events.Data) Grant {
	read, err := nodes.Computed(data)
	return Grant{id: id, data: read, err: err, source: nodes.Caller()}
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
	return nodes.Spec{Kind: "quest_reward", ID: g.id, Effect: true, Err: g.err, Source: g.source}
}

// Init implements [nodes.Node].
func (g Grant) Init(f nodes.Frame) nodes.Status {
	name := running(f)
	r := recordOf(f, name)
	if r.overdue() {
		adjustNamed(f, name) // a timer or a message may have come before Seen has run
	}
	if r.overdue() { // to fail would run the branches that the author meant for other failures
		f.Raise(expireEvent, events.Data{"quest": name})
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
