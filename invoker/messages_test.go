package invoker_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A cluster is a world in partitions, which read one event stream as hosts would.
type cluster struct {
	t      require.TestingT
	defs   []nodes.Definition
	shards []*shard
	stream []entry
	// past holds the commands from before the last cut.
	past []events.Command
	log  bytes.Buffer
	// batches counts those that have been published, and each is stamped a nanosecond after the last.
	batches time.Duration
}

// An entry is a game's event, or an encoded message batch with its time.
type entry struct {
	event        events.Event
	messageBatch []byte
}

type shard struct {
	*driver
	// read counts the entries that it has taken, and flushed those that it has committed.
	read, flushed int
}

func (s *shard) share() (whole record.Partition) {
	if s.store != nil {
		return s.store.of
	}
	return whole
}

func newCluster(t require.TestingT, count int, defs ...nodes.Definition) *cluster {
	r := &cluster{t: t, defs: defs}
	r.split(func(record.Visit) error { return nil }, count)
	return r
}

// split starts a generation from a whole world. A count of 0 means one Invoker with no Source.
func (r *cluster) split(whole record.Walk, count int) {
	r.shards, r.stream = nil, nil
	cfg := invoker.Config{Logger: slog.New(slog.NewTextHandler(&r.log, nil))}
	if count == 0 {
		var saved bytes.Buffer
		archive := record.NewArchiveWriter(&saved)
		require.NoError(r.t, whole(archive.Add))
		require.NoError(r.t, archive.Close())
		r.shards = []*shard{{driver: newWorld(r.t, cfg, nil, r.defs)}}
		require.NoError(r.t, r.shards[0].Restore(saved.Bytes()))
	}
	for i := range count {
		s, last := &store{of: record.Partition{Index: i, Count: count}}, ""
		require.NoError(r.t, s.of.Split(whole)(func(key string, value []byte) error {
			require.Less(r.t, last, key)
			last = key
			s.keys.Set(key, value)
			return nil
		}))
		r.shards = append(r.shards, &shard{driver: newWorld(r.t, cfg, s, r.defs)})
	}
}

// cut takes every partition to the stream's end, and carries on in another count.
func (r *cluster) cut(count int) {
	var parts []record.Walk
	for _, s := range r.shards {
		r.read(s, math.MaxInt)
		s.work(math.MaxInt)
		parts = append(parts, record.WorldOf(s.walk))
	}
	r.past = r.commands()
	r.split(record.Merge(parts), count)
}

func (s *shard) walk(visit record.Visit) (err error) {
	if s.store == nil {
		return record.ReadArchive(bytes.NewReader(s.snapshot()), visit)
	}
	s.store.keys.Scan(func(key string, value []byte) bool {
		err = visit(key, value)
		return err == nil
	})
	return err
}

func (s *shard) flush() {
	s.commit()
	s.flushed = s.read
}

func (s *shard) crash() {
	if s.store == nil { // a snapshot is its only flush
		s.flush()
	}
	s.restart()
	s.read = s.flushed
}

// messageBatch packs some of the messages that have been committed, or returns nil if there are none.
func (s *shard) messageBatch(skip, limit int) []byte {
	if s.share().Count <= 1 {
		return nil
	}
	saved, _ := s.store.Scan(record.MessagePrefix, record.End(record.MessagePrefix), limit)
	if len(saved) <= skip {
		return nil
	}
	return record.EncodeMessageBatch("g", s.share().Index, saved[skip:])
}

func (r *cluster) publish(messageBatch []byte) {
	if messageBatch != nil {
		r.batches++
		r.stream = append(r.stream, entry{event: events.Event{Time: dawn.Add(r.batches)}, messageBatch: messageBatch})
	}
}

func (r *cluster) send(o events.Owner, name string, data events.Data) {
	r.stream = append(r.stream, entry{event: events.Event{Owner: o, Broadcast: o == "", Name: name, Data: must(data.Body())}})
}

