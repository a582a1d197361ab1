package world

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/persist/record"
)

// revisionsKey holds, as JSON, the revision of each followed tree that all its owners have been
// shown. It is zero for a tree whose owners are being visited.
const revisionsKey = record.LocalPrefix + "revisions"

// A reviser visits the owners that run a tree whose revision has changed, and those who are online,
// so that a [catalog.Follower] can tell the game. After a crash it starts again.
type reviser struct {
	*World
	planned bool
	// prefixes are the parts of the listener index left to visit, and from is the key at which it goes on.
	prefixes []string
	from     string
}

// plan finds the trees to visit. They include former names, under which runs are listed until
// they are patched.
func (r *reviser) plan() error {
	current := r.Env.Catalog.Revisions
	data, err := r.Env.Keys.Get(revisionsKey)
	if err != nil {
		return err
	}
	shown := map[string]uint64{}
	if data != nil {
		if err := json.Unmarshal(data, &shown); err != nil {
			return fmt.Errorf("read %s: %w", revisionsKey, err)
		}
	}
	r.planned = true
	if maps.Equal(shown, current) {
		return nil
	}
	for name, revision := range current {
		if shown[name] != revision {
			shown[name] = 0
		}
	}
	for name := range r.Env.Catalog.Successors {
		shown[name] = 0
	}
	r.prefixes = []string{onlinePrefix}
	for _, name := range slices.Sorted(maps.Keys(shown)) {
		if shown[name] == 0 || current[name] == 0 {
			r.prefixes = append(r.prefixes, record.ListenerKey(name, "", ""))
		}
	}
	// The former revisions must go now, since a start with the former definitions would take them as shown.
	return r.save(shown)
}

func (r *reviser) save(revisions map[string]uint64) error {
	data, err := json.Marshal(revisions)
	r.Env.Keys.Set(revisionsKey, data)
	return err
}

// sweep visits some owners, and returns how many.
func (r *reviser) sweep(limit int) (done int, err error) {
	if len(r.Env.Catalog.Followers) == 0 {
		return 0, nil
	}
	if !r.planned {
		err = r.plan()
	}
	for err == nil && len(r.prefixes) > 0 && done < limit {
		var work int
		work, err = r.visitNext()
		done += work
	}
	return done, err
}

// visitNext returns as how many owners the one that it visited counts.
func (r *reviser) visitNext() (work int, _ error) {
	prefix := r.prefixes[0]
	found, err := r.Env.Keys.Scan(max(r.from, prefix), record.End(prefix), 1)
	if err != nil {
		return 0, err
	}
	if len(found) == 0 {
		if r.prefixes, r.from = r.prefixes[1:], ""; len(r.prefixes) == 0 {
			err = r.save(r.Env.Catalog.Revisions)
		}
		return 0, err
	}
	r.makeRoom()
	before := r.BatchBytes()
	o, err := r.scheduler.visit(record.ListenerOwner(found[0].Key), transient)
	if err != nil {
		return 0, err
	}
	r.Runner.Revise(o)
	r.from = keyspace.After(found[0].Key)
	err = r.scheduler.deliverMessages()
	return workFor(max(o.Size, r.BatchBytes()-before)), err
}
