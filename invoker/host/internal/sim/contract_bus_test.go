package sim

import (
	"context"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/persist/record"
)

// A busRig is a server, with what a game or a power loss can do to it.
type busRig struct {
	*testing.T
	partitioned bool
	open        func() backend.Bus
	publish     func(id string) (duplicate bool, _ error)
	// sync restarts the server, and losePower restarts it with only what it had at the last sync.
	sync, losePower func()
	// limit leaves each stream room for a few more messages.
	limit func()
	// route has a bus's server route new events among a count of partitions.
	route func(b backend.Bus, count int)
}

func TestTheFakeBusBehavesLikeNATS(t *testing.T) {
	for name, script := range map[string]func(busRig){
		"events": eventsScript, "commands": commandsScript, "power": powerScript, "trim": trimScript, "full": fullScript,
		"routing": routingScript,
	} {
		for world, partitioned := range map[string]bool{"single": false, "cluster": true} {
			t.Run(name+"/"+world, func(t *testing.T) {
				t.Parallel()
				onFakes(t, func(p *process) { script(fakeBusRig(t, p, partitioned)) })
				script(realBusRig(t, partitioned))
			})
		}
	}
}

func fakeServer(p *process, partitioned bool) *server {
	return &server{
		environment: p.environment, partitioned: partitioned, dedupeWindow: dedupeWindow, keepCommands: keepCommands,
		eventIDs: map[string]time.Time{}, eventStored: func(events.Event) {}, commandStored: func(events.Command) {},
	}
}

func fakeBusRig(t *testing.T, p *process, partitioned bool) busRig {
	s := fakeServer(p, partitioned)
	return busRig{
		T: t, partitioned: partitioned,
		open: func() backend.Bus {
			b, err := s.connect(t.Context(), p)
			require.NoError(t, err)
			return b
		},
		publish: func(id string) (bool, error) {
			p.sleep(time.Microsecond)
			return s.addEvent(events.Event{Owner: ownerOf(1), Name: plain, Data: "{}", ID: id})
		},
		sync: func() {
			p.sleep(syncInterval - p.now%syncInterval)
			s.restart(0)
		},
		losePower: func() {
			s.events.dropTail(s.events.unsynced(p.now))
			s.commands.dropTail(s.commands.unsynced(p.now))
			s.restart(0)
		},
		limit: func() { s.events.limit, s.commands.limit = 10, 10 },
		route: func(_ backend.Bus, count int) { s.routeAmong = count },
	}
}

// A natsServer is an embedded one, on a port of its own, with a client.
type natsServer struct {
	*natsbus.Server
	config natsbus.ServerConfig
	conn   *nats.Conn
}

func startNATS(t *testing.T) *natsServer {
	s := &natsServer{config: natsbus.ServerConfig{World: worldName, Dir: t.TempDir(), Listen: "127.0.0.1:0"}}
	var err error
	s.Server, err = natsbus.StartServer(s.config)
	require.NoError(t, err)
	t.Cleanup(func() { s.Close() })
	s.config.Listen = strings.TrimPrefix(s.URL(), "nats://")
	s.conn, err = natsbus.Connect(natsbus.ClientConfig{URL: s.URL()})
	require.NoError(t, err)
	t.Cleanup(s.conn.Close)
	return s
}

// restart replaces one folder with a copy of another while the server is down.
func (s *natsServer) restart(t *testing.T, from, to string) {
	before := s.conn.Stats().Reconnects
	s.Close()
	require.NoError(t, os.RemoveAll(to))
	require.NoError(t, os.CopyFS(to, os.DirFS(from)))
	restarted, err := natsbus.StartServer(s.config)
	require.NoError(t, err)
	s.Server = restarted
	require.Eventually(t, func() bool { return s.conn.Stats().Reconnects > before && s.conn.IsConnected() }, time.Minute, time.Millisecond)
}

