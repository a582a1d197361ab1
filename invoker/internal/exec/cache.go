package exec

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/state"
)

// Package quest reaches the exported methods in this file by type assertion. With them, a step
// asks again only those questions whose answers may have changed.

// An accessLog holds the names of the variables and trees that a step has changed or read.
type accessLog struct {
	changed, read []string
	// tracking says that reads are wanted. untracked says that one was of something, such as the
	// time, whose changes are not logged.
	tracking, untracked bool
}

// noteChange must follow a change to one of the owner's variables, and the start or end of a run.
func (s *step) noteChange(name string) {
	s.follow.note(name)
	if s.actor == nil && len(s.env.Catalog.OnChanged) > 0 {
		s.access.changed = append(s.access.changed, name)
	}
}

func (s *step) noteRead(name string) {
	if s.runner.Reads++; s.access.tracking {
		s.access.read = append(s.access.read, name)
	}
}

// TakeChanges returns the names of the variables and trees that have changed since the last call in
// this step, which are valid until the next change. A Changed hook runs after every change, so it
// misses none.
func (c *context) TakeChanges() []string {
	changed := c.access.changed
	c.access.changed = changed[:0]
	return changed
}

// Track returns the names of the variables and trees that run reads, which are valid until the next
// call. If it also read the time or changed anything, it is not repeatable.
func (c *context) Track(run func()) (read []string, repeatable bool) {
	log, touches := &c.access, c.touches
	log.read, log.tracking, log.untracked = log.read[:0], true, false
	defer func() { log.tracking = false }()
	run()
	return log.read, !log.untracked && c.touches == touches
}

// Running returns the trees that the owner is running or has set aside, by their current names.
// A name may come twice.
func (c *context) Running() []string {
	names := make([]string, 0, len(c.owner.Trees))
	for _, in := range c.owner.Trees {
		if !in.Ended() {
			names = append(names, in.Tree.Name)
		}
	}
	for _, saved := range c.owner.Aside() {
		names = append(names, c.env.Catalog.Successor(saved.Name))
	}
	return names
}

// Observed reports whether a tool is watching. It must see every read, so no cache may be used.
func (c *context) Observed() bool { return c.observer != nil }

// Blank reports whether the owner has neither a variable nor a run.
func (c *context) Blank() bool { return c.owner.Blank() }

// Patches identifies the renames and migrations that the owner has been through. They change
// variables outside any step, so a saved cache holds only while these stay the same.
func (c *context) Patches() (renames, migrations uint64) {
	return c.env.Patcher.Renames, c.owner.Migrated.SavedID()
}

// Cache returns nil until SetCache is called, and again whenever the owner has left memory.
func (c *context) Cache() state.Cache { return c.owner.Cache() }

// SetCache must be called again when the cache has grown.
func (c *context) SetCache(cache state.Cache) { c.env.Owners.Grow(c.owner, c.owner.SetCache(cache)) }

// SavedCache returns what SaveCache was last given, or "" if that has been dropped.
func (c *context) SavedCache() string { return c.owner.Var(state.CacheVar).Text() }

// SaveCache wakes no watcher and spends no budget, so content cannot tell that there is a cache.
func (c *context) SaveCache(text string) {
	if text == c.SavedCache() {
		return
	}
	var v events.Value
	if text != "" {
		v = events.String(text)
	}
	c.touch()
	c.owner.SetVar(state.CacheVar, v)
}
