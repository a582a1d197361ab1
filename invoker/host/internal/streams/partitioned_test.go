package streams_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

func TestPartitionsInterleaveOnOneServer(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{Partitioned: true}), t.Context()
	writers, publishers := []string{"a", "b"}, []backend.Publisher{r.publisher(0), r.publisher(1)}
	own := func(partition int, first, last uint64) []events.Command {
		cmds := commands(first, last)
		for i := range cmds {
			cmds[i].Tree = writers[partition]
		}
		return cmds
	}
	publish := func(partition int, first, last uint64) error {
		return publishers[partition].Publish(ctx, writers[partition], first, own(partition, first, last))
	}
	for n := range uint64(4) { // in turn, and then at once
		require.NoError(t, publish(int(n%2), n/2*5+1, n/2*5+5))
	}
	var both errgroup.Group
	for partition := range publishers {
		both.Go(func() (err error) {
			for first := uint64(11); first < 100 && err == nil; first += 10 {
				err = publish(partition, first, first+9)
			}
			return err
		})
	}
	require.NoError(t, both.Wait())

	require.NoError(t, r.publisher(0).Publish(ctx, "a", 101, own(0, 101, 101)))
	require.Error(t, publish(0, 101, 102), "a successor shuts out its own partition's publisher")
	require.NoError(t, publish(1, 101, 101), "and no other")
	for partition, writer := range writers {
		require.Equal(t, own(partition, 1, 101), slices.DeleteFunc(r.stored(), func(c events.Command) bool { return c.Tree != writer }))
		r.requirePosition(partition, writer, 101)
	}
}

func TestRenewLetsTrimPassAnIdlePartition(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, streams.Config{Partitioned: true, Limits: natsbus.Limits{KeepCommands: time.Hour}}), t.Context()
	idle, busy, later := r.publisher(0), r.publisher(1), time.Now().Add(2*time.Hour)
	require.Zero(t, idle.RenewAt(), "it has no watermark yet")
	require.NoError(t, idle.Publish(ctx, "a", 1, commands(1, 3)))
	require.NoError(t, busy.Publish(ctx, "b", 4, commands(4, 6)))
	require.NoError(t, busy.Publish(ctx, "b", 7, commands(7, 9)))
	r.trimmed(later, 0)
	require.Equal(t, commands(1, 9), r.stored())

	due := idle.RenewAt()
	require.NotZero(t, due)
	require.NoError(t, idle.Renew(ctx))
	require.True(t, idle.RenewAt().After(due))
	r.trimmed(later, 0)
	require.Equal(t, commands(7, 9), r.stored())
	r.requirePosition(0, "a", 3)
	r.requirePosition(1, "b", 9)

	require.NoError(t, idle.Publish(ctx, "a", 4, commands(4, 4)))
	r.requirePosition(0, "a", 4)
	require.NoError(t, r.publisher(0).Renew(ctx))
	require.Error(t, idle.Renew(ctx), "a former publisher cannot put back an old position")
}

func TestPartitionedStreamsRefuseASingleWriter(t *testing.T) {
	t.Parallel()
	r := newRig(t, streams.Config{})
	single := r.config
	r.config.Partitioned = true
	r.open()
	r.restart(nil)
	_, err := streams.Open(t.Context(), r.conn, single)
	require.ErrorIs(t, err, backend.ErrUnusable)
	require.ErrorContains(t, err, "--partitions")
}
