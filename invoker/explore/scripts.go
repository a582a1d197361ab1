package explore

import (
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
)

// This file shortens the search of a script. Its counters and flags make more states than any
// budget covers, so the search aims to reach every node, and stops when it no longer finds any.

const (
	// patienceShare divides a budget to give the moves that may pass without reaching a new node.
	patienceShare = 40
	leastPatience = 500
	// mostPaired is how many variables a step of a script may use, for each pair of them to be set.
	mostPaired = 4
)

// isScript reports whether the tree was compiled from a script, since only those places have a column.
func (t *treeInfo) isScript() bool { return t.Source.Column() > 0 }

// isBrief reports whether the search stops early. One for the sake of another tree looks for an
// ending, and not for new nodes.
func (s *search) isBrief() bool { return s.goal == nil && s.tree.isScript() }

// patience returns a test of whether a stage of the search is still worth going on with.
func (s *search) patience(budget int) func() bool {
	if !s.isBrief() {
		return func() bool { return true }
	}
	allowed, reached, since := max(budget/patienceShare, leastPatience), s.explorer.reached, s.left
	return func() bool {
		if reached != s.explorer.reached {
			reached, since = s.explorer.reached, s.left
		}
		return since-s.left < allowed
	}
}

// A landmark is a place, with the speculative moves that were just made there, if any.
type landmark struct {
	place    string
	settings [2]events.Body
}

// noteLandmark keeps the first state at each landmark, for [search.cover].
func (s *search) noteLandmark(st *state) {
	if st == nil || !s.isBrief() {
		return
	}
	at := landmark{place: st.view.place}
	for i, last := 0, st; i < len(at.settings) && last.speculated(); i, last = i+1, last.parent {
		at.settings[i] = last.via[0].Data
	}
	if !s.landmarks[at] {
		s.landmarks[at], s.firsts = true, append(s.firsts, st)
	}
}

// speculated reports whether the last move to st was speculative.
func (st *state) speculated() bool {
	return st.parent != nil && st.speculations > st.parent.speculations
}

// cover gets to the nodes that lie too deep for the nearest states. It tries every move once at
// each landmark, and then walks from the starts, which mixes the values of variables.
func (s *search) cover(starts []*state, budget int) {
	for ; len(s.firsts) > 0 && s.going(0); s.firsts = s.firsts[1:] {
		s.expand(s.firsts[0])
	}
	patient := s.patience(budget)
	wanted := func() bool { return s.going(0) && patient() && s.tree.hasUnreached() }
	for left := 0; left != s.left && wanted(); { // a start with no moves uses up nothing
		left = s.left
		s.walk(starts[s.random.IntN(len(starts))], wanted)
	}
}

// isIdle reports whether a move sets a variable that a script does not use next to a state. That
// is known once the state's other moves, which are listed first, have been tried. Two are set in
// a row, for `$a and $b`, only where there are few to pair.
func (s *search) isIdle(st *state, m move) bool {
	if !m.speculative || !s.isBrief() {
		return false
	}
	near := slices.DeleteFunc(slices.Clone(union(st.reads, st.justUsed...)), func(name string) bool { return strings.HasPrefix(name, "$") })
	return !slices.Contains(near, m.variable) || st.speculated() && (len(near) > mostPaired || st.parent.speculated())
}
