package persist_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/throughline-engine/throughline/persist"
)

func TestSmallCommitsSeldomFillAHole(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, persist.Options{})
	journal, err := os.Open(filepath.Join(dir, "journal.db"))
	require.NoError(t, err)
	defer func() { require.NoError(t, journal.Close()) }()

	const commits, each = 40, 500
	firstHoles := map[int64]bool{}
	for i := range commits {
		require.NoError(t, commit(s, players(i*each, (i+1)*each)...))
		hole, err := journal.Seek(0, unix.SEEK_HOLE)
		require.NoError(t, err)
		firstHoles[hole] = true
	}
	require.LessOrEqual(t, len(firstHoles), commits/8)
	require.NoError(t, s.Close())
	requireHolds(t, open(t, dir, persist.Options{}), players(0, commits*each))
}
