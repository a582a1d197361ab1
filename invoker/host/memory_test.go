package host_test

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

const hoardBytes = 256<<10 - 1

// hoarder holds the largest value that it may, and after a broadcast says whether that is whole.
func hoarder() nodes.Definition {
	hoard := nodes.StateVar("hoard", "")
	return nodes.Tree("hoarder",
		nodes.Exec("fill", func(c nodes.Context) error { hoard.Set(c, strings.Repeat("x", hoardBytes)); return nil }),
		nodes.Await("dawn", "dawn", nodes.Broadcast()),
		nodes.Condition("whole", func(c nodes.Context) bool { return len(hoard.Get(c)) == hoardBytes }),
		nodes.Emit("tell", "hoard.whole", nil))
}

// playHoarders starts some, wakes them all with a broadcast, and saves the world.
func (r *rig) playHoarders(n int) {
	for i := range n {
		_, err := r.js.PublishAsync(world.EventSubject(events.Owner("player."+strconv.Itoa(i)), events.TreeStart), []byte(`{"tree":"hoarder"}`))
		require.NoError(r, err)
	}
	r.publish(world.BroadcastSubject("dawn"), "")
	require.Eventually(r, func() bool {
		return r.host.Status(r.Context()).Ready && r.stream(world.CommandStream()).CachedInfo().State.Msgs >= uint64(2*n)
	}, 5*time.Minute, 20*time.Millisecond)
	_, err := r.host.Save(r.Context(), "hoards", nil)
	require.NoError(r, err)
	r.settle()
	require.Equal(r, n, r.count("hoard.whole"))
}

// BenchmarkLargeOwners plays 2,000 owners of 256 KiB with the default limit on memory, and with none.
func BenchmarkLargeOwners(b *testing.B) {
	peak := func(limit int) (live, held float64) {
		r := newRig(b)
		r.cfg.Definitions, r.cfg.MaxMemoryBytes = []nodes.Definition{hoarder()}, limit
		runtime.GC()
		ctx, stop := context.WithCancel(b.Context())
		var watcher sync.WaitGroup
		watcher.Go(func() {
			samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}}
			for tick := time.Tick(5 * time.Millisecond); ctx.Err() == nil; <-tick {
				metrics.Read(samples)
				live, held = max(live, float64(samples[0].Value.Uint64())), max(held, float64(samples[1].Value.Uint64()))
			}
		})
		r.start().playHoarders(2000)
		stop()
		watcher.Wait()
		r.stop()
		return live / (1 << 20), held / (1 << 20)
	}
	for b.Loop() {
		live, held := peak(0)
		unlimitedLive, unlimitedHeld := peak(math.MaxInt)
		b.ReportMetric(live, "live-MiB")
		b.ReportMetric(held, "heap-MiB")
		b.ReportMetric(unlimitedLive, "unlimited-live-MiB")
		b.ReportMetric(unlimitedHeld, "unlimited-heap-MiB")
		b.ReportMetric(held/unlimitedHeld, "heap/unlimited")
	}
}

func TestOwnersKeepToTheLimitOnMemory(t *testing.T) {
	t.Parallel()
	const limit = 16 << 20
	r := newRig(t)
	r.cfg.Definitions, r.cfg.HTTP, r.cfg.MaxMemoryBytes = []nodes.Definition{hoarder()}, "127.0.0.1:0", limit-1
	require.ErrorContains(t, r.tryStart(), "at least 16 MiB")
	r.cfg.MaxMemoryBytes = limit
	r.start().playHoarders(48)
	for i := range 48 {
		_, err := r.host.Query(t.Context(), events.Owner("player."+strconv.Itoa(i)), "state")
		require.NoError(t, err)
	}
	_, scrape := r.fetch(http.MethodGet, "/metrics", "")
	var owners float64
	_, line, _ := strings.Cut(scrape, "\nthroughline_owner_bytes ")
	_, err := fmt.Sscan(line, &owners)
	require.NoError(t, err)
	assert.InDelta(t, limit/2, owners, limit/16+hoardBytes)
}
