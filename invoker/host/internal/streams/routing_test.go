package streams_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/persist/record"
)

func share(index, count int) record.Partition {
	return record.Partition{Index: index, Count: count, Routed: true}
}

func routedRig(t *testing.T, count int) *rig {
	r := newRig(t, streams.Config{Partitioned: true})
	require.NoError(t, r.bus.Route(t.Context(), share(0, count)))
	return r
}

// publishAll returns the stream's last sequence.
func (r *rig) publishAll(subjects ...string) uint64 {
	for _, subject := range subjects {
		_, err := r.js.PublishAsync(subject, nil, jetstream.WithStallWait(patience))
		require.NoError(r, err)
	}
	await(r, r.js.PublishAsyncComplete())
	return r.stream(world.EventStream()).CachedInfo().State.LastSeq
}

// readThrough returns what a reader yields up to a sequence or an error, without the ticks.
func readThrough(reader backend.Reader, last uint64) (got []events.Event, err error) {
	for at := uint64(0); at < last && err == nil; {
		var batch []events.Event
		batch, _, err = reader.Next()
		for _, e := range batch {
			if at = e.Sequence; e.Name != backend.Tick {
				got = append(got, e)
			}
		}
	}
	return got, err
}

func (r *rig) readerOf(p record.Partition) backend.Reader {
	reader, err := r.bus.ReadPartition(r.Context(), p, 0)
	require.NoError(r, err)
	return reader
}

func TestNATSRoutesEachOwnerToItsPartition(t *testing.T) {
	t.Parallel()
	owners := []events.Owner{"world.main", "zone.forest", "player.steam:7656", "player.Zoë", "a.bc", "ab.c", "p.{{wildcard(1)}}", "p.$1", "routed.2"}
	for i := range 40 {
		owners = append(owners, events.Owner(fmt.Sprint("player.", i)))
	}
	for _, count := range []int{2, 7} {
		r := routedRig(t, count)
		var subjects []string
		want := make([][]string, count)
		for _, o := range owners {
			home := share(0, count).Home(o)
			subjects, want[home] = append(subjects, world.EventSubject(o, "quest.accept")), append(want[home], string(o)+" quest.accept")
		}
		// An event with no name is not routed, so it comes to the partition that will reject it.
		last := r.publishAll(append(subjects, "game.event.player.1", "game.broadcast.dawn")...)
		for i := range count {
			read, err := readThrough(r.readerOf(share(i, count)), last)
			require.NoError(t, err)
			var got []string
			for _, e := range read {
				got = append(got, string(e.Owner)+" "+e.Name)
			}
			require.Equal(t, append(want[i], "player.1 ", " dawn"), got)
		}
	}
}

func TestAFilterHidesNoGap(t *testing.T) {
	t.Parallel()
	home := share(share(0, 2).Home("player.1"), 2)
	for name, lose := range map[string]func(jetstream.Stream) error{
		"purged":  func(s jetstream.Stream) error { return s.Purge(t.Context(), jetstream.WithPurgeSequence(3)) },
		"deleted": func(s jetstream.Stream) error { return s.DeleteMsg(t.Context(), 2) },
	} {
		for _, p := range []record.Partition{home, share(1-home.Index, 2)} {
			t.Run(fmt.Sprint(name, p.Index), func(t *testing.T) {
				r := routedRig(t, 2)
				reader := r.readerOf(p) // It asks for nothing until Next.
				last := r.publishAll("game.broadcast.dawn", "game.event.player.1.kill", "game.event.player.1.kill")
				require.NoError(t, lose(r.stream(world.EventStream())))
				got, err := readThrough(reader, last)
				var gap *backend.GapError
				require.ErrorAs(t, err, &gap)
				require.Equal(t, backend.GapError{From: uint64(len(got)) + 1, To: 2}, *gap)
			})
		}
	}
}

// These waves are what the server is slowest to filter, so the reader goes on without the filter.
func TestABacklogInWavesIsReadOnceAndInOrder(t *testing.T) {
	t.Parallel()
	r, p := routedRig(t, 2), share(0, 2)
	var subjects []string
	var want, got []uint64
	for _, name := range []string{"accept", "kill", "kill", "kill"} {
		for i := range 3000 {
			o := events.Owner(fmt.Sprint("player.", i))
			if subjects = append(subjects, world.EventSubject(o, name)); p.Holds(o) {
				want = append(want, uint64(len(subjects)))
			}
		}
	}
	last, reader := r.publishAll(subjects...), r.readerOf(p)
	read, err := readThrough(reader, last)
	require.NoError(t, err)
	for _, e := range read {
		if p.Holds(e.Owner) {
			got = append(got, e.Sequence)
		}
	}
	require.Equal(t, want, got)

	read, err = readThrough(reader, r.publishAll(subjects[:10]...))
	require.NoError(t, err)
	require.NotEmpty(t, read)
	for _, e := range read {
		require.True(t, p.Holds(e.Owner), "the filter is back once the backlog is read")
	}
}

