package patch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A History is what a world knows of the migrations that have run in it.
type History struct {
	// Latest is the list of versions that all the migrations lead to, which a new owner starts with.
	Latest *state.Versions
	// migrated are the trees that have migrations.
	migrated []*catalog.Tree
	// lists are those that have been saved or read since the world was opened, by id.
	lists map[uint64]*state.Versions
	// untracked holds, by tree, the highest version that ran before owners kept their
	// versions. An owner may or may not have been through the migrations up to it.
	untracked map[string]uint64
	// unplayed says that no tree has run in the world.
	unplayed bool
}

// openHistory refuses definitions that would lose what the world's owners remember.
func openHistory(c *catalog.Catalog, keys *keyspace.Keyspace) (*History, error) {
	h := &History{lists: map[uint64]*state.Versions{}}
	if err := checkRevisions(c, keys, h); err != nil {
		return nil, err
	}
	latest := map[string]uint64{}
	for _, t := range c.Trees {
		// An actor's variables are its subject's, which has migrations of its own.
		if n := len(t.Migrations); n > 0 && !t.ForActors {
			h.migrated, latest[t.Name] = append(h.migrated, t), t.Migrations[n-1].From+1
		}
	}
	h.Latest = h.note(keys, latest)
	return h, nil
}

// note returns the shared list of some versions, which it saves before any owner refers to it.
func (h *History) note(keys *keyspace.Keyspace, byTree map[string]uint64) *state.Versions {
	v := state.NewVersions(byTree)
	if v == nil {
		return nil
	}
	if h.lists[v.ID] == nil {
		h.lists[v.ID] = v
		keys.Set(record.VersionsKey(v.ID), record.EncodeVersions(v.List()))
	}
	return h.lists[v.ID]
}

// The kinds of note that a world keeps about a tree. A key is record.RevisionPrefix, a kind, the
// tree, a zero byte and a version. The version is in the key so that, when the partitions of a
// world are joined, none writes over a higher one.
const (
	// definedNote says that a tree with memories has been defined here, run or not.
	definedNote = "d"
	// labelledNote says the same of a shared memory that has a label. Its name takes the tree's place.
	labelledNote = "l"
	// renamedNote gives a version that renamed one of its memories.
	renamedNote = "r"
	// untrackedNote gives a version that ran before owners kept their versions.
	untrackedNote = "u"
)

// notes holds the highest version that is noted, by the kind of note and the tree's current name.
type notes map[[2]string]uint64

func readNotes(c *catalog.Catalog, keys *keyspace.Keyspace) (notes, error) {
	all := notes{}
	return all, keys.Each(record.RevisionPrefix, func(key string, _ []byte) error {
		subject, digits, _ := strings.Cut(key[len(record.RevisionPrefix):], "\x00")
		version, err := strconv.ParseUint(digits, 10, 64)
		if err != nil || subject == "" {
			return fmt.Errorf("the key %q is malformed", key)
		}
		at := [2]string{subject[:1], c.Successor(subject[1:])}
		all[at] = max(all[at], version)
		return nil
	})
}

// raise saves a note, unless one of the same or a higher version is there.
func (n notes) raise(keys *keyspace.Keyspace, kind, tree string, version uint64) {
	if at := [2]string{kind, tree}; tree != "" && version > n[at] {
		n[at] = version
		keys.Set(record.RevisionPrefix+kind+tree+"\x00"+strconv.FormatUint(version, 10), nil)
	}
}

// noteDefined is called only once some tree has run, so that a world that is merely opened stays empty.
func noteDefined(c *catalog.Catalog, keys *keyspace.Keyspace, noted notes) {
	for _, t := range c.Trees {
		if remembers(t) || len(t.Shape.Shared) > 0 || len(watchedRequests(t)) > 0 {
			noted.raise(keys, definedNote, t.Name, 1)
		}
		for _, m := range t.Shape.Shared {
			if m.Label != "" {
				noted.raise(keys, labelledNote, m.Names[0], 1)
			}
		}
	}
}