func realBusRig(t *testing.T, partitioned bool) busRig {
	s, synced := startNATS(t), t.TempDir()
	js, err := jetstream.New(s.conn)
	require.NoError(t, err)
	cfg := streams.Config{World: worldName, Partitioned: partitioned}
	cfg.DedupeWindow, cfg.KeepCommands = dedupeWindow, keepCommands
	return busRig{
		T: t, partitioned: partitioned,
		open: func() backend.Bus {
			b, err := streams.Open(t.Context(), s.conn, cfg)
			require.NoError(t, err)
			return b
		},
		publish: func(id string) (bool, error) {
			ack, err := js.Publish(t.Context(), worldName.EventSubject(ownerOf(1), plain), []byte("{}"), jetstream.WithMsgID(id))
			return err == nil && ack.Duplicate, err
		},
		sync:      func() { s.restart(t, s.config.Dir, synced) },
		losePower: func() { s.restart(t, synced, s.config.Dir) },
		limit:     func() { cfg.MaxEventBytes, cfg.MaxCommandBytes = 2<<10, 2<<10 },
		route: func(b backend.Bus, count int) {
			require.NoError(t, b.(*streams.Bus).Route(t.Context(), record.Partition{Count: count, Routed: true}))
		},
	}
}

func (r busRig) requirePublished(id string, wantDuplicate bool) {
	r.Helper()
	duplicate, err := r.publish(id)
	require.NoError(r, err)
	require.Equal(r, wantDuplicate, duplicate)
}

func (r busRig) requireBounds(b backend.Bus, wantFirst, wantLast uint64) {
	r.Helper()
	first, last, err := b.Bounds(r.Context())
	require.NoError(r, err)
	require.Equal(r, []uint64{wantFirst, wantLast}, []uint64{first, last})
}

// publisher returns one for partition 0, which must be at a position.
func (r busRig) publisher(b backend.Bus, wantWriter string, wantCount uint64) backend.Publisher {
	r.Helper()
	p, err := b.Publisher(r.Context(), 0)
	require.NoError(r, err)
	writer, count := p.Position()
	require.Equal(r, []any{wantWriter, wantCount}, []any{writer, count})
	return p
}

// send publishes the writer "w"'s commands from one number to another, which are also their ids.
func (r busRig) send(p backend.Publisher, first, last uint64) error {
	var commands []events.Command
	for n := first; n <= last; n++ {
		commands = append(commands, events.Command{ID: strconv.FormatUint(n, 10), Owner: ownerOf(1), Name: events.RewardGrant})
	}
	return p.Publish(r.Context(), "w", first, commands)
}

// commands returns the ids of those in the stream, and their sequences.
func (r busRig) commands(b backend.Bus) (ids []string, sequences []uint64) {
	require.NoError(r, b.EachCommand(r.Context(), events.RewardGrant, func(cmd events.Command, sequence uint64) error {
		ids, sequences = append(ids, cmd.ID), append(sequences, sequence)
		return nil
	}))
	return ids, sequences
}

func eventsScript(r busRig) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	b := r.open()
	r.requireBounds(b, 1, 0)
	r.requirePublished("a", false)
	r.requirePublished("a", true)
	r.requirePublished("b", false)
	sequence, err := b.PublishReserved(ctx, backend.Tick, "", []byte("0"))
	require.NoError(r, err)
	require.EqualValues(r, 3, sequence)
	r.requireBounds(b, 1, 3)

	reader, err := b.Read(ctx, 1)
	require.NoError(r, err)
	var read []events.Event
	for len(read) < 2 {
		batch, waiting, err := reader.Next()
		require.NoError(r, err)
		read = append(read, batch...)
		require.EqualValues(r, 2-len(read), waiting)
	}
	require.Equal(r, []events.Event{
		{Owner: ownerOf(1), Name: plain, Data: "{}", Time: read[0].Time, Sequence: 2, ID: "b"},
		{Name: backend.Tick, Data: "0", Time: read[1].Time, Sequence: 3},
	}, read)
	_, err = b.Read(ctx, 4)
	require.ErrorIs(r, err, backend.ErrMismatch)

	is := func(want events.Mark) func(events.Mark, error) {
		return func(got events.Mark, err error) {
			require.NoError(r, err)
			require.Equal(r, want, got)
		}
	}
	is(markOf(read[0]))(b.MarkFrom(ctx, 2))
	is(events.Mark{})(b.MarkFrom(ctx, 4))
	is(markOf(read[0]))(b.MarkAt(ctx, read[1].Time.UnixNano()-1))
	is(markOf(read[1]))(b.MarkAt(ctx, math.MaxInt64))
	is(events.Mark{})(b.MarkAt(ctx, 0))

	var visited []uint64
	require.NoError(r, b.EachEvent(ctx, plain, func(e events.Event) error { visited = append(visited, e.Sequence); return nil }))
	require.Equal(r, []uint64{1, 2}, visited)
	cancel()
	_, _, err = reader.Next()
	require.ErrorIs(r, err, context.Canceled)
}

