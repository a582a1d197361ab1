package streams_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

// limitedRig has a server with limits, and no Bus yet.
func limitedRig(t *testing.T, limits server.JSLimitOpts) *rig {
	s, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: t.TempDir(), JetStreamLimits: limits,
	})
	require.NoError(t, err)
	s.Start()
	t.Cleanup(s.Shutdown)
	require.True(t, s.ReadyForConnections(patience))
	r := &rig{TB: t, config: streams.Config{World: world, Partitioned: true}}
	r.conn, r.js = dial(t, natsbus.ClientConfig{URL: s.ClientURL()})
	return r
}

func TestReadingKeepsToLimitsOnConsumers(t *testing.T) {
	t.Parallel()
	r := limitedRig(t, server.JSLimitOpts{MaxRequestBatch: 3, MaxAckPending: 1})
	_, err := r.js.CreateStream(t.Context(), jetstream.StreamConfig{
		Name: world.EventStream(), ConsumerLimits: jetstream.StreamConsumerLimits{InactiveThreshold: 30 * time.Second, MaxAckPending: 1},
	})
	require.NoError(t, err)
	r.open()
	marks := r.send(20)
	got, _ := r.read(0)
	for _, want := range append(marks, r.send(20)...) {
		require.Equal(t, want, await(t, got).Mark())
	}
	seen := 0
	require.NoError(t, r.bus.EachEvent(t.Context(), "kill", func(events.Event) error { seen++; return nil }))
	require.Equal(t, 40, seen)
}

func TestAReaderTakesThePlaceOfAKilledOne(t *testing.T) {
	t.Parallel()
	r := limitedRig(t, server.JSLimitOpts{DefaultMaxConsumers: 1})
	r.open()
	marks := r.send(1)
	conn, _ := dial(t, natsbus.ClientConfig{URL: r.conn.ConnectedUrl()})
	killed, err := streams.Open(t.Context(), conn, r.config)
	require.NoError(t, err)
	_, err = killed.Read(t.Context(), 0)
	require.NoError(t, err)
	conn.Close()

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reader, err := r.bus.Read(ctx, 0)
	require.NoError(t, err)
	batch, _, err := reader.Next()
	require.NoError(t, err)
	require.Equal(t, marks[0], batch[0].Mark())

	_, err = r.bus.Read(t.Context(), 0)
	require.ErrorIs(t, err, backend.ErrUnusable, "a reader that is waiting for events keeps its place")
	require.ErrorContains(t, err, "max_consumers")
}

func TestPublishingKeepsToLimitsOnBatches(t *testing.T) {
	t.Parallel()
	r := limitedRig(t, server.JSLimitOpts{MaxBatchSize: 8, MaxBatchInflightPerStream: 1})
	r.open()
	const partitions, each = 4, 30
	var writers sync.WaitGroup
	for i := range partitions {
		p := r.publisher(i)
		writers.Go(func() { assert.NoError(t, p.Publish(t.Context(), "w", 1, commands(1, each))) })
	}
	writers.Wait()
	for i := range partitions {
		r.requirePosition(i, "w", each)
	}
	require.Len(t, r.stored(), partitions*each)
}

func TestLimitsThatCannotBeKeptAreNamed(t *testing.T) {
	t.Parallel()
	r := limitedRig(t, server.JSLimitOpts{MaxBatchSize: 1, Duplicates: time.Minute})
	r.config.DedupeWindow = time.Hour
	_, err := streams.Open(t.Context(), r.conn, r.config)
	require.ErrorIs(t, err, backend.ErrUnusable)
	require.ErrorContains(t, err, "--dedupe-window")

	r.config.DedupeWindow = time.Minute
	r.open()
	err = r.publisher(0).Publish(t.Context(), "w", 1, commands(1, 5))
	require.ErrorIs(t, err, backend.ErrUnusable)
	require.ErrorContains(t, err, "max_msgs")
}

func TestProcessesThatOpenAtOnceAgreeOnTheIDs(t *testing.T) {
	t.Parallel()
	r := limitedRig(t, server.JSLimitOpts{})
	var ids [8][2]int64
	var opening sync.WaitGroup
	for i := range ids {
		conn, _ := dial(t, natsbus.ClientConfig{URL: r.conn.ConnectedUrl()})
		opening.Go(func() {
			if bus, err := streams.Open(t.Context(), conn, r.config); assert.NoError(t, err) {
				ids[i][0], ids[i][1] = bus.StreamIDs()
			}
		})
	}
	opening.Wait()
	for s, name := range []string{world.EventStream(), world.CommandStream()} {
		stamped := events.StreamID(r.stream(name).CachedInfo().Config.Metadata, time.Time{})
		for _, got := range ids {
			require.Equal(t, stamped, got[s])
		}
	}
}
