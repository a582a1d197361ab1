package world

import (
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// This file is a step as nodes.Context.

func (s *step) Owner() events.Owner     { return s.owner.name }
func (s *step) Now() time.Time          { return s.inv.calendar(s.inv.step.now) }
func (s *step) Clock() time.Duration    { return time.Duration(s.origin) }
func (s *step) PlayTime() time.Duration { return time.Duration(s.inv.playTime(s.owner, s.origin)) }

func (s *step) Rand() *rand.Rand {
	if s.actor != nil {
		return s.actor.subject.Rand()
	}
	return s.random
}

func (s *step) Result(tree string) (nodes.Status, bool) {
	if s.observer != nil {
		s.observer.Result(s.Tree(), s.path(), tree)
	}
	return s.inv.catalog.result(s.owner, tree)
}

func (s *step) Tree() string {
	if s.in == nil {
		return ""
	}
	return s.in.tree.Name
}

func (s *step) Token() string {
	s.touch()
	return s.inv.nextID()
}

// source draws from whichever instance is running.
type source struct{ s *step }

func (r source) Uint64() uint64 {
	s := r.s
	s.needTree("random numbers")
	s.touch()
	if s.in.random == nil {
		// The seed depends on nothing that a restart or another owner could move.
		seed := fnv.New64a()
		_, _ = fmt.Fprintln(seed, s.owner.name, s.in.tree.Name, s.in.run) // a hash does not fail
		s.in.random = rand.NewPCG(seed.Sum64(), s.inv.world.Seed)
	}
	return s.in.random.Uint64()
}

func (s *step) needTree(what string) {
	if s.in == nil {
		s.Abort(fmt.Errorf("only a running tree has %s", what))
	}
}

// board returns the frame that holds a blackboard.
func (s *step) board(place nodes.Place) *frame {
	s.needTree("a blackboard")
	switch n := s.def(); {
	case place == nodes.RootBlackboard:
		return s.in.frame(root)
	case place == nodes.Blackboard:
		return s.in.frame(n.board)
	case place == nodes.ChildBlackboard && n.Scope:
		return s.in.frame(s.node)
	}
	s.Abort(errors.New("the node has no such blackboard"))
	return nil
}

func (s *step) Load(place nodes.Place, name string) events.Value {
	if s.observer != nil && place == nodes.OwnerState {
		s.observer.Variable(s.Tree(), s.path(), name) // Store comes this way too
	}
	switch {
	case place == nodes.OwnerState && s.actor != nil:
		return s.actor.subject.Load(name)
	case place == nodes.OwnerState:
		return s.owner.vars.get(name)
	}
	if f := s.board(place); f.rare != nil {
		return f.rare.board.get(name)
	}
	return events.Value{}
}

func (s *step) Store(place nodes.Place, name string, v events.Value) {
	if s.Load(place, name).Equal(v) {
		return
	}
	if err := v.Validate(); err != nil {
		s.Abort(fmt.Errorf("set variable %q: %w", name, err))
	}
	s.spend()
	s.changed = true
	switch {
	case place != nodes.OwnerState:
		s.board(place).more().board.set(name, v)
	case s.actor != nil:
		s.actor.subject.Store(name, v)
	default:
		s.owner.vars.set(name, v)
	}
}

func (s *step) Emit(name string, data events.Data) {
	s.Issue(events.Command{Name: name, Data: s.encode(name, data)})
}

func (s *step) Issue(cmd events.Command) events.Command {
	cmd.Request = false
	return s.issue(cmd)
}

func (s *step) issue(cmd events.Command) events.Command {
	s.checkSendable(cmd.Name, cmd.Data)
	if len(cmd.Key) > maxKeyBytes {
		s.Abort(fmt.Errorf("send %s: its key is over %d bytes", cmd.Name, maxKeyBytes))
	}
	cmd.Owner, cmd.Tree, cmd.At = s.owner.name, "", s.Now()
	if s.in != nil {
		cmd.Tree = s.in.tree.Name
		if cmd.Name == events.RewardGrant && cmd.Key == "" {
			cmd.Key = s.RewardKey()
		}
	}
	return s.inv.issue(cmd)
}

// RewardKey is owner/tree/node/run, with #n after it from a node's second
// reward in one run.
func (s *step) RewardKey() string {
	s.touch()
	id := s.def().id
	nth := s.in.rewards.get(id).Int() + 1
	s.in.rewards.set(id, events.Int(nth))
	key := string(s.owner.name)
	if s.actor != nil {
		key += "/" + s.actor.subject.Name()
	}
	key += "/" + s.in.tree.Name + "/" + id + "/" + strconv.FormatUint(s.in.run, 10)
	if nth > 1 {
		key += "#" + strconv.FormatInt(nth, 10)
	}
	return key
}

func (s *step) Raise(name string, data events.Data) {
	s.queue = append(s.queue, raised{event: s.compose(s.owner.name, name, data)})
}

// compose makes an event from this owner.
func (s *step) compose(to events.Owner, name string, data events.Data) events.Event {
	body := s.encode(name, data)
	s.checkSendable(name, body)
	e := events.Event{Owner: to, From: s.owner.name, Name: name, Data: body}
	if s.observer != nil {
		s.observer.Event(s.Tree(), s.path(), e)
	}
	return e
}

func (s *step) encode(name string, data events.Data) events.Body {
	body, err := data.Body()
	if err != nil {
		s.Abort(fmt.Errorf("send %.64s: %w", name, err))
	}
	return body
}

// checkSendable refuses here what would block the outbox after the commit.
func (s *step) checkSendable(name string, body events.Body) {
	if err := errors.Join(events.ValidateName(name), body.Validate()); err != nil {
		s.Abort(fmt.Errorf("send %.64s: %w", name, err))
	}
	s.spend()
	if s.actor != nil {
		s.actor.spoke = true
	}
}
