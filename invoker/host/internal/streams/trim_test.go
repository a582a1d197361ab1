package streams_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

// trimmed returns the first event left by a trim.
func (r *rig) trimmed(now time.Time, cursor uint64) uint64 {
	r.Helper()
	require.NoError(r, r.bus.Trim(r.Context(), now, cursor))
	first, _, err := r.bus.Bounds(r.Context())
	require.NoError(r, err)
	return first
}

func TestTrimEvents(t *testing.T) {
	t.Parallel()
	r := newRig(t, streams.Config{Limits: natsbus.Limits{DedupeWindow: time.Minute, Keep: time.Hour}})
	marks := r.send(20)
	fifth := time.Unix(0, marks[4].Time)
	require.EqualValues(t, 1, r.trimmed(fifth.Add(time.Minute), 20))
	require.EqualValues(t, 1, r.trimmed(fifth.Add(time.Hour), 0))
	require.EqualValues(t, 5, r.trimmed(fifth.Add(time.Hour), 20))
	require.EqualValues(t, 8, r.trimmed(fifth.Add(2*time.Hour), 8))

	r.config.MaxEventBytes = int64(r.stream(world.EventStream()).CachedInfo().State.Bytes) + 1
	r.open()
	_, err := r.js.Publish(t.Context(), "game.event.a.b.c", nil)
	require.ErrorContains(t, err, "maximum bytes", "a full stream pushes back")
	require.EqualValues(t, 12, r.trimmed(time.Unix(0, marks[11].Time).Add(time.Minute), 20))

	r.config.Keep, r.config.MaxEventBytes = 0, 0
	r.open()
	require.EqualValues(t, 15, r.trimmed(time.Unix(0, marks[14].Time).Add(time.Minute), 20))
}

func TestTrimCommands(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{Limits: natsbus.Limits{KeepCommands: time.Hour}}), t.Context()
	p := r.publisher(0)
	require.NoError(t, p.Publish(ctx, "a", 1, commands(1, 1100)))
	r.trimmed(time.Now(), 0)
	require.Len(t, r.stored(), 1100)

	shard, err := r.js.CreateConsumer(ctx, world.CommandStream(), jetstream.ConsumerConfig{Durable: "shard", FilterSubject: "game.command.>"})
	require.NoError(t, err)
	for range 3 {
		msg, err := shard.Next()
		require.NoError(t, err)
		require.NoError(t, msg.DoubleAck(ctx))
	}
	later := time.Now().Add(2 * time.Hour)
	r.trimmed(later, 0)
	require.Equal(t, commands(4, 1100), r.stored())

	require.NoError(t, r.js.DeleteConsumer(ctx, world.CommandStream(), "shard"))
	r.trimmed(later, 0)
	require.Equal(t, commands(1000, 1100), r.stored())
	r.requirePosition(0, "a", 1100)
	require.NoError(t, p.Publish(ctx, "a", 1101, commands(1101, 1101)), "a trim does not break the chain")
}

func TestTrimCommandsPassesConsumersThatAreCaughtUp(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{Limits: natsbus.Limits{KeepCommands: time.Hour}}), t.Context()
	later := time.Now().Add(2 * time.Hour)
	follow := func(cfg jetstream.ConsumerConfig) jetstream.Consumer {
		c, err := r.js.CreateConsumer(ctx, world.CommandStream(), cfg)
		require.NoError(t, err)
		return c
	}
	// Each Publisher starts a run, which frees the runs before it.
	publish := func(first, last uint64) {
		require.NoError(t, r.publisher(0).Publish(ctx, "a", first, commands(first, last)))
	}
	requireOldest := func(want uint64) {
		t.Helper()
		r.trimmed(later, 0)
		require.Equal(t, commands(want, want)[0], r.stored()[0])
	}
	follow(jetstream.ConsumerConfig{Durable: "unused", FilterSubject: "game.command.guild.>"})
	shard := follow(jetstream.ConsumerConfig{Durable: "shard", FilterSubjects: []string{"game.command.player.15.>", "game.command.player.2.>"}})
	publish(1, 9)
	publish(10, 10)
	requireOldest(2)
	msg, err := shard.Next()
	require.NoError(t, err)
	requireOldest(2)
	require.NoError(t, msg.DoubleAck(ctx))
	requireOldest(10)

	publish(11, 19)
	publish(20, 20)
	follow(jetstream.ConsumerConfig{Durable: "late", DeliverPolicy: jetstream.DeliverNewPolicy})
	requireOldest(15)
}

func TestTrimKeepsCommandsPublishedMeanwhile(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{Limits: natsbus.Limits{KeepCommands: time.Hour}}), t.Context()
	shard, err := r.js.CreateConsumer(ctx, world.CommandStream(), jetstream.ConsumerConfig{Durable: "shard", FilterSubject: "game.command.>"})
	require.NoError(t, err)
	for n := uint64(1); n < 100; n += 2 {
		trimmed := make(chan error, 1)
		go func() { trimmed <- r.bus.Trim(ctx, time.Now().Add(2*time.Hour), 0) }()
		for i := range uint64(2) {
			require.NoError(t, r.publisher(0).Publish(ctx, "a", n+i, commands(n+i, n+i)))
		}
		require.NoError(t, await(t, trimmed))
		for _, want := range commands(n, n+1) {
			msg, err := shard.Next()
			require.NoError(t, err)
			require.Equal(t, world.CommandSubject(want.Owner, want.Name), msg.Subject())
			require.NoError(t, msg.DoubleAck(ctx))
		}
	}
}

func TestTrimKeepsAWatermarkThatAPowerLossCannotTake(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{}), t.Context()
	require.NoError(t, r.publisher(0).Publish(ctx, "a", 1, commands(1, 1)))
	require.NoError(t, r.publisher(0).Publish(ctx, "a", 2, commands(2, 2)))
	stampOf := func(sequence uint64) time.Time {
		msg, err := r.stream(world.CommandStream()).GetMsg(ctx, sequence)
		require.NoError(t, err)
		return msg.Time
	}
	firstCommand, secondWatermark := stampOf(2), stampOf(3)
	r.config.KeepCommands = secondWatermark.Sub(firstCommand) - 1
	r.open()
	r.trimmed(secondWatermark, 0)
	require.Equal(t, commands(1, 2), r.stored())
	r.trimmed(secondWatermark.Add(r.config.KeepCommands), 0)
	require.Equal(t, commands(2, 2), r.stored())
}
