package persist_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/throughline-engine/throughline/persist"
)

// timesOpen counts this process's descriptors of a file.
func timesOpen(t *testing.T, path string) (n int) {
	descriptors, err := filepath.Glob("/proc/self/fd/*")
	require.NoError(t, err)
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); target == path {
			n++
		}
	}
	return n
}

// The test plays Compact at its last step. A store that opened then would commit to a deleted file.
func TestOpenRefusesAJournalThatWasReplacedMeanwhile(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, open(t, dir, persist.Options{}).Close())
	journal, records := filepath.Join(dir, "journal.db"), filepath.Join(dir, "records.db")
	content, err := os.ReadFile(journal)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(journal+".new", content, 0o600))
	locked, err := bolt.Open(records, 0, nil)
	require.NoError(t, err)

	opened := make(chan error, 1)
	go func() {
		_, err := persist.Open(dir, persist.Options{})
		opened <- err
	}()
	for timesOpen(t, records) < 2 && len(opened) == 0 {
		runtime.Gosched()
	}
	require.NoError(t, os.Rename(journal+".new", journal))
	require.NoError(t, locked.Close())
	require.ErrorIs(t, <-opened, persist.ErrLocked)
}
