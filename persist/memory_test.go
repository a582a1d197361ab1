package persist_test

import (
	"bytes"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

func TestUnfoldedChangesKeepToTheirLimit(t *testing.T) {
	t.Parallel()
	const limit, size, keys = 256 << 10, 16 << 10, 40
	store, err := persist.Open(t.TempDir(), persist.Options{MaxUnfoldedBytes: limit})
	require.NoError(t, err)
	defer func() { require.NoError(t, store.Close()) }()
	put := func(i int) {
		entry := &record.Entry{Changes: []record.Change{{Key: strconv.Itoa(i), Value: bytes.Repeat([]byte{byte(i)}, size)}}}
		store.Stage(entry)
		require.NoError(t, store.Commit(entry))
		require.LessOrEqual(t, store.Unfolded(), limit)
	}
	for range 8 {
		put(0)
	}
	require.Zero(t, store.Backlog(), "a value that replaces another takes no more memory")
	for i := range keys {
		put(i)
	}
	for i := range keys {
		value, err := store.Get(strconv.Itoa(i))
		require.NoError(t, err)
		require.Equal(t, bytes.Repeat([]byte{byte(i)}, size), value)
	}
}
