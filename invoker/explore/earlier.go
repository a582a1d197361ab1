package explore

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// This file wins what comes before a tree. Each win is kept as a snapshot, so a chain
// of quests is played once and not again for each of its links.

// A winKey is a win that some tree starts from.
type winKey struct {
	owner          events.Owner
	tree, outcomes string
}

// earlier returns the states from which the tree can be started: a win of each tree of
// which it is a stage, or one in which all its prerequisites are met.
func (s *search) earlier() (bases []*state, err error) {
	before := slices.Clone(s.Requires)
	for _, name := range s.After {
		before = append(before, nodes.Prerequisite{Quest: name})
	}
	for _, p := range before {
		switch win, err := s.keptWin(p); {
		case err != nil:
			return nil, err
		case win != nil:
			bases = append(bases, win)
		case len(s.Requires) > 0:
			s.unmet = p
			return nil, nil
		}
	}
	if len(s.Requires) == 0 {
		return bases, nil
	}
	// The longest play leaves the least to do. If every win has passed an outcome that
	// rules the tree out, the whole chain is played anew.
	slices.SortStableFunc(bases, func(a, b *state) int { return cmp.Compare(b.depth, a.depth) })
	wanted := map[string][]string{}
	s.explorer.gatherOutcomes(s.subject, wanted)
	for _, base := range append(bases, s.table.empty) {
		if base, err = s.meet(s.subject, base, wanted); base != nil || err != nil {
			return []*state{base}, err
		}
	}
	return nil, nil
}

// keptWin is win from the usual start, which it looks for only once.
func (s *search) keptWin(p nodes.Prerequisite) (win *state, err error) {
	key := winKey{s.owner, p.Quest, fmt.Sprintf("%q", p.Outcomes)}
	win, known := s.table.wins[key]
	if !known {
		s.table.wins[key] = nil // stages may form a cycle
		win, err = s.win(p, nil)
		s.table.wins[key] = win
	}
	return win, err
}

// win plays a tree until it succeeds with an outcome that will do. It returns nil if no play does.
func (s *search) win(p nodes.Prerequisite, base *state) (win *state, err error) {
	budget := s.explorer.budget()
	if s.table.seed != s.explorer.Seed {
		budget /= worlds
	}
	other := s.explorer.newSearch(s.explorer.byName[p.Quest], s.table, s.owner, budget)
	other.goal = func(end *state) (keep, done bool) {
		fits := end.won && (len(p.Outcomes) == 0 || meets(end.view.Vars, p))
		return fits, fits
	}
	if err := other.run(base); err != nil || len(other.found) == 0 {
		return nil, err
	}
	return other.found[0], nil
}

// meet plays on from a state until the prerequisites of t are met, or returns nil.
func (s *search) meet(t *subject, st *state, wanted map[string][]string) (_ *state, err error) {
	for _, p := range t.Requires {
		if meets(st.view.Vars, p) {
			continue
		}
		if st, err = s.meet(s.explorer.byName[p.Quest], st, wanted); st == nil {
			return nil, err
		}
		if outcomes := wanted[p.Quest]; len(outcomes) > 0 {
			p.Outcomes = outcomes
		}
		if meets(st.view.Vars, p) { // it is automatic, and was won on the way
			continue
		}
		if st, err = s.win(p, st); st == nil {
			return nil, err
		}
	}
	return st, nil
}

// gatherOutcomes notes, for each quest that comes before t, the outcomes that suit all
// who ask for one. There are none if nobody asks, or if they disagree.
func (x *explorer) gatherOutcomes(t *subject, wanted map[string][]string) {
	for _, p := range t.Requires {
		agreed, seen := wanted[p.Quest]
		if agreed == nil {
			wanted[p.Quest] = p.Outcomes
		} else if len(p.Outcomes) > 0 {
			wanted[p.Quest] = slices.DeleteFunc(slices.Clone(agreed), func(o string) bool { return !slices.Contains(p.Outcomes, o) })
		}
		if !seen {
			x.gatherOutcomes(x.byName[p.Quest], wanted)
		}
	}
}

// keep returns an ending with its snapshot and that of the state before it, and
// nothing else of the graph.
func (s *search) keep(end *state) (*state, error) {
	kept, before := end.detached(), end.parent.detached()
	kept.parent, kept.via, before.via = before, end.via, end.parent.steps()
	var err error
	kept.snapshot, err = s.table.Snapshot()
	return kept, err
}

func (st *state) detached() *state {
	return &state{depth: st.depth, guesses: st.guesses, snapshot: st.snapshot, view: st.view, won: st.won}
}
