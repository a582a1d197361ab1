package membership

import "slices"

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
