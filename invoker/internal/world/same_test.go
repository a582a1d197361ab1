package world_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/persist/record"
)

var seeds = flag.Uint64("seeds", 8, "how many scripts to play on a whole world and on partitions")

// In a script, events are a beat apart, and no timer comes due within the tolerance of one.
const beat, beats = 10 * time.Second, 60

// opening is three minutes before the daily reset.
var opening = time.Date(2030, 1, 1, 4, 57, 5, 0, time.UTC)

func racingContent() []nodes.Definition {
	harvest := quest.Goal{Name: "harvest", Host: events.MainWorld, Target: 2}
	pay := quest.Reward("pay", events.Data{"item": "coin"})
	fair := quest.NewSeason("fair", "2030-01-01 04:00", "2030-01-01 05:06", "UTC")
	return []nodes.Definition{
		quest.Party{Kind: "party", MaxSize: 4},
		quest.New("round", harvest.Collect("sheaves")).For("world").Within(93 * time.Second).Repeatable(),
		quest.New("reap", harvest.Contribute("cut", "cut"), pay).Within(153 * time.Second).Repeatable().During(fair),
		quest.New("relay", nodes.Await("first", "baton"), nodes.Await("second", "baton"), pay.ToMembers()).For("party").Within(83 * time.Second).Repeatable(),
		quest.New("chore", nodes.Await("done", "baton"), pay).For("party").Resets(quest.Daily("05:00", "UTC")),
		nodes.Tree("run", nodes.Sequence(nodes.Wait("lap", 13*time.Second), nodes.Send("pass", nodes.To("party.a"), "baton", nil))),
		nodes.Tree("ask", nodes.Timeout("patience", 47*time.Second, nodes.Sequence(
			nodes.Send("ping", nodes.To("player.0"), "ping", nil), nodes.Await("answer", "pong"), nodes.Emit("glad", "answered", nil),
		))),
		nodes.Tree("answer", nodes.Sequence(
			nodes.Await("question", "ping"), nodes.Wait("think", 23*time.Second), nodes.Send("pong", nodes.To("player.1"), "pong", nil),
		)),
	}
}

const erasure = "erase"

func script(random *rand.Rand) (all []events.Event) {
	for i := range beats {
		id := fmt.Sprint(random.IntN(4))
		player := events.Owner("player." + id)
		choices := []events.Event{
			{Owner: events.MainWorld, Name: "quest.accept", Data: `{"quest":"round"}`},
			{Owner: player, Name: "quest.accept", Data: `{"quest":"reap"}`},
			{Owner: player, Name: "cut"},
			{Owner: "party.a", Name: "party.join", Data: events.Body(`{"player":"` + id + `"}`)},
			{Owner: "party.a", Name: "quest.accept", Data: `{"quest":"relay"}`},
			{Owner: "party.a", Name: "quest.accept", Data: `{"quest":"chore"}`},
			{Owner: player, Name: events.TreeStart, Data: `{"tree":"run"}`},
			{Owner: "player.1", Name: events.TreeStart, Data: `{"tree":"ask"}`},
			{Owner: "player.0", Name: events.TreeStart, Data: `{"tree":"answer"}`},
			{Owner: player, Name: erasure},
		}
		weighted := []int{0, 0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 4, 5, 6, 6, 7, 8, 9}
		e := choices[weighted[random.IntN(len(weighted))]]
		e.Time = opening.Add(time.Duration(i) * (beat + time.Millisecond))
		all = append(all, e)
	}
	return all
}

func give(w *world.World, e events.Event) error {
	if e.Name != erasure {
		return w.HandleEvent(e)
	}
	if err := w.Update(e.Time.Sub(w.Now())); err != nil {
		return err
	}
	return w.Erase(e.Owner)
}

// results are what each owner has been told about each of its trees, in order, and which owners exist.
type results map[string][]string

func (r results) add(commands []events.Command) {
	for _, c := range commands {
		about := fmt.Sprint(c.Owner, " ", c.Tree)
		if c.Data.Get("reason").Text() == "locked" { // its owner listens for no message, and so waits for none
			about += " locked"
		}
		r[about] = append(r[about], fmt.Sprint(c.Name, " ", c.Key, " ", c.Data))
	}
}

func (r results) noteOwners(s store) {
	for key := range s {
		if strings.HasPrefix(key, record.OwnerPrefix) || strings.HasPrefix(key, record.HeldPrefix) {
			r[key] = nil
		}
	}
}

