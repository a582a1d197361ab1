package explore

import (
	"slices"
)

// This file plays a dialog or a quest again, for the same owner.

const (
	// leastRuns is how often a tree is played, and mostRuns how often while it has nodes
	// that no play has reached.
	leastRuns, mostRuns = 3, 10
	// maxExits bounds the endings, and the states that are abandoned, from which
	// each run starts.
	maxExits = 32
)

// runs are the times that a search starts its tree for one owner.
type runs struct {
	count int
	// exits are the endings from which the next run starts, and seen holds the shapes of all so far.
	exits []*state
	seen  map[string]bool
}

// replays reports whether the search starts its tree again, as players may a quest or a
// dialog. One world is enough for that, since each run draws anew.
func (s *search) replays() bool {
	return s.sandbox.seed == s.explorer.Seed && s.tree.has(questKind, dialogKind)
}

// noteExit keeps an ending to start again from, unless another left the same state behind.
func (s *search) noteExit(end *state, limit int) {
	if r := &s.runs; s.replays() && !r.seen[end.view.shape] && len(r.exits) < limit {
		r.seen[end.view.shape], r.exits = true, append(r.exits, end)
		end.snapshot = must(s.sandbox.Snapshot())
	}
}

// replay makes the runs after the first. They have a budget of their own, so that they take
// nothing from the searches of other worlds.
func (s *search) replay(budget int) {
	left, from := s.left, 0
	for s.left = budget; s.going(0) && (s.runs.count < leastRuns || s.runs.count < mostRuns && slices.Contains(s.tree.reached, false)); {
		lastRun := s.graph.all[from:]
		from, s.graph.queue = len(s.graph.all), nil
		s.abandon(lastRun)
		s.restart()
		s.exhaust()
	}
	s.left = left
}

// abandon makes more exits, by having the player quit in each state, the nearest first.
func (s *search) abandon(states []*state) {
	tried := map[string]bool{}
	for _, st := range nearestFirst(states) {
		vars := varsWithoutToken(st.view.Vars).String()
		if tried[vars] || s.left <= 0 {
			continue
		}
		tried[vars] = true
		end := s.follow(st, script{steps: []Step{s.tree.quit()}})
		if s.recordFaults(end); s.outcome.ended {
			s.noteExit(end, 2*maxExits)
		}
	}
}

// restart starts the tree anew after each exit.
func (s *search) restart() {
	exits := s.runs.exits
	s.runs.exits = nil
	s.runs.count++
	for _, end := range exits {
		for _, way := range s.tree.ways {
			if len(way.steps) == 0 {
				way.steps = s.tree.given
			}
			s.started = false
			// A daily quest needs time to pass before it starts again, and so does a cooldown.
			if s.open(end, way); !s.started || s.tree.has("cooldown") {
				s.open(end, script{slices.Concat([]Step{{Wait: idleTime, Times: 1}}, way.steps), way.guesses})
			}
		}
	}
}
