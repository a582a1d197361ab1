package membership_test

import (
	"encoding/json"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog/natslog"
	"github.com/throughline-engine/throughline/invoker/host/internal/membership"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/persist/record"
)

// newCluster returns one on an embedded server of its own.
func newCluster(t *testing.T) *natslog.Cluster {
	t.Helper()
	t.Parallel()
	server, err := natsbus.StartServer(natsbus.ServerConfig{World: events.DefaultWorld, Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	conn, err := server.Connect()
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	c, err := natslog.Open(t.Context(), conn, streams.Config{World: events.DefaultWorld}, t.TempDir(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	return c
}

// Processes of different releases share a cluster during an upgrade.
func TestAnAnnouncementKeepsItsReleasedForm(t *testing.T) {
	data, err := json.Marshal(membership.Member{
		ID: "a", Revision: membership.Revision{Versions: map[string]uint64{"hunt": 2}, Rank: 3}, Leaving: true, Gone: true,
		Holds: map[int]membership.Hold{0: {Since: 4, Cursor: 5}}, Copies: map[int]bool{1: true}, Uptime: 6,
	})
	require.NoError(t, err)
	require.JSONEq(t, `{"id":"a","edition":{"versions":{"hunt":2},"rank":3},"leaving":true,"gone":true,
		"holds":{"0":{"since":4,"cursor":5}},"copies":{"1":true},"uptime":6}`, string(data))
}

func TestRevisionsRankByWhenTheyWereFirstSeen(t *testing.T) {
	c := newCluster(t)
	revision := func(fingerprint uint64) membership.Revision {
		e, err := membership.RevisionOf(t.Context(), c.Registers, "", []record.Shape{{Tree: "hunt", Version: 4, Fingerprint: fingerprint}})
		require.NoError(t, err)
		return e
	}
	first, second := revision(9), revision(1)
	require.Equal(t, map[string]uint64{"hunt": 4}, first.Versions)
	require.Greater(t, second.Rank, first.Rank)
	require.Equal(t, first, revision(9), "an old process that restarts stays old")
}

func TestLeaseHasOneHolder(t *testing.T) {
	ctx := t.Context()
	leases, err := membership.OpenLeases(ctx, newCluster(t))
	require.NoError(t, err)
	acquire := func(partition int, holder string) *membership.Lease {
		l, err := leases.Acquire(ctx, partition, holder)
		require.NoError(t, err)
		return l
	}
	first := acquire(0, "a")
	_, err = leases.Acquire(ctx, 0, "b")
	require.ErrorIs(t, err, membership.ErrLeased)
	acquire(1, "b")

	again := acquire(0, "a") // as after an ack that was lost
	require.Greater(t, again.Since, first.Since)
	again.Release(ctx)
	require.Greater(t, acquire(0, "b").Since, again.Since)

	again.Release(ctx)
	_, err = leases.Acquire(ctx, 0, "c")
	require.ErrorIs(t, err, membership.ErrLeased, "a former holder cannot release its successor's")
	require.ErrorIs(t, again.Keep(ctx), membership.ErrLeased)
}
