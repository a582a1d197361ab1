package persist_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

const journal, records = "journal.db", "records.db"

var (
	page  = os.Getpagesize()
	small = persist.Options{MaxSize: 1 << 20}
)

// saved returns a closed store with 500 folded players and one more in the journal.
func saved(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	s := open(t, dir, small)
	require.NoError(t, commit(s, players(0, 500)...))
	require.NoError(t, s.Fold())
	require.NoError(t, commit(s, players(500, 501)...))
	require.NoError(t, s.Close())
	return dir
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, data, 0o600))
}

func replace(t *testing.T, path, old, with string) {
	t.Helper()
	data := read(t, path)
	require.True(t, bytes.Contains(data, []byte(old)))
	write(t, path, bytes.ReplaceAll(data, []byte(old), []byte(with)))
}

// pagesOf returns where the pages of one type start.
func pagesOf(t *testing.T, path, kind string) (offsets []int) {
	t.Helper()
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, PreLoadFreelist: true})
	require.NoError(t, err)
	require.NoError(t, db.View(func(tx *bolt.Tx) error {
		for id := range int(tx.Size()) / page {
			if p, err := tx.Page(id); err == nil && p.Type == kind {
				offsets = append(offsets, id*page)
			}
		}
		return nil
	}))
	require.NoError(t, db.Close())
	require.NotEmpty(t, offsets)
	return offsets
}

func spoilPages(kind string) func(*testing.T, string) {
	return func(t *testing.T, path string) {
		data := read(t, path)
		for _, at := range pagesOf(t, path, kind) {
			copy(data[at:], bytes.Repeat([]byte{0xAA}, page))
		}
		write(t, path, data)
	}
}

// spoilNewestMeta makes bbolt open the file one commit back.
func spoilNewestMeta(t *testing.T, path string) {
	const txid = 64
	data, at := read(t, path), 0
	if binary.NativeEndian.Uint64(data[page+txid:]) > binary.NativeEndian.Uint64(data[txid:]) {
		at = page
	}
	data[at+txid+8] ^= 1
	write(t, path, data)
}

func requireCause(t *testing.T, err, cause error, file string) {
	t.Helper()
	require.ErrorIs(t, err, cause)
	require.ErrorContains(t, err, file)
	require.NotContains(t, err.Error(), "\n")
	t.Log(err)
}

func requireRefused(t *testing.T, dir string, cause error, file string) {
	t.Helper()
	_, err := persist.Open(dir, small)
	requireCause(t, err, cause, file)
}

func TestDamagedFileIsRefused(t *testing.T) {
	truncate := func(size int) func(*testing.T, string) {
		return func(t *testing.T, path string) { require.NoError(t, os.Truncate(path, int64(size))) }
	}
	for name, spoil := range map[string]func(*testing.T, string){
		"emptied":        truncate(0),
		"cut in a page":  truncate(page + 10),
		"cut to 4 pages": truncate(4 * page),
		"missing":        func(t *testing.T, path string) { require.NoError(t, os.Remove(path)) },
		"garbage":        func(t *testing.T, path string) { write(t, path, bytes.Repeat([]byte("junk"), 20_000)) },
		"from elsewhere": func(t *testing.T, path string) { write(t, path, read(t, filepath.Join(saved(t), filepath.Base(path)))) },
		"leaf pages":     spoilPages("leaf"),
		"free list":      spoilPages("freelist"),
	} {
		for _, file := range []string{journal, records} {
			t.Run(name+"/"+file, func(t *testing.T) {
				t.Parallel()
				dir := saved(t)
				spoil(t, filepath.Join(dir, file))
				requireRefused(t, dir, persist.ErrDamaged, file)
			})
		}
	}
}

func TestLockedStoreIsRefused(t *testing.T) {
	dir := t.TempDir()
	open(t, dir, small)
	requireRefused(t, dir, persist.ErrLocked, journal)
}

func TestNewerFormatIsRefused(t *testing.T) {
	for _, file := range []string{journal, records} {
		dir := saved(t)
		db, err := bolt.Open(filepath.Join(dir, file), 0, nil)
		require.NoError(t, err)
		require.NoError(t, db.Update(func(tx *bolt.Tx) error {
			key, newer := []byte("format"), binary.BigEndian.AppendUint64(nil, record.FormatVersion+1)
			return tx.Bucket([]byte("meta")).Put(key, record.Seal(key, newer))
		}))
		require.NoError(t, db.Close())
		requireRefused(t, dir, persist.ErrNewerFormat, file)
	}
}