// A replica is a partition with its place in the stream.
type replica struct {
	*world.World
	store store
	// cursor counts the stream's entries that it has read, and sent is its last message there.
	cursor int
	sent   uint64
	// downFor counts the turns that it will miss.
	downFor int
}

// A race is a world whose partitions read, commit and publish in a random order.
type race struct {
	*testing.T
	random   *rand.Rand
	replicas []*replica
	// stream holds events, and message batches as the data of events with no name.
	stream  []events.Event
	now     time.Time
	results results
}

func (r *race) open(stores []store, cursor int) {
	r.replicas = nil
	for _, s := range stores {
		r.replicas = append(r.replicas, &replica{store: s, cursor: cursor})
	}
	for i := range stores {
		r.restart(i)
	}
}

func (r *race) restart(i int) {
	p := r.replicas[i]
	var err error
	p.World, err = world.NewPartition(racingContent(), record.Partition{Index: i, Count: len(r.replicas)}, world.Config{Now: opening, Source: p.store})
	require.NoError(r, err)
	p.sent = 0
}

func (r *race) commit(p *replica) {
	for more := true; more; {
		var err error
		more, err = p.Work(1 + r.random.IntN(8))
		require.NoError(r, err)
		batch := p.Flush()
		r.results.add(batch.Commands)
		for _, c := range batch.Changes {
			if p.store[c.Key] = c.Value; c.Delete {
				delete(p.store, c.Key)
			}
		}
	}
}

func (r *race) read(i, count int) {
	p := r.replicas[i]
	for ; count > 0 && p.cursor < len(r.stream); count, p.cursor = count-1, p.cursor+1 {
		switch e := r.stream[p.cursor]; {
		case e.Name == "":
			batch, err := record.DecodeMessageBatch([]byte(e.Data))
			require.NoError(r, err)
			require.NoError(r, p.HandleMessageBatch(batch, e.Time))
		case e.Name == "tick":
			p.SetTime(e.Time)
		case record.PartitionOf(e.Owner, len(r.replicas)) == i:
			require.NoError(r, give(p.World, e))
		}
	}
	r.commit(p)
}

func (r *race) publish(i int) (published bool) {
	p := r.replicas[i]
	saved, _ := p.store.Scan(record.MessageKey(p.sent+1), record.End(record.MessagePrefix), math.MaxInt)
	if len(saved) > 0 {
		r.now = r.now.Add(time.Nanosecond)
		r.stream = append(r.stream, events.Event{Time: r.now, Data: events.Body(record.EncodeMessageBatch("", i, saved))})
		p.sent = record.MessageNumber(saved[len(saved)-1].Key)
	}
	return len(saved) > 0
}

// turn has one partition do one thing.
func (r *race) turn() {
	i := r.random.IntN(len(r.replicas))
	switch p, draw := r.replicas[i], r.random.IntN(100); {
	case p.downFor > 0:
		p.downFor--
	case draw < 2:
		p.downFor = r.random.IntN(100)
		r.restart(i)
	case draw < 50:
		r.publish(i)
	default:
		r.read(i, 1+r.random.IntN(8))
	}
}

func (r *race) settle() {
	for moved, rounds := true, 0; moved; rounds++ {
		require.Less(r, rounds, 2000, "the partitions never go quiet")
		moved = false
		for i := range r.replicas {
			r.read(i, math.MaxInt)
		}
		for i := range r.replicas {
			moved = r.publish(i) || moved
		}
	}
}

// repartition saves the world as of the stream's end, and restores it into any number of partitions.
func (r *race) repartition() {
	r.stream = append(r.stream, events.Event{Name: "tick", Time: r.now})
	var parts []record.Walk
	for i, p := range r.replicas {
		r.read(i, math.MaxInt)
		parts = append(parts, func(visit record.Visit) error {
			for _, key := range slices.Sorted(maps.Keys(p.store)) {
				if !strings.HasPrefix(key, record.LocalPrefix) {
					require.NoError(r, visit(key, p.store[key]))
				}
			}
			return nil
		})
	}
	stores := make([]store, 2+r.random.IntN(3))
	for i := range stores {
		stores[i] = store{}
		share := record.Partition{Index: i, Count: len(stores)}.Split(record.Merge(parts))
		require.NoError(r, share(func(key string, value []byte) error { stores[i][key] = value; return nil }))
	}
	r.open(stores, len(r.stream))
}

