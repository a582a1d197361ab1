package patch

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// This file finds where a run of a script goes on when an edit has taken its position. From the
// start it would test its conditions afresh, and might never get back to what it has paid for.
// A script has no loops and no parallel nodes, so it waits at one step and runs none twice.

// A Spot is a node of the current tree at which a run starts again. The zero Spot is the start.
type Spot struct {
	Node int
	// Past says that the node succeeds without running.
	Past bool
}

// placeAgain begins the run's next attempt, and lays the draft over t once more.
func placeAgain(d *draft, t *catalog.Tree) (*Placement, error) {
	(*state.Vars)(&d.Nodes[0].Board).NextAttempt()
	d.SkipsEffects, d.trusted = true, true
	if at := d.was.ByID[d.Nodes[len(d.Nodes)-1].ID]; t.Notes.Resumes && at != 0 {
		e := edit{d.was, t.Shape, d.guessed}
		maps.Copy(e.unsure, e.strayed())
		found, same := e.find(at)
		reworded := same && !e.survives(at) && !d.was.Nodes[at].Effect
		if reworded || hasHadEffect(d) && e.branchesBefore(at) {
			if d.From = e.backToOwed(at, found); d.From == found && e.survives(at) {
				// Staying keeps an open request, a timer or a detour.
				if placed, err := place(d, t); err == nil {
					return placed, nil
				}
			}
		}
	}
	d.Restarts = true
	return place(d, t)
}

func hasHadEffect(d *draft) bool {
	return slices.ContainsFunc(d.Nodes[0].Board, func(v record.Var) bool { return strings.HasPrefix(v.Name, state.RanBeforePrefix) })
}

// followNeighbours renames the revised nodes, and those that are written more than once, after the
// steps around them. Copies are numbered from the top, so an edit to one gives its id to another.
func (d *draft) followNeighbours(t *catalog.Tree) {
	e := edit{d.was, t.Shape, map[string]bool{}}
	for _, n := range slices.Concat(e.was.Nodes, e.now.Nodes) {
		if dot := strings.LastIndexByte(n.ID, '.'); stem(n.ID) != "" && dot > len(stem(n.ID)) {
			e.unsure[n.ID], e.unsure[n.ID[:dot]] = true, true
		}
	}
	// An effect that has parted from the next one may be another with its words, as when two prices are swapped.
	for i, next := len(e.was.Nodes)-1, 0; i > 0; i-- {
		switch {
		case !e.was.Nodes[i].Effect || !e.survives(i):
		case next != 0 && e.was.Order(i, next) == catalog.Before && e.now.Order(e.counterpart(i), e.counterpart(next)) == catalog.Apart:
			e.unsure[e.was.Nodes[i].ID] = true
		default:
			next = i
		}
	}
	maps.Copy(e.unsure, e.strayed())
	var renames []move
	claimed := map[string]bool{}
	for i, n := range e.was.Nodes {
		if stem(n.ID) == "" || e.survives(i) {
			continue
		}
		// It is the step in its place, or else one like it in the same sequence.
		var candidates []int
		if at, same := e.find(i); same {
			candidates = append(candidates, at.Node)
		}
		if at, same := e.find(e.was.Parent[i]); same {
			candidates = append(candidates, e.now.Branches(at.Node)...)
		}
		for _, node := range candidates {
			if to := e.now.Nodes[node]; alike(n, to) && !e.isOld(to) && !claimed[to.ID] {
				renames, claimed[to.ID] = append(renames, move{n.ID, to.ID}), true
				break
			}
		}
	}
	d.guessed = map[string]bool{}
	for _, n := range e.now.Nodes {
		d.guessed[n.ID] = stem(n.ID) != "" && !e.isOld(n) && !claimed[n.ID]
	}
	renames = slices.DeleteFunc(renames, func(m move) bool { return m.from == m.to })
	// Ids may be swapped, so each is freed first. A node that is left with a freed id counts as revised.
	const freed = "'"
	for _, m := range renames {
		for _, id := range []string{m.from, m.to} {
			if d.was.ByID[id] != 0 {
				d.RenameNode(id, id+freed)
			}
		}
	}
	for _, m := range renames {
		d.RenameNode(m.from+freed, m.to)
	}
}

