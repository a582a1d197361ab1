package sim

import (
	"bytes"
	"cmp"
	"flag"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	seedFlag  = flag.Uint64("seed", 0, "replay this seed alone, and print its trace")
	seedsFlag = flag.Uint64("seeds", 0, "run this many seeds, and require 100 faults for each on average")
)

const (
	quickSeeds    = 100
	faultsPerSeed = 100
)

func TestSimulation(t *testing.T) {
	if *seedFlag != 0 {
		_, err := Run(*seedFlag, os.Stdout)
		require.NoError(t, err)
		return
	}
	seeds := cmp.Or(*seedsFlag, quickSeeds)
	counts, err := runSeeds(seeds)
	if err != nil {
		t.Fatalf("%v\nTo replay it, give that seed to: go test ./invoker/host/internal/sim -v -seed", err)
	}
	total := 0
	for _, f := range Faults {
		t.Logf("%9d  %s", counts[f], f)
		assert.Positive(t, counts[f], "this never happened: %s", f)
		total += counts[f]
	}
	t.Logf("%9d  faults in %d seeds", total, seeds)
	assert.GreaterOrEqual(t, total, int(*seedsFlag)*faultsPerSeed)
}

// runSeeds runs those from 1 on, and returns the failure of the lowest that fails.
func runSeeds(seeds uint64) (Counts, error) {
	// A run keeps little in memory, so the collector would otherwise start very often.
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	var (
		workers  sync.WaitGroup
		next     atomic.Uint64
		failed   atomic.Bool
		counts   = make([]Counts, seeds+1)
		failures = make([]error, seeds+1)
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for !failed.Load() {
				seed := next.Add(1)
				if seed > seeds {
					return
				}
				if counts[seed], failures[seed] = Run(seed, nil); failures[seed] != nil {
					failed.Store(true)
				}
			}
		})
	}
	workers.Wait()
	all := Counts{}
	for _, one := range counts {
		for f, n := range one {
			all[f] += n
		}
	}
	return all, cmp.Or(failures...)
}

func TestASeedReplaysExactly(t *testing.T) {
	skipWhenReplaying(t)
	var previous string
	for seed := uint64(1); seed <= 8; seed++ {
		var first, second bytes.Buffer
		traced, _ := Run(seed, &first)
		_, _ = Run(seed, &second)
		untraced, _ := Run(seed, nil)
		require.True(t, first.String() == second.String(), "seed %d gave two different traces", seed)
		require.Equal(t, traced, untraced, "tracing changed seed %d", seed)
		require.True(t, first.String() != previous, "two seeds gave one trace")
		previous = first.String()
	}
}

func skipWhenReplaying(t *testing.T) {
	if *seedFlag != 0 {
		t.Skip("only one seed is being replayed")
	}
}