func (r *cluster) start(tree string, owners ...events.Owner) {
	for _, o := range owners {
		r.send(o, events.TreeStart, events.Data{"tree": tree})
	}
	r.settle()
}

func (r *cluster) read(s *shard, limit int) {
	for ; limit > 0 && s.read < len(r.stream); limit, s.read = limit-1, s.read+1 {
		switch p := r.stream[s.read]; {
		case p.messageBatch != nil:
			require.NoError(r.t, s.core.HandleMessageBatch(must(record.DecodeMessageBatch(p.messageBatch)), p.event.Time))
		case p.event.Broadcast || s.share().Holds(p.event.Owner):
			require.NoError(r.t, s.HandleEvent(p.event))
		}
	}
}

// round has every partition finish its work and then publish its messages. It reports whether any did.
func (r *cluster) round() bool {
	for _, s := range r.shards {
		r.read(s, math.MaxInt)
		s.work(math.MaxInt)
		s.flush()
	}
	end := len(r.stream)
	for _, s := range r.shards {
		r.publish(s.messageBatch(0, math.MaxInt))
	}
	return len(r.stream) > end
}

func (r *cluster) settle() {
	for rounds := 0; r.round(); rounds++ {
		require.Less(r.t, rounds, 100, "the messages never end")
	}
	for _, s := range r.shards {
		read, written := s.core.MessageNumbers()
		require.Equal(r.t, written, read)
		require.NoError(r.t, s.walk(func(key string, _ []byte) error {
			require.NotContains(r.t, []string{record.MessagePrefix, record.BroadcastPrefix}, key[:1])
			return nil
		}))
	}
}

func (r *cluster) holder(o events.Owner) *shard {
	return r.shards[record.PartitionOf(o, len(r.shards))]
}

// commands returns all that have been committed, each owner's in order.
func (r *cluster) commands() []events.Command {
	all := slices.Clone(r.past)
	for _, s := range r.shards {
		all = append(all, s.sent...)
	}
	return all
}

func (r *cluster) said(name string) (data []string) {
	for _, c := range r.commands() {
		if c.Name == name {
			data = append(data, string(c.Data))
		}
	}
	return data
}

// playerIn returns an owner of a partition.
func playerIn(index, count int) events.Owner {
	for i := 0; ; i++ {
		if o := events.Owner(fmt.Sprint("player.", i)); record.PartitionOf(o, count) == index {
			return o
		}
	}
}

func whenever(id, event string, run func(nodes.Context, events.Event), options ...nodes.AwaitOption) nodes.Node {
	handle := nodes.Handle(func(c nodes.Context, e events.Event) error { run(c, e); return nil })
	return forever(id+"s", nodes.Await(id, event, append(options, handle)...))
}

var serial = nodes.StateVar("serial", 0)

// gossip passes a note along its route, on which "" is a broadcast that only the next owner passes on.
// It tells the game of each that it sends and gets, under a number of the sender's.
func gossip() []nodes.Definition {
	pass := func(c nodes.Context, route string) {
		if route == "" {
			return
		}
		to, rest, _ := strings.Cut(route, ",")
		serial.Set(c, serial.Get(c)+1)
		note := events.Data{"n": serial.Get(c), "route": rest}
		if c.Emit("sent", events.Data{"n": serial.Get(c), "to": to}); to == "" {
			c.Broadcast("rumour", note)
		} else {
			c.Send(events.Owner(to), "note", note)
		}
	}
	get := func(c nodes.Context, e events.Event) {
		c.Emit("got", events.Data{"from": string(e.From), "n": e.Data.Get("n"), "broadcast": e.Broadcast})
		route := e.Data.Get("route").Text()
		if !e.Broadcast {
			pass(c, route)
		} else if next, rest, _ := strings.Cut(route, ","); next == string(c.Owner()) {
			pass(c, rest)
		}
	}
	return []nodes.Definition{nodes.Tree("gossip", nodes.All("all",
		whenever("order", "order", func(c nodes.Context, e events.Event) { pass(c, e.Data.Get("route").Text()) }),
		whenever("note", "note", get),
		whenever("rumour", "rumour", get, nodes.Broadcast()),
	))}
}

