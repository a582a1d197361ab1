package world

import (
	"fmt"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// This file takes an owner's variables through the migrations that no running save takes
// them through: those of a tree that has ended, or that the owner never ran.

// migrateOwner runs before the owner's saves are patched.
func (inv *World) migrateOwner(o *owner, saves []record.Tree) {
	if o.migrated == inv.history.latest {
		return
	}
	for _, t := range inv.history.migrated {
		end, running := inv.catalog.savedVersion(saves, t)
		ran := running || o.lastRun(t.Name).Run > 0
		changed := false
		for _, m := range t.migrations {
			if m.From < o.migrated.of(t.Name) || m.From >= end {
				continue
			}
			// A run that began under a later version has written the variables in its way.
			doubtful := running || m.From < inv.history.untracked[t.Name]
			for _, step := range m.Steps {
				stored, err := migrateVars(o, t, step, ran, doubtful)
				if changed = changed || stored; err != nil {
					err = fmt.Errorf("migrate from version %d: %w", m.From, err)
					inv.logger.Error("skipped a migration step", "owner", o.name, "tree", t.Name, "err", err)
					inv.notePatched(patch.Result{
						Tree: t.Name, Outcome: patch.Stuck, Skipped: true, Reason: "a step is skipped for an owner with no run: " + err.Error(),
					})
				}
			}
		}
		if changed {
			inv.markDirty(o)
		}
		if changed && !running {
			inv.notePatched(patch.Result{Tree: t.Name, Outcome: patch.Migrated})
		}
	}
}

// savedVersion returns the version of t's save, if there is one, or else today's.
func (c *catalog) savedVersion(saves []record.Tree, t *tree) (version uint64, found bool) {
	for i := range saves {
		if c.successor(saves[i].Name) == t.Name {
			return saves[i].Version, true
		}
	}
	return t.Version, false
}

// noteMigrated runs after the owner's saves are patched. One that is set aside has its
// migrations still to come. No version goes down, so none runs again after a rollback.
func (inv *World) noteMigrated(o *owner) {
	h := inv.history
	if o.migrated == h.latest || h.latest == nil {
		return
	}
	byTree := map[string]uint64{}
	if o.migrated != nil {
		maps.Copy(byTree, o.migrated.byTree)
	}
	for _, t := range h.migrated {
		reached, _ := inv.catalog.savedVersion(o.aside(), t)
		byTree[t.Name] = max(byTree[t.Name], min(reached, h.latest.of(t.Name)))
	}
	if o.migrated = h.latest; !maps.Equal(byTree, h.latest.byTree) {
		o.migrated = h.note(&inv.keys, byTree)
	}
}

// idleDraft returns a draft that is at no node, and has an empty blackboard.
func idleDraft(o *owner, t *tree) *draft {
	d := newDraft(o, &record.Tree{Name: t.Name, Nodes: []record.Node{{}}}, &shape{byID: map[string]int{}})
	d.onRename = t.OnRename
	return d
}

func (d *draft) run(step nodes.MigrationStep) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("a migration panicked: %v", p)
		}
	}()
	return step(d)
}

// migrateVars runs one step on an owner's variables, and reports whether it changed any.
// doubtful says that they may be in the step's new form already.
func migrateVars(o *owner, t *tree, step nodes.MigrationStep, ran, doubtful bool) (changed bool, err error) {
	attempt := func(from vars) (*draft, error) {
		d := idleDraft(&owner{name: o.name, vars: from}, t)
		if doubtful {
			d.inUse = t.shape
		}
		return d, d.run(step)
	}
	d, err := attempt(o.vars)
	switch {
	case err != nil && d.read && !doubtful:
		return false, err
	case err != nil, // it wants a run, or has met its own result
		d.vars.equal(o.vars),
		len(d.Nodes[0].Board) > 0,   // it moves a value to a blackboard, and there is none
		!ran && d.stored && !d.read, // it makes up for something that the owner had no part in
		doubtful && d.overwrote:     // the newer value would be lost
		return false, nil
	}
	if doubtful {
		// Only a step that leaves its own result alone is safe to run a second time.
		if again, err := attempt(d.vars); err == nil && !again.vars.equal(d.vars) {
			return false, nil
		}
	}
	o.vars = d.vars
	return true, nil
}

func (vs vars) equal(others vars) bool {
	return slices.EqualFunc(vs, others, func(a, b record.Var) bool { return a.Name == b.Name && a.Value.Equal(b.Value) })
}
