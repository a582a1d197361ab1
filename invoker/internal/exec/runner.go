package exec

import (
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/funnel"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/invoker/internal/trace"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Runner runs one step at a time, for any owner, and reuses its memory for the next.
type Runner struct {
	// Outcomes is filled by Input. The caller resets it before each event.
	Outcomes OutcomeLog
	// OnType, if set, is told of the typed values that trees read and write. It is the only
	// way to learn of a variable that is not among the definitions.
	OnType func(TypeUse)
	// Listeners counts the nodes that have begun to listen for events.
	Listeners uint64
	// Reads counts the times that an owner's variable or a tree's result has been asked for.
	Reads uint64
	// ClockReads counts the times that the time, or what a timer has left, has been asked for.
	ClockReads uint64

	env *Env
	// outer is the step of an owner. The actors of its resident run on inner, inside it.
	outer, inner step
}

// NewRunner returns a Runner for env, whose Catalog must then stay the same.
func NewRunner(env *Env) *Runner {
	r := &Runner{env: env}
	r.outer.init(r)
	r.inner.init(r)
	r.outer.follow.wanted = len(env.Catalog.Followers) > 0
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
	if logOutcomes {
		r.Outcomes.addMeant(r.env.Catalog, o, e)
	}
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
	if alarm := r.env.Catalog.Alarm; alarm.Ring != nil { // or its key would stay in the timer index
		o.SetVar(alarm.Variable, events.Value{})
		s.waiter.retimed = true
	}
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

// An Env is all that a step can reach beyond its own owner.
type Env struct {
	Catalog *catalog.Catalog
	Keys    *keyspace.Keyspace
	Patcher *patch.Patcher
	Globals state.Globals
	Shared  state.Shared
	Tracer  trace.Tracer
	Outbox  Outbox
	Funnels funnel.Counter

	Owners interface {
		// MarkDirty has an owner saved at the next flush.
		MarkDirty(o *state.Owner)
		// Grow adds to the size of an owner, which is otherwise measured only when it is saved.
		Grow(o *state.Owner, bytes int)
	}
	Timers interface {
		// Index is called at the end of a step that may have moved an owner's earliest timer.
		Index(o *state.Owner)
	}
	Presence interface {
		// PlayTime returns how long an owner has played, as of a time on the clock.
		PlayTime(o *state.Owner, clock int64) int64
		// Update takes an event that a player came or went, and reports whether that was news.
		Update(o *state.Owner, e events.Event) bool
	}
	// Messages takes what an owner sends to others. hops is the length of the chain of
	// messages that led to it, and at is the time of its cause. An error faults the sender.
	Messages interface {
		Send(e events.Event, hops uint64, at int64) error
		Broadcast(e events.Event, hops uint64, at int64) error
	}
}

// An Outbox holds what steps have sent to the game, until the caller takes it.
type Outbox struct {
	Commands []events.Command
	// Bytes is the size of the data in Commands.
	Bytes int
	Live  []LiveMessage
	// Unsent are the ids of requests that have not reached the game, so their timeouts wait.
	Unsent map[string]struct{}
}

// A LiveMessage is traffic of a [nodes.Resident], such as a zone's intents. It is
// not saved, and need not wait for a commit.
type LiveMessage struct {
	Owner events.Owner
	Data  []byte
}

// issue gives an id to a command that is known to be sendable, and queues it.
func (env *Env) issue(cmd events.Command) events.Command {
	if cmd.ID = env.Globals.NextID(); cmd.At.IsZero() {
		cmd.At = env.Globals.Now()
	}
	env.Outbox.Commands = append(env.Outbox.Commands, cmd)
	env.Outbox.Bytes += len(cmd.Data)
	return cmd
}

// cancel tells the game that a request no longer needs its reply.
func (env *Env) cancel(o events.Owner, tree, request string) {
	env.issue(events.Command{Owner: o, Name: events.RequestCancelled, Tree: tree, Data: MustBody(events.Data{"id": request})})
}

// brief makes any text short and valid enough to send.
func brief(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), 1024)], "\uFFFD")
}

// MustBody encodes the core's own data, which holds only numbers and short,
// valid strings.
func MustBody(data events.Data) events.Body {
	body, err := data.Body()
	if err != nil {
		panic(err)
	}
	return body
}
