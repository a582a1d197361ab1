package explore

import (
	"fmt"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
)

// This file plays other trees for the sake of one: those that come before it, and those that it
// waits on, as a quest waits to be handed in at a dialog.

// A winKey is an ending that some tree starts from. Each is kept as a snapshot, so a chain of quests
// is played once and not again for each of its links.
type winKey struct {
	owner          events.Owner
	tree, outcomes string
	failure        bool
}

// A preparer plays other trees, to reach the states from which one tree can be started.
type preparer struct {
	explorer *explorer
	sandbox  *sandbox
	owner    events.Owner
	tree     *treeInfo
	// wanted holds the outcomes to aim for in each quest that comes before the tree.
	wanted map[string][]string
	// meeting are the trees whose prerequisites are being met. Alternatives may form a cycle.
	meeting map[*treeInfo]bool
}

func newPreparer(s *search) *preparer {
	p := &preparer{
		explorer: s.explorer, sandbox: s.sandbox, owner: s.owner, tree: s.tree, wanted: map[string][]string{}, meeting: map[*treeInfo]bool{},
	}
	p.wantOutcomes(s.tree)
	return p
}

// wantOutcomes notes, for each quest that comes before t, the outcomes that suit all
// who ask for one. There are none if nobody asks, or if they disagree.
func (p *preparer) wantOutcomes(t *treeInfo) {
	for _, need := range t.Requires {
		agreed, seen := p.wanted[need.Quest]
		if agreed == nil {
			p.wanted[need.Quest] = need.Outcomes
		} else if len(need.Outcomes) > 0 {
			p.wanted[need.Quest] = slices.DeleteFunc(slices.Clone(agreed), func(o string) bool { return !slices.Contains(need.Outcomes, o) })
		}
		if !seen {
			p.wantOutcomes(p.explorer.byName[need.Quest])
		}
	}
}

// bases returns the states from which the tree can be started: a win of each tree of
// which it is a stage, or one in which all its prerequisites are met.
func (p *preparer) bases() (bases []*state) {
	for _, name := range p.tree.After {
		if win := p.cachedWin(completion(name, nil)); win != nil {
			bases = append(bases, win)
		}
	}
	if len(p.tree.needs) == 0 {
		return bases
	}
	for _, alternatives := range p.tree.needs {
		before := len(bases)
		for _, need := range alternatives {
			if win := p.cachedWin(need); win != nil {
				bases = append(bases, win)
			}
		}
		if len(bases) == before {
			p.tree.unmet = alternatives
			return nil
		}
	}
	// The longest play leaves the least to do. If every win has passed an outcome that
	// rules the tree out, the whole chain is played anew.
	slices.SortStableFunc(bases, func(a, b *state) int { return byDepth(b, a) })
	for _, base := range append(bases, p.sandbox.empty) {
		if base = p.meet(p.tree, base); base != nil {
			return []*state{base}
		}
	}
	return nil
}

// askedAbout returns states in which the tree's prerequisites are met, and a tree that it
// asks about has begun, waits for it, or is won with each of its outcomes. A dialog, for example,
// may ask how far the player has got with a quest.
func (p *preparer) askedAbout() (bases []*state) {
	for _, t := range p.explorer.helpers(p.tree, p.tree.asks) {
		other := p.explorer.newSearch(t, p.sandbox, p.owner, helperMoves)
		other.goal = func(*state) (keep, done bool) { return false, false }
		other.begin(nil)
		states := slices.Clone(other.graph.all[:min(1, len(other.graph.all))])
		states = append(states, other.waitingFor(p.tree)...)
		for _, outcomes := range t.outcomes() {
			if win := p.cachedWin(completion(t.Name, outcomes)); win != nil {
				states = append(states, win)
			}
		}
		for _, st := range states {
			if st = p.meet(p.tree, st); st != nil {
				bases = append(bases, st)
			}
		}
	}
	return bases
}

// waitingFor plays on from the start, and returns a state at each later place where the tree listens for
// an event that sender raises, as a quest's last step waits for the dialog at which it is handed in.
func (s *search) waitingFor(sender *treeInfo) (found []*state) {
	listens := func(n invoker.NodeOutline) bool {
		return slices.ContainsFunc(n.Events, func(sub nodes.Subscription) bool { return sender.raises(sub.Name) })
	}
	if len(s.graph.all) == 0 || !slices.ContainsFunc(s.tree.Nodes, listens) {
		return nil
	}
	seen := map[string]bool{s.graph.all[0].view.place: true}
	s.alone = true
	s.exhaust()
	for _, st := range nearestFirst(s.graph.all) {
		waits := slices.ContainsFunc(st.view.Nodes, func(a exec.ActiveNode) bool { return a.Tree == s.tree.Name && listens(s.tree.Nodes[a.Index]) })
		if waits && !seen[st.view.place] && len(found) < maxHelpers {
			seen[st.view.place], found = true, append(found, st)
		}
	}
	return found
}

