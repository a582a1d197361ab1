package exec

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/invoker/internal/trace"
	"github.com/throughline-engine/throughline/nodes"
)

// A dispatcher offers events to handlers and listeners, and changes to watchers.
type dispatcher struct {
	*step
	// queue holds the events and stages raised in this step.
	queue []raised
	// Watchers are called in between listeners, so each kind has its own list.
	listeners, watchers listenerList
	// changed says that the watchers are owed a call.
	changed bool
}

type raised struct {
	event events.Event
	// stage, if set, is a tree to start instead.
	stage *catalog.Tree
}

// drain runs what has been raised, and what that raises in turn.
func (d *dispatcher) drain() {
	d.notifyWatchers()
	for i := 0; i < len(d.queue); i++ { //nolint:intrange // an event may raise more
		if next := d.queue[i]; next.stage != nil {
			d.walker.start(next.stage, nil)
		} else {
			d.dispatch(&next.event)
		}
		d.notifyWatchers()
	}
	clear(d.queue)
	d.queue = d.queue[:0]
}

// setCause makes e the event being handled, and lists the nodes that are listening for it.
func (d *dispatcher) setCause(e *events.Event) {
	d.cause = *e
	d.cause.Time = d.content.Now()
	d.trace(trace.Event)
	d.listeners.fill(d.owner, listening, func(n *catalog.Node, _ *state.Frame) bool { return n.Subscribes(e) })
}

// dispatch offers an event to its handlers and then to the nodes that were
// listening when it came.
func (d *dispatcher) dispatch(e *events.Event) {
	d.setCause(e)
	accepted := e.Broadcast || d.actor != nil || d.handle()
	if accepted && len(d.owner.Aside()) > 0 {
		d.keepForAside()
	}
	if accepted && len(d.env.Shared.Pauses) > 0 {
		d.keepForPaused()
	}
	for _, at := range d.listeners {
		// A guard that the last listener made false must not let its child hear.
		if d.notifyWatchers(); unmark(at, listening) && accepted && !at.Instance.Paused() {
			d.walker.resume(at, d.hear)
		}
	}
}

// redeliver is dispatch for one run. The handlers and the other runs have had the event.
func (d *dispatcher) redeliver(in *state.Instance, e *events.Event) {
	d.setCause(e)
	if e.Name == events.Reply && !e.Broadcast {
		_ = d.waiter.reply(d.cause) // its handler checked it when it came
	}
	for _, at := range d.listeners {
		if d.notifyWatchers(); unmark(at, listening) && at.Instance == in {
			d.walker.resume(at, d.hear)
		}
	}
}

// handle runs the event's handlers, and reports whether they accepted it.
func (d *dispatcher) handle() bool {
	handlers := d.env.Catalog.Handlers[d.cause.Name]
	for _, handler := range handlers {
		if err := d.runExtension(func() error { return handler(d.content, d.cause) }); err != nil {
			d.runner.Reject(&d.cause, err)
			return false
		}
	}
	if len(handlers) > 0 {
		d.runner.Outcomes.add(outcomeEntry{result: Handled, checked: true})
	}
	return true
}

// keepForAside stores the event in each run that is set aside and wants it.
func (d *dispatcher) keepForAside() {
	for i := range d.owner.Aside() {
		saved, result := &d.owner.Rare.Aside[i], Dropped
		if !d.env.Patcher.Wants(saved, &d.cause) {
			continue
		}
		if !saved.KeptFull {
			if d.touch(); d.env.Patcher.Keep(d.owner.Name, saved, &d.cause, d.origin) {
				result = Kept
			}
		}
		d.runner.Outcomes.add(outcomeEntry{result: result})
	}
}

// hear gives the event to the current node, if it passes the filters of a subscription.
func (d *dispatcher) hear() nodes.Status {
	n := d.Def()
	for i := range n.Events {
		if sub := &n.Events[i]; sub.Name == d.cause.Name && sub.Broadcast == d.cause.Broadcast && d.passes(sub, i) {
			return d.give()
		}
	}
	return nodes.Running
}

// give hands the current node the event, and notes what came of it.
func (d *dispatcher) give() nodes.Status {
	d.trace(trace.Heard)
	touches := d.touches
	result := d.Def().Listener.HandleEvent(d.content, d.cause)
	switch {
	case result != nodes.Running:
		d.noteOutcome(Finished)
	case d.touches != touches:
		d.noteOutcome(Counted)
	default:
		d.noteOutcome(Ignored)
	}
	return result
}

func (d *dispatcher) passes(sub *nodes.Subscription, rank int) bool {
	for i := range sub.Filters {
		if f := &sub.Filters[i]; !f.Passes(d.content, d.cause) {
			if d.env.Tracer.Verbose {
				d.emitTrace(trace.Trace{Kind: trace.Filtered, Filter: f})
			}
			d.runner.Outcomes.add(outcomeEntry{result: Filtered, tree: d.Instance.Tree, node: d.Def(), filter: f, rank: rank<<16 | i})
			return false
		}
	}
	return true
}

// notifyWatchers repeats until nothing more changes. That ends, because each change is paid
// for from a budget.
func (d *dispatcher) notifyWatchers() {
	for d.changed {
		d.changed = false
		d.watchers.fill(d.owner, watching, func(n *catalog.Node, _ *state.Frame) bool { return n.Watcher != nil })
		for _, at := range d.watchers {
			if unmark(at, watching) && !at.Instance.Paused() {
				d.walker.resume(at, func() nodes.Status { return d.Def().Watcher.Changed(d.content) })
			}
		}
		if d.actor == nil {
			d.runHooks(d.env.Catalog.OnChanged)
		}
	}
}

// A listenerList holds the nodes that one event or change is to reach. Each is also marked in
// its frame, so that one which is left and entered again meanwhile is not reached.
type listenerList []state.Position

// The marks of the two lists.
const (
	listening uint8 = 1 << iota
	watching
)

// fill lists and marks the owner's active nodes that want something.
func (r *listenerList) fill(o *state.Owner, m uint8, wants func(*catalog.Node, *state.Frame) bool) {
	*r = (*r)[:0]
	for _, in := range o.Trees {
		for i := range in.Frames {
			if f := &in.Frames[i]; wants(&in.Tree.Nodes[f.Node], f) {
				f.Marks |= m
				*r = append(*r, in.At(f.Node))
			}
		}
	}
}

// unmark removes the mark that fill left, and reports whether the node has stayed active since.
func unmark(at state.Position, m uint8) bool {
	f := at.Frame()
	if f == nil || f.Marks&m == 0 {
		return false
	}
	f.Marks &^= m
	return true
}
