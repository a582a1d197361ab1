package dialog

import (
	"errors"
	"maps"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// Reward sends reward.grant, with data as in [nodes.Emit], and succeeds. A player is paid the
// reward of one name only once, however many steps have it and whatever is edited around them.
// A patch that changes the name is refused: see [nodes.SharedMemory].
func Reward(id, name string, data events.Data) nodes.Node {
	read, err := nodes.Computed(data)
	return reward{
		id: id, name: name, data: read, written: maps.Clone(data), commands: nodes.Emit(id, events.RewardGrant, data).Spec().Commands,
		err: errors.Join(err, events.ValidateName(name)), source: nodes.Caller(),
	}
}

type reward struct {
	id, name string
	data     func(nodes.Context) events.Body
	written  events.Data
	commands []nodes.Hint
	err      error
	source   nodes.Source
}

func (r reward) Spec() nodes.Spec {
	return nodes.Spec{
		Kind: "dialog_reward", ID: r.id, Effect: true, Commands: r.commands, Err: r.err, Source: r.source,
		Shared: []nodes.SharedMemory{{Kind: "reward", Names: []string{r.name}}},
	}
}

// PaidOnceAs returns the reward's name, and whether the owner has had it. The Invoker reaches it
// by type assertion.
func (r reward) PaidOnceAs(c nodes.Context) (name string, paid bool) {
	return r.name, c.Load(nodes.OwnerState, paidPrefix+r.name).Bool()
}

func (r reward) Init(f nodes.Frame) nodes.Status {
	if f.Subject() != nil {
		f.Abort(errors.New("pays a player, so it cannot be in a brain"))
	}
	if paid := paidPrefix + r.name; !f.Load(nodes.OwnerState, paid).Bool() {
		f.Issue(events.Command{Name: events.RewardGrant, Key: string(f.Owner()) + "/dialog/" + r.name, Data: r.data(f)})
		f.Store(nodes.OwnerState, paid, events.Bool(true))
	}
	return nodes.Success
}
