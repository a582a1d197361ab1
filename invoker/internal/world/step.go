package world

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
)

// A step is one event or timer for one owner, run to its end. An Invoker has
// one, which it uses again and again, and which is what content sees as its
// Context, Frame or Scope.
type step struct {
	inv   *World
	owner *owner
	// actor is set on the inner step.
	actor *actor
	cursor
	// now is the world's clock, or ahead of it for a resident.
	now int64

	// cause is the event being handled, and hops the messages that led to it.
	cause events.Event
	hops  uint64
	// origin is the time from which the step's timers count. It is behind the
	// clock when a timer or broadcast is taken late, so that the waits which
	// follow end when they would have with no outage.
	origin int64
	// queue holds the events and stages raised in this step.
	queue []raised
	// Watchers are called in between listeners, so each kind has its own roll.
	listeners, watchers roll

	// serial counts steps, so that spent needs no clearing.
	serial uint64
	// spent is by tree, with one more entry for the extensions.
	spent []spending

	// changed says that watchers are owed a call, and retimed that the owner's
	// key in the timer index may be out of date.
	changed, retimed bool
	// touches counts changes, to tell whether a call made any.
	touches uint64
	// observer is nil unless a tool has called Observe.
	observer exec.Observer
	// readOnly is set during queries.
	readOnly bool
	// erasing keeps any tree from starting for an owner that is going.
	erasing bool
	random  *rand.Rand
}

// A position is a node of an instance. Extensions run with no instance.
type position struct {
	in   *instance
	node int32
}

// A cursor is where content is running.
type cursor struct {
	position
	// jumps are asked for and not yet made, and toward is the target of the one
	// being made, or the root for none.
	jumps  []jump
	toward int32
	// wrapping is the node that a patch has put around a running one, during its Init,
	// and pending says that a patch has yet to fill a gap that it has made.
	wrapping int32
	pending  bool
}

type raised struct {
	event events.Event
	// stage, if set, is a tree to start instead.
	stage *tree
}

type spending struct {
	serial uint64
	used   int
}

func (s *step) prepare(inv *World) {
	s.inv, s.spent, s.random = inv, make([]spending, len(inv.catalog.trees)+1), rand.New(source{s})
}

func (s *step) begin(o *owner, hops uint64, origin int64) {
	s.owner, s.hops, s.origin, s.cause = o, hops, origin, events.Event{}
	s.now = max(origin, s.inv.world.Clock)
	s.serial++
}

// end runs what the step raised, and leaves the owner fit to be saved.
func (s *step) end() {
	s.notifyWatchers()
	for i := 0; i < len(s.queue); i++ { //nolint:intrange // an event may raise more
		if next := s.queue[i]; next.stage != nil {
			s.start(next.stage, nil)
		} else {
			s.dispatch(&next.event)
		}
		s.notifyWatchers()
	}
	clear(s.queue)
	s.queue = s.queue[:0]
	s.owner.trees = slices.DeleteFunc(s.owner.trees, (*instance).ended)
	if s.retimed && s.actor == nil {
		s.retimed = false
		s.inv.indexTimers(s.owner)
	}
}

// event runs a whole step for an event, a message or a broadcast.
func (s *step) event(o *owner, e *events.Event, hops uint64, origin int64) {
	s.begin(o, hops, origin)
	if e.From == "" && !e.Broadcast {
		s.runHooks(s.inv.catalog.seen)
	}
	s.inv.verdict.open, s.inv.verdict.next = s.inv.verdict.next, false
	s.dispatch(e)
	s.inv.verdict.open = false
	s.end()
}

// dispatch offers an event to its handlers and then to the nodes that were
// listening when it came.
func (s *step) dispatch(e *events.Event) {
	s.cause = *e
	s.cause.Time = s.Now()
	s.trace(Trace{Kind: TraceEvent})
	s.listeners.call(s.owner, listening, func(n *node, _ *frame) bool { return n.subscribes(e) })
	used := e.Broadcast || s.actor != nil || s.handle()
	if used && len(s.owner.aside()) > 0 {
		s.keepForAside()
	}
	for _, at := range s.listeners {
		// A guard that the last listener made false must not let its child hear.
		if s.notifyWatchers(); at.answer(listening) && used {
			s.resume(at, (*step).hear)
		}
	}
}

// handle runs the event's handlers, and reports whether they accepted it.
func (s *step) handle() bool {
	handlers := s.inv.catalog.handlers[s.cause.Name]
	for _, handler := range handlers {
		if err := s.outside(func() error { return handler(s, s.cause) }); err != nil {
			s.inv.reject(&s.cause, err)
			return false
		}
	}
	if len(handlers) > 0 {
		s.inv.verdict.add(note{result: exec.Handled})
	}
	return true
}

func (s *step) hear() nodes.Status {
	n := s.def()
	for i := range n.Events {
		if sub := &n.Events[i]; sub.Name == s.cause.Name && sub.Broadcast == s.cause.Broadcast && s.passes(sub, i) {
			return s.give()
		}
	}
	return nodes.Running
}

// give hands the current node the event, and notes what came of it.
func (s *step) give() nodes.Status {
	s.trace(Trace{Kind: TraceHeard})
	touches := s.touches
	result := s.def().listener.HandleEvent(s, s.cause)
	switch {
	case result != nodes.Running:
		s.rule(exec.Finished)
	case s.touches != touches:
		s.rule(exec.Counted)
	default:
		s.rule(exec.Ignored)
	}
	return result
}

func (s *step) passes(sub *nodes.Subscription, rank int) bool {
	for i := range sub.Filters {
		if f := &sub.Filters[i]; !f.Passes(s, s.cause) {
			s.trace(Trace{Kind: TraceFiltered, Filter: f})
			s.inv.verdict.add(note{result: exec.Filtered, tree: s.in.tree, node: s.def(), filter: f, rank: rank<<16 | i})
			return false
		}
	}
	return true
}

// notifyWatchers goes round until nothing more changes. Each round needs a
// change, and each change is paid from a budget.
func (s *step) notifyWatchers() {
	for s.changed {
		s.changed = false
		s.watchers.call(s.owner, watching, func(n *node, _ *frame) bool { return n.watcher != nil })
		for _, at := range s.watchers {
			if at.answer(watching) {
				s.resume(at, func(s *step) nodes.Status { return s.def().watcher.Changed(s) })
			}
		}
		if s.actor == nil {
			s.runHooks(s.inv.catalog.changed)
		}
	}
}

func (s *step) runHooks(hooks []func(nodes.Scope)) {
	for _, hook := range hooks {
		_ = s.outside(func() error { hook(s); return nil }) // outside reports a panic itself
	}
}

func (s *step) budget() *spending {
	account := &s.spent[len(s.spent)-1]
	if s.in != nil {
		account = &s.spent[s.in.tree.index]
	}
	if account.serial != s.serial {
		*account = spending{serial: s.serial}
	}
	return account
}

// spend pays for one action that a loop could repeat without end.
func (s *step) spend() {
	account := s.budget()
	if account.used++; account.used > stepBudget {
		s.Abort(fmt.Errorf("over the budget of %d actions in one step: look for a loop that never waits", stepBudget))
	}
	s.touch()
}

// touch must come before any change to what is saved for the owner.
func (s *step) touch() {
	if s.readOnly {
		s.Abort(errReadOnly)
	}
	s.touches++
	s.inv.markDirty(s.owner)
}

func (s *step) def() *node { return &s.in.tree.nodes[s.node] }
