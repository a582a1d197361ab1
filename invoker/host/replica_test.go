package host

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/cluster"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// A scribe writes a log by hand.
type scribe struct {
	*testing.T
	cluster *cluster.Cluster
	log     cluster.Log
	writer  *cluster.Writer
	head    record.Head
}

func newScribe(t *testing.T, generation cluster.Generation, epoch uint64) *scribe {
	server, err := natsbus.StartServer(natsbus.ServerConfig{World: events.DefaultWorld, Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	conn, err := server.Connect()
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	s := &scribe{T: t, head: record.Head{Epoch: epoch}}
	s.cluster, err = cluster.Open(t.Context(), conn, events.DefaultWorld, t.TempDir(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	s.log = s.cluster.Log(generation, 0)
	s.writer, err = s.log.Fence(t.Context())
	require.NoError(t, err)
	return s
}

// commit adds an entry with one command, which it never sees published.
func (s *scribe) commit(command string) {
	s.head.Issued++
	s.writer.Stamp(&s.head)
	require.NoError(s, s.writer.Append(s.Context(), &record.Entry{Head: s.head, Outbox: []events.Command{{Name: command}}}))
}

func (s *scribe) copyTo(dir string) (*replica, error) {
	r, err := openReplica(s.Context(), s.cluster, s.log, dir, persist.Options{})
	require.NoError(s, err)
	s.Cleanup(func() { _ = r.close() })
	end, err := s.log.End(s.Context())
	require.NoError(s, err)
	return r, r.follow(s.Context(), end)
}

func TestACopyOwesOnlyTheCommandsAfterItsSnapshot(t *testing.T) {
	t.Parallel()
	s := newScribe(t, cluster.NewGeneration(1), 1)
	s.commit("before")
	snapshot := cluster.Snapshot{Last: record.Entry{Head: s.head}}
	snapshot.Last.Head.Published = 1
	s.commit("after")
	var err error
	snapshot.Object, err = s.cluster.Put(t.Context(), func(visit record.Visit) error { return visit("key", nil) })
	require.NoError(t, err)
	require.NoError(t, s.log.Advance(t.Context(), snapshot))

	r, err := s.copyTo(t.TempDir())
	require.NoError(t, err)
	owed, err := r.Outbox(r.Head().Published)
	require.NoError(t, err)
	require.Len(t, owed, 1)
	require.Equal(t, "after", owed[0].Name)
}

func TestACopyNoticesALogThatLostItsEntries(t *testing.T) {
	t.Parallel()
	generation, dir := cluster.NewGeneration(1), t.TempDir()
	whole := newScribe(t, generation, 1)
	whole.commit("first")
	whole.commit("second")
	r, err := whole.copyTo(dir)
	require.NoError(t, err)
	require.True(t, r.met)
	require.NoError(t, r.close())

	other := newScribe(t, generation, 2)
	other.commit("first")
	r, err = other.copyTo(dir)
	require.NoError(t, err)
	require.False(t, r.met, "the log is shorter")
	require.NoError(t, r.close())

	other.commit("another")
	_, err = other.copyTo(dir)
	require.ErrorIs(t, err, errForked)
}
