package host_test

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist"
)

// BenchmarkSave saves 1,000,000 owners while one event after another is played. A pause
// is the whole time from an event to its command, so the same is measured with no save.
func BenchmarkSave(b *testing.B) {
	const owners = 1_000_000
	r := newRig(b)
	seedHunters(b, r, owners)
	r.start().awaitIndex()
	// The collector runs often, so that the live heap is seen at its peak.
	defer debug.SetGCPercent(debug.SetGCPercent(50))

	for b.Loop() {
		var save persist.Save
		began := time.Now()
		longest, played, growth := r.playDuring(func() {
			var err error
			save, err = r.host.Save(b.Context(), "big", nil)
			require.NoError(b, err)
		})
		took := time.Since(began)
		usual, _, _ := r.playDuring(func() { <-time.After(took) })
		b.ReportMetric(took.Seconds(), "save-s")
		b.ReportMetric(float64(save.Bytes)/1e6, "save-MB")
		b.ReportMetric(float64(played), "events")
		b.ReportMetric(longest.Seconds()*1e3, "longest-pause-ms")
		b.ReportMetric(usual.Seconds()*1e3, "longest-with-no-save-ms")
		b.ReportMetric(growth/1e6, "heap-growth-MB")
	}
}

// seedHunters fills a rig's store with players who are in the middle of the wolf hunt.
func seedHunters(b *testing.B, r *rig, owners int) {
	seed := startRecording(b, r.cfg.Data, r.cfg.Definitions)
	for i := range owners {
		for _, e := range wolfHunt()[:3] {
			seed.play(events.Owner("player."+strconv.Itoa(i)), e.Name, e.Data)
		}
		if (i+1)%10_000 == 0 {
			seed.commit(1)
			seed.inv.Evict()
		}
	}
	require.NoError(b, seed.store.Close())
	_, _, err := persist.Compact(r.cfg.Data)
	require.NoError(b, err)
}

// playDuring returns the longest wait for a command, how many there were, and the most
// that the live heap grew.
func (r *rig) playDuring(work func()) (longest time.Duration, played int, growth float64) {
	answers, err := r.conn.SubscribeSync(world.CommandSubject("*.*", "fuse.lit"))
	require.NoError(r, err)
	defer func() { require.NoError(r, answers.Unsubscribe()) }()
	heap := func() float64 {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		return float64(sample[0].Value.Uint64())
	}
	runtime.GC()
	base := heap()

	var player sync.WaitGroup
	ctx, stop := context.WithCancel(r.Context())
	player.Go(func() {
		for ; ctx.Err() == nil; played++ {
			began := time.Now()
			r.send(events.Owner("player.at"+strconv.FormatInt(began.UnixNano(), 36)), "tree.start", `{"tree":"fuse","params":{"seconds":3600}}`)
			_, err := answers.NextMsg(patience)
			assert.NoError(r, err)
			longest, growth = max(longest, time.Since(began)), max(growth, heap()-base)
		}
	})
	work()
	stop()
	player.Wait()
	return longest, played, growth
}
