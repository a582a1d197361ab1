package persist_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// savedStore returns a store with the save "a", whose one value has a size, and the path and bytes of its file.
func savedStore(t *testing.T, size int) (_ *persist.Store, path string, whole []byte) {
	dir := t.TempDir()
	store, err := persist.Open(dir, persist.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	_, err = store.Save("a", func(visit record.Visit) error { return visit("k", bytes.Repeat([]byte("v"), size)) })
	require.NoError(t, err)
	path = filepath.Join(dir, "saves", "a.save")
	whole, err = os.ReadFile(path)
	require.NoError(t, err)
	return store, path, whole
}

func listedDamage(t *testing.T, store *persist.Store) string {
	saves, err := store.Saves()
	require.NoError(t, err)
	require.Len(t, saves, 1)
	return saves[0].Damage
}

func TestAListingMarksJunkAndTruncatedSaves(t *testing.T) {
	for _, size := range []int{100, 3 << 20} {
		store, path, whole := savedStore(t, size)
		half := whole[: len(whole)/2 : len(whole)/2]
		for _, c := range []struct {
			file   []byte
			damage string
		}{
			{whole, ""},
			{nil, "it is not a Throughline save"},
			{bytes.Repeat([]byte("junk"), size), "it is not a Throughline save"},
			{half, "it is truncated"},
			{whole[:len(whole)-1], "it is truncated"},
			{append(half, make([]byte, 20)...), "it is truncated"},
			{whole, ""},
		} {
			require.NoError(t, os.WriteFile(path, c.file, 0o600))
			require.Equal(t, c.damage, listedDamage(t, store), "%d of %d bytes", len(c.file), len(whole))
		}
	}
}

func TestAListingReadsAFileOnce(t *testing.T) {
	store, path, whole := savedStore(t, 100)
	require.Empty(t, listedDamage(t, store))
	before, err := os.Stat(path)
	require.NoError(t, err)
	whole[60]++
	require.NoError(t, os.WriteFile(path, whole, 0o600))
	require.NoError(t, os.Chtimes(path, before.ModTime(), before.ModTime()))
	require.Empty(t, listedDamage(t, store))

	require.NoError(t, os.Chtimes(path, before.ModTime(), before.ModTime().AddDate(0, 0, 1)))
	require.Equal(t, "it is damaged (wrong checksum)", listedDamage(t, store))
}

func TestDamageDeepInALargeSaveIsListedOnceItIsMet(t *testing.T) {
	store, path, whole := savedStore(t, 3<<20)
	whole[len(whole)/2]++
	require.NoError(t, os.WriteFile(path, whole, 0o600))
	require.Empty(t, listedDamage(t, store))

	err := store.ReadSave("a", func(f *os.File) error { return record.ReadArchiveKeys(f, func(string, []byte) error { return nil }) })
	require.ErrorIs(t, err, record.ErrBadArchive)
	require.Equal(t, "it is damaged (wrong checksum)", listedDamage(t, store))

	_, err = store.Save("a", func(record.Visit) error { return nil })
	require.NoError(t, err)
	require.Empty(t, listedDamage(t, store))
}
