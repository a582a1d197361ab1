package quest

import (
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// shareEvent takes a party's reward to one member.
const shareEvent = "quest.share"

// A Grant is the step that [Reward] makes. Its methods return changed copies.
type Grant struct {
	id   string
	data func(nodes.Context) events.Body
	// written is the data as the author gave it, for descriptions.
	written         events.Data
	commands        []nodes.Hint
	err             error
	held, toMembers bool
	eachTime        bool
	source          nodes.Source
}

// Reward sends reward.grant, with data as in [nodes.Emit], and succeeds. An owner who
// passes it, fails the quest and passes it again is not paid again.
func Reward(id string, data events.Data) Grant {
	read, err := nodes.Computed(data)
	commands := nodes.Emit(id, events.RewardGrant, data).Spec().Commands
	return Grant{id: id, data: read, written: maps.Clone(data), commands: commands, err: err, source: nodes.Caller()}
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
// whatever parties they join. See also [Grant.ToMembersEachTime].
func (g Grant) ToMembers() Grant {
	g.toMembers = true
	return g
}

// ToMembersEachTime is [Grant.ToMembers] with no limit for the player: the members are paid
// whenever their party earns the reward, as it does at each completion of a repeatable quest.
func (g Grant) ToMembersEachTime() Grant {
	g.toMembers, g.eachTime = true, true
	return g
}

// rewardKind is the kind of every step that pays. Since they share it, a patch that puts one
// in the place of another is checked as a renamed reward is.
const rewardKind = "quest_reward"

// Spec implements [nodes.Node].
func (g Grant) Spec() nodes.Spec {
	return nodes.Spec{Kind: rewardKind, ID: g.id, Effect: true, Commands: g.commands, Err: g.err, Source: g.source}
}

// Init implements [nodes.Node].
func (g Grant) Init(f nodes.Frame) nodes.Status {
	if tooLate(f) {
		return nodes.Running
	}
	g.payAs(f, g.id)
	return nodes.Success
}

// payAs pays the reward under the id of a step, unless an earlier attempt has paid that step.
func (g Grant) payAs(f nodes.Frame, step string) {
	name := running(f)
	r := recordOf(f, name)
	nth, due := earn(f, step)
	switch {
	case g.toMembers && (due || !g.eachTime): // those who are paid only once keep that count themselves
		g.sendShares(f, step)
	case due:
		key := fmt.Sprintf("%s/%s/%s/%d", f.Owner(), name, step, r.round())
		if nth > 1 {
			key += "#" + strconv.FormatInt(nth, 10)
		}
		pay(f, name, key, g.data(f), g.held)
	}
	if due {
		r.put(paidField, step, events.Int(nth))
		keepItems(f)
	}
}

// nextPass returns the number of this attempt's next pass of a step, and whether that would pay.
// In a loop, only the passes that no earlier attempt reached are paid.
func nextPass(c nodes.Context, step string) (nth int64, due bool) {
	nth = c.Load(nodes.RootBlackboard, earnedPrefix+step).Int() + 1
	return nth, nth > recordOf(c, running(c)).get(paidField).Get(step).Int()
}

// earn counts the pass that [nextPass] describes.
func earn(f nodes.Frame, step string) (nth int64, due bool) {
	f.RewardKey() // for the count: a quest makes keys of its own
	nth, due = nextPass(f, step)
	f.Store(nodes.RootBlackboard, earnedPrefix+step, events.Int(nth))
	return nth, due
}

func pay(c nodes.Context, quest, key string, data events.Body, held bool) {
	if !held {
		c.Issue(events.Command{Name: events.RewardGrant, Key: key, Data: data})
		return
	}
	pending.Set(c, append(pending.Get(c), PendingReward{Quest: quest, Key: key, Data: data.Value()}))
	c.Raise(claimEvent, nil)
}

func (g Grant) sendShares(f nodes.Frame, step string) {
	name := running(f)
	share := events.Data{
		"quest": name, "reward": step, "resets": recordOf(f, name).get(resetsField).Int(), "held": g.held, "data": g.data(f).Value(),
	}
	if g.eachTime {
		share["each"] = true
	}
	for _, member := range Members(f) {
		f.Send(member, shareEvent, share)
	}
}

// receiveShare runs for the member, who alone knows what other parties have paid.
func (reg *registry) receiveShare(s nodes.Scope, e events.Event) error {
	if e.From == "" {
		return errors.New("only a party's quest may send this event")
	}
	quest, reward := reg.followShare(s, e.Data.Get("quest").Text(), e.Data.Get("reward").Text())
	variable, resets := shareVar(quest, reward), e.Data.Get("resets").Int()
	round, due := reg.byName[quest].takeShare(s, variable, resets)
	if e.Data.Get("each").Bool() && (!due || round == 0) {
		round, due = takeAnotherShare(s, variable), true
	}
	if !due {
		return nil
	}
	// The key names no party, so it is the same whichever one earns it after a load.
	key := fmt.Sprintf("%s/%s/%s/%d", s.Owner(), quest, reward, round)
	pay(s, quest, key, events.Body(e.Data.Get("data").String()), e.Data.Get("held").Bool())
	return nil
}

// takeAnotherShare returns the member's next round, which is 1 at first. Rounds only grow, so no
// key comes twice, even from a party that was erased and formed again.
func takeAnotherShare(c nodes.Context, variable string) (round int64) {
	last, _ := loadShare(c, variable)
	last.round++
	last.store(c, variable)
	return last.round
}
