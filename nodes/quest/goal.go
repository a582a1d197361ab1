package quest

import (
	"errors"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// What passes between a goal's host and its contributors.
const (
	contributeEvent = "quest.contribute"
	creditEvent     = "quest.credit"
	closedBroadcast = "quest.goal_closed"
)

// A Goal is a world event: a total that any number of players add to. One quest, run
// by the host, holds its [Goal.Collect], and the players' quest its [Goal.Contribute].
// The host keeps only the total. Each player remembers having helped, and learns of
// the end by a broadcast.
type Goal struct {
	Name string
	// Host is the owner that keeps the total, such as [events.MainWorld].
	Host   events.Owner
	Target int
	// By names the field that says how much an event is worth, as in [Counter.By].
	By string
}

func (g Goal) on(event string, broadcast bool) nodes.Subscription {
	return nodes.Subscription{Name: event, Broadcast: broadcast, Message: true, Filters: []nodes.Filter{nodes.Where("goal", g.Name)}}
}

func (g Goal) check() error { return errors.Join(events.ValidateName(g.Name), g.Host.Validate()) }

// Collect is the host's objective, which is done at the goal's target. Each run of it
// is a round of the goal, and contributions count only during one.
func (g Goal) Collect(id string) nodes.Node {
	return &collection{Counter{newObjectiveBase(id, g.Target), g.on(contributeEvent, false), "amount"}, g}
}

// A collection counts the amounts that contributors send.
type collection struct {
	Counter
	goal Goal
}

func (c *collection) Spec() nodes.Spec {
	s := c.spec("quest_collect", c.on)
	s.Effect, s.Err = true, errors.Join(s.Err, c.goal.check())
	return s
}

// Init numbers the round, in the node's memory.
func (c *collection) Init(f nodes.Frame) nodes.Status {
	f.SetMemory(events.Int(f.Memory().Int() + 1))
	return c.begin(f)
}

func (c *collection) HandleEvent(f nodes.Frame, e events.Event) nodes.Status {
	amount := amountOf(f, e, c.amount)
	if amount == 0 {
		return nodes.Running
	}
	if e.From != "" && !e.Data.Get("credited").Bool() {
		credit := events.Data{"goal": c.goal.Name, "round": f.Memory()}
		if before := e.Data.Get("before"); !before.IsNil() {
			credit["before"] = before
		}
		f.Send(e.From, creditEvent, credit)
	}
	return c.add(f, amount)
}

func (c *collection) Exit(f nodes.Frame, why nodes.Status) {
	c.Counter.Exit(f, why)
	f.Broadcast(closedBroadcast, events.Data{"goal": c.goal.Name, "round": f.Memory(), "met": why == nodes.Success})
}

// Contribute is a player's objective, which adds each event that passes every filter
// to the goal. When a round that the player added to ends, it succeeds if the target
// was met and fails if not. It waits through rounds that the player had no part in.
func (g Goal) Contribute(id, event string, filters ...nodes.Filter) nodes.Node {
	return &contribution{newObjectiveBase(id, 1), g, nodes.Subscription{Name: event, Filters: slices.Clone(filters)}}
}

// A contribution's state is nil until it first sends. It then holds "credit", the
// round that counted it, and "closed", the news of the last round to end. These come
// in either order, since a broadcast overtakes messages.
type contribution struct {
	objectiveBase
	goal Goal
	on   nodes.Subscription
}

func (c *contribution) Spec() nodes.Spec {
	s := c.spec("quest_contribute", readingAmount(c.on, c.goal.By), c.goal.on(creditEvent, false), c.goal.on(closedBroadcast, true))
	s.Effect, s.Err = true, c.goal.check()
	return s
}

func (c *contribution) Init(f nodes.Frame) nodes.Status { return c.begin(f) }

func (c *contribution) HandleEvent(f nodes.Frame, e events.Event) nodes.Status {
	switch {
	case e.Name == c.on.Name:
		c.send(f, e)
		return nodes.Running
	case e.From != c.goal.Host || f.State().IsNil():
		return nodes.Running
	case e.Broadcast:
		f.SetState(f.State().With("closed", e.Data.Value()))
	default:
		f.SetState(f.State().With("credit", e.Data.Get("round")))
		c.goal.noteCredit(f, e)
	}
	switch credit, closed := f.State().Get("credit"), f.State().Get("closed"); {
	case credit.IsNil() || !credit.Equal(closed.Get("round")):
		return nodes.Running
	case closed.Get("met").Bool():
		return c.report(f, 1)
	default:
		return Failure(f, "goal_failed")
	}
}

func (c *contribution) send(f nodes.Frame, e events.Event) {
	amount := amountOf(f, e, c.goal.By)
	if amount == 0 {
		return
	}
	if f.State().IsNil() {
		f.SetState(events.Map(nil))
	}
	data := events.Data{"goal": c.goal.Name, "amount": amount, "credited": !f.State().Get("credit").IsNil()}
	c.goal.noteSent(f, amount, data)
	f.Send(c.goal.Host, contributeEvent, data)
}

func (c *contribution) Exit(f nodes.Frame, why nodes.Status) { c.saveCount(f, why, 0) }

func (*contribution) count(nodes.Frame) int64 { return 0 }

func (c *contribution) Hints(nodes.Frame) []nodes.Hint { return hintsFor(c.on, events.Data{}) }
