//go:build unix

package npcai_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	npcsPerPlayer = 50
	// npcSpacing puts players about 1400 apart, so that no NPC is out of the sleep radius.
	npcSpacing = 200
	// frame is how often every player's position is reported.
	frame = 100 * time.Millisecond
	// lap is how many frames a player takes to run a circle of lapRadius, at about 190 a second.
	lap, lapRadius = 100, 300
)

// An emptyStore has the Invoker hand over its changes, as it does to a host.
type emptyStore struct{}

func (emptyStore) Get(string) ([]byte, error)                        { return nil, nil }
func (emptyStore) Scan(string, string, int) ([]record.Change, error) { return nil, nil }

// A crowd is a square of wolves, and players who run circles among them. One player
// in twenty is low enough to be attacked; the rest are looked over and let be.
type crowd struct {
	*wire
	frames [lap][]byte
	played int
}

func newCrowd(b *testing.B, npcs int) *crowd {
	inv, err := invoker.New(definitions.All(), invoker.Config{Now: time.Unix(2e9, 0), Source: emptyStore{}})
	require.NoError(b, err)
	c := &crowd{wire: &wire{TB: b, inv: inv}}
	random, side := rand.New(rand.NewPCG(1, 2)), npcSpacing*math.Sqrt(float64(npcs))
	for i := range npcs {
		c.send(npcai.Spawned, fmt.Sprintf(`{"npc":"w%d","brain":"wolf","level":10,"pos":[%.0f,%.0f,0]}`,
			i, side*random.Float64(), side*random.Float64()))
		require.Empty(b, c.inv.Commands())
	}

	whole := []byte(`{"full":true,"entities":[`)
	for f := range c.frames {
		c.frames[f] = []byte(`{"entities":[`)
	}
	for p := range npcs / npcsPerPlayer {
		x, y, level := side*random.Float64(), side*random.Float64(), 50
		if p%20 == 0 {
			level = 10
		}
		whole = fmt.Appendf(whole, `{"id":"p%d","kind":"player","attitude":"hostile","level":%d,"pos":[%.1f,%.1f,0]},`, p, level, x, y)
		for f := range c.frames {
			sin, cos := math.Sincos(2 * math.Pi * float64(f+p) / lap)
			c.frames[f] = fmt.Appendf(c.frames[f], `{"id":"p%d","pos":[%.1f,%.1f,0]},`, p, x+lapRadius*cos, y+lapRadius*sin)
		}
	}
	closed := func(list []byte) []byte { return append(list[:len(list)-1], "]}"...) }
	for f := range c.frames {
		c.frames[f] = closed(c.frames[f])
	}
	c.sense(string(closed(whole)))

	// First thinks, and the saves of the spawns, are no part of a running world.
	c.pass(time.Second)
	require.Positive(b, c.second()+c.second(), "no wolf did anything")
	runtime.GC()
	return c
}

// second plays one second of the world, and returns the bytes of intents sent.
func (c *crowd) second() (sent int) {
	for range time.Second / frame {
		require.NoError(c, c.inv.HandleLive(invoker.LiveMessage{Owner: npctest.Town, Data: c.frames[c.played%lap]}, time.Time{}))
		c.played++
		c.pass(frame)
		c.inv.Flush()
		for _, m := range c.inv.Live() {
			sent += len(m.Data)
		}
	}
	return sent
}

// BenchmarkCrowd plays a second of the world in each operation, on one core: reading
// sense, thinking, and encoding intents and saves. Brains are on time while cores is
// under 1. x-tenth is the cost over that of the same seconds with a tenth of the crowd.
func BenchmarkCrowd(b *testing.B) {
	const npcs = 100_000
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	c, began := newCrowd(b, npcs), processorTime(b)
	for b.Loop() {
		c.second()
	}
	whole := processorTime(b) - began
	b.ReportMetric(whole/float64(b.N), "cores")

	c, began = newCrowd(b, npcs/10), processorTime(b)
	for range b.N {
		c.second()
	}
	b.ReportMetric(whole/(processorTime(b)-began), "x-tenth")
}

// processorTime is in seconds. Unlike the wall clock, it leaves out other processes' turns.
func processorTime(b *testing.B) float64 {
	var used syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano()).Seconds()
}