func routingScript(r busRig) {
	if !r.partitioned {
		return
	}
	ctx, b := r.Context(), r.open()
	home := record.Partition{Count: 2, Routed: true}
	home.Index = home.Home(ownerOf(1))
	other := record.Partition{Index: 1 - home.Index, Count: 2, Routed: true}
	r.requirePublished("unrouted", false)
	r.route(b, 3)
	r.requirePublished("among three", false)
	r.route(b, 2)
	r.requirePublished("routed", false)
	_, err := b.PublishReserved(ctx, backend.Barrier, "", nil)
	require.NoError(r, err)
	r.requirePublished("last", false)

	read := func(share record.Partition) (got []string, last events.Event) {
		reader, err := b.ReadPartition(ctx, share, 0)
		require.NoError(r, err)
		for last.Sequence < 5 {
			batch, _, err := reader.Next()
			require.NoError(r, err)
			for _, last = range batch {
				got = append(got, string(last.Owner)+last.Name+last.ID)
			}
		}
		return got, last
	}
	event := string(ownerOf(1)) + plain
	got, last := read(home)
	require.Equal(r, []string{event + "unrouted", event + "among three", event + "routed", backend.Barrier, event + "last"}, got)
	got, passed := read(other)
	require.Equal(r, []string{event + "unrouted", event + "among three", backend.Barrier, backend.Tick}, got)
	require.Equal(r, backend.Passed(markOf(last)), passed)

	var visited []uint64
	require.NoError(r, b.EachEvent(ctx, plain, func(e events.Event) error { visited = append(visited, e.Sequence); return nil }))
	require.Equal(r, []uint64{1, 2, 3, 5}, visited)

	require.NoError(r, b.Trim(ctx, last.Time.Add(time.Hour), 4))
	_, err = b.ReadPartition(ctx, other, 2)
	require.ErrorIs(r, err, backend.ErrMismatch, "a gap counts even if it held only the events of others")
}

func commandsScript(r busRig) {
	b := r.open()
	first, rival := r.publisher(b, "", 0), r.publisher(b, "", 0)
	require.NoError(r, r.send(first, 1, 3))
	require.Error(r, r.send(rival, 1, 1), "the first to publish shuts the other out")
	require.Equal(r, r.partitioned, !first.RenewAt().IsZero())

	second := r.publisher(b, "w", 3)
	require.NoError(r, r.send(first, 4, 4), "reading the position shuts nobody out")
	require.Error(r, r.send(second, 4, 5))
	third := r.publisher(b, "w", 4)
	require.NoError(r, third.Renew(r.Context()))
	require.Error(r, r.send(first, 5, 5), "a renewal shuts the other out")

	last := r.publisher(b, "w", 4)
	require.NoError(r, r.send(last, 9, 9), "numbers may jump ahead")
	require.Error(r, r.send(last, 9, 9))
	require.Error(r, r.send(last, 10, 10), "a Publisher is spent after an error")
	ids, sequences := r.commands(b)
	require.Equal(r, []string{"1", "2", "3", "4", "9"}, ids)
	divider, err := r.publisher(b, "w", 9).SequenceOf(r.Context(), "w", 2)
	require.NoError(r, err)
	require.Equal(r, sequences[1], divider)
	if !r.partitioned {
		return
	}

	mine := r.publisher(b, "w", 9)
	other, err := b.Publisher(r.Context(), 1)
	require.NoError(r, err)
	require.NoError(r, r.send(other, 1, 1))
	require.NoError(r, r.send(mine, 10, 10), "partitions do not shut each other out")
	require.NoError(r, b.ForgetPositions(r.Context(), 0, 1))
	require.Error(r, r.send(mine, 11, 11))
	require.NoError(r, r.send(other, 2, 2))

	unused := r.publisher(b, "", 0)
	require.NoError(r, r.publisher(b, "", 0).Renew(r.Context()))
	require.Error(r, r.send(unused, 1, 1), "an empty position can be renewed too")
	require.NoError(r, r.send(r.publisher(b, "", 0), 1, 1))
}

