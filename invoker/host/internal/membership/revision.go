package membership

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Revision tells how new a process's definitions are.
type Revision struct {
	// Versions holds the version of each tree.
	Versions map[string]uint64 `json:"versions"`
	// Rank is greater for definitions that the cluster first saw later.
	Rank uint64 `json:"rank"`
}

// RevisionOf returns the revision of the definitions whose trees have these shapes, sorted by
// name. The release stands for all that a shape leaves out, such as amounts and lambdas.
func RevisionOf(ctx context.Context, r eventlog.Registers, release string, shapes []record.Shape) (Revision, error) {
	revision, digest := Revision{Versions: map[string]uint64{}}, sha256.New()
	digest.Write([]byte(release))
	for i, s := range shapes {
		revision.Versions[s.Tree] = s.Version
		digest.Write(record.EncodeShape(&shapes[i]))
	}
	// The first process with these definitions writes their key, and its sequence is their rank.
	key := fmt.Sprintf("edition.%x", digest.Sum(nil)[:12])
	if _, err := r.Append(ctx, key, 0, eventlog.Message{}); err != nil && !errors.Is(err, eventlog.ErrConflict) {
		return revision, err
	}
	first, err := r.Last(ctx, key)
	if err != nil {
		return revision, err
	}
	if revision.Rank = first.Sequence; revision.Rank == 0 {
		return revision, eventlog.ErrConflict // Another process's write is still on its way.
	}
	return revision, nil
}

// newerThan compares the versions of the trees that both revisions have. Rank decides if those
// disagree, or are equal, as they are after an edit that needed no new version.
func (r Revision) newerThan(other Revision) bool {
	if r.Rank == other.Rank {
		return false
	}
	ahead, behind := false, false
	for tree, version := range r.Versions {
		if theirs, shared := other.Versions[tree]; shared {
			ahead, behind = ahead || version > theirs, behind || version < theirs
		}
	}
	if ahead != behind {
		return ahead
	}
	return r.Rank > other.Rank
}
