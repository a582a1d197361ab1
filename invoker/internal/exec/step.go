package exec

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/invoker/internal/trace"
	"github.com/throughline-engine/throughline/nodes"
)

// stepBudget is how many nodes one tree may enter, and commands and events it may send, in one
// step. A tree that goes over it fails, and nothing else stops.
const stepBudget = 10_000

// A step is the state that its parts share while it runs.
type step struct {
	env    *Env
	runner *Runner
	owner  *state.Owner
	// actor is nil except on the inner step.
	actor *actor
	cursor

	// cause is the event being handled, and hops counts the messages that led to it.
	cause events.Event
	hops  uint64
	// now is the world's clock, or ahead of it for a resident.
	now int64
	// origin is the time from which the step's timers count. It is behind the clock when a
	// timer or broadcast is taken late, so that the waits which follow end when they would
	// have with no outage.
	origin int64
	// touches counts changes, to tell whether a call made any.
	touches uint64
	// readOnly is set while content may look but not change, as in a query.
	readOnly bool
	// observer is nil unless a tool is observing.
	observer Observer

	access     accessLog
	follow     followLog
	budget     budget
	dispatcher dispatcher
	walker     walker
	waiter     waiter
	content    *content
}

// A cursor is where content is running. It has no instance while an extension runs.
type cursor struct {
	state.Position
	// jumps have been asked for and not yet made.
	jumps []jump
	// toward is the target of the jump that is being made, or the root for none.
	toward int32
	// wrapping is the node that a patch has put around a running one, during its Init.
	wrapping int32
	// passing is the node after which a patch has a run go on, or the root for none.
	passing int32
	// pending says that a patch has left a node, and has yet to enter its replacement.
	pending bool
}

// A budget counts actions by tree, with one more account for the extensions.
type budget struct {
	// serial numbers the steps, so that accounts need no clearing between them.
	serial   uint64
	accounts []account
}

type account struct {
	serial uint64
	used   int
}

// of returns the account of an instance's tree, or that of the extensions for nil.
func (b *budget) of(in *state.Instance) *account {
	a := &b.accounts[len(b.accounts)-1]
	if in != nil {
		a = &b.accounts[in.Tree.Index]
	}
	if a.serial != b.serial {
		*a = account{serial: b.serial}
	}
	return a
}

func (s *step) init(r *Runner) {
	s.env, s.runner = r.env, r
	s.budget.accounts = make([]account, len(r.env.Catalog.Trees)+1)
	s.dispatcher.step, s.walker.step, s.waiter.step = s, s, s
	s.content = &content{context{s, rand.New(randomSource{s})}, sender{s}, frame{s}, &s.waiter, scope{s}}
}

func (s *step) begin(o *state.Owner, hops uint64, origin int64) *step {
	s.owner, s.hops, s.origin, s.cause = o, hops, origin, events.Event{}
	s.now = max(origin, s.env.Globals.Clock)
	s.budget.serial++
	s.access.changed = s.access.changed[:0]
	return s
}

// end runs what the step raised, and leaves the owner ready to be saved.
func (s *step) end() {
	if s.dispatcher.drain(); s.follow.wanted {
		s.runFollowers()
	}
	s.owner.Trees = slices.DeleteFunc(s.owner.Trees, (*state.Instance).Ended)
	if s.waiter.retimed && s.actor == nil {
		s.waiter.retimed = false
		s.env.Timers.Index(s.owner)
	}
}

// spend pays for one action that a loop could repeat without end.
func (s *step) spend() {
	account := s.budget.of(s.Instance)
	if account.used++; account.used > stepBudget {
		abort(fmt.Errorf("over the budget of %d actions in one step: look for a loop that never waits", stepBudget))
	}
	s.touch()
}

// touch must come before any change to what is saved for the owner.
func (s *step) touch() {
	if s.readOnly {
		abort(errors.New("a query may only read"))
	}
	if s.Instance != nil {
		s.owner.Touch(s.Instance)
		s.follow.note(s.Instance.Tree.Name)
	}
	if s.touches++; !s.owner.Dirty {
		s.env.Owners.MarkDirty(s.owner)
	}
}

// replacing accounts for the memory of a value that is stored in place of another.
func (s *step) replacing(old, v events.Value) {
	if grown := state.Measure(v) - state.Measure(old); grown > 0 && !s.owner.IsActor {
		s.env.Owners.Grow(s.owner, grown)
	}
}

// activeFrame returns the current node's frame, for a change that Exit may not make.
func (s *step) activeFrame() *state.Frame {
	s.needTree("nodes")
	s.touch()
	f := s.Frame()
	if f.Exiting {
		abort(errors.New("cannot start anything while it exits"))
	}
	return f
}

// savedFrame is activeFrame for a change that must outlast a restart.
func (s *step) savedFrame() *state.Frame {
	f := s.activeFrame()
	if s.Def().FullID == "" {
		abort(errors.New("keeps state, so it needs an id"))
	}
	return f
}

func (s *step) needTree(what string) {
	if s.Instance == nil {
		abort(fmt.Errorf("only a running tree has %s", what))
	}
}

// path is that of the running node, or empty for an extension.
func (s *step) path() string {
	if s.Instance == nil {
		return ""
	}
	return s.Def().Path
}

// trace reports something at the current node, if anyone wants more than faults. A Trace is
// large, so none is built otherwise.
func (s *step) trace(kind trace.Kind) {
	if s.env.Tracer.Verbose {
		s.emitTrace(trace.Trace{Kind: kind})
	}
}

func (s *step) emitTrace(t trace.Trace) {
	t.Owner, t.Event = s.owner.Name, s.cause
	t.Tree, t.Path = s.content.Tree(), s.path()
	s.env.Tracer.Emit(t)
}

// abort unwinds content that cannot go on. The panic never leaves this package.
func abort(err error) { panic(trace.Abort{Err: err}) }

// fault reports a recovered panic under the current node's path.
func (s *step) fault(p any) error {
	t := trace.Recovered(p)
	s.emitTrace(t)
	if s.Instance == nil {
		return t.Err
	}
	return fmt.Errorf("%s: %w", s.Def().Path, t.Err)
}

// runExtension runs code that belongs to no tree, and turns its panic into an error.
func (s *step) runExtension(run func() error) (err error) {
	caller := s.cursor
	defer func() {
		if p := recover(); p != nil {
			err = s.fault(p)
		}
		s.cursor = caller
	}()
	s.cursor = cursor{}
	return trace.Printable(run())
}

func (s *step) runHooks(hooks []func(nodes.Scope)) {
	for _, hook := range hooks {
		_ = s.runExtension(func() error { hook(s.content); return nil }) // runExtension reports a panic itself
	}
}
