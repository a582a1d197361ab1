package explore

import (
	"fmt"
	"slices"
)

// This file plays another tree for one that waits on it, as a quest waits to be handed
// in at a dialog.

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
func (x *explorer) helpers(t *subject, variables []string) (found []*subject) {
	take := func(fits func(*subject) bool) {
		for _, other := range x.trees {
			if len(found) < maxHelpers && other != t && fits(other) && !slices.Contains(found, other) {
				found = append(found, other)
			}
		}
	}
	for _, name := range variables {
		take(func(other *subject) bool { return name == recordOf(other.Name) || name[0] != '$' && other.writes[name] })
	}
	for _, name := range variables {
		take(func(other *subject) bool { return name[0] != '$' && other.uses[name] || other.uses[recordOf(t.Name)] })
	}
	return found
}

// help plays other trees from a state, and returns their endings at which one of the
// variables has changed, one for each set of values.
func (s *search) help(from *state, variables []string) (found []*state, err error) {
	variables = slices.DeleteFunc(slices.Clone(variables), func(name string) bool { return name == "" || s.keeps(name) })
	s.wants = union(s.wants, variables...)
	if len(variables) == 0 || !s.explorer.acquainted || s.helped >= maxHelp {
		return nil, nil
	}
	s.helped++
	values := func(st *state) (key string) {
		for _, name := range variables {
			key += fmt.Sprintln(st.view.Vars.Get(name))
		}
		return key
	}
	seen := map[string]bool{values(from): true}
	for _, t := range s.explorer.helpers(s.subject, variables) {
		other := s.explorer.newSearch(t, s.table, s.owner, helperMoves)
		other.alone, other.curious = true, false
		other.goal = func(end *state) (keep, done bool) {
			key := values(end)
			keep, seen[key] = !seen[key], true
			return keep, keep && len(other.found) == maxHelpers-1
		}
		// The helper's steps are counted from here, so that they can be made again.
		base := from.detached()
		base.won = false
		if err := other.run(base); err != nil {
			return nil, err
		}
		for _, end := range other.found {
			end.parent, end.via = from, end.steps()
			found = append(found, end)
		}
	}
	return found, nil
}

// unstick gives a state that no move of its own takes further the moves of other trees.
func (s *search) unstick(from *state) error {
	ends, err := s.help(from, from.watched)
	if err != nil {
		return err
	}
	for _, end := range ends {
		to, err := s.follow(from, opening{end.via, end.guesses})
		if err == nil {
			_, err = s.link(from, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
