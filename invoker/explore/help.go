package explore

import (
	"fmt"
	"maps"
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
			return name == recordOf(other.Name) || name[0] != '$' && other.writes[name]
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
