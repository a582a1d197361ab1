package world

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/ownerindex"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// This file has the questions that the index of owners answers.

// A Search asks for the owners in a tree, after some position.
type Search struct {
	Tree, Node string
	// Status is empty for the active and those set aside.
	Status ownerindex.Status
	// After is an [ownerindex.Position]. It is bytes so that JSON can carry it.
	After []byte
	// Until leaves out those who came later, on the world's clock. If it is nil, the search sets it
	// to Waited before Now, the calendar time.
	Until  *int64
	Waited time.Duration
	Now    time.Time
	Limit  int
}

// Found is what a search has found in one partition.
type Found struct {
	Matches []Match
	// Through is the position up to which it has looked, which is [ownerindex.End] if there is no more.
	Through []byte
	Until   int64
	// KnownTree and KnownNode say that the definitions or some saves have had those names.
	KnownTree, KnownNode bool
	Complete             bool
}

// A Match is an owner that a search has found. Its status is what today's definitions make of the save.
type Match struct {
	ownerindex.Place
	At     []byte
	Run    uint64
	Since  time.Time
	Waited time.Duration
	Reason string
	// Expired says that the run's period or season is over. It fails at its owner's next event.
	Expired bool
}

// maxExamined bounds the owners that one search reads, since play waits for it.
const maxExamined = 512

// Find returns up to Limit owners. It may stop short of that, and then Through says where to go on.
func (x *Indexer) Find(s Search) (Found, error) {
	w := x.world
	present := x.present(s.Now)
	found := Found{Until: present - int64(s.Waited), Through: s.After, Complete: x.Complete()}
	if s.Until != nil {
		found.Until = *s.Until
	}
	lists, err := x.candidates(s, &found)
	if err != nil {
		return found, err
	}
	cursor, err := x.lists.After(ownerindex.Position(s.After), lists)
	if err != nil {
		return found, err
	}
	for work := 0; len(found.Matches) < s.Limit && work < maxExamined; {
		list, at, err := cursor.Next()
		if err != nil || at == ownerindex.End || !s.Status.Finished() && at.Since() > found.Until {
			found.Through = []byte(ownerindex.End)
			return found, err
		}
		m := Match{Place: list.Place, At: []byte(at)}
		if found.Through = m.At; !m.Status.Finished() {
			m.Since, m.Waited = time.Unix(0, at.Since()+w.Offset).UTC(), time.Duration(max(0, present-at.Since()))
		}
		matches, size, err := x.examine(at.Owner(), &m, s)
		if err != nil {
			return found, fmt.Errorf("look at %s: %w", at.Owner(), err)
		}
		if work += workFor(size); matches && m.Status == cmp.Or(s.Status, m.Status) {
			found.Matches = append(found.Matches, m)
		}
	}
	return found, nil
}

// present returns a calendar time on the world's clock, which stands still while the world is quiet.
func (x *Indexer) present(now time.Time) int64 {
	return max(x.world.Clock, now.UnixNano()-x.world.Offset)
}

// outdated reports whether the saves at a place were written by another revision than today's.
func (x *Indexer) outdated(p ownerindex.Place) bool {
	return !p.Status.Finished() && x.world.Env.Catalog.Current(&record.Tree{Name: p.Tree, Version: p.Version, Fingerprint: p.Fingerprint}) == nil
}

