package exec

import (
	"errors"
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/invoker/internal/trace"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A waiter keeps what nodes wait for besides events: at most one timer and one request each.
type waiter struct {
	*step
	// retimed says that the owner's key in the timer index may be out of date.
	retimed bool
	// muted is a tree that a repair is playing, or nil. It sends no request but a reward, since no reply is awaited.
	muted *catalog.Tree
}

func (w *waiter) After(d time.Duration)     { w.setTimer(d, record.Timer{}) }
func (w *waiter) AfterPlay(d time.Duration) { w.setTimer(d, record.Timer{Play: true}) }
func (w *waiter) Lap()                      { w.origin = w.now }

func (w *waiter) Every(interval time.Duration) {
	w.setTimer(interval, record.Timer{Every: span(interval)})
}

// yielded is the timer of a loop that waits for an actor's next Update. It is the same each
// time, so an idle brain has nothing new to save.
var yielded = record.Timer{Due: 1}

func (w *waiter) Yield() bool {
	if w.actor == nil {
		return false
	}
	w.After(0)
	w.savedFrame().Rare.Timer = yielded
	return true
}

// span is never zero, so a timer cannot come due in the instant that set it.
func span(d time.Duration) int64 { return int64(min(max(d, 1), state.LongestTimer)) }

func (w *waiter) setTimer(d time.Duration, t record.Timer) {
	f := w.savedFrame()
	if d < 0 {
		abort(fmt.Errorf("waits for the negative duration %v", d))
	}
	if w.Def().Updater == nil {
		abort(errors.New("sets a timer but has no Update method"))
	}
	t.Since = w.timeOn(t, w.origin)
	t.Due = t.Since + span(d)
	f.EnsureRare().Timer = t
	w.retimed = true
}

func (w *waiter) clearTimer() {
	if f := w.Frame(); f.Rare != nil {
		f.Rare.Timer = record.Timer{}
		w.retimed = true
	}
}

// timeOn turns a time of the world's clock into one of the clock that t runs on.
func (w *waiter) timeOn(t record.Timer, clock int64) int64 { return w.timeIn(w.Instance, t, clock) }

// timeIn is timeOn for a timer of any run. A paused run's clocks stand still.
func (w *waiter) timeIn(in *state.Instance, t record.Timer, clock int64) int64 {
	if in != nil && in.Paused() {
		return w.env.stoppedAt(in, t)
	}
	if t.Play {
		return w.env.Presence.PlayTime(w.owner, clock)
	}
	return clock
}

// fire calls the current node for its timer.
func (w *waiter) fire() nodes.Status {
	f := w.activeFrame().Rare
	w.retimed = true
	t, now := f.Timer, w.timeOn(f.Timer, w.now)
	if _, waiting := w.env.Outbox.Unsent[f.Request]; waiting {
		// The game has not been asked yet. Sent will set the true deadline.
		f.Timer.Since, f.Timer.Due = now, now+t.Due-t.Since
		return nodes.Running
	}
	f.Timer = record.Timer{}
	if t.Every > 0 {
		w.Lap()
		missed := (now - t.Due) / t.Every
		f.Timer = record.Timer{Due: t.Due + (missed+1)*t.Every, Since: now, Every: t.Every}
	}
	w.trace(trace.Timer)
	w.cancelRequest()
	return w.Def().Updater.Update(w.content, time.Duration(now-t.Since))
}

func (w *waiter) Request(cmd events.Command, timeout time.Duration) events.Command {
	w.savedFrame()
	if w.Def().Listener == nil {
		abort(errors.New("makes a request but has no HandleEvent method"))
	}
	w.cancelRequest()
	w.clearTimer()
	if w.Instance.Tree == w.muted && cmd.Name != events.RewardGrant {
		return events.Command{}
	}
	for supervisor := range w.supervisors {
		if !supervisor.MayRequest(w.content) {
			return events.Command{}
		}
	}
	if timeout != 0 {
		w.Lap() // the game cannot have been asked before now
		w.After(timeout)
	}
	cmd.Request = true
	cmd = w.content.issue(cmd)
	w.savedFrame().EnsureRare().Request = cmd.ID
	if w.env.Keys.Source != nil {
		w.env.Outbox.Unsent[cmd.ID] = struct{}{}
	}
	return cmd
}

// cancelRequest gives up the current node's open request, if it has one.
func (w *waiter) cancelRequest() {
	if id := w.Frame().Request(); id != "" {
		w.env.cancel(w.owner.Name, w.Instance.Tree.Name, id)
		w.endRequest()
	}
}

func (w *waiter) endRequest() {
	w.Frame().Rare.Request = ""
	for supervisor := range w.supervisors {
		supervisor.RequestEnded(w.content)
	}
}

// supervisors yields those above the current node, nearest first.
func (w *waiter) supervisors(yield func(nodes.Supervisor) bool) {
	for up := w.Def().Parent; up != catalog.NoParent; up = w.Instance.Tree.Nodes[up].Parent {
		if supervisor, ok := w.Instance.Tree.Nodes[up].Impl.(nodes.Supervisor); ok && !yield(supervisor) {
			return
		}
	}
}

// reply is the handler of the game's replies. One that no node awaits is ignored.
func (w *waiter) reply(e events.Event) error {
	to, err := events.Field[string](e.Data, "to")
	if err != nil {
		return err
	}
	if _, err := events.Field[bool](e.Data, "ok"); err != nil {
		return err
	}
	if at, open := w.owner.Requester(to); open && at.Instance.Paused() {
		w.keep(at.Instance, &e, true)
	} else if open {
		w.walker.resume(at, func() nodes.Status {
			w.touch()
			w.endRequest()
			w.clearTimer()
			return w.dispatcher.give()
		})
	}
	return nil
}
