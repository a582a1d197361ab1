package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
)

// A handWritten hunt is the least that could run the quest: no checks, and no save.
type handWritten struct {
	hunts map[events.Owner]*progress
	paid  int
}

type progress struct{ stage, kills int }

func (h *handWritten) handle(e events.Event) {
	p := h.hunts[e.Owner]
	switch is := func(field, want string) bool { return gjson.Get(string(e.Data), field).Str == want }; {
	case p == nil && e.Name == events.TreeStart:
		h.hunts[e.Owner] = &progress{}
	case p == nil:
	case p.stage == 0 && e.Name == "talk" && is("npc", "elder"):
		p.stage++
	case p.stage == 1 && e.Name == "kill" && is("creature", "wolf"):
		if p.kills++; p.kills == 10 {
			p.stage++
		}
	case p.stage == 2 && e.Name == "talk" && is("npc", "elder"):
		delete(h.hunts, e.Owner)
		h.paid++
	}
}

// step times the kills of a hunt, which are ten of its thirteen events, in random order.
func (b *bench) step() {
	owners := make([]events.Owner, b.size(100_000))
	for i := range owners {
		owners[i] = player(i)
	}
	b.repeat(fmt.Sprintf("One step in memory, among %s hunts", count(len(owners))), func(t *table) {
		inv, hand := embedded(), handWritten{hunts: map[events.Owner]*progress{}}
		ours := stepThrough(owners, func(e events.Event) { check(inv.HandleEvent(e)) })
		theirs := stepThrough(owners, hand.handle)
		paid := map[events.Owner]int{}
		for _, c := range inv.Commands() {
			if c.Name == events.RewardGrant {
				paid[c.Owner]++
			}
		}
		for _, o := range owners {
			if paid[o] != 1 || hand.paid != len(owners) {
				panic("not paid exactly once: " + o)
			}
		}
		t.compare("Throughline, ns", ours.nanoseconds, "a switch in a map, ns", theirs.nanoseconds, "ratio (target 2 or less)")
		t.add("allocations a step (target 0)", ours.allocations)
		t.add("bytes a live tree, with its owner (target 400 or less)", ours.bytes)
	})
}

type stepCost struct{ nanoseconds, allocations, bytes float64 }

func stepThrough(owners []events.Owner, handle func(events.Event)) (cost stepCost) {
	order := rand.Perm(len(owners))
	round := func(e events.Event) {
		for _, i := range order {
			e.Owner = owners[i]
			handle(e)
		}
	}
	heap := func() (m runtime.MemStats) {
		runtime.GC()
		runtime.ReadMemStats(&m)
		return m
	}
	empty := heap()
	round(wolfHunt.start)
	round(elder[0])
	rand.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })

	before, began := heap(), time.Now()
	for range 10 {
		round(wolfKill)
	}
	steps := float64(10 * len(owners))
	cost.nanoseconds = float64(time.Since(began)) / steps
	cost.allocations = math.Round(float64(heap().Mallocs-before.Mallocs)/steps*1000) / 1000
	cost.bytes = (float64(before.HeapAlloc) - float64(empty.HeapAlloc)) / float64(len(owners))
	round(elder[0])
	return cost
}

const (
	zone          events.Owner = "zone.bench"
	npcsPerPlayer              = 50
	npcSpacing                 = 200
	frame                      = 100 * time.Millisecond
)

// A town is NPCs of one brain, kept awake by players who walk among them in peace.
type town struct {
	*invoker.Invoker
	// moves are sense messages that each move every player.
	moves [2][]byte
}

func newTown(brain string, npcs int) *town {
	t := &town{Invoker: embedded()}
	random, side := rand.New(rand.NewPCG(1, 2)), npcSpacing*math.Sqrt(float64(npcs))
	for i := range npcs {
		data := fmt.Sprintf(`{"npc":"n%d","brain":%q,"pos":[%.0f,%.0f,0]}`, i, brain, side*random.Float64(), side*random.Float64())
		check(t.HandleEvent(events.Event{Owner: zone, Name: "npc.spawn", Data: events.Body(data)}))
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
	t.play(time.Second)
	runtime.GC()
	return t
}

func (t *town) sense(message []byte) {
	check(t.HandleLive(invoker.LiveMessage{Owner: zone, Data: message}, time.Time{}))
}

// play returns how long the thinks of a span of the world's time take.
func (t *town) play(span time.Duration) time.Duration {
	began := time.Now()
	for range span / frame {
		check(t.Update(frame))
		t.Live()
	}
	return time.Since(began)
}

func (b *bench) brains() {
	const span = 3 * time.Second
	large, small := b.size(50_000), b.size(5_000)
	b.repeat(fmt.Sprintf("A second of thinking by %s NPCs at peace, and by %s at the same density", count(large), count(small)), func(t *table) {
		for _, style := range [][2]string{{"threat", "wolf"}, {"utility", "utility_guard"}, {"tree", "mira"}, {"instruction", "archer"}} {
			many, few := newTown(style[1], large).play(span), newTown(style[1], small).play(span)
			t.add(style[0]+", µs an NPC", float64(many.Microseconds())/span.Seconds()/float64(large))
			t.add(style[0]+", ratio of costs (10 is linear)", many.Seconds()/few.Seconds())
		}
	})
	b.repeat("Sense messages that each move every player of those zones", func(t *table) {
		const messages = 200
		measure := func(npcs int) time.Duration {
			town := newTown("wolf", npcs)
			began := time.Now()
			for m := range messages {
				town.sense(town.moves[m%2])
			}
			return time.Since(began)
		}
		many, few := measure(large), measure(small)
		t.add("large, messages/s", rate(messages, many))
		t.add("large, entities/s", rate(messages*large/npcsPerPlayer, many))
		t.add("ratio of costs (10 is linear)", many.Seconds()/few.Seconds())
	})
}
