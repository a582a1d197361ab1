package world

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

func (r *registry) AddMigration(m nodes.Migration) { r.migrations = append(r.migrations, m) }

func (r *registry) AddSuccessor(s nodes.Successor) {
	if _, again := r.successors[s.From]; again {
		r.Refuse(fmt.Errorf("%s: is renamed or retired twice", s.From))
	}
	r.successors[s.From] = s.To
}

// linkPatches gives each tree its migrations, and each former name its last.
func (r *registry) linkPatches() {
	slices.SortStableFunc(r.migrations, func(a, b nodes.Migration) int { return cmp.Compare(a.From, b.From) })
	for _, m := range r.migrations {
		switch t := r.byName[m.Tree]; {
		case t == nil:
			r.Refuse(fmt.Errorf("%s: has a migration, but no tree has this name", m.Tree))
		case m.From == 0 || m.From >= t.Version:
			r.Refuse(fmt.Errorf("%s: has a migration from version %d, but is at version %d", m.Tree, m.From, t.Version))
		case slices.ContainsFunc(m.Steps, func(s nodes.MigrationStep) bool { return s == nil }):
			r.Refuse(fmt.Errorf("%s: its migration from version %d has a nil step", m.Tree, m.From))
		default:
			t.migrations = append(t.migrations, m)
		}
	}
	for _, from := range slices.Sorted(maps.Keys(r.successors)) {
		to := from
		for range r.successors {
			to = r.successor(to)
		}
		if r.successors[from] = to; r.byName[from] != nil {
			r.Refuse(fmt.Errorf("%s: is renamed or retired, but a tree still has this name", from))
		} else if to != "" && r.byName[to] == nil {
			r.Refuse(fmt.Errorf("%s: is renamed to %q, which is no tree", from, to))
		}
	}
}

// successor returns a tree's name today, or "" if it is retired.
func (c *catalog) successor(name string) string {
	if to, changed := c.successors[name]; changed {
		return to
	}
	return name
}

// noteRenames saves the names that have been given up, and refuses definitions that use one
// of them without renaming it back: they would find nothing under it, and pay again.
func (c *catalog) noteRenames(keys *keyspace) error {
	renames := map[string]string{}
	for from, to := range c.successors {
		if to != "" {
			renames["tree "+from] = "tree " + to
		}
	}
	for _, v := range c.renamed {
		for _, former := range v.Formerly {
			renames["variable "+former] = "variable " + v.Name
		}
	}
	var undone []string
	err := keys.each(record.FormerPrefix, func(key string, value []byte) error {
		from, to := key[len(record.FormerPrefix):], string(value)
		kind, name, _ := strings.Cut(from, " ")
		switch _, listed := c.variables[name]; {
		case renames[to] == from:
			undone = append(undone, key)
		case kind == "tree" && c.byName[name] != nil, kind == "variable" && listed:
			return fmt.Errorf("the %s has become the %s in this world: define it so, or rename it back", from, to)
		}
		return nil
	})
	for _, key := range undone {
		keys.delete(key)
	}
	for from, to := range renames {
		keys.set(record.FormerPrefix+from, []byte(to))
	}
	return err
}

// followRenames brings the names of an owner's variables and results up to date.
func (c *catalog) followRenames(o *owner) (changed bool) {
	for _, v := range c.renamed {
		for _, former := range v.Formerly {
			changed = o.vars.rename(former, v.Name) || changed
		}
	}
	if len(c.successors) == 0 {
		return changed
	}
	for _, f := range slices.Clone(o.finished) {
		if to := c.successor(f.Tree); to != f.Tree && to != "" && o.lastRun(to).Run == 0 {
			o.finished = slices.DeleteFunc(o.finished, func(g record.Finished) bool { return g.Tree == f.Tree })
			o.noteFinished(record.Finished{Tree: to, Run: f.Run, Result: f.Result})
			changed = true
		}
	}
	for _, v := range slices.Clone(o.vars) {
		tree, rest, _ := strings.Cut(strings.TrimPrefix(v.Name, "$"), "/")
		if to := c.successor(tree); v.Name == memoryName(tree, rest) && to != tree && to != "" {
			changed = o.vars.rename(v.Name, memoryName(to, rest)) || changed
		}
	}
	return changed
}

// memoryName is that of a variable that belongs to a tree, and follows its renaming.
func memoryName(tree, id string) string { return "$" + tree + "/" + id }
