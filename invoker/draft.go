package invoker

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A draft is a copy of a saved tree, and of its owner's variables, for migrations to
// edit. Nothing comes of it unless the result fits today's definition.
type draft struct {
	owner events.Owner
	vars  vars
	record.Tree
	// was is the shape that it was saved under, with ids renamed as its own are.
	was *shape

	moves                    []move
	restart, retire, trusted bool
	onRename                 func(s nodes.Save, from, to string)
	// stored says that a variable was changed.
	stored bool
}

// A move leaves a saved node for another.
type move struct{ from, to string }

func newDraft(o *owner, saved *record.Tree, was *shape) *draft {
	d := &draft{owner: o.name, vars: slices.Clone(o.vars), Tree: *saved, was: was}
	d.Rewards, d.Nodes = slices.Clone(d.Rewards), slices.Clone(d.Nodes)
	d.Nodes[0].Board = slices.Clone(d.Nodes[0].Board)
	return d
}

// migrate runs the steps from the draft's version up to t's. A retired save goes on
// through them, since its clean-up is found by today's ids.
func (d *draft) migrate(t *tree) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("a migration panicked: %v", p)
		}
	}()
	d.Name, d.onRename = t.Name, t.OnRename
	for _, m := range t.migrations {
		for i := 0; m.From >= d.Version && i < len(m.Steps); i++ {
			if err := m.Steps[i](d); err != nil {
				return fmt.Errorf("migrate from version %d: %w", m.From, err)
			}
		}
	}
	return nil
}

func (d *draft) Owner() events.Owner { return d.owner }
func (d *draft) Restart()            { d.restart = true }
func (d *draft) Retire()             { d.retire = true }
func (d *draft) TrustOrder()         { d.trusted = true }

func (d *draft) saved(id string) bool {
	return slices.ContainsFunc(d.Nodes, func(n record.Node) bool { return n.ID == id })
}

// leaving reports whether a move takes the save out of a saved node.
func (d *draft) leaving(id string) bool {
	return d.restart || d.retire || slices.ContainsFunc(d.moves, func(m move) bool {
		return d.was.contains(d.was.byID[m.from], d.was.byID[id])
	})
}

func (d *draft) At(id string) bool {
	return d.saved(id) && !d.leaving(id) || !d.restart && slices.ContainsFunc(d.moves, func(m move) bool { return m.to == id })
}

func (d *draft) MoveTo(from, to string) {
	for i := range d.moves {
		if d.moves[i].to == from {
			d.moves[i].to = to
		}
	}
	if from != "" && d.saved(from) && !d.leaving(from) {
		d.moves = append(d.moves, move{from, to})
	}
}

func (d *draft) RenameNode(from, to string) {
	// The nodes of a subtree go with it.
	rename := func(id *string) {
		if rest, ok := strings.CutPrefix(*id, from); ok && from != "" && (rest == "" || rest[0] == '/') {
			*id = to + rest
		}
	}
	was := *d.was
	was.Nodes, was.byID = slices.Clone(was.Nodes), maps.Clone(was.byID)
	for i := range was.Nodes {
		old := was.Nodes[i].ID
		if rename(&was.Nodes[i].ID); was.Nodes[i].ID == old {
			continue
		}
		id := was.Nodes[i].ID
		if _, taken := was.byID[id]; taken {
			panic(fmt.Sprintf("rename %q: the saved version has a node %q too; rename that one first", old, id))
		}
		delete(was.byID, old)
		was.byID[id] = i
		(*vars)(&d.Rewards).rename(old, id)
		d.vars.rename(memoryName(d.Name, old), memoryName(d.Name, id))
		if d.onRename != nil {
			d.onRename(d, old, id)
		}
	}
	d.was = &was
	for i := range d.Nodes {
		rename(&d.Nodes[i].ID)
	}
	for i := range d.moves {
		rename(&d.moves[i].from)
		rename(&d.moves[i].to)
	}
}

func (d *draft) place(place nodes.Place) *vars {
	if place == nodes.OwnerState {
		return &d.vars
	}
	return (*vars)(&d.Nodes[0].Board)
}

func (d *draft) Load(place nodes.Place, name string) events.Value { return d.place(place).get(name) }

func (d *draft) Store(place nodes.Place, name string, v events.Value) {
	if err := v.Validate(); err != nil {
		panic(fmt.Sprintf("set variable %q: %v", name, err))
	}
	d.stored = d.stored || !v.Equal(d.Load(place, name))
	d.place(place).set(name, v)
}

// rename leaves both alone if the new name is set already.
func (vs *vars) rename(from, to string) (changed bool) {
	v := vs.get(from)
	if v.IsNil() || !vs.get(to).IsNil() {
		return false
	}
	vs.set(from, events.Value{})
	vs.set(to, v)
	return true
}
