package main

import (
	"fmt"
	"runtime"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// A cohort is a store of like players, and an Invoker on it.
type cohort struct {
	store   *persist.Store
	inv     *invoker.Invoker
	players int
	// paid counts the rewards by their keys.
	paid map[string]int
}

func (w *workspace) cohort(c *character, players int) *cohort {
	store := must(persist.Open(w.scratch(), persist.Options{}))
	check(store.Seed(c.copies(players), record.Entry{Index: 1}))
	inv := must(invoker.New(campaign(), invoker.Config{Now: c.Now(), Source: store}))
	return &cohort{store: store, inv: inv, players: players, paid: map[string]int{}}
}

// A stepPrice is what one event costs to step and encode, and the keys and values that it writes.
type stepPrice struct{ microseconds, bytes float64 }

// round gives every player an event that must yield a command, and commits them together.
func (c *cohort) round(e events.Event) stepPrice {
	began := time.Now()
	for p := range c.players {
		e.Owner = player(p)
		check(c.inv.HandleEvent(e))
	}
	batch := c.inv.Flush()
	took, written := time.Since(began), 0

	entry := &record.Entry{Changes: batch.Changes}
	c.store.Stage(entry)
	check(c.store.Commit(entry))
	for _, change := range batch.Changes {
		written += len(change.Key) + len(change.Value)
	}
	if len(batch.Commands) < c.players {
		panic(fmt.Sprintf("%s %s did nothing for some players", e.Name, e.Data))
	}
	for _, cmd := range batch.Commands {
		if cmd.Name == events.RewardGrant {
			c.paid[cmd.Key]++
		}
	}
	return stepPrice{float64(took) / 1000 / float64(c.players), float64(written) / float64(c.players)}
}

func (c *cohort) unload() {
	c.inv.Evict() // the first call only marks them as unused
	if left := c.inv.Evict(); left > 0 {
		panic(fmt.Sprint(left, " players are still in memory"))
	}
}

// heapBytes returns what each player takes in memory, by unloading them.
func (c *cohort) heapBytes() float64 {
	heap := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc)
	}
	loaded := heap()
	c.unload()
	return (loaded - heap()) / float64(c.players)
}

func (c *cohort) close(rewardsEach int) {
	check(c.store.Close())
	for key, n := range c.paid {
		if n > 1 {
			panic("paid twice: " + key)
		}
	}
	if len(c.paid) != c.players*rewardsEach {
		panic(fmt.Sprintf("%d rewards for %d players", len(c.paid), c.players))
	}
}

// inTurns has the cohorts take turns at some rounds, and returns the median price of each.
func inTurns(cohorts []*cohort, rounds int, play func(c *cohort, round int) stepPrice) []stepPrice {
	times, sizes := make([][]float64, len(cohorts)), make([][]float64, len(cohorts))
	for round := range rounds {
		for i, c := range cohorts {
			price := play(c, round)
			times[i], sizes[i] = append(times[i], price.microseconds), append(sizes[i], price.bytes)
		}
	}
	medians := make([]stepPrice, len(cohorts))
	for i := range medians {
		medians[i] = stepPrice{quantile(times[i], 0.5), quantile(sizes[i], 0.5)}
	}
	return medians
}

// veteran compares a veteran of the campaign with two new players: a peer, who has the same
// active quests, and a novice, who has only the one that the event counts for.
func (b *bench) veteran() {
	const coldRounds, warmRounds, questsPlayed = 9, 31, 9
	players, hunt := b.size(300), chapter(finishedLines, 0)
	veteran, peer, novice := newVeteran(), newCharacter(nil, takeActiveQuests()), newCharacter(nil, []events.Event{hunt.accept()})
	noPast := newCharacter([]events.Event{allVariables(1)}, takeActiveQuests())

	b.repeat(fmt.Sprintf("One event for each of %s veterans, and for as many new players", count(players)), func(t *table) {
		all := []*cohort{b.work.cohort(veteran, players), b.work.cohort(peer, players), b.work.cohort(novice, players)}
		report := func(what string, prices []stepPrice, target string) {
			t.compare(what+": veteran, µs", prices[0].microseconds, what+": new with 25 active, µs", prices[1].microseconds,
				what+": ratio of times (target "+target+" or less)")
			t.add(what+": veteran, bytes written", prices[0].bytes)
			t.add(what+": ratio of bytes (target 1.3 or less)", prices[0].bytes/prices[1].bytes)
		}

		report("cold kill", inTurns(all, coldRounds, func(c *cohort, _ int) stepPrice {
			c.unload()
			return c.round(hunt.progress(1))
		}), "2")
		kill := inTurns(all, warmRounds, func(c *cohort, _ int) stepPrice { return c.round(hunt.progress(1)) })
		report("kill", kill, "1.3")
		t.add("kill: new with one quest, µs", kill[2].microseconds)
		t.add("kill: ratio of times to that (target 1.3 or less)", kill[0].microseconds/kill[2].microseconds)
		t.add("kill: ratio of bytes to that (target 1.3 or less)", kill[0].bytes/kill[2].bytes)

		// Completing the first quest of a line brings the second, which is Auto. The third is asked for.
		finish := func(c *cohort, e errand) stepPrice {
			c.round(e.progress(e.target))
			return c.round(e.deliver())
		}
		report("complete", inTurns(all[:2], questsPlayed, func(c *cohort, i int) stepPrice {
			return finish(c, chapter(finishedLines+1+i, 0))
		}), "1.3")
		report("accept", inTurns(all[:2], questsPlayed, func(c *cohort, i int) stepPrice {
			finish(c, chapter(finishedLines+1+i, 1))
			return c.round(chapter(finishedLines+1+i, 2).accept())
		}), "1.3")

		t.add("saved bytes a finished quest (target 40 or less)", float64(veteran.savedBytes()-noPast.savedBytes())/finishedQuests)
		t.add("saved bytes a veteran, keys and values", float64(veteran.savedBytes()))
		t.add("heap bytes a veteran in memory, after that play", all[0].heapBytes())
		all[0].close(2 * questsPlayed)
		all[1].close(2 * questsPlayed)
		all[2].close(0)
	})
}