func (r *race) finish() results {
	for _, p := range r.replicas {
		r.results.noteOwners(p.store)
	}
	return r.results
}

func playWhole(t *testing.T, script []events.Event, end time.Time) results {
	r := &race{T: t, random: rand.New(rand.NewPCG(0, 0)), results: results{}}
	r.open([]store{{}}, 0)
	p := r.replicas[0]
	runUntil := func(at time.Time) {
		for {
			due, err := p.NextDue()
			require.NoError(t, err)
			if due.IsZero() || due.After(at) {
				return
			}
			p.SetTime(due)
			r.commit(p)
		}
	}
	for _, e := range script {
		runUntil(e.Time)
		require.NoError(t, give(p.World, e))
		r.commit(p)
	}
	runUntil(end)
	return r.finish()
}

func playPartitioned(t *testing.T, random *rand.Rand, script []events.Event, end time.Time) results {
	r := &race{T: t, random: random, now: opening, results: results{}}
	r.open([]store{{}, {}, {}, {}}[:2+random.IntN(3)], 0)
	r.settle()
	pace, erasing := 1+random.IntN(40), false
	for _, e := range script {
		// An erasure is finished when its messages are in the stream, and a roster does not wait for them.
		if erasing = erasing || e.Name == erasure; erasing && e.Name == "party.join" {
			r.settle()
			erasing = false
		}
		r.stream, r.now = append(r.stream, e), e.Time
		for range random.IntN(pace) {
			r.turn()
		}
		if random.IntN(beats) == 0 {
			r.repartition()
		}
	}
	r.stream, r.now = append(r.stream, events.Event{Name: "tick", Time: end}), end
	r.settle()
	return r.finish()
}

func TestPartitionsGiveTheResultsOfOneWorld(t *testing.T) {
	var seen strings.Builder
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			script, end := script(random), opening.Add(2*beats*beat)
			want := playWhole(t, script, end)
			require.Equal(t, want, playPartitioned(t, random, script, end))
			fmt.Fprint(&seen, want)
		})
	}
	for _, ending := range []string{"/reap/pay/", "/relay/pay/", "/chore/pay/", "goal_failed", "timeout", "expired", "answered"} {
		require.Positive(t, strings.Count(seen.String(), ending), "no script led to %s", ending)
	}
}

// startAsking starts a tree with a deadline, which listens for an answer that never comes.
func (r *race) startAsking(player int, at time.Duration) {
	r.now = opening.Add(at)
	r.stream = append(r.stream, events.Event{Owner: events.Owner(fmt.Sprint("player.", player)), Name: events.TreeStart, Data: `{"tree":"ask"}`, Time: r.now})
}

func (r *race) tick(at time.Duration) {
	r.now = opening.Add(at)
	r.stream = append(r.stream, events.Event{Name: "tick", Time: r.now})
}

func TestNobodyWaitsForAPartitionThatHasNeverReported(t *testing.T) {
	for _, reported := range []bool{false, true} {
		r := &race{T: t, random: rand.New(rand.NewPCG(0, 0)), now: opening, results: results{}}
		if r.open([]store{{}, {}}, 0); reported {
			r.settle()
		}
		r.startAsking(1, time.Second)
		r.tick(time.Hour)
		for range 10 {
			home := record.PartitionOf("player.1", 2)
			r.read(home, math.MaxInt)
			r.publish(home)
		}
		require.Equal(t, reported, len(r.results["player.1 ask"]) == 0, "its deadline waits only for a partition that is known to report")
	}
}

func TestCrowdedDeadlinesShareTheirRounds(t *testing.T) {
	const players = 160
	r := &race{T: t, random: rand.New(rand.NewPCG(0, 0)), now: opening, results: results{}}
	r.open([]store{{}, {}}, 0)
	r.settle()
	for player := range players {
		r.startAsking(player, time.Duration(1+player)*time.Millisecond)
	}
	r.settle()
	before := len(r.stream)
	r.tick(time.Hour)
	r.settle()
	require.Len(t, r.results, players)
	require.Less(t, len(r.stream)-before, players, "a round for each would take two reports")

	quiet := len(r.stream) + 1
	r.tick(2 * time.Hour)
	r.settle()
	require.Len(t, r.stream, quiet, "with nobody waiting, no partition reports")
}