// An edit is two shapes of one tree.
type edit struct {
	was, now *catalog.Shape
	// unsure are the ids that may not mean the same node in both.
	unsure map[string]bool
}

func (e edit) survives(old int) bool {
	id := e.was.Nodes[old].ID
	return e.now.ByID[id] != 0 && !e.unsure[id]
}

func (e edit) isOld(n record.ShapeNode) bool { return e.was.ByID[n.ID] != 0 && !e.unsure[n.ID] }

// strayed returns the ids of the lines and waits that are now on a branch with other effects. A run
// that followed one would miss what it has paid for, and get what it has not.
func (e edit) strayed() map[string]bool {
	was, now := e.nearEffects(e.was), e.nearEffects(e.now)
	strayed, became := map[string]bool{}, map[int]int{}
	for i, n := range e.was.Nodes {
		if n.Effect || e.was.End[i] > i+1 || !e.survives(i) {
			continue
		}
		if _, known := became[was[i]]; !known {
			became[was[i]] = e.counterpart(was[i])
		}
		strayed[n.ID] = became[was[i]] != now[e.counterpart(i)]
	}
	return strayed
}

// nearEffects returns, for each node of s, the lowest node around it with an effect that both shapes have.
func (e edit) nearEffects(s *catalog.Shape) []int {
	near := make([]int, len(s.Nodes))
	for i, n := range s.Nodes {
		for up := i; n.Effect && e.isOld(n) && e.now.ByID[n.ID] != 0 && up != 0 && near[up] == 0; up = s.Parent[up] {
			near[up] = up
		}
	}
	for i := range near {
		near[i] = cmp.Or(near[i], near[s.Parent[i]])
	}
	return near
}

// branchesBefore reports whether a run from the start could take another way than to a node.
func (e edit) branchesBefore(old int) bool {
	for i, n := range e.was.Nodes[:old] {
		if n.Exclusive && e.was.End[i] > i+1 {
			return true
		}
	}
	return false
}

// counterpart returns what a node has become, going by the ids in it, or 0 if none of them is left.
// Effects count first, since lines are moved more freely.
func (e edit) counterpart(old int) int {
	if e.survives(old) {
		return e.now.ByID[e.was.Nodes[old].ID]
	}
	for _, effect := range []bool{true, false} {
		for i := old + 1; i < e.was.End[old]; i++ {
			if !e.survives(i) || e.was.Nodes[i].Effect != effect {
				continue
			}
			from, to := i, e.counterpart(i)
			for from != old && e.was.Nodes[e.was.Parent[from]].Kind == e.now.Nodes[e.now.Parent[to]].Kind {
				from, to = e.was.Parent[from], e.now.Parent[to]
			}
			if from == old {
				return to
			}
		}
	}
	return 0
}

func (e edit) isNew(node int) bool {
	return !slices.ContainsFunc(subtree(e.now, node), e.isOld)
}

func subtree(s *catalog.Shape, node int) []record.ShapeNode { return s.Nodes[node:s.End[node]] }

func hasEffect(s *catalog.Shape, node int) bool {
	return slices.ContainsFunc(subtree(s, node), func(n record.ShapeNode) bool { return n.Effect })
}

// stem returns the part of an id before its revision, or "" if it has none.
func stem(id string) string { return id[:max(strings.IndexByte(id, '~'), 0)] }

func alike(a, b record.ShapeNode) bool { return a.Kind == b.Kind && stem(a.ID) == stem(b.ID) }

// rewords reports whether a new node may be an old one in other words. One with effects must
// have the same steps, or a player could be put into a branch that they have not earned.
func (e edit) rewords(old, node int) bool {
	return alike(e.was.Nodes[old], e.now.Nodes[node]) &&
		(!hasEffect(e.now, node) || slices.EqualFunc(subtree(e.was, old), subtree(e.now, node), alike))
}

