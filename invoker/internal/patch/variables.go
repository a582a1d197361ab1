package patch

import (
	"fmt"
	"maps"

	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// This file migrates an owner's variables where no running save does: for a tree that has
// ended, or that the owner never ran.

// migrateOwner runs before the owner's saves are patched, and reports whether it changed anything.
func (p *Patcher) migrateOwner(o *state.Owner, saves []record.Tree, report func(Result)) (dirty bool) {
	if o.Migrated == p.History.Latest {
		return false
	}
	for _, t := range p.History.migrated {
		end, running := savedVersion(p.catalog, saves, t)
		ran := running || o.LastRun(t.Name).Run > 0
		changed := false
		for _, m := range t.Migrations {
			if m.From < o.Migrated.Of(t.Name) || m.From >= end {
				continue
			}
			// A run that began under a later version may have written the variables in their new form.
			maybeDone := running || m.From < p.History.untracked[t.Name]
			for _, step := range m.Steps {
				stored, err := migrateVars(o, t, step, ran, maybeDone)
				if changed = changed || stored; err != nil {
					err = fmt.Errorf("migrate from version %d: %w", m.From, err)
					p.logger.Error("skipped a migration step", "owner", o.Name, "tree", t.Name, "err", err)
					report(Result{
						Tree: t.Name, Outcome: Stuck, Skipped: true, Reason: "a step is skipped for an owner with no run: " + err.Error(),
					})
				}
			}
		}
		dirty = dirty || changed
		if changed && !running {
			report(Result{Tree: t.Name, Outcome: Migrated})
		}
	}
	return dirty
}

// savedVersion returns the version of t's save, if there is one, or else the current version.
func savedVersion(c *catalog.Catalog, saves []record.Tree, t *catalog.Tree) (version uint64, found bool) {
	for i := range saves {
		if c.Successor(saves[i].Name) == t.Name {
			return saves[i].Version, true
		}
	}
	return t.Version, false
}

// noteMigrated runs after the owner's saves are patched. A save that is set aside has its
// migrations still to come. Versions never go down, so no migration runs again after a rollback.
func (p *Patcher) noteMigrated(o *state.Owner) {
	h := p.History
	if o.Migrated == h.Latest || h.Latest == nil {
		return
	}
	byTree := map[string]uint64{}
	if o.Migrated != nil {
		maps.Copy(byTree, o.Migrated.ByTree)
	}
	for _, t := range h.migrated {
		reached, _ := savedVersion(p.catalog, o.Aside(), t)
		byTree[t.Name] = max(byTree[t.Name], min(reached, h.Latest.Of(t.Name)))
	}
	if o.Migrated = h.Latest; !maps.Equal(byTree, h.Latest.ByTree) {
		o.Migrated = h.note(p.keys, byTree)
	}
}

// migrateVars runs one step on an owner's variables, and reports whether it changed any.
// maybeDone says that they may be in the step's new form already.
func migrateVars(o *state.Owner, t *catalog.Tree, step nodes.MigrationStep, ran, maybeDone bool) (changed bool, err error) {
	attempt := func(from state.Vars) (*draft, error) {
		d := draftWithoutRun(&state.Owner{Name: o.Name, Vars: from}, t)
		if maybeDone {
			d.inUse = t.Shape
		}
		return d, d.run(step)
	}
	d, err := attempt(o.Vars)
	switch {
	case err != nil && d.read && !maybeDone:
		return false, err
	case err != nil, // it needs a running tree, or has run before
		d.vars.Equal(o.Vars),
		len(d.Nodes[0].Board) > 0,   // it moves a value to a blackboard, and there is none
		!ran && d.stored && !d.read, // it would grant something to an owner who never ran the tree
		maybeDone && d.overwrote:    // the newer value would be lost
		return false, nil
	}
	if maybeDone {
		// Only a step that leaves its own result alone is safe to run a second time.
		if again, err := attempt(d.vars); err == nil && !again.vars.Equal(d.vars) {
			return false, nil
		}
	}
	o.Vars = d.vars
	return true, nil
}

// versionsByName indexes a saved list by the current names of its trees.
func versionsByName(c *catalog.Catalog, list []record.TreeVersion) map[string]uint64 {
	byTree := map[string]uint64{}
	for _, v := range list {
		if name := c.Successor(v.Tree); name != "" {
			byTree[name] = max(byTree[name], v.Version)
		}
	}
	return byTree
}

// ImportVersions returns the shared list for the versions of an imported owner.
func (p *Patcher) ImportVersions(list []record.TreeVersion) *state.Versions {
	return p.History.note(p.keys, versionsByName(p.catalog, list))
}

// versionsOf returns the list that a record refers to.
func (p *Patcher) versionsOf(id uint64) (*state.Versions, error) {
	if v := p.History.lists[id]; v != nil || id == 0 {
		return v, nil
	}
	data, err := p.keys.Get(record.VersionsKey(id))
	if err != nil {
		return nil, err
	}
	list, err := record.DecodeVersions(data)
	if err != nil {
		return nil, err
	}
	p.History.lists[id] = &state.Versions{ID: id, ByTree: versionsByName(p.catalog, list)}
	return p.History.lists[id], nil
}