func powerScript(r busRig) {
	b := r.open()
	r.requirePublished("kept", false)
	require.NoError(r, r.send(r.publisher(b, "", 0), 1, 2))
	r.sync()

	b = r.open()
	r.requirePublished("lost", false)
	p := r.publisher(b, "w", 2)
	require.NoError(r, r.send(p, 3, 4))
	reader, err := b.Read(r.Context(), 2)
	require.NoError(r, err)
	r.losePower()
	_, _, err = reader.Next()
	require.ErrorIs(r, err, backend.ErrBroken)
	require.ErrorIs(r, r.send(p, 5, 5), backend.ErrBroken)
	_, err = b.PublishReserved(r.Context(), backend.Tick, "", nil)
	require.ErrorIs(r, err, backend.ErrBroken)

	b = r.open()
	r.publisher(b, "w", 2)
	r.requireBounds(b, 1, 1)
	r.requirePublished("kept", true)
	r.requirePublished("lost", false)
	r.requireBounds(b, 1, 2)
}

func trimScript(r busRig) {
	ctx, b := r.Context(), r.open()
	for _, id := range []string{"a", "b", "c", "d"} {
		r.requirePublished(id, false)
	}
	require.NoError(r, r.send(r.publisher(b, "", 0), 1, 2))
	require.NoError(r, r.send(r.publisher(b, "w", 2), 3, 3))
	newest, err := b.MarkAt(ctx, math.MaxInt64)
	require.NoError(r, err)
	now := time.Unix(0, newest.Time)

	require.NoError(r, b.Trim(ctx, now.Add(keepCommands/2), 3))
	r.requireBounds(b, 1, 4)
	require.NoError(r, b.Trim(ctx, now.Add(time.Hour), 3))
	r.requireBounds(b, 3, 4)
	_, err = b.Read(ctx, 0)
	var gap *backend.GapError
	require.ErrorAs(r, err, &gap)
	require.Equal(r, backend.GapError{From: 1, To: 2}, *gap)
	ids, sequences := r.commands(b)
	require.Equal(r, []string{"3"}, ids)
	_, last, err := b.CommandBounds(ctx)
	require.NoError(r, err)
	require.Equal(r, sequences[0], last)
	r.publisher(b, "w", 3)
}

func fullScript(r busRig) {
	r.limit()
	b := r.open()
	var stored uint64
	for _, err := r.publish("0"); err == nil; _, err = r.publish(strconv.FormatUint(stored, 10)) {
		stored++
		require.Less(r, stored, uint64(100))
	}
	r.requireBounds(b, 1, stored)
	r.requirePublished("0", true)

	require.Error(r, r.send(r.publisher(b, "", 0), 1, 100))
	ids, _ := r.commands(b)
	if r.partitioned {
		require.Empty(r, ids, "a batch lands whole or not at all")
		return
	}
	require.Equal(r, strconv.Itoa(len(ids)), ids[len(ids)-1])
	r.publisher(b, "w", uint64(len(ids)))
}
