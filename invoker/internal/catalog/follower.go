package catalog

import (
	"fmt"
	"hash/fnv"

	"github.com/throughline-engine/throughline/nodes"
)

// A Follower is an extension that keeps the game's view of an owner up to date, whatever has
// changed the owner. It is no part of the public contract.
type Follower interface {
	// StepEnded runs at the end of every step, with the names of the variables and trees that the
	// step has changed. A name may come twice. It runs again if it changes anything itself.
	StepEnded(s nodes.Scope, changed []string)
	// Revisions returns, for each tree that it shows, a number that changes with how it is shown.
	// When that or the tree has changed, the owners that run it are visited.
	Revisions() map[string]uint64
	// Outdated reports whether a visited owner was last shown other definitions, and so needs a step.
	Outdated(s nodes.Scope) bool
}

// addFollower lists the runs of its trees in the listener index, where a sweep finds them.
func (r *registry) addFollower(f Follower) {
	r.Followers = append(r.Followers, f)
	if r.Revisions == nil {
		r.Revisions = map[string]uint64{}
	}
	for name, revision := range f.Revisions() {
		t := r.ByName[name]
		if t == nil || t.Shape == nil { // it has been refused
			continue
		}
		t.Nodes[Root].Listed = true
		sum := fnv.New64a()
		_, _ = fmt.Fprintln(sum, r.Revisions[name], revision, t.Version, t.Shape.Fingerprint) // a hash does not fail
		r.Revisions[name] = sum.Sum64()
	}
}
