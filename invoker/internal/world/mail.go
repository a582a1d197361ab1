package world

import (
	"fmt"

	"github.com/throughline-engine/throughline/events"
)

// A mailbox holds the messages between owners that one event or timer has
// caused. It is emptied before the Invoker returns, so a commit holds both ends
// of every message, or in a partitioned world its letter.
type mailbox []message

type message struct {
	event events.Event
	hops  uint64
}

func (s *step) Send(to events.Owner, name string, data events.Data) {
	if err := to.Validate(); err != nil {
		s.Abort(fmt.Errorf("send %.64s: %w", name, err))
	}
	e := s.compose(to, name, data)
	s.mail(e)
}

func (s *step) mail(e events.Event) {
	switch sent := uint64(len(s.inv.mail)); {
	case sent >= maxCascade:
		s.Abort(fmt.Errorf("send %s: one event has caused %d messages", e.Name, maxCascade))
	case sent*s.inv.post.fan >= maxFan:
		s.Abort(fmt.Errorf("send %s: messages that each cause several could now be over %d", e.Name, maxFan))
	}
	s.inv.mail = append(s.inv.mail, message{event: e, hops: s.nextHop(e.Name)})
}

func (s *step) nextHop(name string) uint64 {
	if s.hops >= maxHops {
		s.Abort(fmt.Errorf("send %s: %d messages have each caused the next: look for owners that answer each other for ever",
			name, maxHops))
	}
	return s.hops + 1
}

func (inv *World) deliverMail() error {
	for i := 0; i < len(inv.mail); i++ { //nolint:intrange // a delivery may send more
		m := inv.mail[i]
		if !m.event.Broadcast && m.event.Owner == inv.erased {
			continue
		}
		if inv.post.byLetter() {
			inv.write(&m)
			continue
		}
		o, err := inv.visit(m.event.Owner, staying)
		if err != nil {
			return err
		}
		inv.step.event(o, &m.event, m.hops, inv.world.Clock)
	}
	clear(inv.mail)
	inv.mail = inv.mail[:0]
	return nil
}
