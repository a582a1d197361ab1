package quest

import (
	"cmp"
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// An attempt is the top node of every quest. All endings pass through its Exit, so
// the game hears of each exactly once. Its id and kind are the same whatever the
// quest's options, so changing those moves no saved node.
type attempt struct{ *quest }

func (a attempt) Spec() nodes.Spec {
	detail := fmt.Sprint(a.limit, a.period != nil)
	if a.season != nil {
		detail += fmt.Sprint(" until ", a.season.end.Unix())
	}
	return nodes.Spec{
		Kind: "quest", ID: "quest", Children: []nodes.Node{nodes.Sequence(a.steps...)},
		Events: a.failOn, Keeps: true, Effect: true, Shell: true, Detail: detail, Err: a.err,
		Captions: a.captions(),
	}
}

func (a attempt) Init(f nodes.Frame) nodes.Status {
	f.Store(nodes.RootBlackboard, markVar, events.Bool(true))
	a.open(f)
	a.setAlarm(f)
	a.startLimit(f)
	if !a.acceptsLater {
		accept(f)
	}
	if result := f.Start(0); result != nodes.Running {
		return a.ChildDone(f, 0, result)
	}
	return nodes.Running
}

// startLimit notes in the node's state that it has a deadline.
func (a attempt) startLimit(f nodes.Frame) {
	switch {
	case a.limit == 0:
		return
	case a.playLimit:
		f.AfterPlay(a.limit)
	default:
		f.After(a.limit)
	}
	f.SetState(events.Bool(true))
}

// open readies the record. The last attempt's result stays until this one is accepted.
func (a attempt) open(f nodes.Frame) {
	r := a.record(f)
	a.adjust(r)
	lapsed := a.period != nil && (r.overdue() || r.get(resetsField).IsNil())
	changes := fields{streakField: a.carriedStreak(f)}
	if lapsed || r.status() == Completed {
		changes[paidField], changes[picksField] = events.Value{}, events.Value{}
	}
	if lapsed || r.status() == Active {
		changes[statusField] = events.Value{}
	}
	if lapsed || a.period == nil {
		changes[resetsField], changes[roundField], changes[playedField] = events.Value{}, events.Value{}, events.Value{}
	}
	if lapsed {
		changes[roundField] = nextRound(r.round(), a.period.Next(f.Now()).Unix())
	}
	r.update(changes)
	a.joinPeriod(f)
	if a.period != nil {
		expireBy(f, r.get(resetsField).Int())
	}
}

func (a attempt) ChildDone(f nodes.Frame, _ int, result nodes.Status) nodes.Status {
	if a.lapsed(f) || a.pastSeason(f) { // a timer or a message has moved it on while its owner was away
		return failWith(f, expired)
	}
	if result == nodes.Success {
		accept(f) // a branch may have gone round the Accept step
		return result
	}
	return failWith(f, cmp.Or(f.Load(nodes.RootBlackboard, reasonVar).Text(), "failed"))
}

func (attempt) HandleEvent(f nodes.Frame, e events.Event) nodes.Status { return failWith(f, e.Name) }

func (a attempt) Update(f nodes.Frame, _ time.Duration) nodes.Status {
	if a.limit == 0 { // a patch has lifted it
		f.SetState(events.Value{})
		return nodes.Running
	}
	return failWith(f, "timeout")
}

func failWith(f nodes.Frame, reason string) nodes.Status {
	f.Store(nodes.RootBlackboard, failureVar, events.String(reason))
	return nodes.Failure
}

func (a attempt) Exit(f nodes.Frame, why nodes.Status) {
	releaseHanded(f, why != nodes.Success, a.isNamed)
	r := a.record(f)
	a.clearAlarm(f)
	if a.period != nil && !a.lapsed(f) && (why == nodes.Success || r.get(playedField).IsNil()) {
		r.update(fields{playedField: events.Int(f.Now().Unix())})
	}
	switch {
	case r.status() != Active:
		refuse(f, a.name, "busy", "ended before its Accept step")
	case why == nodes.Success:
		outcome := f.Load(nodes.RootBlackboard, outcomeVar)
		r.update(fields{
			statusField: events.String(string(Completed)), outcomeField: outcome,
			completionsField: events.Int(r.get(completionsField).Int() + 1),
			// The next attempt pays afresh, and a veteran keeps thousands of these records.
			paidField: {},
		})
		a.startCooldown(r)
		a.extendStreak(r)
		data := events.Data{"quest": a.name}
		if !outcome.IsNil() {
			data["outcome"] = outcome
		}
		f.Emit("quest.completed", data)
	default:
		reason := cmp.Or(f.Load(nodes.RootBlackboard, failureVar).Text(), "fault")
		if why == nodes.Interrupted {
			reason = cmp.Or(f.Load(nodes.OwnerState, stoppingVar).Text(), "interrupted")
			if a.pauseLock(f) == LockWithdrawn {
				reason = withdrawn
			}
		}
		r.update(fields{statusField: events.String(string(Failed)), reasonField: events.String(reason)})
		countFailure(f, reason)
		f.Emit("quest.failed", events.Data{"quest": a.name, "reason": reason})
	}
}

func accept(c nodes.Context) {
	name := running(c)
	if r := recordOf(c, name); r.status() != Active {
		r.update(fields{statusField: events.String(string(Active)), reasonField: {}, countsField: {}})
		countStart(c)
		c.Emit("quest.accepted", events.Data{"quest": name})
	}
}

func (a attempt) Hints(nodes.Frame) (hints []nodes.Hint) {
	for _, on := range a.failOn {
		hints = append(hints, hintsFor(on, events.Data{})...)
	}
	return hints
}
