package world

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// Extension returns the one that was registered under a name, or nil.
func (s *step) Extension(name string) nodes.Extension { return s.inv.catalog.extensions[name] }

// FollowRenames lets a handler read a message that was sent before a patch. It returns today's
// name of a tree, or "" for one that is retired, and reports in order each node that the tree's
// migrations rename for an owner with no run.
func (s *step) FollowRenames(tree string, renamed func(from, to string)) (successor string) {
	successor = s.inv.catalog.successor(tree)
	if t := s.inv.catalog.byName[successor]; t != nil {
		d := idleDraft(&owner{name: events.MainWorld}, t)
		d.onRename = func(_ nodes.Save, from, to string) { renamed(from, to) }
		for _, m := range t.migrations {
			for _, step := range m.Steps {
				_ = d.run(step) // a step that fails is skipped for such an owner too
			}
		}
	}
	return successor
}
