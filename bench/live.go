package main

import (
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
)

const livePlayers = 50_000

// live times whole hunts from the first publish to the last reward.
func (b *bench) live() {
	players, peers, hunt := b.size(livePlayers), b.size(200), wolfHunt.whole()
	b.repeat(fmt.Sprintf("Live wolf hunts with event ids, publishing included: %s players, and %s on go-workflows", count(players), count(peers)), func(t *table) {
		ours := b.work.liveRate(players)

		w := startWorkflows(b.work.scratch(), pollForRate)
		defer w.stop()
		began := time.Now()
		for _, e := range hunt {
			for i := range peers {
				w.send(player(i), e)
			}
		}
		w.checkRewards(peers)
		t.compare("Throughline, events/s", ours, "go-workflows, events/s", rate(peers*len(hunt), time.Since(began)), "ratio (target 100 or more)")
	})
}

func (w *workspace) liveRate(players int) float64 {
	data := w.scratch()
	defer os.RemoveAll(data)
	p := w.serve(data)
	defer p.kill()
	return p.liveHunts(players)
}

// liveHunts returns events a second.
func (p *process) liveHunts(players int) float64 {
	began, hunt := time.Now(), wolfHunt.whole()
	publishWithIDs(p.js, players, hunt)
	p.awaitCaughtUp()
	took := time.Since(began)
	p.checkRewards(players, 1)
	return rate(players*len(hunt), took)
}

// latency times the last event of each hunt, from its publish to its reward being read.
func (b *bench) latency() {
	const perSecond = 10_000
	players := b.size(10_000)
	b.repeat(fmt.Sprintf("Event to command at %s events/s, and on an idle go-workflows", count(perSecond)), func(t *table) {
		p := b.work.serve(b.work.scratch())
		began, used := time.Now(), p.processorTime()
		ours := slices.Collect(maps.Values(p.pacedHunts(players, perSecond)))
		cores := float64(p.processorTime()-used) / float64(time.Since(began))
		p.kill()

		w := startWorkflows(b.work.scratch(), pollForLatency)
		defer w.stop()
		var theirs []float64
		for i := range b.size(40) {
			hunt := wolfHunt.whole()
			for _, e := range hunt[:len(hunt)-1] {
				w.send(player(i), e)
			}
			// It must be idle, at no set point between two of its polls.
			time.Sleep(100*time.Millisecond + time.Duration(i%10)*pollForLatency/10)
			began := time.Now()
			w.send(player(i), hunt[len(hunt)-1])
			w.checkRewards(1)
			theirs = append(theirs, milliseconds(time.Since(began)))
		}
		median := quantile(ours, 0.5)
		t.compare("Throughline median, ms", median, "go-workflows median, ms", quantile(theirs, 0.5), "ratio (target 0.5 or less)")
		t.add("Throughline p99, ms", quantile(ours, 0.99))
		t.add("p99 over its median (target 10 or less)", quantile(ours, 0.99)/median)
		t.add("cores used, with NATS", cores)
	})
}

// pacedHunts returns milliseconds. A late publish counts from when it should have gone.
func (p *process) pacedHunts(players, perSecond int) map[events.Owner]float64 {
	rewards, delays := p.rewards(), map[events.Owner]float64{}
	defer rewards.Stop()
	var sent sync.Map
	done := make(chan error, 1)
	go func() {
		defer close(done)
		for range players {
			msg, err := rewards.Next(jetstream.NextMaxWait(time.Minute))
			if err != nil {
				done <- err
				return
			}
			owner, _ := events.ParseSubject(msg.Subject())
			at, _ := sent.Load(owner)
			delays[owner] = milliseconds(time.Since(at.(time.Time)))
		}
	}()
	pace := newPacer(perSecond)
	for h := range staggered(players) {
		due := pace.wait()
		if h.last {
			sent.Store(h.owner, due)
		}
		must(p.js.PublishAsync(world.EventSubject(h.owner, h.event.Name), []byte(h.event.Data), jetstream.WithStallWait(waitLimit)))
	}
	check(<-done)
	p.awaitCaughtUp()
	p.checkRewards(players, 1)
	return delays
}

// A pacer sends in bursts a millisecond apart.
type pacer struct {
	began     time.Time
	perSecond int
	sent      int
}

func newPacer(perSecond int) *pacer { return &pacer{began: time.Now(), perSecond: perSecond} }

func (p *pacer) wait() (due time.Time) {
	due = p.began.Add(time.Duration(p.sent*1000/p.perSecond) * time.Millisecond)
	p.sent++
	// time.Sleep wakes up to a millisecond late, which would count as the orchestrator's delay.
	for wait := time.Until(due); wait > 0; wait = time.Until(due) {
		_ = syscall.Nanosleep(new(syscall.NsecToTimespec(int64(wait))), nil) // a signal ends it early
	}
	return due
}

type huntEvent struct {
	owner events.Owner
	event events.Event
	last  bool
}

// staggered yields the hunts of players who start one after another, so that rewards
// come evenly and each player's events are far apart.
func staggered(players int) iter.Seq[huntEvent] {
	const gap = 50
	hunt := wolfHunt.whole()
	return func(yield func(huntEvent) bool) {
		for round := range players + gap*len(hunt) {
			for i, e := range hunt {
				if p := round - gap*i; p >= 0 && p < players && !yield(huntEvent{player(p), e, i == len(hunt)-1}) {
					return
				}
			}
		}
	}
}
