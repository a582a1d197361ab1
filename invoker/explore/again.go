package explore

import (
	"cmp"
	"slices"
)

// This file plays a dialog or a quest again, for the same owner.

const (
	// leastRuns is how often a tree is played, and mostRuns how often while it has nodes
	// that no play has reached.
	leastRuns, mostRuns = 3, 10
	// maxExits bounds the endings, and the states that are walked away from, from which
	// each run starts.
	maxExits = 32
)

// replays reports whether the search starts its tree again, as players may a quest or a
// dialog. One world is enough for that, since each run draws anew.
func (s *search) replays() bool {
	return s.table.seed == s.explorer.Seed && s.has(questKind, dialogKind)
}

// noteExit keeps an ending to start again from, unless another left the same behind.
func (s *search) noteExit(end *state, limit int) (err error) {
	if !s.replays() || s.exited[end.view.shape] || len(s.exits) >= limit {
		return nil
	}
	s.exited[end.view.shape], s.exits = true, append(s.exits, end)
	end.snapshot, err = s.table.Snapshot()
	return err
}

// again starts the tree anew after each of the last run's endings, and after walking
// away from each of its states, the nearest first.
func (s *search) again(lastRun []*state) error {
	quit, _ := s.quit()
	tried := map[string]bool{}
	for _, st := range slices.SortedStableFunc(slices.Values(lastRun), func(a, b *state) int { return cmp.Compare(a.depth, b.depth) }) {
		vars := untokenedVars(st.view.Vars).String()
		if tried[vars] || s.left <= 0 {
			continue
		}
		tried[vars] = true
		end, err := s.follow(st, opening{steps: []Step{quit}})
		if err != nil {
			return err
		}
		end.used = union(end.used, s.outcome.used...)
		if s.recordFaults(end); s.outcome.ended {
			if err := s.noteExit(end, 2*maxExits); err != nil {
				return err
			}
		}
	}
	exits := s.exits
	s.exits = nil
	s.runs++
	for _, end := range exits {
		for _, way := range s.ways {
			if len(way.steps) == 0 {
				way.steps = s.given
			}
			s.started = false
			err := s.open(end, way)
			// A daily quest needs a rest to start again, and a cooldown to pass.
			if err == nil && (!s.started || s.has("cooldown")) {
				err = s.open(end, opening{slices.Concat([]Step{{Wait: rest, Times: 1}}, way.steps), way.guesses})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
