package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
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
