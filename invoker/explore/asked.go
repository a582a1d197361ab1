package explore

import (
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/nodes"
)

// This file starts a tree in the worlds that it asks about, as a dialog asks how far the
// player has got with a quest.

// asks returns the variables that t uses and others may change, if it has a node that no play reached.
func (x *explorer) asks(t *subject) []string {
	if !t.reached[0] || !slices.Contains(t.reached, false) || len(t.After) > 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.uses)), func(name string) bool {
		return t.keeps(name) || !slices.ContainsFunc(x.trees, func(other *subject) bool {
			return other != t && (name == recordOf(other.Name) || other.writes[name])
		})
	})
}

// elsewhere returns states in which the tree's prerequisites are met, and a tree that it
// asks about is under way, or won with each of its outcomes.
func (s *search) elsewhere() (bases []*state, err error) {
	wanted := map[string][]string{}
	s.explorer.gatherOutcomes(s.subject, wanted)
	for _, t := range s.explorer.helpers(s.subject, s.asks) {
		other := s.explorer.newSearch(t, s.table, s.owner, helperMoves)
		other.goal = func(*state) (keep, done bool) { return false, false }
		if err := other.begin(nil); err != nil {
			return nil, err
		}
		states := slices.Clone(other.all[:min(1, len(other.all))])
		for _, outcomes := range t.outcomes() {
			win, err := s.keptWin(nodes.Prerequisite{Quest: t.Name, Outcomes: outcomes})
			if err != nil {
				return nil, err
			}
			states = append(states, win)
		}
		for _, st := range states {
			if st != nil {
				st, err = s.meet(s.subject, st, wanted)
			}
			if err != nil {
				return nil, err
			}
			if st != nil {
				bases = append(bases, st)
			}
		}
	}
	return bases, nil
}
