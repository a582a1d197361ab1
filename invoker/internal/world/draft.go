package world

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
	// stored says that a step changed a variable, read that it found one of the owner's
	// set, and overwrote that it replaced the value of one. Renames count for none.
	stored, read, overwrote bool
	renaming                bool
	// migrated is the owner's, and again says that its variables have been through the
	// step that is running, which must then leave them alone.
	migrated *versions
	again    bool
	// inUse, if set, has ids that no step may rename, since it may have done so before.
	inUse *shape
	// followed are memories to rename with their nodes, when an edit is being checked.
	followed []earlierMemory
}

// A move leaves a saved node for another.
type move struct{ from, to string }

func newDraft(o *owner, saved *record.Tree, was *shape) *draft {
	d := &draft{owner: o.name, vars: slices.Clone(o.vars), Tree: *saved, was: was, migrated: o.migrated}
	d.Rewards, d.Nodes = slices.Clone(d.Rewards), slices.Clone(d.Nodes)
	d.Nodes[0].Board = slices.Clone(d.Nodes[0].Board)
	return d
}

// migrate runs the steps from the draft's version up to t's. A retired save goes on
// through them, since its clean-up is found by today's ids.
func (d *draft) migrate(t *tree) error {
	d.Name, d.onRename = t.Name, t.OnRename
	for _, m := range t.migrations {
		d.again = m.From < d.migrated.of(t.Name)
		for i := 0; m.From >= d.Version && i < len(m.Steps); i++ {
			if err := d.run(m.Steps[i]); err != nil {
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

// cutID reports whether an id is outer, or lies in the subtree of that id, and returns the rest.
func cutID(id, outer string) (rest string, inside bool) {
	rest, ok := strings.CutPrefix(id, outer)
	return rest, ok && outer != "" && (rest == "" || rest[0] == '/')
}

func (d *draft) RenameNode(from, to string) {
	if from == "" || from == to {
		return
	}
	if d.inUse != nil && d.inUse.byID[from] != 0 {
		return
	}
	// The nodes of a subtree go with it.
	rename := func(id *string) bool {
		rest, inside := cutID(*id, from)
		if inside {
			*id = to + rest
		}
		return inside
	}
	was := *d.was
	was.Nodes, was.byID = slices.Clone(was.Nodes), maps.Clone(was.byID)
	// Owners may remember a node that the saved shape no longer had.
	renamed := []string{from}
	for i := range was.Nodes {
		old := was.Nodes[i].ID
		if !rename(&was.Nodes[i].ID) {
			continue
		}
		id := was.Nodes[i].ID
		if _, taken := was.byID[id]; taken {
			panic(fmt.Sprintf("rename %q: the saved version has a node %q too; rename that one first", old, id))
		}
		delete(was.byID, old)
		if was.byID[id] = i; old != from {
			renamed = append(renamed, old)
		}
	}
	d.was = &was
	(*vars)(&d.Rewards).carry(from, to)
	d.vars.carry(memoryName(d.Name, from), memoryName(d.Name, to))
	d.renaming = true
	for i := 0; d.onRename != nil && i < len(renamed); i++ {
		d.onRename(d, renamed[i], to+renamed[i][len(from):])
	}
	d.renaming = false
	for i := range d.Nodes {
		rename(&d.Nodes[i].ID)
	}
	for i := range d.moves {
		rename(&d.moves[i].from)
		rename(&d.moves[i].to)
	}
	for i := range d.followed {
		if rename(&d.followed[i].node) {
			d.followed[i].renamedBy = d.Version
		}
	}
}

func (d *draft) place(place nodes.Place) *vars {
	if place == nodes.OwnerState {
		return &d.vars
	}
	return (*vars)(&d.Nodes[0].Board)
}

func (d *draft) Load(place nodes.Place, name string) events.Value {
	v := d.place(place).get(name)
	if place == nodes.OwnerState && !d.renaming {
		if d.again {
			return events.Value{}
		}
		d.read = d.read || !v.IsNil()
	}
	return v
}

func (d *draft) Store(place nodes.Place, name string, v events.Value) {
	if err := v.Validate(); err != nil {
		panic(fmt.Sprintf("set variable %q: %v", name, err))
	}
	if old := d.place(place).get(name); !d.renaming && !v.Equal(old) {
		if d.again && place == nodes.OwnerState {
			return
		}
		d.stored, d.overwrote = true, d.overwrote || !old.IsNil() && !v.IsNil()
	}
	d.place(place).set(name, v)
}

// carry renames what is kept under a node's id, and under the ids of its subtree. What is
// under a new name already stays, and an object there gains the old one's fields.
func (vs *vars) carry(from, to string) {
	for _, v := range slices.Clone(*vs) {
		rest, inside := cutID(v.Name, from)
		if !inside || vs.rename(v.Name, to+rest) || vs.get(to+rest).Kind() != events.KindMap {
			continue
		}
		for field, value := range v.Value.Fields() {
			vs.set(to+rest, vs.get(to+rest).With(field, value))
		}
		vs.set(v.Name, events.Value{})
	}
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