// listsOf returns the lists of a tree under all its names, or those of all trees if the name is empty.
func (x *Indexer) listsOf(tree string) (all []*ownerindex.List, _ error) {
	c := x.world.Env.Catalog
	names := map[string]bool{tree: true}
	if today := c.Successor(tree); today != "" {
		names[today] = true
		for former, to := range c.Successors {
			if to == today {
				names[former] = true
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		lists, err := x.lists.Lists(name)
		if err != nil {
			return nil, err
		}
		all = append(all, lists...)
	}
	return all, nil
}

// defines reports whether the definitions have a tree, or say what became of it.
func (x *Indexer) defines(tree string) bool {
	_, former := x.world.Env.Catalog.Successors[tree]
	return former || x.world.Env.Catalog.ByName[tree] != nil
}

// candidates returns the lists that may hold a match, among which no run is twice.
func (x *Indexer) candidates(s Search, found *Found) ([]*ownerindex.List, error) {
	c := x.world.Env.Catalog
	today := c.ByName[c.Successor(s.Tree)]
	defined := func(node string) (found bool) {
		if today != nil {
			_, found = today.ByID[node]
		}
		return found
	}
	lists, err := x.listsOf(s.Tree)
	found.KnownTree = x.defines(s.Tree) || len(lists) > 0
	found.KnownNode = s.Node == "" || defined(s.Node) || slices.ContainsFunc(lists, func(l *ownerindex.List) bool { return l.Node == s.Node })

	wanted := func(l *ownerindex.List) bool {
		switch outdated := x.outdated(l.Place); {
		case l.Status.Finished() || s.Status.Finished():
			return l.Status == s.Status
		case s.Status == ownerindex.SetAside && l.Status == ownerindex.Active && !outdated:
			return false
		case s.Node == "":
			return l.Leaf
		case l.Node == s.Node:
			return true
		default: // a patch may rename another node to this one, or move its saves here
			return l.Leaf && outdated && s.Status != ownerindex.SetAside && defined(s.Node) && (l.Version != today.Version || !defined(l.Node))
		}
	}
	return slices.DeleteFunc(lists, func(l *ownerindex.List) bool { return !wanted(l) }), err
}

// examine fills in a match from its owner, whom it does not load, and reports whether it still is one.
func (x *Indexer) examine(name events.Owner, m *Match, s Search) (matches bool, size int, err error) {
	w, node := x.world, s.Node
	o := w.owners.loaded[name]
	if o == nil {
		saved, err := record.ReadOwner(w.Env.Keys, name)
		if err != nil || saved == nil {
			return false, 0, err
		}
		o = state.RestoreOwner(name, saved)
		m.Run = runNumber(o, saved.Trees, m.Tree)
		if matches = true; m.Status == ownerindex.SetAside || x.outdated(m.Place) {
			matches, err = x.try(name, saved, m, node)
		} else {
			m.Expired = x.expired(o, m.Place, s.Now)
		}
		return matches, o.Measure(), err
	}
	// An owner in memory has been patched already.
	if m.Run = runNumber(o, o.Aside(), m.Tree); m.Status == ownerindex.SetAside {
		var reason []byte
		reason, err = w.Env.Keys.Get(record.AsideKey(name, m.Tree))
		m.Reason = string(reason)
	}
	m.Expired = x.expired(o, m.Place, s.Now)
	return node == "" || node == m.Node, 0, err
}

// expired is for a save that today's definition wrote.
func (x *Indexer) expired(o *state.Owner, p ownerindex.Place, now time.Time) bool {
	tree := x.world.Env.Catalog.ByName[p.Tree]
	if p.Status != ownerindex.Active || tree == nil {
		return false
	}
	defer x.world.lookAhead(now)()
	return x.world.Runner.Expired(o, tree)
}

// runNumber returns that of the latest run of a tree, which may be among some saves that the owner is not running.
func runNumber(o *state.Owner, saves []record.Tree, tree string) uint64 {
	if i := slices.IndexFunc(saves, func(t record.Tree) bool { return t.Name == tree }); i >= 0 {
		return saves[i].Run
	}
	if in := o.Instance(tree); in != nil {
		return in.Run
	}
	return o.LastRun(tree).Run
}

// try gives a match the status that loading its owner would, and reports whether the run would still
// match. It runs no node, and leaves the owner as it is saved.
func (x *Indexer) try(name events.Owner, saved *record.StoredOwner, m *Match, node string) (matches bool, _ error) {
	w, elsewhere := x.world, node != "" && node != m.Node
	_, plans, _, err := w.Env.Patcher.Rebuild(name, saved, func(patch.Result) {})
	i := slices.IndexFunc(plans, func(p patch.Plan) bool { return p.Saved.Name == m.Tree })
	if err != nil || i < 0 {
		return false, err
	}
	plan := plans[i]
	if m.Status = ownerindex.Active; plan.Incompatible != nil {
		m.Status, m.Reason = ownerindex.SetAside, plan.Incompatible.Error()
	}
	switch placed := plan.Placement; {
	case placed == nil:
		return !elsewhere && (plan.Incompatible != nil || plan.Restored != nil), nil
	case placed.Retires || !elsewhere:
		return !placed.Retires, nil
	default:
		// A save that has the node already is in that node's own list.
		listed := slices.ContainsFunc(plan.Saved.Nodes, func(n record.Node) bool { return n.ID == node })
		return !listed && placed.WaitsIn(node), nil
	}
}

// A Count is how many owners are saved at a place.
type Count struct {
	ownerindex.Place
	Owners int
	// Outdated says that they were saved by another revision than today's.
	Outdated bool
	// Today is the tree's name after any renames.
	Today string
	// Longest is the wait of the first of them, once [Indexer.AddWaits] has set it.
	Longest time.Duration
}

// Count returns the places of a tree that have owners, or those of all trees if the name is empty.
func (x *Indexer) Count(tree string) (counts []Count, knownTree bool, _ error) {
	lists, err := x.listsOf(tree)
	if err != nil {
		return nil, false, err
	}
	for _, l := range lists {
		n, err := x.lists.Len(l)
		if err != nil {
			return nil, false, err
		}
		if n > 0 {
			today := cmp.Or(x.world.Env.Catalog.Successor(l.Tree), l.Tree)
			counts = append(counts, Count{Place: l.Place, Owners: n, Outdated: x.outdated(l.Place), Today: today})
		}
	}
	return counts, x.defines(tree) || len(lists) > 0, nil
}

// AddWaits gives each count its longest wait as of a calendar time. It reads one page for each, and no owner.
func (x *Indexer) AddWaits(counts []Count, now time.Time) error {
	for i, c := range counts {
		if c.Status.Finished() {
			continue
		}
		cursor, err := x.lists.After("", []*ownerindex.List{x.lists.List(c.Place)})
		if err != nil {
			return err
		}
		_, first, err := cursor.Next()
		if err != nil {
			return err
		}
		if first != ownerindex.End {
			counts[i].Longest = time.Duration(max(0, x.present(now)-first.Since()))
		}
	}
	return nil
}