// requireDelivered checks that each owner got, from each sender, just what that sent, in order.
func (r *cluster) requireDelivered(owners []events.Owner, gameBroadcasts int) {
	want, got := map[string][]int64{}, map[string][]int64{}
	note := func(in map[string][]int64, from, to events.Owner, broadcast bool, n int64) {
		// The two kinds are apart, since in a whole world a broadcast overtakes messages.
		way := fmt.Sprintf("%s to %s, broadcast %t", from, to, broadcast)
		in[way] = append(in[way], n)
	}
	for _, o := range owners {
		for n := range gameBroadcasts {
			note(want, "", o, true, int64(n))
		}
	}
	for _, c := range r.commands() {
		switch n, to := c.Data.Get("n").Int(), events.Owner(c.Data.Get("to").Text()); {
		case c.Name == "got":
			note(got, events.Owner(c.Data.Get("from").Text()), c.Owner, c.Data.Get("broadcast").Bool(), n)
		case c.Name != "sent":
			require.Fail(r.t, "unexpected command", "%+v", c)
		case to != "":
			note(want, c.Owner, to, false, n)
		default:
			for _, o := range owners {
				note(want, c.Owner, o, true, n)
			}
		}
	}
	require.ElementsMatch(r.t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got)))
	for _, way := range slices.Sorted(maps.Keys(want)) {
		require.Equal(r.t, want[way], got[way], way)
	}
	require.Empty(r.t, r.log.String())
}

func TestMessagesArriveOnceAndInOrder(t *testing.T) {
	owners := []events.Owner{playerIn(0, 4), playerIn(1, 4), playerIn(2, 4), playerIn(3, 4), events.MainWorld}
	stops := rapid.SliceOfN(rapid.SampledFrom(append(slices.Clone(owners), "")), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		r := newCluster(t, rapid.IntRange(2, 4).Draw(t, "count"), gossip()...)
		r.start("gossip", owners...)
		var stale [][]byte // packed by a holder that was then paused
		broadcasts, orders := 0, map[events.Owner]int{}
		some := func(t *rapid.T) *shard { return r.shards[rapid.IntRange(0, len(r.shards)-1).Draw(t, "partition")] }
		few := func(t *rapid.T) int { return rapid.IntRange(1, 6).Draw(t, "few") }
		order := func(t *rapid.T) {
			for range few(t) {
				from, route := rapid.SampledFrom(owners).Draw(t, "from"), ""
				for _, stop := range stops.Draw(t, "route") {
					route += string(stop) + ","
				}
				if r.send(from, "order", events.Data{"route": route}); route != "" {
					orders[from]++
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"order": order,
			"broadcast": func(*rapid.T) {
				r.send("", "rumour", events.Data{"n": broadcasts})
				broadcasts++
			},
			"read": func(t *rapid.T) { r.read(some(t), few(t)) },
			"commit": func(t *rapid.T) {
				s := some(t)
				r.read(s, few(t))
				s.flush()
			},
			"work": func(t *rapid.T) {
				_, err := some(t).Work(few(t))
				require.NoError(t, err)
			},
			"round":   func(*rapid.T) { r.round() },
			"crash":   func(t *rapid.T) { some(t).crash() },
			"publish": func(t *rapid.T) { r.publish(some(t).messageBatch(0, few(t))) },
			"pause":   func(t *rapid.T) { stale = append(stale, some(t).messageBatch(0, few(t))) },
			"wake": func(t *rapid.T) {
				if len(stale) > 0 {
					r.publish(rapid.SampledFrom(stale).Draw(t, "messageBatch"))
				}
			},
			"cut": func(t *rapid.T) {
				r.cut(rapid.IntRange(0, 4).Draw(t, "count"))
				stale = nil // a host drops those of another generation
			},
		})
		r.settle()
		r.requireDelivered(owners, broadcasts)
		for _, c := range r.commands() {
			if c.Name == "sent" {
				orders[c.Owner]--
			}
		}
		for o, unsent := range orders {
			require.LessOrEqual(t, unsent, 0, o)
		}
	})
}

