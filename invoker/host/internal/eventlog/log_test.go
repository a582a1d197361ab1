package eventlog_test

import (
	"math/rand/v2"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/persist/record"
)

type writer struct {
	*eventlog.Writer
	t    *testing.T
	head record.Head
}

func (r *rig) fence(l eventlog.Log) *writer {
	r.t.Helper()
	w, err := l.Fence(r.t.Context())
	require.NoError(r.t, err)
	return &writer{Writer: w, t: r.t}
}

// add appends an entry that holds text.
func (w *writer) add(text string) *record.Entry {
	w.t.Helper()
	w.Stamp(&w.head)
	e := &record.Entry{Head: w.head, Changes: []record.Change{{Key: "key", Value: []byte(text)}}}
	require.NoError(w.t, w.Append(w.t.Context(), e))
	return e
}

func (r *rig) end(l eventlog.Log) uint64 {
	r.t.Helper()
	end, err := l.End(r.t.Context())
	require.NoError(r.t, err)
	return end
}

// entries returns the texts of those after a sequence.
func (r *rig) entries(l eventlog.Log, after uint64) (texts []string) {
	r.t.Helper()
	reader, end := l.ReadAfter(after), r.end(l)
	defer reader.Close()
	for {
		e, err := reader.Next(r.t.Context(), end)
		require.NoError(r.t, err)
		if e == nil {
			return texts
		}
		texts = append(texts, string(e.Changes[0].Value))
	}
}

// threePieces returns a text that does not compress, and needs three messages.
func (r *rig) threePieces() string {
	noise := make([]byte, r.conn.MaxPayload()*5/2)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	return string(noise)
}

func TestFencedWriterCannotAppend(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	g := r.join(2)
	log := r.Log(g, 0)
	former, neighbour := r.fence(log), r.fence(r.Log(g, 1))
	former.add("a")
	neighbour.add("x")
	former.add("b")
	require.NoError(t, former.Check(ctx))

	end, successor := r.end(log), r.fence(log)
	require.Equal(t, end, successor.Start)
	for _, text := range []string{"c", "d"} { // before the successor's first entry, and after
		require.ErrorIs(t, former.Check(ctx), backend.ErrFenced)
		require.ErrorIs(t, former.Append(ctx, &record.Entry{}), backend.ErrFenced)
		require.NoError(t, successor.Check(ctx))
		successor.add(text)
	}
	neighbour.add("y")
	require.Equal(t, []string{"a", "b", "c", "d"}, r.entries(log, 0))
	require.Equal(t, []string{"x", "y"}, r.entries(neighbour.Log, 0))
}

func TestEntryOverMaxPayloadGoesInPieces(t *testing.T) {
	r := newRig(t)
	w, large := r.fence(r.Log(r.join(1), 0)), r.threePieces()
	w.add("before")
	after := w.add(large).Head.Log.After
	require.Equal(t, after+3, r.end(w.Log))
	w.add("after")
	got := r.entries(w.Log, after)
	require.Len(t, got, 2)
	require.True(t, got[0] == large, "the large entry differs") // Equal would print megabytes
	require.Equal(t, "after", got[1])
}

func TestTornEntryIsSkipped(t *testing.T) {
	r := newRig(t)
	log := r.Log(r.join(1), 0)
	r.fence(log).add("whole")
	for _, piece := range []string{"1/3", "2/3"} {
		_, err := r.js.PublishMsg(t.Context(), &nats.Msg{
			Subject: "game.internal.log.entries." + log.Name, Header: nats.Header{"Throughline-Piece": {piece}}, Data: []byte("torn"),
		})
		require.NoError(t, err)
	}
	require.Equal(t, []string{"whole"}, r.entries(log, 0))
	r.fence(log).add("next")
	require.Equal(t, []string{"whole", "next"}, r.entries(log, 0))
}

func TestReaderKeepsThePiecesOfAnEntryStillBeingWritten(t *testing.T) {
	r := newRig(t)
	w, large := r.fence(r.Log(r.join(1), 0)), r.threePieces()
	w.add(large)
	reader, end := w.ReadAfter(0), r.end(w.Log)
	defer reader.Close()
	e, err := reader.Next(t.Context(), end-1)
	require.NoError(t, err)
	require.Nil(t, e)
	e, err = reader.Next(t.Context(), end)
	require.NoError(t, err)
	require.True(t, string(e.Changes[0].Value) == large, "the large entry differs")
}

func TestSnapshotBoundsTheLog(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	g := r.join(2)
	w, neighbour := r.fence(r.Log(g, 0)), r.fence(r.Log(g, 1))
	neighbour.add("x")
	a, b, c := w.add("a"), w.add("b"), w.add("c")
	w.add("d")
	advance := func(text string, last *record.Entry) eventlog.Object {
		s := eventlog.Snapshot{Object: r.put(text), Last: record.Entry{Head: last.Head}}
		require.NoError(t, w.SetSnapshot(ctx, s))
		return s.Object
	}
	advance("at b", b)
	require.Equal(t, []string{"b", "c", "d"}, r.entries(w.Log, 0))
	latest := advance("at c", c)
	advance("older", a)
	advance("as old", c)

	s, err := w.Snapshot(ctx)
	require.NoError(t, err)
	require.Equal(t, latest, s.Object)
	require.Equal(t, c.Head, s.Last.Head)
	r.requireObjects(map[string]eventlog.Object{"at c": latest})
	w.add("e")
	require.Equal(t, []string{"c", "d", "e"}, r.entries(w.Log, 0))
	require.Equal(t, []string{"x"}, r.entries(neighbour.Log, 0))
}