func TestHoleBetweenTheFilesIsRefused(t *testing.T) {
	t.Run("records lost a fold", func(t *testing.T) {
		dir := saved(t)
		spoilNewestMeta(t, filepath.Join(dir, records))
		requireRefused(t, dir, persist.ErrDamaged, records)
	})
	t.Run("journal lost a half-folded entry", func(t *testing.T) {
		dir := t.TempDir()
		s := open(t, dir, persist.Options{MaxSize: 4 << 20})
		require.NoError(t, commit(s, players(0, persist.FoldKeys+1)...))
		require.NoError(t, s.FoldInterrupted())
		require.NoError(t, s.Close())
		spoilNewestMeta(t, filepath.Join(dir, journal))
		requireRefused(t, dir, persist.ErrDamaged, journal)
	})
}

func TestAlteredJournalIsRefused(t *testing.T) {
	dir := saved(t)
	replace(t, filepath.Join(dir, journal), "progress-000500", "progress-999999")
	requireRefused(t, dir, persist.ErrDamaged, journal)
}

func TestAlteredRecordIsNeverRead(t *testing.T) {
	for name, edit := range map[string][2]string{
		"value":       {"progress-000250", "progress-999999"},
		"key raised":  {playerKey(250), playerKey(999)},
		"key lowered": {playerKey(250), playerKey(1)},
	} {
		t.Run(name, func(t *testing.T) {
			dir := saved(t)
			replace(t, filepath.Join(dir, records), edit[0], edit[1])
			for _, use := range []func(*persist.Store) error{
				func(s *persist.Store) error { _, err := s.Get(playerKey(250)); return err },
				func(s *persist.Store) error { _, err := s.Scan(playerKey(250), playerKey(251), 1); return err },
				func(s *persist.Store) error { return s.Maintain(t.Context()) },
			} {
				s := open(t, dir, small)
				requireCause(t, use(s), persist.ErrDamaged, records)
				require.ErrorIs(t, commit(s), persist.ErrDamaged)
				require.NoError(t, s.Close())
			}
		})
	}
}

func TestAlteredBranchKeyDoesNotHideAPlayer(t *testing.T) {
	for _, wrong := range []string{"000", "999"} {
		dir := saved(t)
		path := filepath.Join(dir, records)
		data := read(t, path)
		branch := data[pagesOf(t, path, "branch")[0]:][:page]
		copy(branch[bytes.LastIndex(branch, []byte("player.000"))+len("player.000"):], wrong)
		write(t, path, data)

		s := open(t, dir, small)
		var err error
		for i := 0; i < 500 && err == nil; i++ {
			var value []byte
			value, err = s.Get(playerKey(i))
			require.True(t, value != nil || err != nil, "player %d looks new", i)
		}
		requireCause(t, err, persist.ErrDamaged, records)
	}
}

func TestFileCutWhileOpen(t *testing.T) {
	for _, pages := range []int{0, 2} {
		dir := saved(t)
		s := open(t, dir, small)
		require.NoError(t, os.Truncate(filepath.Join(dir, records), int64(pages*page)))
		_, err := s.Get(playerKey(1))
		requireCause(t, err, persist.ErrDamaged, records)
		require.Equal(t, pages == 0, s.Close() != nil)
	}
}

func TestFullStoreStopsAndLosesNothing(t *testing.T) {
	for file, foldBytes := range map[string]int{journal: 0, records: 1} {
		dir := t.TempDir()
		s := open(t, dir, persist.Options{MaxSize: 1 << 20, FoldBytes: foldBytes})
		n := 0
		err := commit(s)
		for ; err == nil; n += 1000 {
			err = commit(s, players(n, n+1000)...)
		}
		requireCause(t, err, persist.ErrFull, file)
		_, err = s.Get(playerKey(0))
		require.ErrorIs(t, err, persist.ErrFull)
		require.ErrorIs(t, s.Forget(time.Now()), persist.ErrFull)
		require.ErrorIs(t, s.Maintain(t.Context()), persist.ErrFull)
		require.NoError(t, s.Close())
		require.LessOrEqual(t, len(read(t, filepath.Join(dir, file))), 1<<20)
		requireHolds(t, open(t, dir, persist.Options{}), players(0, n-1000))
	}
}
