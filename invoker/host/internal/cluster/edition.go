package cluster

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/persist/record"
)

// An Edition tells how new a process's definitions are.
type Edition struct {
	// Versions are by tree.
	Versions map[string]uint64 `json:"versions"`
	// Rank is greater for definitions that the cluster first saw later.
	Rank uint64 `json:"rank"`
}

// Edition returns that of the definitions whose trees have these shapes, sorted by name. The
// release stands for all that a shape leaves out, such as amounts and lambdas.
func (c *Cluster) Edition(ctx context.Context, release string, shapes []record.Shape) (Edition, error) {
	edition, digest := Edition{Versions: map[string]uint64{}}, sha256.New()
	digest.Write([]byte(release))
	for i, s := range shapes {
		edition.Versions[s.Tree] = s.Version
		digest.Write(record.EncodeShape(&shapes[i]))
	}
	key := fmt.Sprintf("edition.%x", digest.Sum(nil)[:12])
	if _, err := c.swap(ctx, key, 0, nil, nil); err != nil && !errors.Is(err, errConflict) {
		return edition, err
	}
	first, err := c.last(ctx, key)
	if err != nil {
		return edition, err
	}
	if edition.Rank = first.Sequence; edition.Rank == 0 {
		return edition, errConflict // the other write is still on its way
	}
	return edition, nil
}

// newerThan goes by the versions of the trees that both have, and by rank if those are equal
// or point both ways, as they do after an edit that needed no new version.
func (e Edition) newerThan(other Edition) bool {
	if e.Rank == other.Rank {
		return false
	}
	ahead, behind := false, false
	for tree, version := range e.Versions {
		if theirs, shared := other.Versions[tree]; shared {
			ahead, behind = ahead || version > theirs, behind || version < theirs
		}
	}
	if ahead != behind {
		return ahead
	}
	return e.Rank > other.Rank
}
