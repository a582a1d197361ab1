package exec

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
)

// A content is a step as definitions see it. Package nodes documents the methods.
type content struct {
	context
	sender
	frame
	*waiter
	scope
}

// A context is the part of [nodes.Context] that reads and writes the owner's state.
type context struct {
	*step
	random *rand.Rand
}

func (c *context) Owner() events.Owner { return c.owner.Name }

func (s *step) noteClockRead() {
	s.access.untracked = true
	s.runner.ClockReads++
}

func (c *context) Now() time.Time {
	c.noteClockRead()
	return c.env.Globals.Calendar(c.runner.outer.now)
}

func (c *context) Clock() time.Duration {
	c.noteClockRead()
	return time.Duration(c.origin)
}

func (c *context) PlayTime() time.Duration {
	c.noteClockRead()
	return time.Duration(c.env.Presence.PlayTime(c.owner, c.origin))
}

func (c *context) Abort(err error) { abort(cmp.Or(err, errors.New("aborted"))) }

func (c *context) Tree() string {
	if c.Instance == nil {
		return ""
	}
	return c.Instance.Tree.Name
}

func (c *context) Subject() nodes.Subject {
	if c.actor == nil {
		return nil
	}
	return c.actor.subject
}

func (c *context) Result(tree string) (nodes.Status, bool) {
	if c.observer != nil {
		c.observer.Result(c.Tree(), c.path(), tree)
	}
	c.noteRead(tree)
	return c.owner.Result(c.env.Catalog, tree)
}

func (c *context) Token() string {
	c.touch()
	return c.env.Globals.NextID()
}

func (c *context) Rand() *rand.Rand {
	if c.actor != nil {
		return c.actor.subject.Rand()
	}
	return c.random
}

// A randomSource draws from whichever instance is running.
type randomSource struct{ *step }

func (c randomSource) Uint64() uint64 {
	c.needTree("random numbers")
	c.touch()
	run := c.Instance.EnsureRare()
	if run.Random == nil {
		// The seed depends on nothing that a restart or another owner could move.
		seed := fnv.New64a()
		_, _ = fmt.Fprintln(seed, c.owner.Name, c.Instance.Tree.Name, c.Instance.Run) // a hash does not fail
		run.Random = rand.NewPCG(seed.Sum64(), c.env.Globals.Seed)
	}
	return run.Random.Uint64()
}

// board returns the frame that holds a blackboard.
func (c *context) board(place nodes.Place) *state.Frame {
	c.needTree("a blackboard")
	switch n := c.Def(); {
	case place == nodes.RootBlackboard:
		return c.Instance.Frame(catalog.Root)
	case place == nodes.Blackboard:
		return c.Instance.Frame(n.Board)
	case place == nodes.CallerBlackboard:
		return c.Instance.Frame(c.Instance.Tree.Nodes[n.Board].Board)
	case place == nodes.ChildBlackboard && n.Scope:
		return c.Frame()
	}
	abort(errors.New("the node has no such blackboard"))
	return nil
}

func (c *context) Load(place nodes.Place, name string) events.Value {
	if c.observer != nil && place == nodes.OwnerState {
		c.observer.Variable(c.Tree(), c.path(), name) // Store comes this way too
	}
	switch {
	case place == nodes.WorldState:
		return c.loadWorld(name)
	case place == nodes.OwnerState && c.actor != nil:
		return c.actor.subject.Load(name)
	case place == nodes.OwnerState:
		c.noteRead(name)
		return c.owner.Var(name)
	}
	if f := c.board(place); f.Rare != nil {
		return f.Rare.Board.Get(name)
	}
	return events.Value{}
}

func (c *context) Store(place nodes.Place, name string, v events.Value) {
	if place == nodes.WorldState {
		c.storeWorld(name, v)
		return
	}
	old := c.Load(place, name)
	if old.Equal(v) {
		return
	}
	if err := v.Validate(); err != nil {
		abort(fmt.Errorf("set variable %q: %w", name, err))
	}
	c.spend()
	c.replacing(old, v)
	c.dispatcher.changed = true
	switch {
	case place != nodes.OwnerState:
		c.board(place).EnsureRare().Board.Set(name, v)
	case c.actor != nil:
		c.actor.subject.Store(name, v)
	default:
		c.owner.SetVar(name, v)
		c.noteChange(name)
		c.waiter.retimed = c.waiter.retimed || name == c.env.Catalog.Alarm.Variable
	}
}

// Packages nodes and quest reach the remaining methods by type assertion.

