package world

import (
	"errors"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

func (s *step) Request(cmd events.Command, timeout time.Duration) events.Command {
	s.saved()
	if s.def().listener == nil {
		s.Abort(errors.New("makes a request but has no HandleEvent method"))
	}
	s.cancelRequest()
	s.clearTimer()
	for supervisor := range s.supervisors {
		if !supervisor.MayRequest(s) {
			return events.Command{}
		}
	}
	if timeout != 0 {
		s.Lap() // the game cannot have been asked before now
		s.After(timeout)
	}
	cmd.Request = true
	cmd = s.issue(cmd)
	s.saved().more().request = cmd.ID
	if s.inv.keys.source != nil {
		s.inv.Unsent(cmd)
	}
	return cmd
}

func (s *step) clearTimer() {
	if f := s.in.frame(s.node); f.rare != nil {
		f.rare.timer = record.Timer{}
		s.retimed = true
	}
}

// cancelRequest gives up the current node's open request, if it has one.
func (s *step) cancelRequest() {
	f := s.in.frame(s.node)
	if f.rare == nil || f.rare.request == "" {
		return
	}
	s.inv.cancel(s.owner.name, s.in.tree.Name, f.rare.request)
	s.endRequest()
}

func (s *step) endRequest() {
	s.in.frame(s.node).rare.request = ""
	for supervisor := range s.supervisors {
		supervisor.RequestEnded(s)
	}
}

// supervisors yields those above the current node, nearest first.
func (s *step) supervisors(yield func(nodes.Supervisor) bool) {
	for up := s.def().parent; up != nobody; up = s.in.tree.nodes[up].parent {
		if supervisor, ok := s.in.tree.nodes[up].impl.(nodes.Supervisor); ok && !yield(supervisor) {
			return
		}
	}
}

// requester finds the node that waits for the reply to a command.
func (o *owner) requester(id string) (at position, open bool) {
	for _, in := range o.trees {
		for i := range in.frames {
			if f := &in.frames[i]; f.rare != nil && f.rare.request == id && id != "" {
				return position{in, f.node}, true
			}
		}
	}
	return position{}, false
}

func (s *step) reply(e events.Event) error {
	to, err := events.Field[string](e.Data, "to")
	if err != nil {
		return err
	}
	if _, err := events.Field[bool](e.Data, "ok"); err != nil {
		return err
	}
	if at, open := s.owner.requester(to); open {
		s.resume(at, func(s *step) nodes.Status {
			s.touch()
			s.endRequest()
			s.clearTimer()
			return s.give()
		})
	}
	return nil
}

// Unsent holds back the timeout of a request until [World.Sent]. A host calls
// it at start-up for the requests left in its outbox; new ones are held anyway.
func (inv *World) Unsent(request events.Command) { inv.unsent[request.ID] = struct{}{} }

// Sent tells an Invoker with a Source when a request reached the game, which is
// when its timeout starts.
func (inv *World) Sent(request events.Command, at time.Time) error {
	delete(inv.unsent, request.ID)
	o, err := inv.peek(request.Owner, staying)
	if err != nil {
		return err
	}
	waiter, open := o.requester(request.ID)
	if !open {
		return nil
	}
	t := &waiter.in.frame(waiter.node).rare.timer
	if late := at.UnixNano() - inv.world.Offset - t.Since; t.Due != 0 && !t.Play && late > 0 {
		t.Since += late
		t.Due += late
		inv.markDirty(o)
		inv.indexTimers(o)
	}
	return nil
}
