package patch

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// noteRenames saves the names that have been given up, and refuses definitions that use one
// of them without renaming it back: they would find nothing under it, and pay again.
func noteRenames(c *catalog.Catalog, keys *keyspace.Keyspace) error {
	renames := map[string]string{}
	for from, to := range c.Successors {
		if to != "" {
			renames["tree "+from] = "tree " + to
		}
	}
	for _, v := range c.RenamedVars {
		for _, former := range v.Formerly {
			renames["variable "+former] = "variable " + v.Name
		}
	}
	var undone []string
	err := keys.Each(record.FormerPrefix, func(key string, value []byte) error {
		from, to := key[len(record.FormerPrefix):], string(value)
		kind, name, _ := strings.Cut(from, " ")
		switch _, listed := c.Variables[name]; {
		case renames[to] == from:
			undone = append(undone, key)
		case kind == "tree" && c.ByName[name] != nil, kind == "variable" && listed:
			return fmt.Errorf("the %s has become the %s in this world: define it so, or rename it back", from, to)
		}
		return nil
	})
	for _, key := range undone {
		keys.Delete(key)
	}
	for from, to := range renames {
		keys.Set(record.FormerPrefix+from, []byte(to))
	}
	return err
}

// renamesID returns a hash of a catalog's renames, or zero if it has none.
func renamesID(c *catalog.Catalog) uint64 {
	if len(c.Successors)+len(c.RenamedVars) == 0 {
		return 0
	}
	sum := fnv.New64a()
	_, _ = fmt.Fprintf(sum, "%q", c.Successors) // a hash does not fail, and a map prints in order
	for _, v := range c.RenamedVars {
		_, _ = fmt.Fprintf(sum, "%q%q", v.Name, v.Formerly)
	}
	return max(sum.Sum64(), 1)
}

// followRenames brings the names of an owner's variables and results up to date.
func followRenames(c *catalog.Catalog, o *state.Owner) (changed bool) {
	rename := func(from, to string) {
		if v := o.Var(from); !v.IsNil() && o.Var(to).IsNil() {
			o.SetVar(from, events.Value{})
			o.SetVar(to, v)
			changed = true
		}
	}
	for _, v := range c.RenamedVars {
		for _, former := range v.Formerly {
			rename(former, v.Name)
		}
	}
	if len(c.Successors) == 0 {
		return changed
	}
	vars, finished := o.All()
	vars, finished = slices.Clone(vars), slices.Clone(finished)
	for _, f := range finished {
		if to := c.Successor(f.Tree); to != f.Tree && to != "" && o.LastRun(to).Run == 0 {
			o.NoteFinished(record.Finished{Tree: f.Tree})
			o.NoteFinished(record.Finished{Tree: to, Run: f.Run, Result: f.Result})
			changed = true
		}
	}
	for _, v := range vars {
		tree, rest, _ := strings.Cut(strings.TrimPrefix(v.Name, "$"), "/")
		if to := c.Successor(tree); to != tree && to != "" && v.Name == state.MemoryName(tree, rest) {
			rename(v.Name, state.MemoryName(to, rest))
		}
	}
	return changed
}

// FollowTree returns the current name of a tree, or "" if it is retired. It reports, in order,
// each node that the tree's migrations rename for an owner who is not running it.
func FollowTree(c *catalog.Catalog, tree string, renamed func(from, to string)) (successor string) {
	successor = c.Successor(tree)
	if t := c.ByName[successor]; t != nil {
		d := draftWithoutRun(&state.Owner{Name: events.MainWorld}, t, nil)
		d.onRename = func(_ nodes.Save, from, to string) { renamed(from, to) }
		d.runAll(t, 0)
	}
	return successor
}

// Audiences returns the catalog's, together with those of the other revisions that have run in
// a world. An owner who has not been loaded since a patch is indexed under the earlier nodes.
func Audiences(c *catalog.Catalog, keys *keyspace.Keyspace) (map[string][]string, error) {
	more := map[string][]string{}
	err := keys.Each(record.ShapePrefix, func(key string, value []byte) error {
		if t := c.ByName[record.ShapeTree(key)]; t != nil && key == record.ShapeKey(t.Name, t.Shape.Fingerprint) {
			return nil
		}
		was, err := record.DecodeShape(value)
		for _, l := range was.Listens {
			if l.Broadcast {
				more[l.Event] = append(more[l.Event], record.ListenerKey(was.Tree, l.Node, ""))
			}
		}
		return err
	})
	if err != nil || len(more) == 0 {
		return c.Audiences, err
	}
	for name, prefixes := range c.Audiences {
		more[name] = append(more[name], prefixes...)
	}
	for name, prefixes := range more {
		more[name] = slices.Compact(slices.Sorted(slices.Values(prefixes)))
	}
	return more, nil
}
