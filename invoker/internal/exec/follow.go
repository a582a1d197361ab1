package exec

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A followLog holds the names of the variables and trees that have changed since each
// [catalog.Follower] last ran.
type followLog struct {
	// wanted says that there are followers, and that the step is an owner's.
	wanted bool
	// spare takes turns with names, since followers make changes while they read those.
	names, spare []string
}

func (l *followLog) note(name string) {
	if l.wanted && (len(l.names) == 0 || l.names[len(l.names)-1] != name) {
		l.names = append(l.names, name)
	}
}

// runFollowers repeats until nothing more changes, since a tree that a follower starts wakes the
// watchers. A tool that observes the step is not shown what followers read.
func (s *step) runFollowers() {
	l := &s.follow
	// Some steps come before NoticeShared, such as those of a resumed run. A follower's cache must
	// not hide the change from them, or their commands would depend on whether the owner was in memory.
	if l.wanted && !s.owner.Noticed && s.owner.Var(state.SharedVar).Int() != s.env.Shared.Version {
		s.followShared()
	}
	for again := s.observer == nil && !s.walker.erasing; again; again = len(l.names) > 0 {
		l.names, l.spare = l.spare[:0], l.names
		// Followers show the present, as a query does, even in a step that is taken late.
		origin := s.origin
		s.origin = s.now
		for _, f := range s.env.Catalog.Followers {
			_ = s.runExtension(func() error { f.StepEnded(s.content, l.spare); return nil }) // runExtension reports a panic itself
		}
		s.origin = origin
		s.dispatcher.drain()
	}
	l.names = l.names[:0]
}

// Revise runs an empty step if a follower wants one.
func (r *Runner) Revise(o *state.Owner) {
	outdated := false
	_, _ = r.Query(o, func(s nodes.Scope) (any, error) { // Query reports a panic itself
		outdated = slices.ContainsFunc(r.env.Catalog.Followers, func(f catalog.Follower) bool { return f.Outdated(s) })
		return outdated, nil
	})
	if outdated {
		r.outer.begin(o, 0, r.env.Globals.Clock).end()
	}
}

// Followers reach the remaining methods by type assertion.

// FollowerCache is as Cache, in a place of its own.
func (c *context) FollowerCache() state.Cache { return c.owner.FollowerCache() }

// SetFollowerCache must be called again when the cache has grown.
func (c *context) SetFollowerCache(cache state.Cache) {
	c.env.Owners.Grow(c.owner, c.owner.SetFollowerCache(cache))
}

// StoreQuietly sets an owner's variable that no content reads. It wakes no watcher and spends no budget.
func (c *context) StoreQuietly(name string, v events.Value) {
	if old := c.owner.Var(name); !old.Equal(v) {
		c.touch()
		c.replacing(old, v)
		c.owner.SetVar(name, v)
	}
}

// Look runs content that may only read, and reports and returns its panic as an error.
func (c *context) Look(run func()) error {
	defer func(readOnly bool) { c.readOnly = readOnly }(c.readOnly)
	c.readOnly = true
	return c.runExtension(func() error { run(); return nil })
}

// Presence reports whether the game says that the owner is online, and whether it has ever said so.
func (c *context) Presence() (online, known bool) {
	p := c.owner.Presence()
	return p.Online, p.Online || p.Played > 0
}

// ListRuns adds to the listener index the runs that began before their trees had a follower.
func (c *context) ListRuns() {
	for _, in := range c.owner.Trees {
		if !in.Ended() && in.Tree.Nodes[catalog.Root].Listed {
			c.touch()
			c.owner.Touch(in)
			c.env.Keys.Set(record.ListenerKey(in.Tree.Name, "", c.owner.Name), nil)
		}
	}
}
