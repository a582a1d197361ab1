package nodes

import (
	"errors"
	"maps"

	"github.com/throughline-engine/throughline/events"
)

// Emit sends a command to the game and succeeds. A member of data may be a
// [Var] or a func(Context) any, which is read each time the node runs.
func Emit(id, command string, data events.Data) Node {
	m := newMessage(command, data)
	spec := &Spec{Kind: "emit", ID: id, Effect: true, Commands: m.hints(), Err: m.err, Source: Caller()}
	describe := func() Description {
		if command == events.RewardGrant {
			return m.describe("Reward")
		}
		return m.describe("Tell the game " + command)
	}
	return action{described{spec}, describe, func(f Frame) Status {
		f.Issue(m.command(f))
		return Success
	}}
}

// A message is a name with data that is checked when it is defined, and
// encoded then too unless it has members to read later.
type message struct {
	name string
	template
}

func newMessage(name string, data events.Data) message {
	t := newTemplate(data)
	t.err = errors.Join(events.ValidateName(name), t.err)
	return message{name: name, template: t}
}

// hints describes the message for a [Spec].
func (m *message) hints() []Hint {
	data := maps.Clone(m.fixed)
	for name := range m.computed {
		data[name] = nil
	}
	return []Hint{{Name: m.name, Data: data}}
}

func (m *message) command(c Context) events.Command {
	return events.Command{Name: m.name, Data: m.body(c)}
}