func TestAnswerToARestoredMessageWaitsBehindTheOthers(t *testing.T) {
	for _, count := range []int{0, 1, 3} {
		for _, route := range []string{string(ann) + ",", ","} {
			r := newCluster(t, 2, gossip()...)
			a, b := playerIn(0, 2), playerIn(1, 2)
			r.start("gossip", a, b, ann)
			r.send(a, "order", events.Data{"route": string(b) + "," + route})
			r.send(b, "order", events.Data{"route": route})
			r.cut(count)
			require.Empty(t, r.said("got"))
			r.settle()
			require.Len(t, r.said("sent"), 3)
			r.requireDelivered([]events.Owner{a, b, ann}, 0)
		}
	}
}

func TestAnswerFromAnotherPartitionDoesNotBringBackTheErased(t *testing.T) {
	leaver, friend := playerIn(0, 2), playerIn(1, 2)
	for name, meanwhile := range map[string]func(*cluster){
		"at once":          func(*cluster) {},
		"after a crash":    func(r *cluster) { r.holder(leaver).crash() },
		"in another count": func(r *cluster) { r.cut(3) },
		"in a whole world": func(r *cluster) { r.cut(1) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newCluster(t, 2, serial,
				nodes.Tree("leaver", guard{
					id: "g", child: nodes.Await("never", "never"), init: func(nodes.Frame) {},
					exit: func(f nodes.Frame, _ nodes.Status) { f.Send(friend, "bye", nil) },
				}),
				nodes.Tree("friend", whenever("bye", "bye", func(c nodes.Context, e events.Event) {
					c.Emit("answered", nil)
					c.Send(e.From, events.TreeStart, events.Data{"tree": "leaver"})
				})),
			)
			r.start("leaver", leaver)
			r.start("friend", friend)
			require.NoError(t, r.holder(leaver).Erase(leaver))
			r.holder(leaver).flush()
			meanwhile(r)
			r.settle()
			require.Len(t, r.said("answered"), 1)
			require.Zero(t, r.holder(leaver).store.count(record.OwnerKey(leaver)))

			r.start("leaver", leaver)
			require.Equal(t, 1, r.holder(leaver).store.count(record.OwnerKey(leaver)), "a later event makes a new owner")
		})
	}
}

func TestRunawayMessagesEndInAFault(t *testing.T) {
	a, b := playerIn(0, 2), playerIn(1, 2)
	for reason, c := range map[string]struct{ crowd, answers int }{
		"answer each other for ever": {crowd: 0, answers: 1},
		// The crowd stands for the first twelve doublings.
		"could now be over": {crowd: 4095, answers: 2},
	} {
		t.Run(reason, func(t *testing.T) {
			r := newCluster(t, 2, nodes.Tree("t", nodes.All("all",
				whenever("serve", "serve", func(x nodes.Context, _ events.Event) {
					for range c.crowd {
						x.Send(b, "watch", nil)
					}
					x.Send(b, "ball", nil)
				}),
				whenever("ball", "ball", func(x nodes.Context, e events.Event) {
					for range c.answers {
						x.Send(e.From, "ball", nil)
					}
				}),
			)))
			r.start("t", a, b)
			r.send(a, "serve", nil)
			r.settle()
			ends := r.said(events.TreeFinished)
			require.NotEmpty(t, ends)
			for _, end := range ends {
				require.Contains(t, end, reason)
			}
		})
	}
}

func TestInvalidBroadcastIsRejectedOnce(t *testing.T) {
	r := newCluster(t, 4, gossip()...)
	r.send("", "not a name", nil)
	r.settle()
	require.Len(t, r.commands(), 1)
	require.Equal(t, events.EventRejected, r.holder(events.MainWorld).sent[0].Name)
}

