package funnels_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// BenchmarkCounting plays the same hunts in a world that counts funnels and in one that does not,
// and reports the ratio of their times. The two take turns, a commit each, so that both meet the same
// noise. It leaves out NATS, so counting is a larger share of this than of a real drain.
func BenchmarkCounting(b *testing.B) {
	for _, size := range []struct{ trees, days int }{{1, 1}, {40, 7}} {
		b.Run(fmt.Sprintf("trees=%d,days=%d", size.trees, size.days), func(b *testing.B) {
			defs, backlog := hunts(size.trees, size.days)
			var on, off time.Duration
			for b.Loop() {
				counting, plain := newDrain(b, defs, false), newDrain(b, defs, true)
				for from := 0; from < len(backlog); from += commitEvents {
					batch := backlog[from:min(from+commitEvents, len(backlog))]
					if from/commitEvents%2 == 0 {
						on += counting(batch)
						off += plain(batch)
					} else {
						off += plain(batch)
						on += counting(batch)
					}
				}
			}
			b.ReportMetric(on.Seconds()/off.Seconds(), "x-uncounted")
			b.ReportMetric(float64(off.Nanoseconds())/float64(b.N*len(backlog)), "uncounted-ns/event")
			b.ReportMetric(float64((on-off).Nanoseconds())/float64(b.N*len(backlog)), "added-ns/event")
		})
	}
}

const hunters, commitEvents = 50_000, 4096

// hunts has the players start over some days, and then play on in an order that mixes those days.
func hunts(trees, days int) (defs []nodes.Definition, backlog []events.Event) {
	for i := range trees {
		defs = append(defs, nodes.Tree(fmt.Sprint("hunt", i),
			nodes.Await("meet", "talk"), nodes.Await("hunt", "kill", nodes.Times(10)), nodes.Await("report", "talk"),
			nodes.Emit("pay", "reward.grant", events.Data{"gold": 100})))
	}
	now := dawn
	add := func(player int, name string, data events.Body) {
		now = now.Add(time.Millisecond)
		backlog = append(backlog, events.Event{Owner: events.Owner(fmt.Sprint("player.", player)), Name: name, Data: data, Time: now})
	}
	for day := range days {
		now = dawn.AddDate(0, 0, day)
		for p := day; p < hunters; p += days {
			add(p, events.TreeStart, events.Body(fmt.Sprintf(`{"tree":"hunt%d"}`, p%trees)))
		}
	}
	for round := range 12 {
		for p := range hunters {
			add(p, map[bool]string{true: "talk", false: "kill"}[round%11 == 0], `{}`)
		}
	}
	return defs, backlog
}

// newDrain returns a function that steps and commits a batch, and says how long that took.
func newDrain(b *testing.B, defs []nodes.Definition, uncounted bool) func([]events.Event) time.Duration {
	store, err := persist.Open(b.TempDir(), persist.Options{})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, store.Close()) })
	w, err := world.New(defs, world.Config{Now: dawn, Source: store})
	require.NoError(b, err)
	w.Env.Funnels.Off = uncounted
	var head record.Head
	return func(batch []events.Event) time.Duration {
		began := time.Now()
		for _, e := range batch {
			if err := w.HandleEvent(e); err != nil {
				b.Fatal(err)
			}
		}
		flushed := w.Flush()
		head.Issued += uint64(len(flushed.Commands))
		entry := record.Entry{Head: head, Changes: flushed.Changes, Outbox: flushed.Commands}
		store.Stage(&entry)
		require.NoError(b, store.Commit(&entry))
		return time.Since(began)
	}
}
