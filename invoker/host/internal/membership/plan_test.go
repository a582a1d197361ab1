package membership_test

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/invoker/host/internal/membership"
)

// TestMain fixes rapid's seed. Flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	os.Exit(m.Run())
}

// A fleet is members that share one view, and act on it one at a time.
type fleet struct {
	members    []membership.Member
	partitions int
	leases     uint64
}

// drawFleet returns one at rest. An untidy one also has stray copies and second claimants.
func drawFleet(t *rapid.T, untidy bool) *fleet {
	f := &fleet{partitions: rapid.IntRange(1, 12).Draw(t, "partitions")}
	for i := range rapid.IntRange(1, 5).Draw(t, "members") {
		f.members = append(f.members, membership.Member{
			ID: fmt.Sprint("m", i), Holds: map[int]membership.Hold{}, Copies: map[int]bool{},
			Leaving:  rapid.IntRange(0, 4).Draw(t, "leaving") == 4,
			Revision: membership.Revision{Rank: rapid.SampledFrom([]uint64{2, 2, 1}).Draw(t, "rank")},
		})
	}
	anyone := rapid.IntRange(-1, len(f.members)-1)
	for p := range f.partitions {
		if i := anyone.Draw(t, "holder"); i >= 0 {
			f.hold(&f.members[i], p)
		}
		if !untidy {
			continue
		}
		if i := anyone.Draw(t, "successor"); i >= 0 && rapid.Bool().Draw(t, "twice") {
			f.hold(&f.members[i], p)
		}
		for range 2 {
			if i := anyone.Draw(t, "copier"); i >= 0 && f.members[i].Holds[p].Since == 0 {
				f.members[i].Copies[p] = rapid.Bool().Draw(t, "warm")
			}
		}
	}
	return f
}

func (f *fleet) hold(m *membership.Member, p int) {
	f.leases++
	delete(m.Copies, p)
	m.Holds[p] = membership.Hold{Since: f.leases}
}

func idOf(m *membership.Member) string {
	if m == nil {
		return ""
	}
	return m.ID
}

func (f *fleet) plan() (ids []string) {
	for _, m := range membership.Plan(f.members, f.partitions) {
		ids = append(ids, idOf(m))
	}
	return ids
}

// steps returns all that could happen next, by the rules of a Process and its workers.
func (f *fleet) steps() (steps []func()) {
	plan := membership.Plan(f.members, f.partitions)
	for i := range f.members {
		m := &f.members[i]
		var begin []int
		for p, planned := range plan {
			_, holds := m.Holds[p]
			warm, copies := m.Copies[p]
			switch holder := membership.Holder(f.members, p); {
			case holds && holder != m: // it finds itself fenced
				steps = append(steps, func() { delete(m.Holds, p) })
			case holds && planned != m && (planned == nil || planned.Copies[p]):
				steps = append(steps, func() { delete(m.Holds, p) })
			case copies && planned != m:
				steps = append(steps, func() { delete(m.Copies, p) })
			case copies && !warm:
				steps = append(steps, func() { m.Copies[p] = true })
			case copies && holder == nil:
				steps = append(steps, func() { f.hold(m, p) })
			case !holds && !copies && planned == m:
				begin = append(begin, p)
			}
		}
		if begin != nil { // all are begun before the member next announces itself
			steps = append(steps, func() {
				for _, p := range begin {
					m.Copies[p] = false
				}
			})
		}
	}
	return steps
}

// carryOut takes steps in any order until none is left, and checks where that ends.
func (f *fleet) carryOut(t *rapid.T, afterEach func()) {
	for taken := 0; ; taken++ {
		steps := f.steps()
		if len(steps) == 0 {
			break
		}
		require.Less(t, taken, 20*f.partitions, "the plan oscillates")
		steps[rapid.IntRange(0, len(steps)-1).Draw(t, "step")]()
		afterEach()
	}
	for p, planned := range f.plan() {
		require.Equal(t, planned, idOf(membership.Holder(f.members, p)))
	}
}

