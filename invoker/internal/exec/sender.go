package exec

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/throughline-engine/throughline/events"
)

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
	cmd.Owner, cmd.Tree, cmd.At = s.owner.Name, "", s.content.Now()
	if s.Instance != nil {
		cmd.Tree = s.Instance.Tree.Name
		if cmd.Name == events.RewardGrant && cmd.Key == "" {
			cmd.Key = s.RewardKey()
		}
	}
	return s.env.issue(cmd)
}

// RewardKey is owner/tree/node/run, with #n after it from a node's second
// reward in one run.
func (s *sender) RewardKey() string {
	s.touch()
	id := s.Def().FullID
	nth := s.Instance.Rewards.Get(id).Int() + 1
	s.Instance.Rewards.Set(id, events.Int(nth))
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
	if err := s.env.Messages.Send(s.compose(to, name, data), s.hops+1); err != nil {
		abort(err)
	}
}

func (s *sender) Broadcast(name string, data events.Data) {
	if err := s.env.Messages.Broadcast(s.compose("", name, data), s.hops+1); err != nil {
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