func TestHoleInTheMessagesIsLoggedAndPassed(t *testing.T) {
	r := newCluster(t, 2, gossip()...)
	a, b := playerIn(0, 2), playerIn(1, 2)
	r.start("gossip", a, b)
	order := func() { r.send(a, "order", events.Data{"route": string(b)}) }
	for range 3 {
		order()
	}
	sender := r.holder(a)
	r.read(sender, math.MaxInt)
	sender.flush()
	r.publish(sender.messageBatch(2, 3))
	order()
	r.settle()
	got := func(n int) string { return fmt.Sprintf(`{"broadcast":false,"from":%q,"n":%d}`, a, n) }
	require.Equal(t, []string{got(3), got(4)}, r.said("got"))
	require.Equal(t, 2, strings.Count(r.log.String(), `lost messages between owners" partition=0 messages=2`), "once by each partition")
}

func TestStoreOfAnotherCountIsRefused(t *testing.T) {
	r := newCluster(t, 2, gossip()...)
	r.start("gossip", ann)
	r.send(ann, "order", events.Data{"route": string(ann)})
	r.settle()
	for reason, p := range map[string]record.Partition{"has 2 partitions, not 3": {Count: 3}, "no partition 2 of 2": {Index: 2, Count: 2}} {
		_, err := world.NewPartition(r.defs, p, invoker.Config{Source: r.shards[0].store})
		require.ErrorContains(t, err, reason)
	}
}

func TestMergeRefusesABroadcastUnderWay(t *testing.T) {
	r := newCluster(t, 2, gossip()...)
	r.send("", "rumour", nil)
	r.read(r.shards[0], 1)
	r.shards[0].flush()
	whole := record.Merge([]record.Walk{r.shards[0].walk, r.shards[1].walk})
	require.ErrorContains(t, whole(func(string, []byte) error { return nil }), "a broadcast is under way")
}

func TestDamagedMessageBatchIsRefused(t *testing.T) {
	message := record.Message{From: ann, To: bob, Name: "note", Data: `{"n":1}`, Hops: 2, Fan: 3, Erased: "player.cat"}
	data := record.EncodeMessageBatch("g", 5, []record.Change{{Key: record.MessageKey(7), Value: record.EncodeMessage(&message)}})
	require.Equal(t, record.MessageBatch{Generation: "g", Sender: 5, First: 7, Messages: []record.Message{message}}, must(record.DecodeMessageBatch(data)))
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{data[:i], flipped} {
			_, err := record.DecodeMessageBatch(damaged)
			require.Error(t, err)
		}
	}
}

func TestPartitionOfNeverChanges(t *testing.T) {
	// XXH64's published values: 0xef46db3751d8e999 for no bytes, and 0xd24ec4f1a98c6e5b for "a".
	require.Equal(t, 0x99%32, record.PartitionOf("", 32))
	require.Equal(t, 0x5b%32, record.PartitionOf("a", 32))
	for o, want := range map[events.Owner][]int{
		ann: {0, 0, 0, 0, 6, 30}, "party.1": {0, 0, 1, 0, 6, 17}, events.MainWorld: {0, 0, 0, 2, 3, 0},
	} {
		var got []int
		for _, count := range []int{0, 1, 2, 3, 7, 32} {
			got = append(got, record.PartitionOf(o, count))
		}
		require.Equal(t, want, got, o)
	}
}

func TestPartitionOfSpreadsEvenly(t *testing.T) {
	const each = 2000
	for _, count := range []int{2, 3, 7, 32} {
		sizes := make([]int, count)
		for i := range each * count {
			sizes[record.PartitionOf(events.Owner(fmt.Sprint("player.", i*count)), count)]++
		}
		for _, size := range sizes {
			require.InEpsilon(t, each, size, 0.1)
		}
	}
}
