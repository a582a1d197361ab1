package explore

import (
	"time"

	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/nodes"
)

// A calendar is the quest package's extension, which documents the methods.
type calendar interface {
	FirstDate() time.Time
	Dated(tree string) (dated, streak bool)
	WaitToStart(s nodes.Scope, tree string) time.Duration
}

// calendarOf returns nil for a game that has no quests.
func calendarOf(c *catalog.Catalog) calendar {
	found, _ := c.Extensions["quest"].(calendar)
	return found
}

// startOfPlay returns a date from which a player can wait for every season. It does not depend on
// today's, so a report stays the same.
func startOfPlay(c *catalog.Catalog) time.Time {
	start := time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)
	if dates := calendarOf(c); dates != nil {
		if first := dates.FirstDate(); !first.IsZero() && first.Before(start) {
			return first
		}
	}
	return start
}

func (s *search) dated() (dated, streak bool) {
	if dates := calendarOf(s.sandbox.Env.Catalog); dates != nil {
		return dates.Dated(s.tree.Name)
	}
	return false, false
}

// afterWaiting puts before a script the wait for the tree's season, cooldown or next period, if any.
func (s *search) afterWaiting(base *state, o script) script {
	if dated, _ := s.dated(); !dated {
		return o
	}
	s.rewind(base)
	var wait time.Duration
	must(s.sandbox.Ask(s.owner, func(scope nodes.Scope) (any, error) {
		wait = calendarOf(s.sandbox.Env.Catalog).WaitToStart(scope, s.tree.Name)
		return wait, nil
	}))
	if wait > 0 {
		o.steps = append([]Step{{Wait: wait, Times: 1}}, o.steps...)
	}
	return o
}

// maxRuns is how often the tree is played while it has nodes that no play has reached. Each period of
// a streak may have its own.
func (s *search) maxRuns() int {
	if _, streak := s.dated(); streak {
		return mostRuns + len(s.tree.Nodes)
	}
	return mostRuns
}