// cachedWin is win from the usual start, which it looks for only once.
func (p *preparer) cachedWin(need ending) *state {
	key := winKey{p.owner, need.Quest, fmt.Sprintf("%q", need.Outcomes), need.failure}
	if _, known := p.sandbox.wins[key]; !known {
		p.sandbox.wins[key] = nil // stages may form a cycle
		p.sandbox.wins[key] = p.win(need, nil)
	}
	return p.sandbox.wins[key]
}

// win plays a tree until it ends in a way that will do. It returns nil if no play does.
func (p *preparer) win(need ending, base *state) *state {
	budget := p.explorer.budget()
	if p.sandbox.seed != p.explorer.Seed {
		budget /= worlds
	}
	other := p.explorer.newSearch(p.explorer.byName[need.Quest], p.sandbox, p.owner, budget)
	other.goal = func(end *state) (keep, done bool) {
		suits := end.won && (len(need.Outcomes) == 0 || need.metBy(end.view.Vars))
		if need.failure {
			suits = need.metBy(end.view.Vars)
		}
		return suits, suits
	}
	if other.run(base); need.failure {
		other.giveUp()
	}
	if len(other.found) == 0 {
		return nil
	}
	other.found[0].won = true // a failure too may have started an automatic quest
	return other.found[0]
}

// meet plays on from a state until the prerequisites of t are met, or returns nil.
func (p *preparer) meet(t *treeInfo, st *state) *state {
	if p.meeting[t] {
		return nil
	}
	p.meeting[t] = true
	defer delete(p.meeting, t)
	for _, alternatives := range t.needs {
		if st = p.meetAny(alternatives, st); st == nil {
			return nil
		}
	}
	return st
}

func (p *preparer) meetAny(alternatives []ending, from *state) *state {
	if slices.ContainsFunc(alternatives, func(need ending) bool { return need.metBy(from.view.Vars) }) {
		return from
	}
	for _, need := range alternatives {
		if outcomes := p.wanted[need.Quest]; len(outcomes) > 0 && !need.failure {
			need.Outcomes = outcomes
		}
		st := p.meet(p.explorer.byName[need.Quest], from)
		if st != nil && !need.metBy(st.view.Vars) { // an automatic quest may have ended on the way
			st = p.win(need, st)
		}
		if st != nil {
			return st
		}
	}
	return nil
}

const (
	// maxHelp is how many times one search may turn to other trees.
	maxHelp = 32
	// maxHelpers bounds the trees that are tried each time, and the endings kept of each.
	maxHelpers = 8
	// helperMoves is the budget of each.
	helperMoves = 5000
)

// helpers returns the trees that may change one of some variables for t. Play has shown
// each to use the variable, or to ask about t, which it may need to have under way.
func (x *explorer) helpers(t *treeInfo, variables []string) (found []*treeInfo) {
	take := func(suits func(*treeInfo) bool) {
		for _, other := range x.trees {
			if len(found) < maxHelpers && other != t && suits(other) && !slices.Contains(found, other) {
				found = append(found, other)
			}
		}
	}
	for _, name := range variables {
		take(func(other *treeInfo) bool {
			return name == recordOf(other.Name) || name == visitsOf(other.Name) || name[0] != '$' && other.writes[name]
		})
	}
	for _, name := range variables {
		take(func(other *treeInfo) bool { return name[0] != '$' && other.uses[name] || other.uses[recordOf(t.Name)] })
	}
	return found
}

// help plays other trees from a state, and returns their endings at which one of the
// variables has changed, one for each set of values.
func (s *search) help(from *state, variables []string) (found []*state) {
	variables = slices.DeleteFunc(slices.Clone(variables), func(name string) bool { return name == "" || s.tree.keeps(name) })
	s.tree.wants = union(s.tree.wants, variables...)
	if len(variables) == 0 || !s.explorer.helpersKnown || s.helped >= maxHelp {
		return nil
	}
	s.helped++
	values := func(st *state) (key string) {
		for _, name := range variables {
			key += fmt.Sprintln(st.view.Vars.Get(name))
		}
		return key
	}
	seen := map[string]bool{values(from): true}
	for _, t := range s.explorer.helpers(s.tree, variables) {
		other := s.explorer.newSearch(t, s.sandbox, s.owner, helperMoves)
		other.alone, other.moves.speculates = true, false
		other.goal = func(end *state) (keep, done bool) {
			key := values(end)
			keep, seen[key] = !seen[key], true
			return keep, keep && len(other.found) == maxHelpers-1
		}
		// The helper's steps are counted from here, so that they can be made again.
		base := from.detached()
		base.won = false
		other.run(base)
		for _, end := range other.found {
			end.parent, end.via = from, end.steps()
			found = append(found, end)
		}
	}
	return found
}

// asks returns the variables that t uses and others may change, if it has a node that no play reached.
func (x *explorer) asks(t *treeInfo) []string {
	if !t.reached[0] || !slices.Contains(t.reached, false) || len(t.After) > 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.uses)), func(name string) bool {
		return t.keeps(name) || !slices.ContainsFunc(x.trees, func(other *treeInfo) bool {
			return other != t && (name == recordOf(other.Name) || other.writes[name])
		})
	})
}
