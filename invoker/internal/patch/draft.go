package patch

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A draft is a copy of a saved tree, and of its owner's variables, that migrations edit as a
// [nodes.Save]. It is thrown away unless it can then be placed on the current definition.
type draft struct {
	owner events.Owner
	vars  state.Vars
	// renamedVars have been renamed in vars already, though an older migration uses their former names.
	renamedVars []nodes.VarSpec
	record.Tree
	// was is the shape that the tree was saved under. Renames apply to it too.
	was *catalog.Shape

	// These fields record what the migrations asked for.
	moves                      []move
	Restarts, Retires, trusted bool
	// SkipsEffects says that the restart is a restartable tree's own, which repeats no effect.
	SkipsEffects bool
	// From is where that restart begins.
	From Spot
	// guessed holds the revised ids that [draft.followNeighbours] could tie to no saved node.
	guessed map[string]bool

	onRename func(s nodes.Save, from, to string)
	// stored says that a step changed a variable, read that it found one of the owner's set,
	// and overwrote that it replaced a value. What happens while renaming counts for none.
	stored, read, overwrote bool
	renaming                bool
	// migrated says which migrations the owner's variables have been through. If they include
	// the one that is running, again is set, and it must leave those variables alone.
	migrated *state.Versions
	again    bool
	// inUse, if set, has ids that no step may rename, since the step may have run before.
	inUse *catalog.Shape
	// followed are memories to rename with their nodes, when an edit is being checked.
	followed []earlierMemory
}

// A move leaves a saved node for another.
type move struct{ from, to string }

func newDraft(o *state.Owner, saved *record.Tree, was *catalog.Shape, renamedVars []nodes.VarSpec) *draft {
	d := &draft{owner: o.Name, vars: o.CopyVars(), renamedVars: renamedVars, Tree: *saved, was: was, migrated: o.Migrated}
	d.Rewards, d.Nodes = slices.Clone(d.Rewards), slices.Clone(d.Nodes)
	d.Nodes[0].Board = slices.Clone(d.Nodes[0].Board)
	return d
}

// draftWithoutRun returns the draft of an owner who is not running t. It is at no node, and
// has an empty blackboard.
func draftWithoutRun(o *state.Owner, t *catalog.Tree, renamedVars []nodes.VarSpec) *draft {
	d := newDraft(o, &record.Tree{Name: t.Name, Nodes: []record.Node{{}}}, &catalog.Shape{ByID: map[string]int{}}, renamedVars)
	d.onRename = t.OnRename
	return d
}

// migrate runs the steps from the draft's version up to t's. A retired save goes through the
// later ones too, because the nodes that must exit are found by their current ids.
func (d *draft) migrate(t *catalog.Tree) error {
	d.Name, d.onRename = t.Name, t.OnRename
	for _, m := range t.Migrations {
		d.again = m.From < d.migrated.Of(t.Name)
		for i := 0; m.From >= d.Version && i < len(m.Steps); i++ {
			if err := d.run(m.Steps[i]); err != nil {
				return fmt.Errorf("migrate from version %d: %w", m.From, err)
			}
		}
	}
	return nil
}

func (d *draft) run(step nodes.MigrationStep) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("a migration panicked: %v", p)
		}
	}()
	return step(d)
}

// runAll runs the steps from a version on. It skips any that fail, as is done for an owner
// who is not running the tree.
func (d *draft) runAll(t *catalog.Tree, from uint64) {
	for _, m := range t.Migrations {
		d.Version = m.From + 1
		for i := 0; m.From >= from && i < len(m.Steps); i++ {
			_ = d.run(m.Steps[i])
		}
	}
}

// followRevisions renames the nodes whose ids an edit has revised: see [nodes.TreeSpec].
func (d *draft) followRevisions(t *catalog.Tree) {
	if !t.Restartable {
		return
	}
	type family struct{ kind, stem string }
	added := map[family][]string{}
	for _, n := range t.Shape.Nodes {
		if stem, _, revised := strings.Cut(n.ID, "~"); revised && d.was.ByID[n.ID] == 0 {
			added[family{n.Kind, stem}] = append(added[family{n.Kind, stem}], n.ID)
		}
	}
	for i := range d.was.Nodes {
		n := d.was.Nodes[i]
		stem, _, revised := strings.Cut(n.ID, "~")
		if f := (family{n.Kind, stem}); revised && t.Shape.ByID[n.ID] == 0 && len(added[f]) > 0 {
			d.RenameNode(n.ID, added[f][0])
			added[f] = added[f][1:]
		}
	}
}

