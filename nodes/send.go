package nodes

import (
	"errors"

	"github.com/throughline-engine/throughline/events"
)

// Send gives another owner an event, with data as in [Emit], and succeeds. It
// arrives after this step, once, with From set. to may be [To], or the Get of a
// variable.
func Send(id string, to func(Context) events.Owner, event string, data events.Data) Node {
	m := newMessage(event, data)
	spec := &Spec{
		Kind: "send", ID: id, Effect: true, Sends: m.hints(),
		Err: errors.Join(m.err, needFunc(to == nil)), Source: Caller(),
	}
	describe := func() Description {
		d := m.describe("Send " + event + " to " + Plain(to))
		d.Code = append(d.Code, CodeOf(to)...)
		return d
	}
	return action{described{spec}, describe, func(f Frame) Status {
		f.Send(to(f), event, m.data(f))
		return Success
	}}
}

// To addresses a [Send] to one fixed owner.
func To(owner events.Owner) func(Context) events.Owner {
	return Worded(string(owner), func(Context) events.Owner { return owner })
}

// Raise gives the tree's own owner an event, with data as in [Emit], and succeeds. It
// arrives later in the same step.
func Raise(id, event string, data events.Data) Node {
	m := newMessage(event, data)
	spec := &Spec{Kind: "raise", ID: id, Effect: true, Sends: m.hints(), Err: m.err, Source: Caller()}
	describe := func() Description { return m.describe("Raise the event " + event) }
	return action{described{spec}, describe, func(f Frame) Status {
		f.Raise(event, m.data(f))
		return Success
	}}
}
