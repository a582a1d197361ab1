package exec

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/invoker/internal/trace"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Runner runs one step at a time, for any owner, and reuses its memory for the next.
type Runner struct {
	// Outcomes is filled by Input. The caller resets it before each event.
	Outcomes OutcomeLog
	// OnType, if set, is told of the typed values that trees read and write.
	OnType func(TypeUse)

	env *Env
	// outer is the step of an owner. The actors of its resident run on inner, inside it.
	outer, inner step
}

// NewRunner returns a Runner for env, whose Catalog must then stay the same.
func NewRunner(env *Env) *Runner {
	r := &Runner{env: env}
	r.outer.init(r)
	r.inner.init(r)
	return r
}

// Observe reports to o what owners' trees do from now on. Actors are left out.
func (r *Runner) Observe(o Observer) { r.outer.observer = o }

// Input runs a step for an event from the game, and logs its outcomes.
func (r *Runner) Input(o *state.Owner, e *events.Event) { r.event(o, e, 0, r.env.Globals.Clock, true) }

// Deliver runs a step for a message or a broadcast, whose timers count from origin.
func (r *Runner) Deliver(o *state.Owner, e *events.Event, hops uint64, origin int64) {
	r.event(o, e, hops, origin, false)
}

func (r *Runner) event(o *state.Owner, e *events.Event, hops uint64, origin int64, logOutcomes bool) {
	s := r.outer.begin(o, hops, origin)
	if e.From == "" && !e.Broadcast {
		s.runHooks(r.env.Catalog.OnSeen)
	}
	r.Outcomes.open = logOutcomes
	s.dispatcher.dispatch(e)
	r.Outcomes.open = false
	s.end()
}

// Redeliver runs a step in which one run takes an event that it kept while it was set aside.
func (r *Runner) Redeliver(o *state.Owner, in *state.Instance, kept record.KeptEvent) {
	s := r.outer.begin(o, 0, kept.At)
	s.dispatcher.redeliver(in, &events.Event{Owner: o.Name, Name: kept.Name, Data: kept.Data, From: kept.From, Broadcast: kept.Broadcast})
	s.end()
}

// Fire runs a step for a node's timer, which must be due.
func (r *Runner) Fire(o *state.Owner, at state.Position, origin int64) {
	s := r.outer.begin(o, 0, origin)
	s.walker.resume(at, s.waiter.fire)
	s.end()
}

// Run runs an extension's code as a step, at a time that may be ahead of the clock. A panic is
// reported, and returned as an error.
func (r *Runner) Run(o *state.Owner, now int64, run func(nodes.Scope) error) error {
	s := r.outer.begin(o, 0, now)
	err := s.runExtension(func() error { return run(s.content) })
	s.end()
	return err
}

// Erase runs an owner's last step, which interrupts its trees and calls the extensions.
func (r *Runner) Erase(o *state.Owner) {
	s := r.outer.begin(o, 0, r.env.Globals.Clock)
	s.walker.erasing = true
	for _, in := range o.Trees {
		if !in.Ended() {
			s.walker.stop(in)
		}
	}
	s.runHooks(r.env.Catalog.OnErase)
	s.end()
	s.walker.erasing = false
}

// Reject tells the game of an event that could not be used. One with no usable owner is
// reported to the main world.
func (r *Runner) Reject(e *events.Event, reason error) {
	r.Outcomes.add(outcomeEntry{result: Rejected})
	to := e.Owner
	if e.Broadcast || to.Validate() != nil {
		to = events.MainWorld
	}
	if r.env.Tracer.Verbose {
		r.env.Tracer.Emit(trace.Trace{Kind: trace.Rejected, Owner: to, Event: *e, Err: reason})
	}
	data := MustBody(events.Data{"event": brief(e.Name), "sequence": int64(e.Sequence), "reason": brief(reason.Error())})
	r.env.issue(events.Command{Owner: to, Name: events.EventRejected, Data: data})
}
