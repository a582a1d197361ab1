package cli

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// The collector lets the heap grow by between these percentages of what is in use. The least is Go's default.
const minGCPercent, maxGCPercent = 100, 400

// paceCollector lets up to so many bytes of garbage gather between collections, until stop is called.
// NATS allocates for every message, so by default a small heap is collected many times a second.
// An operator's own GOGC stands.
func paceCollector(garbage int) (stop func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var pacing sync.WaitGroup
	pacing.Go(func() {
		defer debug.SetGCPercent(minGCPercent)
		live, percent := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, minGCPercent
		for tick := time.Tick(250 * time.Millisecond); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			metrics.Read(live)
			// A change stops the world for a moment.
			if wanted := gcPercent(float64(live[0].Value.Uint64()), float64(garbage)); wanted != percent {
				percent = wanted
				debug.SetGCPercent(percent)
			}
		}
	})
	return func() {
		cancel()
		pacing.Wait()
	}
}

func gcPercent(live, garbage float64) int {
	return int(min(max(100*garbage/max(live, 1), minGCPercent), maxGCPercent))
}