// find returns the node that an old one has become, or else the spot that follows where it was.
func (e edit) find(old int) (at Spot, same bool) {
	if node := e.counterpart(old); node != 0 || old == 0 {
		return Spot{Node: node}, true
	}
	parent := e.was.Parent[old]
	if !e.was.Nodes[parent].Exclusive {
		return e.findStep(old)
	}
	if at, same = e.find(parent); !same {
		return at, false
	}
	gone := slices.DeleteFunc(e.was.Branches(parent), func(b int) bool { return e.counterpart(b) != 0 })
	added := slices.DeleteFunc(e.now.Branches(at.Node), func(b int) bool { return !e.isNew(b) })
	if i := slices.Index(gone, old); len(gone) == len(added) && e.rewords(old, added[i]) {
		return Spot{Node: added[i]}, true
	}
	return Spot{Node: at.Node, Past: true}, false
}

// findStep is find for one of a sequence of steps.
func (e edit) findStep(old int) (at Spot, same bool) {
	steps := e.was.Branches(e.was.Parent[old])
	place := slices.Index(steps, old)
	home := e.home(steps, place)
	if home == 0 {
		if at, same = e.find(e.was.Parent[old]); !same {
			return at, false
		}
		home = at.Node
	}
	now := e.now.Branches(home)
	if len(now) == 0 {
		return Spot{Node: home, Past: true}, false
	}
	// steps[first:end] are gone from home, and the new steps from now[next] on stand in their place.
	stayed := func(step int) bool { return e.now.Parent[e.counterpart(step)] == home && e.counterpart(step) != 0 }
	first, end, next := place, place+1, 0
	for first > 0 && !stayed(steps[first-1]) {
		first--
	}
	for end < len(steps) && !stayed(steps[end]) {
		end++
	}
	if first > 0 {
		next = slices.Index(now, e.counterpart(steps[first-1])) + 1
	} else if end < len(steps) {
		for next = slices.Index(now, e.counterpart(steps[end])); next > 0 && e.isNew(now[next-1]); {
			next--
		}
	}
	// They are paired in order. While an effect that was still to come is gone, a new one may stand for it.
	owed := slices.ContainsFunc(steps[place+1:end], func(step int) bool { return hasEffect(e.was, step) })
	for _, step := range steps[first : place+1] {
		for i := next; i < len(now) && e.isNew(now[i]); i++ {
			if step == old && e.rewords(old, now[i]) {
				return Spot{Node: now[i]}, true
			}
			effect := hasEffect(e.now, now[i])
			if step != old && (e.rewords(step, now[i]) || effect && hasEffect(e.was, step)) {
				next = i + 1
				break
			}
			if effect && owed {
				break
			}
		}
	}
	if next == len(now) {
		return Spot{Node: now[next-1], Past: true}, false
	}
	return Spot{Node: now[next]}, false
}

// home returns the sequence that now holds the neighbours of steps[place], or 0 if none is left.
// The nearest effect decides, and one that has run before one that has not.
func (e edit) home(steps []int, place int) int {
	behind := slices.Clone(steps[:place])
	slices.Reverse(behind)
	for _, effect := range []bool{true, false} {
		for _, step := range slices.Concat(behind, steps[place+1:]) {
			if node := e.counterpart(step); node != 0 && hasEffect(e.was, step) == effect {
				return e.now.Parent[node]
			}
		}
	}
	return 0
}

// backToOwed moves a spot back to the first effect that was ahead of the run, and would be behind it.
func (e edit) backToOwed(old int, at Spot) Spot {
	for node, n := range e.now.Nodes {
		was := e.was.ByID[n.ID]
		if !n.Effect || !e.isOld(n) || e.was.Order(was, old) != catalog.After {
			continue
		}
		if e.now.Order(node, at.Node) == catalog.Before {
			// The conditions around it are still to be tested.
			for !e.now.Contains(e.now.Parent[node], at.Node) {
				node = e.now.Parent[node]
			}
			return Spot{Node: node}
		}
		if at.Past && e.now.Contains(at.Node, node) {
			return Spot{Node: at.Node}
		}
	}
	return at
}
