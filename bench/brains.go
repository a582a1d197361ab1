package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host"
)

const (
	npcsPerPlayer = 50
	npcSpacing    = 200
	frame         = 100 * time.Millisecond
	// thinksPerTurn is the orchestrator's.
	thinksPerTurn = 2048
)

var styles = []struct{ name, brain string }{{"threat", "wolf"}, {"utility", "utility_guard"}, {"tree", "mira"}, {"instruction", "archer"}}

// A town is zones of NPCs, kept awake by players who walk among them in peace.
type town struct {
	*invoker.Invoker
	zones []events.Owner
	// moves are sense messages that each move every player of a zone, and moved counts those sent.
	moves [2][]byte
	moved int
}

// newTown fills each zone alike, with the brains in turn.
func newTown(zones, npcs int, brains ...string) *town {
	t := &town{Invoker: must(invoker.New(definitions.All(), invoker.Config{Now: time.Now(), Parallel: host.OnAllCores}))}
	for z := range zones {
		t.zones = append(t.zones, events.Owner(fmt.Sprint("zone.bench", z)))
	}
	random, side := rand.New(rand.NewPCG(1, 2)), npcSpacing*math.Sqrt(float64(npcs))
	for i := range npcs {
		data := fmt.Sprintf(`{"npc":"n%d","brain":%q,"pos":[%.0f,%.0f,0]}`, i, brains[i%len(brains)], side*random.Float64(), side*random.Float64())
		for _, zone := range t.zones {
			check(t.HandleEvent(events.Event{Owner: zone, Name: "npc.spawn", Data: events.Body(data)}))
		}
	}
	if refused := t.Commands(); len(refused) > 0 {
		panic(refused[0].Data)
	}
	var arrivals []string
	var moves [2][]string
	for p := range max(npcs/npcsPerPlayer, 1) {
		x, y := side*random.Float64(), side*random.Float64()
		arrivals = append(arrivals, fmt.Sprintf(`{"id":"p%d","kind":"player","attitude":"friendly","pos":[%.1f,%.1f,0]}`, p, x, y))
		for m := range moves {
			moves[m] = append(moves[m], fmt.Sprintf(`{"id":"p%d","pos":[%.1f,%.1f,0],"vel":[5,0,0]}`, p, x+float64(20*m), y))
		}
	}
	for m := range moves {
		t.moves[m] = []byte(`{"entities":[` + strings.Join(moves[m], ",") + "]}")
	}
	t.sense([]byte(`{"full":true,"entities":[` + strings.Join(arrivals, ",") + "]}"))
	t.play(2*time.Second, ownProcessorTime)
	runtime.GC()
	return t
}

func (t *town) sense(message []byte) {
	for _, zone := range t.zones {
		check(t.HandleLive(invoker.LiveMessage{Owner: zone, Data: message}, time.Time{}))
	}
}

func (t *town) movePlayers() {
	t.moved++
	t.sense(t.moves[t.moved%len(t.moves)])
}

// play moves every player in each frame of a span of the world's time, and returns what the thinks
// alone took by a clock. They run in turns, as in the orchestrator.
func (t *town) play(span time.Duration, clock func() time.Duration) (took time.Duration) {
	for range span / frame {
		t.movePlayers()
		now := t.Now().Add(frame)
		t.SetTime(now)
		began := clock()
		for next := now; !next.IsZero() && !next.After(now); t.Live() {
			next = must(t.Think(now, thinksPerTurn))
		}
		took += clock() - began
	}
	return took
}

// ownProcessorTime leaves out the turns of other processes, unlike the wall clock.
func ownProcessorTime() time.Duration {
	var used syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// alternate calls measures in turn, so that a drift in the machine's speed favours none, and returns
// the median of each in seconds.
func alternate(measures ...func() time.Duration) (medians []float64) {
	samples := make([][]float64, len(measures))
	for range 9 {
		for i, measure := range measures {
			samples[i] = append(samples[i], measure().Seconds())
		}
	}
	for _, s := range samples {
		medians = append(medians, quantile(s, 0.5))
	}
	return medians
}

func (b *bench) brains() {
	small := max(b.size(5_000), npcsPerPlayer)
	b.manyZones(max(b.size(1_000), npcsPerPlayer))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	b.sensing(small)
	b.thinking(small)
}

// The smaller zone of thinking and sensing plays ten times as long, so that it runs from a warm cache
// as it would alone. Ten such zones take as much memory as the large one, so that comparison leaves out
// the effect of the processor's caches.
func (b *bench) thinking(small int) {
	large := 10 * small
	b.repeat(fmt.Sprintf("A second of thinking by %s NPCs at peace, and by %s at the same density", count(large), count(small)), func(t *table) {
		costs := map[string]float64{}
		for _, style := range styles {
			big, little, ten := newTown(1, large, style.brain), newTown(1, small, style.brain), newTown(10, small, style.brain)
			took := alternate(
				func() time.Duration { return big.play(time.Second, ownProcessorTime) },
				func() time.Duration { return little.play(10*time.Second, ownProcessorTime) / 10 },
				func() time.Duration { return ten.play(time.Second, ownProcessorTime) })
			many, few := took[0], took[1]
			costs[style.name] = many
			t.add(style.name+", µs an NPC", many*1e6/float64(large))
			t.add(style.name+", ratio of costs (target 11 or less)", many/few)
			t.add(style.name+", against ten of the small zones (1 is linear)", many/took[2])
		}
		t.add("instruction against threat (target 5 or less)", costs["instruction"]/costs["threat"])
	})
}

func (b *bench) sensing(small int) {
	large := 10 * small
	b.repeat("Sense messages that each move every player of those zones", func(t *table) {
		sender := func(npcs, messages int) func() time.Duration {
			town := newTown(1, npcs, "wolf")
			return func() time.Duration {
				began := ownProcessorTime()
				for range messages {
					town.movePlayers()
				}
				return (ownProcessorTime() - began) / time.Duration(messages)
			}
		}
		took := alternate(sender(large, 30), sender(small, 300))
		many, few := took[0], took[1]
		t.add("large, messages/s", 1/many)
		t.add("large, entities/s", float64(large/npcsPerPlayer)/many)
		t.add("ratio of costs (target 11 or less)", many/few)
	})
}

func (b *bench) manyZones(npcs int) {
	const zones = 64
	b.repeat(fmt.Sprintf("A second of thinking by %d zones of %s threat, utility and instruction NPCs", zones, count(npcs)), func(t *table) {
		town, began := newTown(zones, npcs, "wolf", "utility_guard", "archer"), time.Now()
		on := func(cores int) func() time.Duration {
			return func() time.Duration {
				defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
				return town.play(time.Second, func() time.Duration { return time.Since(began) })
			}
		}
		took := alternate(on(1), on(2))
		t.compare("on one core, ms", took[0]*1000, "on two, ms", took[1]*1000, "ratio (target 1.7 or more)")
	})
}
