package eventlog_test

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// issue appends an entry with one command, which the writer never sees published.
func (w *writer) issue(command string) {
	w.head.Issued++
	w.Stamp(&w.head)
	require.NoError(w.t, w.Append(w.t.Context(), &record.Entry{Head: w.head, Outbox: []events.Command{{Name: command}}}))
}

// replica opens one on the store in a folder.
func (r *rig) replica(l eventlog.Log, dir string) (*eventlog.Replica, *persist.Store) {
	store, err := persist.Open(dir, persist.Options{})
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = store.Close() })
	replica, err := l.OpenReplica(r.t.Context(), store, func() (_ backend.Store, err error) {
		require.NoError(r.t, store.Close())
		require.NoError(r.t, os.RemoveAll(dir))
		store, err = persist.Open(dir, persist.Options{})
		return store, err
	})
	require.NoError(r.t, err)
	r.t.Cleanup(replica.Close)
	return replica, store
}

func TestAReplicaOwesOnlyTheCommandsAfterItsSnapshot(t *testing.T) {
	r := newRig(t)
	w := r.fence(r.Log(r.join(1), 0))
	w.issue("before")
	head := w.head
	head.Published = 1
	w.issue("after")
	_, err := w.Compact(t.Context(), func(_ context.Context, visit record.Visit) (record.Head, error) { return head, visit("key", nil) })
	require.NoError(t, err)

	replica, store := r.replica(w.Log, t.TempDir())
	require.NoError(t, replica.CatchUp(t.Context()))
	owed, err := store.Outbox(store.Head().Published)
	require.NoError(t, err)
	require.Len(t, owed, 1)
	require.Equal(t, "after", owed[0].Name)
}

func TestAReplicaNoticesALogThatLostItsEntries(t *testing.T) {
	r, ctx, dir := newRig(t), t.Context(), t.TempDir()
	log := r.Log(r.join(1), 0)
	takeOver := func() error {
		replica, store := r.replica(log, dir)
		defer store.Close()
		_, err := replica.TakeOver(ctx)
		return err
	}
	rewrite := func(epoch uint64, commands ...string) {
		require.NoError(t, r.Registers.Purge(ctx, "entries."+log.Name, 0))
		w := r.fence(log)
		w.head.Epoch = epoch
		for _, command := range commands {
			w.issue(command)
		}
	}
	rewrite(1, "first", "second")
	require.NoError(t, takeOver())
	require.NoError(t, takeOver(), "the store is up to date")
	rewrite(2, "first")
	require.ErrorIs(t, takeOver(), eventlog.ErrForked, "the log is shorter")
	rewrite(2, "first", "another")
	require.ErrorIs(t, takeOver(), eventlog.ErrForked, "the log has another last entry")
}

func TestATakeOverCopiesUpToItsFenceAndOnlyInTheCurrentGeneration(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	was := r.join(1)
	former := r.fence(r.Log(was, 0))
	replica, store := r.replica(former.Log, t.TempDir())
	late, _ := r.replica(former.Log, t.TempDir())
	require.NoError(t, replica.CatchUp(ctx))
	last := former.add("after the catch-up")

	_, err := replica.TakeOver(ctx)
	require.NoError(t, err)
	require.Equal(t, last.Head, store.Head())
	require.ErrorIs(t, former.Check(ctx), backend.ErrFenced)

	require.NoError(t, r.ReplaceGeneration(ctx, was, r.NewGeneration(1)))
	_, err = late.TakeOver(ctx)
	require.ErrorContains(t, err, "a restore has replaced the world")
}

// A restore deletes the former world's snapshot first, and may then fail to delete its entries.
func TestAReplicaDoesNotBlameItsDiskForALogThatHasLostItsSnapshot(t *testing.T) {
	r := newRig(t)
	w := r.fence(r.Log(r.join(1), 0))
	w.head.Issued = 800
	w.issue("after the snapshot")

	replica, _ := r.replica(w.Log, t.TempDir())
	err := replica.CatchUp(t.Context())
	require.ErrorContains(t, err, "does not follow from the snapshot")
	require.NotErrorAs(t, err, new(backend.LocalError))
}
