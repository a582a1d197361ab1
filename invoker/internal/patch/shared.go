package patch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// This file finds the edits that give a [nodes.SharedMemory] another name. A world has no shape of
// a tree that has never run, so a name that looks new counts only where something ties it to one
// that is gone: the same tree, the same label, or a new tree that is like a removed one.

type sharedName struct{ kind, name string }

type nameSet map[sharedName]bool

func (s nameSet) add(all ...record.SharedMemory) nameSet {
	for _, m := range all {
		for _, name := range m.Names {
			s[sharedName{m.Kind, name}] = true
		}
	}
	return s
}

func (s nameSet) has(m record.SharedMemory) bool {
	return slices.ContainsFunc(m.Names, func(name string) bool { return s[sharedName{m.Kind, name}] })
}

// A lineage joins the names that one memory has had. Each leads to another, and the last stands for all.
type lineage map[sharedName]sharedName

func (l lineage) last(at sharedName) sharedName {
	next, leads := l[at]
	if !leads {
		return at
	}
	l[at] = l.last(next)
	return l[at]
}

func (l lineage) of(m record.SharedMemory) sharedName { return l.last(sharedName{m.Kind, m.Names[0]}) }

func (l lineage) join(m record.SharedMemory) {
	for _, name := range m.Names {
		if from, to := l.last(sharedName{m.Kind, name}), l.of(m); from != to {
			l[from] = to
		}
	}
}

// A placedMemory is a shared memory of the current definitions.
type placedMemory struct {
	record.SharedMemory
	tree *catalog.Tree
}

// A sharedCheck compares the shared memories of a catalog with those of earlier shapes.
type sharedCheck struct {
	current nameSet
	retired map[string]bool
	lineage lineage
	// heirs are the current memories, by their lineage.
	heirs map[sharedName][]placedMemory
	// These hold the memories that no earlier shape has. newTrees are those with one that are new themselves.
	byTree   map[*catalog.Tree][]placedMemory
	byLabel  map[sharedName]placedMemory
	newTrees []*catalog.Tree
	// byEffect holds the new trees by the ids of their [watchedRequests], and those that a changed
	// detour leads to by the ids of all their [repeatable] effects.
	byEffect map[string]*catalog.Tree
	// detoured are the latter trees.
	detoured []*catalog.Tree
}

const requestKind, detourKind, rewardKind = "request", "detour", "dialog_reward"

// repeatable reports whether a node has an effect that a new run would have again.
func repeatable(s *record.Shape, i int) bool {
	leaf := i+1 == len(s.Nodes) || s.Nodes[i+1].Depth <= s.Nodes[i].Depth
	return leaf && s.Nodes[i].Effect && s.Nodes[i].Kind != rewardKind
}

// changedDetours returns the targets of the detours that are new in a tree which has lost one.
// A player who was in the lost one would be sent through such a target from its start.
func changedDetours(c *catalog.Catalog, earlier map[string][]*record.Shape) map[string]bool {
	targets := map[string]bool{}
	for _, t := range c.Trees {
		for _, was := range earlier[t.Name] {
			had, lost := map[string]bool{}, false
			for _, n := range was.Nodes {
				if n.Kind == detourKind {
					had[n.ID], lost = true, lost || t.Shape.ByID[n.ID] == 0
				}
			}
			for i := 0; lost && i < len(t.Nodes); i++ {
				if n := &t.Nodes[i]; n.Kind == detourKind && !had[n.FullID] && len(n.Enters) > 0 {
					targets[n.Enters[0]] = true
				}
			}
		}
	}
	return targets
}

