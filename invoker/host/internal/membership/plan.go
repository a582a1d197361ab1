package membership

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/persist/record"
)

// Holder returns the member that writes a partition, or nil.
func Holder(members []Member, partition int) (holder *Member) {
	for i, m := range members {
		if hold, holds := m.Holds[partition]; holds && (holder == nil || hold.Since > holder.Holds[partition].Since) {
			holder = &members[i]
		}
	}
	return holder
}

// Plan returns, for each partition, the member that should write it, or nil if all are
// leaving. Every process that has the same view gets the same plan, and a plan that has been
// carried out, wholly or in part, stays the same.
//
// It moves as few partitions as will even out the load, and gives none to a member while
// another that is staying has newer definitions.
func Plan(members []Member, partitions int) []*Member {
	plan, load, candidates := make([]*Member, partitions), map[*Member]int{}, eligible(members)
	if len(candidates) == 0 {
		return plan
	}
	give := func(p int, to *Member) {
		load[plan[p]]--
		plan[p] = to
		load[to]++
	}
	lightest := func() *Member { return slices.MinFunc(candidates, func(a, b *Member) int { return load[a] - load[b] }) }
	giveToCopier := func(p int, may func(*Member) bool) {
		if i := slices.IndexFunc(candidates, func(m *Member) bool { _, copies := m.Copies[p]; return copies && may(m) }); i >= 0 {
			give(p, candidates[i])
		}
	}
	evensOut := func(p int, to *Member) bool { return load[plan[p]]-load[to] >= 2 }

	// A partition stays with its holder, or else goes to a member that is already copying it.
	for p := range plan {
		if holder := Holder(members, p); holder != nil && !holder.Leaving {
			give(p, holder)
		} else {
			giveToCopier(p, func(*Member) bool { return true })
		}
	}
	for p := range plan {
		if plan[p] == nil {
			give(p, lightest())
		}
	}
	// Moves that have begun are preferred to new ones, so that the plan stays the same.
	for p := range plan {
		giveToCopier(p, func(m *Member) bool { return evensOut(p, m) })
	}
	for {
		heaviest := 0
		for p := range plan {
			if load[plan[p]] >= load[plan[heaviest]] {
				heaviest = p
			}
		}
		if !evensOut(heaviest, lightest()) {
			return plan
		}
		give(heaviest, lightest())
	}
}

// eligible returns the members that may be given a partition.
func eligible(members []Member) []*Member {
	var staying, newest []*Member
	for i := range members {
		if !members[i].Leaving {
			staying = append(staying, &members[i])
		}
	}
	for _, m := range staying {
		if !slices.ContainsFunc(staying, func(other *Member) bool { return other.Revision.newerThan(m.Revision) }) {
			newest = append(newest, m)
		}
	}
	if newest == nil { // Three revisions can each be newer than the next, in a cycle.
		return staying
	}
	return newest
}

// A Revision tells how new a process's definitions are.
type Revision struct {
	// Versions holds the version of each tree.
	Versions map[string]uint64 `json:"versions"`
	// Rank is greater for definitions that the cluster first saw later, or reloaded later.
	Rank uint64 `json:"rank"`
}

// NewRevision returns that of the definitions whose trees have these shapes.
func NewRevision(shapes []record.Shape, rank uint64) Revision {
	revision := Revision{Versions: map[string]uint64{}, Rank: rank}
	for _, s := range shapes {
		revision.Versions[s.Tree] = s.Version
	}
	return revision
}

// rankKey names the register whose last sequence is the rank of some definitions.
func rankKey(release string, shapes []record.Shape) string {
	digest := sha256.New()
	digest.Write([]byte(release))
	for i := range shapes {
		digest.Write(record.EncodeShape(&shapes[i]))
	}
	return fmt.Sprintf("edition.%x", digest.Sum(nil)[:12])
}

// RevisionOf returns the revision of the definitions whose trees have these shapes, sorted by
// name. The release stands for all that a shape leaves out, such as amounts and lambdas.
func RevisionOf(ctx context.Context, r eventlog.Registers, release string, shapes []record.Shape) (Revision, error) {
	// The first process with these definitions writes their key.
	key := rankKey(release, shapes)
	if _, err := r.Append(ctx, key, 0, eventlog.Message{}); err != nil && !errors.Is(err, eventlog.ErrConflict) {
		return Revision{}, err
	}
	last, err := r.Last(ctx, key)
	if err == nil && last.Sequence == 0 {
		err = eventlog.ErrConflict // Another process's write is still on its way.
	}
	return NewRevision(shapes, last.Sequence), err
}

// Promote gives some definitions a rank above all others, even if the cluster has seen them before,
// and returns it. The arguments are as for [RevisionOf].
func Promote(ctx context.Context, r eventlog.Registers, release string, shapes []record.Shape) (rank uint64, _ error) {
	key := rankKey(release, shapes)
	last, err := r.Last(ctx, key)
	if err != nil {
		return 0, err
	}
	return r.Append(ctx, key, last.Sequence, eventlog.Message{})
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
