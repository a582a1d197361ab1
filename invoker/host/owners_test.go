package host_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func (r *rig) awaitIndex() {
	require.Eventually(r, func() bool {
		counts, err := r.host.CountOwners(r.Context(), "")
		return err == nil && !counts.Incomplete
	}, time.Minute, 20*time.Millisecond)
}

// owners reads every page, and calls between after each.
func (r *rig) owners(filter admin.OwnerFilter, between func([]admin.ListedOwner)) (names []events.Owner) {
	const limit = 7
	for q := (admin.OwnersRequest{OwnerFilter: filter, Limit: limit}); ; {
		page, err := admin.ListOwners.Send(r.Context(), admin.Client{Conn: r.conn, World: world, Timeout: patience}, q)
		require.NoError(r, err)
		require.False(r, page.Incomplete)
		for _, o := range page.Owners {
			names = append(names, o.Owner)
		}
		if q.After = page.Next; q.After == "" {
			return names
		}
		require.Len(r, page.Owners, limit)
		if between != nil {
			between(page.Owners)
		}
	}
}

func TestOwnersStrandedByAPatchAreFound(t *testing.T) {
	t.Parallel()
	load, sail := quest.Count("load", "crate", 1), quest.Count("sail", "wind", 1)
	for _, partitions := range []int{0, 3} {
		t.Run(fmt.Sprint(partitions, " partitions"), func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.cfg.Partitions, r.cfg.Definitions = partitions, []nodes.Definition{quest.New("cargo", load, sail)}
			r.start()
			// They arrive in the reverse order of their names.
			var loading, sailing, completed, failed []events.Owner
			for i := range 80 {
				o := events.Owner(fmt.Sprint("player.", 199-i))
				r.send(o, "quest.accept", `{"quest":"cargo"}`)
				group := []*[]events.Owner{&loading, &sailing, &completed, &failed}[i%4]
				for _, name := range [][]string{nil, {"crate"}, {"crate", "wind"}, {"quest.abandon"}}[i%4] {
					r.send(o, name, `{"quest":"cargo"}`)
				}
				*group = append(*group, o)
			}
			r.settle()
			slices.Sort(completed)
			slices.Sort(failed)
			r.stop()

			r.cfg.Definitions = []nodes.Definition{quest.New("cargo", load, quest.Count("row", "stroke", 1))}
			r.start().settle()
			check := func() {
				r.awaitIndex()
				assert.Equal(t, sailing, r.owners(admin.OwnerFilter{Tree: "cargo", Node: "sail"}, nil))
				assert.Equal(t, sailing, r.owners(admin.OwnerFilter{Tree: "cargo", Status: admin.OwnerSetAside}, nil))
				assert.Equal(t, loading, r.owners(admin.OwnerFilter{Tree: "cargo", Status: admin.OwnerActive}, nil))
				assert.Equal(t, completed, r.owners(admin.OwnerFilter{Tree: "cargo", Status: admin.OwnerCompleted}, nil))
				assert.Equal(t, failed, r.owners(admin.OwnerFilter{Tree: "cargo", Status: admin.OwnerFailed}, nil))
				assert.Empty(t, r.owners(admin.OwnerFilter{Tree: "cargo", WaitedSeconds: 3600}, nil))
			}
			check()
			counts, err := r.host.CountOwners(t.Context(), "cargo")
			require.NoError(t, err)
			assert.Subset(t, counts.Counts, []admin.OwnerCount{
				{Tree: "cargo", Status: admin.OwnerActive, Version: 1, Owners: 40, Unpatched: 40},
				{Tree: "cargo", Status: admin.OwnerCompleted, Owners: 20},
				{Tree: "cargo", Node: "sail", Status: admin.OwnerActive, Version: 1, Owners: 20, Unpatched: 20},
			})

			_, err = r.host.Halt(t.Context(), nil)
			require.NoError(t, err)
			check()
			_, err = r.host.Save(t.Context(), "stranded", nil)
			require.NoError(t, err)
			if partitions == 0 {
				require.NoError(t, r.host.Unhalt(t.Context()))
				_, err = r.host.Load(t.Context(), "stranded", nil)
			} else {
				r.stop()
				r.cfg.Partitions = 2
				err = host.ClusterRestore{NATS: r.cfg.NATS, Partitions: 2, Save: "stranded", Replace: true}.Run(t.Context())
				r.start()
			}
			require.NoError(t, err)
			r.settle()
			check()

			// Those who have been listed move on to the next step, and are not listed again.
			assert.Equal(t, loading, r.owners(admin.OwnerFilter{Tree: "cargo", Status: admin.OwnerActive}, func(page []admin.ListedOwner) {
				for _, o := range page {
					r.send(o.Owner, "crate", "")
				}
				r.settle()
			}))
			assert.Equal(t, loading[:14], r.owners(admin.OwnerFilter{Tree: "cargo", Node: "row"}, nil))
		})
	}
}

// BenchmarkFirstPage lists the first page of one step in two worlds by turns, from indexes that
// were built at start-up.
func BenchmarkFirstPage(b *testing.B) {
	worlds := map[int]*rig{100_000: nil, 1_000_000: nil}
	built := map[int]time.Duration{}
	for owners := range worlds {
		r := newRig(b)
		seedHunters(b, r, owners)
		began := time.Now()
		r.start().awaitIndex()
		worlds[owners], built[owners] = r, time.Since(began)
	}
	took := map[int][]time.Duration{}
	for b.Loop() {
		for owners, r := range worlds {
			began := time.Now()
			page, err := r.host.Owners(b.Context(), admin.OwnersRequest{OwnerFilter: admin.OwnerFilter{Tree: "wolf_hunt"}})
			took[owners] = append(took[owners], time.Since(began))
			require.NoError(b, err)
			require.Len(b, page.Owners, 100)
		}
	}
	median := func(owners int) float64 { return slices.Sorted(slices.Values(took[owners]))[b.N/2].Seconds() }
	for owners := range worlds {
		b.ReportMetric(median(owners)*1e3, "page-ms-among-"+strconv.Itoa(owners))
		b.ReportMetric(built[owners].Seconds(), "build-s-for-"+strconv.Itoa(owners))
	}
	b.ReportMetric(median(1_000_000)/median(100_000), "ratio")
}
