package quest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/nodes"
)

// Exclusive puts the quest in a group, whose other quests are its rivals. They are locked while
// it is under way, and stay so once it has been completed or has paid a reward. If it has
// periods, that lasts until its next one. A quest may be in several groups.
func (d Def) Exclusive(group string) Def {
	if group == "" || slices.Contains(d.groups, group) {
		return d.withError(fmt.Errorf("has the exclusive group %q: want a name, given once", group))
	}
	d.groups = append(slices.Clip(d.groups), group)
	return d
}

// rivalLock returns the lock that the first of q's rivals puts on it, if any does.
func (reg *registry) rivalLock(c nodes.Context, q *quest) Lock {
	for _, group := range q.groups {
		for _, rival := range reg.groups[group] {
			if rival == q || !rival.locksRivals(c) {
				continue
			}
			lock := Lock{Kind: LockRival, Quests: []string{rival.name}, Group: group}
			if r := rival.record(c); rival.period != nil && !r.get(resetsField).IsNil() {
				lock.Until = time.Unix(rival.period.end(r.get(resetsField).Int(), r.get(playedField).Int()), 0).UTC()
			}
			return lock
		}
	}
	return Lock{}
}

// locksRivals counts a reward from a failed attempt, or a player could be paid by each side in turn.
func (q *quest) locksRivals(c nodes.Context) bool {
	r := q.record(c)
	completed := r.status() == Completed || q.period == nil && r.get(completionsField).Int() > 0
	return (q.runs(c) || completed || r.get(paidField).Len() > 0) && !q.lapsed(c)
}

// checkGroups finds the groups that exclude nothing, and the quests that they put out of reach.
func (reg *registry) checkGroups() (err error) {
	needs := neededQuests{reg, map[*quest][]*quest{}}
	for _, q := range reg.quests {
		refuse := func(format string, args ...any) {
			err = errors.Join(err, q.source.Wrap(fmt.Errorf("%s: %s", q.name, fmt.Sprintf(format, args...))))
		}
		for _, group := range q.groups {
			if members := reg.groups[group]; len(members) == 1 {
				refuse("is the only quest in the exclusive group %q", group)
			} else if first := members[0]; first.kind != q.kind {
				refuse("is for a %s, and its rival %s for a %s", q.kind, first.name, first.kind)
			}
		}
		if a, b := firstRivals(needs.of(q)); a != nil {
			refuse("can never be taken: it needs both %s and %s, which are rivals", a.name, b.name)
		}
	}
	return err
}

func firstRivals(quests []*quest) (a, b *quest) {
	taken := map[string]*quest{}
	for _, q := range quests {
		for _, group := range q.groups {
			if other := taken[group]; other != nil {
				return other, q
			}
			taken[group] = q
		}
	}
	return nil, nil
}

// neededQuests works out what every way to a quest has in common.
type neededQuests struct {
	reg   *registry
	known map[*quest][]*quest
}

// of returns the quests that lock their rivals for good, and that an owner who takes q is sure
// to have taken. In a cycle it may miss some.
func (n neededQuests) of(q *quest) (needed []*quest) {
	if known, visited := n.known[q]; visited || q == nil || len(n.reg.groups) == 0 {
		return known
	}
	n.known[q] = nil
	seen := map[*quest]bool{}
	for _, p := range q.after {
		for _, other := range n.common(p) {
			if !seen[other] {
				seen[other], needed = true, append(needed, other)
			}
		}
	}
	if len(q.groups) > 0 && q.period == nil && !seen[q] {
		needed = append(needed, q)
	}
	n.known[q] = needed
	return needed
}

// common returns what is needed whichever of a prerequisite's quests meets it.
func (n neededQuests) common(p prerequisite) []*quest {
	first := n.reg.byName[p.quests[0]]
	common := slices.Clone(n.of(first))
	for _, name := range p.quests[1:] {
		others := n.of(n.reg.byName[name])
		common = slices.DeleteFunc(common, func(q *quest) bool { return !slices.Contains(others, q) })
	}
	if p.kind == LockAfterFailure { // a failure frees the quest's rivals
		return slices.DeleteFunc(common, func(q *quest) bool { return q == first })
	}
	return common
}
