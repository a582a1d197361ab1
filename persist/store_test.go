package persist_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

func open(t testing.TB, dir string, o persist.Options) *persist.Store {
	t.Helper()
	s, err := persist.Open(dir, o)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func commit(s *persist.Store, changes ...record.Change) error {
	e := &record.Entry{Changes: changes}
	s.Stage(e)
	return s.Commit(e)
}

func playerKey(i int) string { return fmt.Sprintf("%splayer.%06d", record.OwnerPrefix, i) }

func players(from, to int) (changes []record.Change) {
	for i := from; i < to; i++ {
		changes = append(changes, record.Change{Key: playerKey(i), Value: fmt.Appendf(nil, "progress-%06d", i)})
	}
	return changes
}

func requireHolds(t *testing.T, s *persist.Store, want []record.Change) {
	t.Helper()
	got, err := s.Scan("", "", len(want)+1)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestStageCommitAndFoldRunTogether(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, persist.Options{FoldBytes: 2000})
	ctx, stop := context.WithCancel(t.Context())
	maintained, committed := make(chan error, 1), make(chan error, 1)
	staged := make(chan *record.Entry, 8)
	go func() { maintained <- s.Maintain(ctx) }()
	go func() {
		var err error
		for e := range staged {
			err = s.Commit(e) // an error is final, so the last will do
		}
		committed <- err
	}()
	for i := range 100 {
		e := &record.Entry{Changes: players(i*10, i*10+10)}
		s.Stage(e)
		staged <- e
		requireHolds(t, s, players(0, i*10+10))
	}
	close(staged)
	require.NoError(t, <-committed)
	require.Eventually(t, func() bool { return s.Backlog() == 0 }, 30*time.Second, time.Millisecond)
	stop()
	require.NoError(t, <-maintained)
	require.NoError(t, s.Close())
	requireHolds(t, open(t, dir, persist.Options{}), players(0, 1000))
}

func TestCommitFoldsWhenNobodyElseDoes(t *testing.T) {
	s := open(t, t.TempDir(), persist.Options{FoldBytes: 1})
	for i := range 10 {
		require.NoError(t, commit(s, players(i, i+1)...))
		require.LessOrEqual(t, s.Backlog(), persist.MaxBacklog+1)
	}
	requireHolds(t, s, players(0, 10))
}

func TestInterruptedFoldLosesNothing(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, persist.Options{})
	all := players(0, persist.FoldKeys+10)
	require.NoError(t, commit(s, all...))
	require.NoError(t, s.FoldInterrupted())
	require.Equal(t, 1, s.Backlog())
	require.NoError(t, s.Close())

	s = open(t, dir, persist.Options{})
	requireHolds(t, s, all)
	require.NoError(t, s.Fold())
	requireHolds(t, s, all)
}

func TestFoldingAndForgettingBoundTheJournal(t *testing.T) {
	s := open(t, t.TempDir(), persist.Options{MaxSize: 1 << 20, FoldBytes: 1})
	for range 40 {
		require.NoError(t, commit(s, record.Change{Key: "k", Value: make([]byte, 50_000)}))
		require.NoError(t, s.Forget(time.Unix(1, 0)))
	}
}

func TestInterruptedCreationReopens(t *testing.T) {
	for name, leave := range map[string]func(t *testing.T, dir string){
		"empty journal": func(t *testing.T, dir string) {
			require.NoError(t, os.WriteFile(filepath.Join(dir, journal), nil, 0o600))
		},
		"journal not laid out": func(t *testing.T, dir string) {
			db, err := bolt.Open(filepath.Join(dir, journal), 0o600, nil)
			require.NoError(t, err)
			require.NoError(t, db.Close())
		},
		"records half written": func(t *testing.T, dir string) {
			require.NoError(t, open(t, dir, persist.Options{}).Close())
			draft := filepath.Join(dir, records+".new")
			require.NoError(t, os.Rename(filepath.Join(dir, records), draft))
			require.NoError(t, os.Truncate(draft, 100))
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			leave(t, dir)
			s := open(t, dir, persist.Options{})
			require.NoError(t, commit(s, players(0, 1)...))
			require.NoError(t, s.Fold())
			requireHolds(t, s, players(0, 1))
		})
	}
}

func TestUnsoundEntryIsNotWritten(t *testing.T) {
	for cause, e := range map[string]*record.Entry{
		"a key has 0 bytes": {Index: 1, Changes: []record.Change{{}}},
		"out of order":      {Index: 2},
		"count issued":      {Index: 1, Head: record.Head{Issued: 1}},
	} {
		dir := t.TempDir()
		s := open(t, dir, persist.Options{})
		require.ErrorContains(t, s.Commit(e), cause)
		require.NoError(t, s.Close())
		requireHolds(t, open(t, dir, persist.Options{}), nil)
	}
}

// BenchmarkCommit writes scattered owners durably, folding included.
func BenchmarkCommit(b *testing.B) {
	const batch, owners = 1000, 100_000
	all := players(0, owners)
	s := open(b, b.TempDir(), persist.Options{FoldBytes: 8 << 20}) // small, so a short run folds
	ctx, stop := context.WithCancel(b.Context())
	maintained := make(chan error, 1)
	go func() { maintained <- s.Maintain(ctx) }()
	n := 0
	for b.Loop() {
		changes := make([]record.Change, batch)
		for i := range changes {
			changes[i] = all[n%owners*7919%owners]
			n++
		}
		require.NoError(b, commit(s, changes...))
	}
	b.ReportMetric(float64(n)/b.Elapsed().Seconds(), "records/s")
	stop()
	require.NoError(b, <-maintained)
}

func TestALayerFillsByItsPagesOrItsKeys(t *testing.T) {
	s := open(t, t.TempDir(), persist.Options{FoldBytes: 4 * 4096})
	for i := range 4 {
		require.Zero(t, s.Backlog())
		require.NoError(t, commit(s, record.Change{Key: playerKey(i), Value: make([]byte, 1100)}))
	}
	require.Equal(t, 1, s.Backlog(), "each of those took a page")

	s = open(t, t.TempDir(), persist.Options{})
	require.NoError(t, commit(s, players(0, persist.LayerKeys-1)...))
	require.NoError(t, commit(s, players(0, 10)...))
	require.Zero(t, s.Backlog())
	require.NoError(t, commit(s, record.Change{Key: "one more"}))
	require.Equal(t, 1, s.Backlog())
}