// WatchesTypes reports whether NoteType should be called.
func (c *context) WatchesTypes() bool { return c.runner.OnType != nil && c.Instance != nil }

func (c *context) NoteType(v nodes.VarSpec, value any) {
	c.runner.OnType(TypeUse{
		Tree: c.Instance.Tree.Name, Path: c.Def().Path, Variable: v, Listed: c.env.Catalog.Variables[v.Name].Type, Value: value,
	})
}

// Extension returns the one that was registered under a name, or nil.
func (c *context) Extension(name string) nodes.Extension { return c.env.Catalog.Extensions[name] }

// CalendarSteps is how far the calendar has been stepped in all. With it, package quest tells
// a step from a load, since both move Now against Clock.
func (c *context) CalendarSteps() time.Duration { return time.Duration(c.env.Globals.Stepped) }

// FollowRenames lets a handler read a message that was sent before a patch.
func (c *context) FollowRenames(tree string, renamed func(from, to string)) (successor string) {
	return patch.FollowTree(c.env.Catalog, tree, renamed)
}

// maxKeyBytes bounds a reward key that content supplies.
const maxKeyBytes = 4096

// A sender is the part of [nodes.Context] that sends commands, events and messages.
type sender struct{ *step }

func (s *sender) Emit(name string, data events.Data) {
	s.Issue(events.Command{Name: name, Data: s.encode(name, data)})
}

func (s *sender) Issue(cmd events.Command) events.Command {
	cmd.Request = false
	return s.issue(cmd)
}

func (s *sender) issue(cmd events.Command) events.Command {
	s.checkSendable(cmd.Name, cmd.Data)
	if len(cmd.Key) > maxKeyBytes {
		abort(fmt.Errorf("send %s: its key is over %d bytes", cmd.Name, maxKeyBytes))
	}
	cmd.Owner, cmd.Tree, cmd.At = s.owner.Name, s.content.Tree(), s.content.Now()
	if s.Instance != nil && cmd.Name == events.RewardGrant && cmd.Key == "" {
		cmd.Key = s.RewardKey()
	}
	if s.observer != nil {
		s.observer.Command(s.path(), cmd)
	}
	return s.env.issue(cmd)
}

// RewardKey is owner/tree/node/run, with #n after it from a node's second
// reward in one run.
func (s *sender) RewardKey() string {
	s.touch()
	id := s.Def().FullID
	nth := s.Instance.Rewards().Get(id).Int() + 1
	s.Instance.EnsureRare().Rewards.Set(id, events.Int(nth))
	key := string(s.owner.Name)
	if s.actor != nil {
		key += "/" + s.actor.subject.Name()
	}
	key += "/" + s.Instance.Tree.Name + "/" + id + "/" + strconv.FormatUint(s.Instance.Run, 10)
	if nth > 1 {
		key += "#" + strconv.FormatInt(nth, 10)
	}
	return key
}

func (s *sender) Raise(name string, data events.Data) {
	s.dispatcher.queue = append(s.dispatcher.queue, raised{event: s.compose(s.owner.Name, name, data)})
}

func (s *sender) Send(to events.Owner, name string, data events.Data) {
	if err := to.Validate(); err != nil {
		abort(fmt.Errorf("send %.64s: %w", name, err))
	}
	if err := s.env.Messages.Send(s.compose(to, name, data), s.hops+1, s.origin); err != nil {
		abort(err)
	}
}

func (s *sender) Broadcast(name string, data events.Data) {
	if err := s.env.Messages.Broadcast(s.compose("", name, data), s.hops+1, s.origin); err != nil {
		abort(err)
	}
}

// compose makes an event from this owner.
func (s *sender) compose(to events.Owner, name string, data events.Data) events.Event {
	body := s.encode(name, data)
	s.checkSendable(name, body)
	e := events.Event{Owner: to, From: s.owner.Name, Name: name, Data: body}
	if s.observer != nil {
		s.observer.Event(s.content.Tree(), s.path(), e)
	}
	return e
}

func (s *sender) encode(name string, data events.Data) events.Body {
	body, err := data.Body()
	if err != nil {
		abort(fmt.Errorf("send %.64s: %w", name, err))
	}
	return body
}

// checkSendable refuses here what would block the outbox after the commit.
func (s *sender) checkSendable(name string, body events.Body) {
	if err := errors.Join(events.ValidateName(name), body.Validate()); err != nil {
		abort(fmt.Errorf("send %.64s: %w", name, err))
	}
	s.spend()
	if s.actor != nil {
		s.actor.acted = true
	}
}
