package nodes

import (
	"errors"

	"github.com/throughline-engine/throughline/events"
)

// Send gives another owner an event, with data as in [Emit], and succeeds. It
// arrives after this step, once, with From set. to may be [To], or the Get of a
// variable.
func Send(id string, to func(Context) events.Owner, event string, data events.Data) Node {
	return &send{id: id, to: to, message: newMessage(event, data), source: Caller()}
}

// To addresses a [Send] to one fixed owner.
func To(owner events.Owner) func(Context) events.Owner {
	return func(Context) events.Owner { return owner }
}

type send struct {
	id string
	to func(Context) events.Owner
	message
	source Source
}

func (s *send) Spec() Spec {
	return Spec{
		Kind: "send", ID: s.id, Effect: true, Sends: []Hint{{Name: s.name, Data: s.fixed}},
		Err: errors.Join(s.err, needFunc(s.to == nil)), Source: s.source,
	}
}

func (s *send) Init(f Frame) Status {
	f.Send(s.to(f), s.name, s.data(f))
	return Success
}
