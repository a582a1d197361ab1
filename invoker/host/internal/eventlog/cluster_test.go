package eventlog_test

import (
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog/natslog"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

const world = events.DefaultWorld

// A rig is a Cluster on an embedded server of its own.
type rig struct {
	*natslog.Cluster
	t    *testing.T
	conn *nats.Conn
	js   jetstream.JetStream
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	server, err := natsbus.StartServer(natsbus.ServerConfig{World: world, Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	r := &rig{t: t}
	r.conn, err = server.Connect()
	require.NoError(t, err)
	t.Cleanup(r.conn.Close)
	r.js, err = jetstream.New(r.conn)
	require.NoError(t, err)
	r.Cluster, err = natslog.Open(t.Context(), r.conn, streams.Config{World: world}, t.TempDir(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	return r
}

func (r *rig) join(partitions int) eventlog.Generation {
	r.t.Helper()
	g, err := r.Join(r.t.Context(), partitions)
	require.NoError(r.t, err)
	return g
}

// put stores an object that holds text.
func (r *rig) put(text string) eventlog.Object {
	r.t.Helper()
	o, err := r.Objects.Put(r.t.Context(), func(visit record.Visit) error { return visit("key", []byte(text)) })
	require.NoError(r.t, err)
	return o
}

// requireObjects checks that these can be read, and that nothing is left of any other.
func (r *rig) requireObjects(want map[string]eventlog.Object) {
	r.t.Helper()
	for text, o := range want {
		var got string
		require.NoError(r.t, r.Objects.Walk(r.t.Context(), o)(func(_ string, value []byte) error {
			got += string(value)
			return nil
		}))
		require.Equal(r.t, text, got)
	}
	s, err := r.js.Stream(r.t.Context(), "OBJ_GAME_OBJECTS")
	require.NoError(r.t, err)
	require.EqualValues(r.t, 2*len(want), s.CachedInfo().State.NumSubjects, "each has a description and chunks")
}

func TestJoinFoundsOneGenerationAndRefusesAnotherCount(t *testing.T) {
	r := newRig(t)
	var founders errgroup.Group
	joined := make([]eventlog.Generation, 4)
	for i := range joined {
		founders.Go(func() (err error) {
			joined[i], err = r.Join(t.Context(), 3)
			return err
		})
	}
	require.NoError(t, founders.Wait())
	_, err := r.Join(t.Context(), 4)
	require.ErrorIs(t, err, backend.ErrUnusable)
	require.ErrorContains(t, err, "has 3 partitions, not 4")
	for _, g := range joined {
		require.NotEmpty(t, g.Name)
		require.Equal(t, r.join(3), g)
	}
}

func TestJoinRefusesAPlayedWorldUntilItIsRestored(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	bus, err := streams.Open(ctx, r.conn, streams.Config{World: world})
	require.NoError(t, err)
	p, err := bus.Publisher(ctx, 0)
	require.NoError(t, err)
	require.NoError(t, p.Publish(ctx, "single", 1, []events.Command{{ID: "1", Owner: "player.1", Name: events.RewardGrant}}))
	_, err = r.Join(ctx, 2)
	require.ErrorIs(t, err, backend.ErrUnusable)
	require.ErrorContains(t, err, "has been played")

	restored := r.NewGeneration(2)
	require.NoError(t, r.ReplaceGeneration(ctx, eventlog.Generation{}, restored))
	require.Equal(t, restored, r.join(2))
}

func TestReplaceGenerationShutsOutTheFormerGeneration(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	was, next := r.join(2), r.NewGeneration(3)
	paused := r.fence(r.Log(was, 1))
	require.NoError(t, paused.SetSnapshot(ctx, eventlog.Snapshot{Object: r.put("old"), Last: *paused.add("a")}))
	require.NoError(t, r.ReplaceGeneration(ctx, was, next))
	require.ErrorContains(t, r.ReplaceGeneration(ctx, was, r.NewGeneration(4)), "replaced by someone else")
	require.Equal(t, next, r.join(3))
	require.ErrorIs(t, paused.Append(ctx, &record.Entry{}), backend.ErrFenced)
	r.requireObjects(nil)
}

func TestSaves(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	name := func(name, text string) eventlog.Save {
		save, err := r.NameSave(ctx, name, r.put(text))
		require.NoError(t, err)
		return save
	}
	requireListed := func(want ...persist.Save) {
		t.Helper()
		got, err := r.Saves(ctx)
		require.NoError(t, err)
		require.Equal(t, append([]persist.Save{}, want...), got)
	}
	requireListed()
	name("night", "replaced")
	night, day := name("night", "stars"), name("day", "sun")
	requireListed(day.Describe(), night.Describe())
	found, err := r.Save(ctx, "night")
	require.NoError(t, err)
	require.Equal(t, night, found)
	r.requireObjects(map[string]eventlog.Object{"stars": night.Object, "sun": day.Object})

	for _, bad := range []string{"", "*", ">", "a b"} {
		_, err = r.NameSave(ctx, bad, day.Object)
		require.Error(t, err)
		require.Error(t, r.DeleteSave(ctx, bad))
	}
	require.NoError(t, r.DeleteSave(ctx, "night"))
	require.ErrorIs(t, r.DeleteSave(ctx, "night"), persist.ErrNoSave)
	requireListed(day.Describe())
	r.requireObjects(map[string]eventlog.Object{"sun": day.Object})
	again := name("night", "moon")
	requireListed(day.Describe(), again.Describe())
}

func TestSweepKeepsWhatIsNamedOrRecent(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	present := r.join(1)
	snapshotted := func(g eventlog.Generation, text string) (*writer, eventlog.Object) {
		w, o := r.fence(r.Log(g, 0)), r.put(text)
		require.NoError(t, w.SetSnapshot(ctx, eventlog.Snapshot{Object: o, Last: *w.add(text)}))
		return w, o
	}
	live, snapshot := snapshotted(present, "snapshot")
	save, err := r.NameSave(ctx, "kept", r.put("save"))
	require.NoError(t, err)
	abandoned, _ := snapshotted(r.NewGeneration(1), "abandoned")
	r.put("orphan")

	before := time.Now() // the server's clock is ours
	restoring, restored := snapshotted(r.NewGeneration(1), "restored")
	upload := r.put("upload")
	require.NoError(t, r.Sweep(ctx, before))
	r.requireObjects(map[string]eventlog.Object{"snapshot": snapshot, "save": save.Object, "restored": restored, "upload": upload})
	require.Empty(t, r.entries(abandoned.Log, 0))
	require.Equal(t, []string{"restored"}, r.entries(restoring.Log, 0))

	require.NoError(t, r.Sweep(ctx, before.Add(time.Hour)))
	r.requireObjects(map[string]eventlog.Object{"snapshot": snapshot, "save": save.Object})
	require.Empty(t, r.entries(restoring.Log, 0))
	gone, err := restoring.Snapshot(ctx)
	require.NoError(t, err)
	require.Zero(t, gone)
	require.Equal(t, []string{"snapshot"}, r.entries(live.Log, 0))
	require.Equal(t, present, r.join(1))
}

func TestAnObjectIsReadAgainIfItsEndIsLate(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	noise := make([]byte, 300<<10) // three chunks, however it is compressed
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	o := r.put(string(noise))
	stream, err := r.js.Stream(ctx, "OBJ_GAME_OBJECTS")
	require.NoError(t, err)
	last, err := stream.GetLastMsgForSubject(ctx, "$O.GAME_OBJECTS.C."+o.NUID)
	require.NoError(t, err)
	require.NoError(t, stream.DeleteMsg(ctx, last.Sequence))

	// Each try begins by asking for the object's description.
	tries := 0
	_, err = r.conn.Subscribe("$JS.API.STREAM.MSG.GET.OBJ_GAME_OBJECTS", func(*nats.Msg) {
		if tries++; tries == 2 {
			_ = r.conn.Publish(last.Subject, last.Data) // or the read fails
		}
	})
	require.NoError(t, err)
	r.requireObjects(map[string]eventlog.Object{string(noise): o})
}