// mayStartAgain reports whether the run may begin another attempt. A run that began before
// its tree was restartable has not counted its effects, and where a migration has given the save
// a place, that place is at fault.
func (d *draft) mayStartAgain(t *catalog.Tree) bool {
	counted := !state.Vars(d.Nodes[0].Board).Get(state.AttemptVar).IsNil()
	return t.Restartable && counted && !d.Restarts && !d.Retires && len(d.moves) == 0
}

func (d *draft) Owner() events.Owner { return d.owner }
func (d *draft) Restart()            { d.Restarts = true }
func (d *draft) Retire()             { d.Retires = true }
func (d *draft) TrustOrder()         { d.trusted = true }

func (d *draft) saved(id string) bool {
	return slices.ContainsFunc(d.Nodes, func(n record.Node) bool { return n.ID == id })
}

// leaving reports whether a move takes the save out of a saved node.
func (d *draft) leaving(id string) bool {
	return d.Restarts || d.Retires || slices.ContainsFunc(d.moves, func(m move) bool {
		return d.was.Contains(d.was.ByID[m.from], d.was.ByID[id])
	})
}

func (d *draft) At(id string) bool {
	return d.saved(id) && !d.leaving(id) || !d.Restarts && slices.ContainsFunc(d.moves, func(m move) bool { return m.to == id })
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
	if d.inUse != nil && d.inUse.ByID[from] != 0 {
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
	was.Nodes, was.ByID = slices.Clone(was.Nodes), maps.Clone(was.ByID)
	// Owners may remember a node that the saved shape no longer had.
	renamed := []string{from}
	for i := range was.Nodes {
		old := was.Nodes[i].ID
		if !rename(&was.Nodes[i].ID) {
			continue
		}
		id := was.Nodes[i].ID
		if _, taken := was.ByID[id]; taken {
			panic(fmt.Sprintf("rename %q: the saved version has a node %q too; rename that one first", old, id))
		}
		delete(was.ByID, old)
		if was.ByID[id] = i; old != from {
			renamed = append(renamed, old)
		}
	}
	d.was = &was
	carry((*state.Vars)(&d.Rewards), from, to)
	for _, prefix := range []string{state.RanPrefix, state.RanBeforePrefix} {
		carry((*state.Vars)(&d.Nodes[0].Board), prefix+from, prefix+to)
	}
	carry(&d.vars, state.MemoryName(d.Name, from), state.MemoryName(d.Name, to))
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

// find returns where a variable is kept, and under what name.
func (d *draft) find(place nodes.Place, name string) (*state.Vars, string) {
	if place == nodes.WorldState {
		panic(fmt.Sprintf("%q is a world variable, which is no part of an owner's save", name))
	}
	if place != nodes.OwnerState {
		return (*state.Vars)(&d.Nodes[0].Board), name
	}
	for _, v := range d.renamedVars {
		if slices.Contains(v.Formerly, name) {
			return &d.vars, v.Name
		}
	}
	return &d.vars, name
}

func (d *draft) Load(place nodes.Place, name string) events.Value {
	vars, name := d.find(place, name)
	v := vars.Get(name)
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
	vars, name := d.find(place, name)
	if old := vars.Get(name); !d.renaming && !v.Equal(old) {
		if d.again && place == nodes.OwnerState {
			return
		}
		d.stored, d.overwrote = true, d.overwrote || !old.IsNil() && !v.IsNil()
	}
	vars.Set(name, v)
}

// carry renames what is kept under a node's id, and under the ids of its subtree. What is
// under a new name already stays, and an object there gains the old one's fields.
func carry(vs *state.Vars, from, to string) {
	for _, v := range slices.Clone(*vs) {
		rest, inside := cutID(v.Name, from)
		if !inside || vs.Rename(v.Name, to+rest) || vs.Get(to+rest).Kind() != events.KindMap {
			continue
		}
		for field, value := range v.Value.Fields() {
			vs.Set(to+rest, vs.Get(to+rest).With(field, value))
		}
		vs.Set(v.Name, events.Value{})
	}
}
