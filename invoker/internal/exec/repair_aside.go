package exec

import (
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// planRevival returns a save that is set aside as a run of today's tree, in which only the root
// and the shell are active. It keeps the blackboard and the count of rewards, and loses its place.
// revive gives it to the owner, and the repair must then end it or move it to a node.
func (p *repairer) planRevival(t *catalog.Tree, index int) (in *state.Instance, revive func(), err error) {
	saved := p.owner.Aside()[index]
	if saved.Name != t.Name {
		return nil, nil, fmt.Errorf("%s is set aside under its former name %s: it needs a migration", t.Name, saved.Name)
	}
	if in, err = state.RestoreEmpty(t, &saved); err != nil {
		return nil, nil, err
	}
	top := topOf(t)
	for at := catalog.Root; at <= top; at++ {
		i := slices.IndexFunc(saved.Nodes, func(n record.Node) bool { return n.ID == t.Nodes[at].FullID })
		if i < 0 || t.Nodes[at].CheckSaved(&saved.Nodes[i]) != nil {
			return nil, nil, fmt.Errorf("%s was saved as another kind of tree: it needs a migration", t.Name)
		}
		in.Restore(at, &saved.Nodes[i])
	}
	return in, func() {
		p.touch()
		p.content.SaveCache("") // the owner's runs change, and that is not logged
		p.owner.Rare.Aside = slices.Delete(p.owner.Aside(), index, index+1)
		p.owner.Add(in)
		p.runner.FollowPauses(p.owner)
		p.owner.Relisten(p.env.Keys, &saved, in)
		p.env.Keys.Delete(record.AsideKey(p.owner.Name, saved.Name))
		p.env.Patcher.NoteShape(t)
		for _, n := range saved.Nodes {
			if _, kept := p.owner.Requester(n.Request); n.Request != "" && !kept {
				p.env.cancel(p.owner.Name, t.Name, n.Request)
			}
		}
		p.dispatcher.changed, p.waiter.retimed = true, true
	}, nil
}

// planAside plans a repair of a save that is set aside. Its nodes may be gone, so the repair
// must not depend on where it stands. A run that goes on then takes the events that it
// has kept, unless it is paused.
func (p *repairer) planAside(r *RepairOrder, t *catalog.Tree, index int) (apply func(), err error) {
	if r.Pay {
		return nil, fmt.Errorf("%s is set aside for %s, so it cannot be played: move it to a node first", t.Name, p.owner.Name)
	}
	if r.Node != "" && r.Action != "move" {
		return nil, fmt.Errorf("%s is set aside for %s, so it is at no node: move it to one, or repair it as a whole", t.Name, p.owner.Name)
	}
	if !r.hasReason() {
		return nil, fmt.Errorf("%q is set aside for %s: it needs a migration, or a repair with a reason", t.Name, p.owner.Name)
	}
	in, revive, err := p.planRevival(t, index)
	if err != nil {
		return nil, err
	}
	for _, paid := range in.Rewards() {
		if _, known := t.ByID[paid.Name]; !known && !r.PayAgain && (r.Action == "move" || r.Action == "restart") {
			return nil, fmt.Errorf("%s/%s has paid, and may lie ahead under a new id: add a migration, or ask to pay again", t.Name, paid.Name)
		}
	}
	repair, err := p.planRun(r, in)
	return func() {
		revive()
		repair()
		if in.Rare == nil || in.Paused() {
			return
		}
		kept := in.Rare.Kept
		in.Rare.Kept, in.Rare.KeptFull = nil, false
		for _, k := range kept {
			if p.dispatcher.drain(); !in.Ended() {
				p.dispatcher.redeliver(in, &events.Event{Owner: p.owner.Name, Name: k.Name, Data: k.Data, From: k.From, Broadcast: k.Broadcast})
			}
		}
	}, err
}