// requireFair checks the plan for the fleet as it stands.
func (f *fleet) requireFair(t *rapid.T) {
	var newest uint64
	for _, m := range f.members {
		if !m.Leaving {
			newest = max(newest, m.Revision.Rank)
		}
	}
	load := map[string]int{}
	for p, m := range membership.Plan(f.members, f.partitions) {
		if require.Equal(t, newest == 0, m == nil); m == nil {
			return
		}
		require.False(t, m.Leaving)
		require.True(t, m.Revision.Rank == newest || m == membership.Holder(f.members, p), "an older revision is given a partition")
		load[m.ID]++
	}
	most := slices.Max(slices.Collect(maps.Values(load)))
	for _, m := range f.members {
		if !m.Leaving && m.Revision.Rank == newest {
			require.LessOrEqual(t, most-load[m.ID], 1, "uneven: %v", load)
		}
	}
}

func TestPlanStaysTheSameWhileItIsCarriedOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := drawFleet(t, false)
		f.requireFair(t)
		want := f.plan()
		f.carryOut(t, func() { require.Equal(t, want, f.plan(), "%+v", f.members) })
	})
}

func TestPlanSettlesFromAnyState(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := drawFleet(t, true)
		f.requireFair(t)
		f.carryOut(t, func() { f.requireFair(t) })
	})
}

func TestPlanMovesNoMoreThanItMust(t *testing.T) {
	f := &fleet{partitions: 9}
	for _, id := range []string{"a", "b", "c"} {
		f.members = append(f.members, membership.Member{ID: id, Holds: map[int]membership.Hold{}})
	}
	for p := range f.partitions {
		f.hold(&f.members[p%2], p)
	}
	require.Equal(t, []string{"a", "b", "a", "b", "a", "b", "c", "c", "c"}, f.plan())
}

func TestLaterLeaseIsTheHolder(t *testing.T) {
	members := []membership.Member{{ID: "woken", Holds: map[int]membership.Hold{0: {Since: 3}}}, {ID: "successor", Holds: map[int]membership.Hold{0: {Since: 8}}}}
	for range 2 {
		require.Equal(t, "successor", membership.Holder(members, 0).ID)
		require.Equal(t, "successor", membership.Plan(members, 1)[0].ID)
		require.Nil(t, membership.Holder(members, 1))
		slices.Reverse(members)
	}
}

func TestNewerRevisionIsPreferred(t *testing.T) {
	type versions = map[string]uint64
	for name, c := range map[string]struct{ older, newer membership.Revision }{
		"a version beats the rank": {membership.Revision{Versions: versions{"a": 1}, Rank: 9}, membership.Revision{Versions: versions{"a": 2}, Rank: 1}},
		"equal versions":           {membership.Revision{Versions: versions{"a": 1}, Rank: 1}, membership.Revision{Versions: versions{"a": 1}, Rank: 2}},
		"versions both ways":       {membership.Revision{Versions: versions{"a": 2, "b": 1}, Rank: 1}, membership.Revision{Versions: versions{"a": 1, "b": 2}, Rank: 2}},
		"a tree that one lacks":    {membership.Revision{Versions: versions{"a": 1, "b": 5}, Rank: 1}, membership.Revision{Versions: versions{"a": 1}, Rank: 2}},
	} {
		t.Run(name, func(t *testing.T) {
			f := &fleet{partitions: 2, members: []membership.Member{{ID: "newer", Revision: c.newer}, {ID: "older", Revision: c.older}}}
			require.Equal(t, []string{"newer", "newer"}, f.plan())
			slices.Reverse(f.members)
			require.Equal(t, []string{"newer", "newer"}, f.plan())
			f.members[1].Leaving = true
			require.Equal(t, []string{"older", "older"}, f.plan())
		})
	}
}

func TestRevisionsInACircleAllTakePartitions(t *testing.T) {
	f := &fleet{partitions: 3, members: []membership.Member{
		{ID: "a", Revision: membership.Revision{Versions: map[string]uint64{"t": 2}, Rank: 1}},
		{ID: "b", Revision: membership.Revision{Rank: 2}},
		{ID: "c", Revision: membership.Revision{Versions: map[string]uint64{"t": 1}, Rank: 3}},
	}}
	require.Equal(t, []string{"a", "b", "c"}, f.plan())
}