func TestAPartitionTakesWhatGatheredInOneBatch(t *testing.T) {
	t.Parallel()
	r := routedRig(t, 2)
	reader := r.readerOf(share(share(0, 2).Home("player.1"), 2))
	r.publishAll(slices.Repeat([]string{"game.event.player.1.kill"}, 100)...)
	consumer := <-r.stream(world.EventStream()).ListConsumers(t.Context()).Info()
	info := func() *jetstream.ConsumerInfo {
		c, err := r.js.Consumer(t.Context(), consumer.Stream, consumer.Name)
		require.NoError(t, err)
		return c.CachedInfo()
	}
	require.Eventually(t, func() bool { return info().NumPending == 100 }, patience, time.Millisecond)
	batch, waiting, err := reader.Next()
	require.NoError(t, err)
	require.Len(t, batch, 100)
	require.Zero(t, waiting)
	require.Zero(t, info().NumWaiting, "no request stands while the partition pauses")
}

func TestHistoryHasAnOwnersEventsHoweverTheyWereRouted(t *testing.T) {
	t.Parallel()
	r := newRig(t, streams.Config{Partitioned: true})
	for _, count := range []int{1, 3, 2, 1} {
		require.NoError(t, r.bus.Route(t.Context(), share(0, count)))
		r.open() // It leaves the routing as it is.
		require.Equal(t, count > 1, r.stream(world.EventStream()).CachedInfo().Config.SubjectTransform != nil)
		r.publishAll("game.event.player.2.kill", fmt.Sprint("game.event.player.1.among.", count))
	}
	found, err := r.bus.History().RecentEvents(t.Context(), "player.1", 3, 0)
	require.NoError(t, err)
	var names []string
	for _, e := range found {
		names = append(names, e.Name)
	}
	require.Equal(t, []string{"among.3", "among.2", "among.1"}, names)
}

func TestRoutingLeavesAStudiosSubjectsAlone(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{Partitioned: true}), t.Context()
	config := func() jetstream.StreamConfig { return r.stream(world.EventStream()).CachedInfo().Config }
	_, err := r.js.CreateConsumer(ctx, world.EventStream(), jetstream.ConsumerConfig{Durable: "analytics", InactiveThreshold: time.Hour})
	require.NoError(t, err)
	require.ErrorContains(t, r.bus.Route(ctx, share(0, 2)), `the consumer "analytics"`)
	require.Nil(t, config().SubjectTransform)

	require.NoError(t, r.js.DeleteConsumer(ctx, world.EventStream(), "analytics"))
	r.readerOf(share(0, 2))
	require.NoError(t, r.bus.Route(ctx, share(0, 2)))
	off := config()
	require.NotNil(t, off.SubjectTransform)

	off.Metadata["throughline.routing"] = "off"
	_, err = r.js.UpdateStream(ctx, off)
	require.NoError(t, err)
	require.NoError(t, r.bus.Route(ctx, share(0, 2)))
	require.Nil(t, config().SubjectTransform)
}

func TestRoutingGivesWayToAConsumerThatItWouldHarm(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{Partitioned: true}), t.Context()
	for _, c := range []struct {
		filters       []string
		starts, stays bool
	}{
		{nil, false, true},
		{[]string{"game.>"}, false, true},
		{[]string{"game.event.>"}, false, false},
		{[]string{"game.*.player.*.kill", "game.broadcast.dawn"}, false, false},
		{[]string{"game.broadcast.>"}, true, true},
		{[]string{"game.event.>", "game.routed.>"}, true, true},
	} {
		routes := func() bool {
			err := r.bus.Route(ctx, share(0, 2))
			routing := r.stream(world.EventStream()).CachedInfo().Config.SubjectTransform != nil
			require.Equal(t, routing, err == nil, "%v: %v", c.filters, err)
			return routing
		}
		require.True(t, routes())
		cfg := jetstream.ConsumerConfig{Durable: "analytics", InactiveThreshold: time.Hour, FilterSubjects: c.filters}
		if len(c.filters) == 1 {
			cfg.FilterSubject, cfg.FilterSubjects = c.filters[0], nil
		}
		_, err := r.js.CreateConsumer(ctx, world.EventStream(), cfg)
		require.NoError(t, err)
		require.Equal(t, c.stays, routes(), c.filters)
		require.NoError(t, r.bus.Route(ctx, share(0, 1)))
		require.Equal(t, c.starts, routes(), c.filters)
		require.NoError(t, r.js.DeleteConsumer(ctx, world.EventStream(), "analytics"))
	}
}

// A consumer is lost with its server. Between two batches, no request stands that could be told of it.
func TestAPartitionHearsThatItsConsumerIsGone(t *testing.T) {
	t.Parallel()
	r := routedRig(t, 2)
	reader := r.readerOf(share(0, 2))
	_, err := readThrough(reader, r.publishAll("game.broadcast.dawn"))
	require.NoError(t, err)
	consumer := <-r.stream(world.EventStream()).ListConsumers(t.Context()).Info()
	require.NoError(t, r.js.DeleteConsumer(t.Context(), consumer.Stream, consumer.Name))
	got, err := readThrough(reader, r.publishAll("game.broadcast.dusk"))
	require.Empty(t, got)
	require.ErrorContains(t, err, "the server ended the read")
}
