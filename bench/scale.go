package main

import (
	"context"
	"fmt"
	"os"
	"time"
)

// restart kills a server in mid-play, so that it has a journal to read back.
func (b *bench) restart() {
	large, small, active := b.size(1_000_000), b.size(100_000), b.size(20_000)
	b.repeat(fmt.Sprintf("Kill -9 to ready with %s saved owners, and with %s", count(large), count(small)), func(t *table) {
		measure := func(saved int) (ms, mib float64) {
			data := b.work.seeded(wolfHunt, saved)
			defer os.RemoveAll(data)
			p := b.work.serve(data)
			publishAll(p.js, active, wolfHunt.play[:3])
			p.awaitCaughtUp()
			p.kill()
			p = b.work.serve(data)
			defer p.kill()
			time.Sleep(b.duration(2 * time.Second))
			mib = p.memory()
			publishAll(p.js, active, wolfHunt.play[3:])
			p.awaitCaughtUp()
			p.checkRewards(active, 1)
			return milliseconds(p.startup), mib
		}
		ms, mib := measure(large)
		smallMS, smallMiB := measure(small)
		t.compare("large, ms", ms, "small, ms", smallMS, "ratio of times (target 2 or less)")
		t.compare("large, resident MiB", mib, "small, resident MiB", smallMiB, "ratio of memory (target 2 or less)")
	})
}

func (b *bench) timers() {
	waiting := b.size(1_000_000)
	full, empty := b.work.serve(b.work.seeded(longFuse, waiting)), b.work.serve(b.work.scratch())
	defer full.kill()
	defer empty.kill()
	// The check of every record, once after start-up, must be over first.
	time.Sleep(b.duration(20 * time.Second))
	b.repeat(fmt.Sprintf("Waiting on %s timers, and on none", count(waiting)), func(t *table) {
		span, fullBefore, emptyBefore := b.duration(5*time.Second), full.processorTime(), empty.processorTime()
		time.Sleep(span)
		t.add("with timers, % of a core (target: as with none)", 100*float64(full.processorTime()-fullBefore)/float64(span))
		t.add("with none, % of a core", 100*float64(empty.processorTime()-emptyBefore)/float64(span))
	})
}

func (b *bench) broadcast() {
	large, small := b.size(1_000_000), b.size(100_000)
	b.repeat(fmt.Sprintf("A broadcast that pays %s listeners, and %s", count(large), count(small)), func(t *table) {
		measure := func(listeners int) (seconds, peak, natsPeak float64) {
			data := b.work.seeded(festival, listeners)
			defer os.RemoveAll(data)
			// NATS runs apart, since it keeps every subject in memory, and each listener has its own.
			server := b.work.start("nats", data)
			defer server.kill()
			p := b.work.start("orchestrator", "serve", "--data", data, "--nats", server.conn.ConnectedUrl(), "--http", "off")
			defer p.kill()
			// Each listener is sent its reward and tree.finished, after world.loaded and its watermark.
			began := time.Now()
			must(p.js.Publish(context.Background(), world.BroadcastSubject("festival.opened"), nil))
			until("the broadcast", func() bool {
				peak, natsPeak = max(peak, p.memory()), max(natsPeak, server.memory())
				time.Sleep(20 * time.Millisecond)
				return p.commandStream().CachedInfo().State.NumSubjects >= uint64(2*listeners+2)
			})
			seconds = time.Since(began).Seconds()
			p.checkRewards(listeners, 1)
			return seconds, peak, natsPeak
		}
		seconds, peak, natsPeak := measure(large)
		smallSeconds, smallPeak, smallNATSPeak := measure(small)
		t.compare("large, s", seconds, "small, s", smallSeconds, "ratio of times (10 is linear)")
		t.compare("large, peak MiB", peak, "small, peak MiB", smallPeak, "ratio of memory")
		t.compare("large, peak MiB of NATS", natsPeak, "small, peak MiB of NATS", smallNATSPeak, "ratio of NATS's memory")
	})
}
