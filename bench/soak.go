package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
)

const (
	// The same players hunt again and again, so the world has a size to level off at.
	soakPlayers   = 20_000
	soakPerSecond = 2_000
	// A soak is so many spans, each sampled at its end. Those of its first and last quarters
	// end in a kill. One process lives through the middle, so that a leak would show.
	soakSpans = 20
	// allowedGrowth is that of the second half's samples over the second quarter's.
	allowedGrowth = 1.25
)

// A soak is a game that outlives the orchestrators that it kills.
type soak struct {
	data    string
	players int
	hunt    []events.Event
	// next is the number of the next event, and acked that of the first which may not
	// have been stored.
	next, acked int
	// paid holds each reward's place in the stream, by its key.
	paid map[string]uint64
}

func (b *bench) soak() {
	s := soak{data: b.work.scratch(), players: b.size(soakPlayers), hunt: wolfHunt.whole(), paid: map[string]uint64{}}
	span := b.Soak / soakSpans
	fmt.Printf("\nA soak of %v at %s events/s, with kills\n", b.Soak, count(soakPerSecond))
	fmt.Printf("  %6s %12s %12s %12s %12s\n", "span", "rewards", "memory MiB", "store MiB", "streams MiB")
	var samples [3][]float64
	// Streams that are kept for two spans level off early in the run.
	keep := max(2*span, 5*time.Second).String()
	flags := []string{"--keep", keep, "--dedupe-window", keep, "--keep-commands", keep}
	p := b.work.serve(s.data, flags...)
	for i := range soakSpans {
		s.play(p, span)
		sample := []float64{p.memory(), diskUse(filepath.Join(s.data, "*.db")), diskUse(filepath.Join(s.data, "streams"))}
		end := ""
		if i < soakSpans/4 || i >= soakSpans*3/4-1 {
			p.kill()
			p, end = b.work.serve(s.data, flags...), "  kill -9"
		}
		for j, v := range sample {
			samples[j] = append(samples[j], v)
		}
		fmt.Printf("  %6d %12s %12.0f %12.0f %12.0f%s\n", i+1, count(len(s.paid)), sample[0], sample[1], sample[2], end)
	}
	s.checkRewards(p)

	for j, name := range []string{"memory", "store", "streams"} {
		growth := slices.Max(samples[j][soakSpans/2:]) / slices.Max(samples[j][soakSpans/4:soakSpans/2])
		fmt.Printf("  %s: the second half's greatest is %.2f times the second quarter's\n", name, growth)
		if growth > allowedGrowth && b.Scale >= 1 {
			panic(name + " did not level off")
		}
	}
}

func (s *soak) publish(p *process, n int) jetstream.PubAckFuture {
	e := s.hunt[n/s.players%len(s.hunt)]
	return must(p.js.PublishAsync(world.EventSubject(player(n%s.players), e.Name), []byte(e.Data),
		jetstream.WithMsgID(fmt.Sprint(n)), jetstream.WithStallWait(waitLimit)))
}

// play returns with events in flight, for the kill to catch.
func (s *soak) play(p *process, span time.Duration) {
	s.collect(p)
	var inFlight []jetstream.PubAckFuture
	pace := newPacer(soakPerSecond)
	for s.next = s.acked; time.Since(pace.began) < span; s.next++ {
		pace.wait()
		if inFlight = append(inFlight, s.publish(p, s.next)); len(inFlight) > soakPerSecond/4 {
			select {
			case <-inFlight[0].Ok():
			case err := <-inFlight[0].Err():
				panic(err)
			}
			inFlight = inFlight[1:]
			s.acked++
		}
	}
}

// collect reads the rewards that have gathered, as a game's durable consumer. It acknowledges
// each by itself, since a fetch that runs out of time drops what was on its way.
func (s *soak) collect(p *process) {
	consumer := must(p.commandStream().CreateOrUpdateConsumer(context.Background(), jetstream.ConsumerConfig{
		Durable: "game", FilterSubject: world.CommandSubject("*.*", events.RewardGrant), MaxAckPending: -1, AckWait: 2 * time.Second,
	}))
	until("the rewards", func() bool {
		for msg := range must(consumer.FetchNoWait(2000)).Messages() {
			key, place := events.Body(msg.Data()).Get("key").Text(), must(msg.Metadata()).Sequence.Stream
			if earlier, paid := s.paid[key]; paid && earlier != place {
				panic("paid twice: " + key)
			}
			s.paid[key] = place
			check(msg.Ack())
		}
		info := must(consumer.Info(context.Background()))
		return info.NumPending == 0 && info.NumAckPending == 0
	})
}

// checkRewards requires a reward for each hunt whose last event was sent, and no other.
func (s *soak) checkRewards(p *process) {
	for n := s.acked; n < s.next; n++ {
		s.publish(p, n)
	}
	<-p.js.PublishAsyncComplete()
	p.awaitCaughtUp()
	s.collect(p)
	cycle := s.players * len(s.hunt)
	want := s.next/cycle*s.players + max(0, s.next%cycle-(cycle-s.players))
	// A missing run with a later one paid is a lost command; a missing last run is a lost event.
	for i := range want {
		if key := fmt.Sprintf("%s/wolf_hunt/pay/%d", player(i%s.players), 1+i/s.players); s.paid[key] == 0 {
			panic(fmt.Sprintf("%d rewards for %d hunts: none for %s", len(s.paid), want, key))
		}
	}
	if len(s.paid) != want {
		panic(fmt.Sprintf("%d rewards for %d hunts", len(s.paid), want))
	}
	fmt.Printf("  %s events, %s hunts, each paid once\n", count(s.next), count(want))
}