// noteMoved saves the shape of each tree that has taken over a shared memory from another. Owners
// may have had that memory, so later edits to it must be checked even if the tree never runs.
func noteMoved(c *catalog.Catalog, keys *keyspace.Keyspace, earlier []record.Shape) {
	known, held := nameSet{}, map[string]nameSet{}
	for _, was := range earlier {
		name := c.Successor(was.Tree)
		if known.add(was.Shared...); held[name] == nil {
			held[name] = nameSet{}
		}
		held[name].add(was.Shared...)
	}
	for _, t := range c.Trees {
		if slices.ContainsFunc(t.Shape.Shared, func(m record.SharedMemory) bool { return known.has(m) && !held[t.Name].has(m) }) {
			keys.Set(record.ShapeKey(t.Name, t.Shape.Fingerprint), record.EncodeShape(&t.Shape.Shape))
		}
	}
}

// checkRevisions compares the definitions with every revision that has run in a world, and
// fills in what h needs to know of them.
func checkRevisions(c *catalog.Catalog, keys *keyspace.Keyspace, h *History) error {
	noted, err := readNotes(c, keys)
	if err != nil {
		return err
	}
	earlier, err := keyspace.ReadAll(keys, record.ShapePrefix, record.DecodeShape)
	if err != nil {
		return err
	}
	defined, labelled := treesOf(c, earlier), nameSet{}
	for _, t := range c.Trees {
		defined[t.Name] = defined[t.Name] || noted[[2]string{definedNote, t.Name}] > 0
		for _, m := range t.Shape.Shared {
			if noted[[2]string{labelledNote, m.Names[0]}] > 0 {
				labelled.add(m)
			}
		}
		if floor := noted[[2]string{renamedNote, t.Name}]; t.Version < floor {
			err = errors.Join(err, fmt.Errorf("%s: version %d renamed what owners remember in this world, so version %d could pay them again: "+
				"define it at version %d or above, with a migration that renames it back", t.Name, floor, t.Version, floor+1))
		}
	}
	if err != nil {
		return err
	}
	renamedBy, err := checkMemories(c, earlier, defined, labelled)
	if err != nil {
		return err
	}

	for _, was := range earlier {
		if was.Memories {
			continue
		}
		name := c.Successor(was.Tree)
		noted.raise(keys, untrackedNote, name, was.Version)
		// An unedited tree tells what its earlier shape left out.
		if t := c.ByName[name]; t != nil && t.Shape.Fingerprint == was.Fingerprint {
			was.Nodes, was.Memories = t.Shape.Nodes, true
			keys.Set(record.ShapeKey(was.Tree, was.Fingerprint), record.EncodeShape(&was))
		}
	}
	if h.unplayed = len(earlier) == 0; !h.unplayed {
		noteDefined(c, keys, noted)
		noteMoved(c, keys, earlier)
	}
	h.untracked = map[string]uint64{}
	for _, t := range c.Trees {
		noted.raise(keys, renamedNote, t.Name, renamedBy[t.Name])
		if version := noted[[2]string{untrackedNote, t.Name}]; version > 0 {
			h.untracked[t.Name] = version
		}
	}
	return nil
}

// migrateOwner migrates an owner's variables where no running save does: for a tree that has
// ended, or that the owner never ran. It runs before the owner's saves are patched.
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
				stored, err := p.migrateVars(o, t, step, ran, maybeDone)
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
func (p *Patcher) migrateVars(o *state.Owner, t *catalog.Tree, step nodes.MigrationStep, ran, maybeDone bool) (changed bool, err error) {
	attempt := func(from state.Vars) (*draft, error) {
		d := draftWithoutRun(&state.Owner{Name: o.Name}, t, p.catalog.RenamedVars)
		if d.vars = slices.Clone(from); maybeDone {
			d.inUse = t.Shape
		}
		return d, d.run(step)
	}
	vars, _ := o.All()
	d, err := attempt(vars)
	switch {
	case err != nil && d.read && !maybeDone:
		return false, err
	case err != nil, // it needs a running tree, or has run before
		d.vars.Equal(vars),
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
	o.ReplaceVars(d.vars)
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