// watchedRequests lists the requests by which t is told to be another tree under a new name.
func watchedRequests(t *catalog.Tree) (ids []string) {
	for _, n := range t.Shape.Nodes {
		if n.Kind == requestKind && t.Notes.RenameRemedy != nil {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// checkShared takes the earlier shapes by the current names of their trees.
func checkShared(c *catalog.Catalog, earlier map[string][]*record.Shape, defined map[string]bool, labelled nameSet) error {
	x := sharedCheck{
		current: nameSet{}, retired: map[string]bool{}, lineage: lineage{}, byEffect: map[string]*catalog.Tree{},
		heirs: map[sharedName][]placedMemory{}, byTree: map[*catalog.Tree][]placedMemory{}, byLabel: map[sharedName]placedMemory{},
	}
	known := nameSet{}
	for _, shapes := range earlier {
		for _, was := range shapes {
			for _, m := range was.Shared {
				if len(m.Names) == 0 {
					return fmt.Errorf("the shape of %s has a shared memory with no name", was.Tree)
				}
				known.add(m)
				x.lineage.join(m)
			}
		}
	}
	detoured := changedDetours(c, earlier)
	for _, t := range c.Trees {
		x.addTree(t, known, labelled, !defined[t.Name])
		if detoured[t.Name] && !defined[t.Name] && t.Notes.RenameRemedy != nil {
			x.addDetoured(t)
		}
	}
	var errs []error
	reported := nameSet{}
	for _, name := range slices.Sorted(maps.Keys(earlier)) {
		if c.ByName[name] == nil && !x.retired[name] {
			if err := x.checkRenamed(name, earlier[name]); err != nil {
				errs = append(errs, err)
				continue
			}
		}
		if err := x.checkOrdered(c.ByName[name], earlier[name]); err != nil {
			errs = append(errs, err)
			continue
		}
		for _, was := range earlier[name] {
			for _, gone := range x.lost(c.ByName[name], was) {
				if reported.has(gone) {
					continue
				}
				if added, found := x.replacement(c.ByName[name], was, gone); found {
					reported.add(gone)
					errs = append(errs, sharedError(was.Tree, gone, added))
				}
			}
		}
	}
	return errors.Join(errs...)
}

func (x *sharedCheck) addTree(t *catalog.Tree, known, labelled nameSet, isNew bool) {
	for _, name := range t.Notes.Retired {
		x.retired[name] = true
	}
	for _, m := range t.Shape.Shared {
		x.current.add(m)
		placed := placedMemory{m, t}
		for _, name := range m.Names {
			if at := (sharedName{m.Kind, name}); known[at] {
				x.heirs[x.lineage.last(at)] = append(x.heirs[x.lineage.last(at)], placed)
			}
		}
		if known.has(m) {
			continue
		}
		x.byTree[t] = append(x.byTree[t], placed)
		if m.Label != "" && !labelled.has(m) {
			x.byLabel[sharedName{m.Kind, m.Label}] = placed
		}
	}
	if !isNew {
		return
	}
	if x.byTree[t] != nil {
		x.newTrees = append(x.newTrees, t)
	}
	for _, id := range watchedRequests(t) {
		x.byEffect[id] = t
	}
}

func (x *sharedCheck) addDetoured(t *catalog.Tree) {
	x.detoured = append(x.detoured, t)
	for i, n := range t.Shape.Nodes {
		if repeatable(&t.Shape.Shape, i) {
			x.byEffect[n.ID] = t
		}
	}
}

// checkOrdered refuses to add or remove one of several memories that only their order tells apart,
// since another may then have taken its name.
func (x *sharedCheck) checkOrdered(t *catalog.Tree, earlier []*record.Shape) error {
	if t == nil || len(t.Notes.Ordered) == 0 {
		return nil
	}
	for _, was := range earlier {
		had, changed := nameSet{}.add(was.Shared...), map[string]bool{}
		for _, m := range was.Shared {
			changed[m.Label] = changed[m.Label] || !x.current.has(m) && !x.retired[m.Names[0]]
		}
		for _, m := range t.Shape.Shared {
			changed[m.Label] = changed[m.Label] || t.Notes.Ordered[m.Names[0]] && !had.has(m)
		}
		for _, m := range t.Shape.Shared {
			if !t.Notes.Ordered[m.Names[0]] || !had.has(m) || !changed[m.Label] {
				continue
			}
			var names []string
			for _, old := range was.Shared {
				if old.Label == m.Label {
					names = append(names, old.Names[0])
				}
			}
			return t.Nodes[t.ByID[m.Node]].Source.Wrap(fmt.Errorf("%s: a %s %q is added or removed beside another with the same words, "+
				"so players who have had one could have it again: %s", t.Name, m.Kind, m.Label, t.Notes.OrderRemedy(names)))
		}
	}
	return nil
}

// checkRenamed refuses a new tree that would repeat a request of one that is gone, or any effect of a detour.
func (x *sharedCheck) checkRenamed(gone string, earlier []*record.Shape) error {
	for _, was := range earlier {
		var like *catalog.Tree
		if i := slices.IndexFunc(x.detoured, func(t *catalog.Tree) bool { return sameKinds(t, was) }); i >= 0 {
			like = x.detoured[i]
		}
		for i, n := range was.Nodes {
			t := x.byEffect[n.ID]
			if t != nil && n.Kind == requestKind {
				return t.Source.Wrap(fmt.Errorf("%s: it is new and makes the same request as %s, which is gone, so a player who has just paid could be charged again: %s",
					t.Name, gone, t.Notes.RenameRemedy(gone)))
			}
			if t = cmp.Or(t, like); t != nil && repeatable(was, i) {
				return t.Source.Wrap(fmt.Errorf("%s: it is new and has the commands of %s, which is gone, so a player who is in a detour to that could have them again: %s",
					t.Name, gone, t.Notes.RenameRemedy(gone)))
			}
		}
	}
	return nil
}

// lost lists the memories of a shape that are neither kept nor retired. t is nil if its tree is gone.
func (x *sharedCheck) lost(t *catalog.Tree, was *record.Shape) (lost []record.SharedMemory) {
	var followed []earlierMemory
	for _, m := range was.Shared {
		if len(m.Names) > 0 && !x.current.has(m) && !slices.ContainsFunc(m.Names, func(name string) bool { return x.retired[name] }) {
			lost, followed = append(lost, m), append(followed, earlierMemory{memory: memory{m.Node, m.Names[0], m.Kind}})
		}
	}
	if t == nil || lost == nil {
		return lost
	}
	var left []record.SharedMemory
	for i, m := range followMemories(t, was, followed) {
		if !m.retired {
			left = append(left, lost[i])
		}
	}
	return left
}

// replacement returns the memory that may be a lost one under another name.
func (x *sharedCheck) replacement(t *catalog.Tree, was *record.Shape, gone record.SharedMemory) (placedMemory, bool) {
	// Edits that each kept one name may between them have kept none.
	for _, heir := range x.heirs[x.lineage.of(gone)] {
		if !(nameSet{}).add(was.Shared...).has(heir.SharedMemory) {
			return heir, true
		}
	}
	if moved, found := x.byLabel[sharedName{gone.Kind, gone.Label}]; found {
		return moved, true
	}
	if t == nil {
		if i := slices.IndexFunc(x.newTrees, func(t *catalog.Tree) bool { return sameKinds(t, was) }); i >= 0 {
			t = x.newTrees[i]
		}
	}
	added := x.byTree[t]
	i := slices.IndexFunc(added, func(m placedMemory) bool { return m.Kind == gone.Kind })
	if i < 0 {
		return placedMemory{}, false
	}
	// It goes to the back, so that several which were edited together are paired in order.
	x.byTree[t] = slices.Concat(added[:i], added[i+1:], added[i:i+1])
	return added[i], true
}

// PossibleMoves lists the shared memories that are gone from one tree while another tree has a new one of
// their kind. [CheckMemories] allows that, since it cannot tell a moved one from an unrelated one.
// It takes the shapes of all the trees of one release.
func PossibleMoves(c *catalog.Catalog, earlier []record.Shape) (moves []string) {
	x := sharedCheck{current: nameSet{}, retired: map[string]bool{}}
	known, added := nameSet{}, map[string]placedMemory{}
	for _, was := range earlier {
		known.add(was.Shared...)
	}
	for _, t := range c.Trees {
		x.current.add(t.Shape.Shared...)
		for _, name := range t.Notes.Retired {
			x.retired[name] = true
		}
		for _, m := range t.Shape.Shared {
			if !known.has(m) {
				added[m.Kind] = placedMemory{m, t}
			}
		}
	}
	for i, was := range earlier {
		for _, gone := range x.lost(c.ByName[c.Successor(was.Tree)], &earlier[i]) {
			if m, found := added[gone.Kind]; found && m.tree.Name != c.Successor(was.Tree) {
				moves = append(moves, sharedError(was.Tree, gone, m).Error())
			}
		}
	}
	return moves
}

func sharedError(from string, gone record.SharedMemory, added placedMemory) error {
	t := added.tree
	remedy := fmt.Sprintf("put the name back, or if it really is new, raise the version of %s and migrate with RetireNode(%q, %q)", from, gone.Node, gone.Names[0])
	if t.Notes.Remedy != nil {
		remedy = t.Notes.Remedy(nodes.SharedMemory{Kind: gone.Kind, Names: gone.Names})
	}
	change := fmt.Sprintf("is gone and %q is new", cmp.Or(added.Label, added.Names[0]))
	if gone.Label != "" && gone.Label == added.Label {
		change = "has another id than it had in " + from
	}
	return t.Nodes[t.ByID[added.Node]].Source.Wrap(fmt.Errorf("%s: the %s %q %s, so players who have had it could have it again: %s",
		t.Name, gone.Kind, cmp.Or(gone.Label, gone.Names[0]), change, remedy))
}
