package sim

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog/natslog"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

func TestTheFakeRegistersAndObjectsBehaveLikeNATS(t *testing.T) {
	t.Parallel()
	script := func(c *eventlog.Cluster) {
		registersScript(t, c.Registers)
		objectsScript(t, c)
	}
	onFakes(t, func(p *process) { script(newLogStorage(fakeServer(p, true), 256).cluster(p)) })
	c, err := natslog.Open(t.Context(), startNATS(t).conn, streams.Config{World: worldName}, t.TempDir(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	script(&c.Cluster)
}

func registersScript(t *testing.T, r eventlog.Registers) {
	ctx := t.Context()
	message := eventlog.Message{ID: "id", Piece: "1/2", Data: make([]byte, r.MaxPayload())}
	appends := func(key string, last, want uint64) {
		sequence, err := r.Append(ctx, key, last, message)
		require.Equal(t, want, sequence)
		if want == 0 {
			require.ErrorIs(t, err, eventlog.ErrConflict)
		}
	}
	reads := func(after uint64, want ...uint64) {
		messages := r.Read("entries.a", after)
		defer messages.Close()
		for _, sequence := range want {
			m, err := messages.Next(ctx)
			require.NoError(t, err)
			require.Equal(t, eventlog.Message{Sequence: sequence, Time: m.Time, ID: "id", Piece: "1/2", Data: message.Data}, m)
		}
	}
	endsAt := func(key string, want uint64) {
		last, err := r.Last(ctx, key)
		require.NoError(t, err)
		require.Equal(t, want, last.Sequence)
	}
	lists := func(want ...string) {
		keys, err := r.Keys(ctx, "entries")
		require.NoError(t, err)
		require.ElementsMatch(t, want, keys)
	}

	endsAt("entries.a", 0)
	appends("entries.a", 1, 0)
	appends("entries.a", 0, 1)
	appends("entries.a", 0, 0)
	appends("entries.b", 0, 2)
	appends("entries.a", 2, 0)
	appends("entries.a", 1, 3)
	appends("entries.a", 3, 4)
	appends("save.a", 0, 5)
	endsAt("entries.a", 4)
	reads(0, 1, 3, 4)
	reads(1, 3, 4)
	lists("entries.a", "entries.b")

	require.NoError(t, r.Purge(ctx, "entries.a", 4))
	reads(0, 4)
	require.NoError(t, r.Purge(ctx, "entries.a", 0))
	endsAt("entries.a", 0)
	lists("entries.b")
	appends("entries.a", 4, 0)
	appends("entries.a", 0, 6)
}

func objectsScript(t *testing.T, c *eventlog.Cluster) {
	ctx, keys := t.Context(), table{{Key: "a", Value: []byte("1")}, {Key: "b", Value: []byte("2")}}
	objects := make([]eventlog.Object, 3)
	for i := range objects {
		var err error
		objects[i], err = c.Objects.Put(ctx, keys.walk)
		require.NoError(t, err)
		require.Positive(t, objects[i].Bytes)
	}
	exist := func(want ...bool) {
		for i, o := range objects {
			got, err := collect(c.Objects.Walk(ctx, o))
			if require.Equal(t, want[i], err == nil, "object %d: %v", i, err); want[i] {
				require.Equal(t, keys, got)
			}
		}
	}
	c.Objects.Remove(ctx, eventlog.Object{})
	exist(true, true, true)
	c.Objects.Remove(ctx, objects[0])
	require.NoError(t, c.Objects.RemoveOthers(ctx, nil, c.Clock.Now().Wall.Add(-time.Hour)))
	exist(false, true, true)
	require.NoError(t, c.Objects.RemoveOthers(ctx, objects[2:], c.Clock.Now().Wall.Add(time.Hour)))
	exist(false, false, true)
}
