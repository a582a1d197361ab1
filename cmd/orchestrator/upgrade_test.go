//go:build unix

package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// pastOf returns the variables of a veteran, which no definition reads.
func pastOf(player events.Owner) (past []record.Var) {
	for i := range 100 {
		past = append(past, record.Var{Name: fmt.Sprintf("deed%03d", i), Value: events.String(string(player))})
	}
	return past
}

// storeOfFormat1 fills a folder with veterans as format 1 kept them, each in one key.
func storeOfFormat1(t *testing.T, dir string, players int) {
	keys := []record.Change{{Key: record.WorldKey, Value: record.EncodeWorld(record.World{})}}
	for i := range players {
		name := events.Owner(fmt.Sprint("player.", i))
		keys = append(keys, record.Change{Key: record.OwnerKey(name), Value: record.EncodeOwner(&record.Owner{Vars: pastOf(name)})})
	}
	slices.SortFunc(keys, func(a, b record.Change) int { return strings.Compare(a.Key, b.Key) })
	backup := filepath.Join(t.TempDir(), "backup")
	require.NoError(t, persist.WriteArchive(backup, func(visit record.Visit) (err error) {
		for i := 0; i < len(keys) && err == nil; i++ {
			err = visit(keys[i].Key, keys[i].Value)
		}
		return err
	}))
	_, err := host.Restore(t.Context(), backup, dir, nil)
	require.NoError(t, err)
	for _, file := range []string{"journal.db", "records.db"} {
		stampFormat(t, filepath.Join(dir, file), 1)
	}
}

func TestKilledWhileSplittingOwnersOfFormat1(t *testing.T) {
	underFaults(t, func(t *testing.T, random *rand.Rand, crashes int) {
		const players = 300
		server := newOrchestrator(t)
		storeOfFormat1(t, server.Dir, players)
		sendThroughCrashes(random, server.Start(), cut(random, crowd(random, players), crashes), func() *testServer { return server })
		server.Settle(0)
		requireEachPaidOnce(t, players, slices.DeleteFunc(server.Commands(), func(c events.Command) bool { return c.Name == "world.loaded" }))

		server.Run("save", "end")
		split := 0
		require.NoError(t, record.Owners(persist.ReadArchiveKeys(filepath.Join(server.Dir, "saves", "end.save")), func(name events.Owner, o *record.StoredOwner) error {
			whole, err := o.Whole()
			require.Subset(t, whole.Vars, pastOf(name))
			require.True(t, o.Split, name)
			split++
			return err
		})(func(string, []byte) error { return nil }))
		require.Equal(t, players, split)

		server.Kill()
		require.EqualValues(t, record.FormatVersion, formatOf(t, filepath.Join(server.Dir, "journal.db")), "an older release must refuse it")
	})
}

var metaBucket, formatKey = []byte("meta"), []byte("format")

func stampFormat(t *testing.T, path string, format uint64) {
	db, err := bolt.Open(path, 0, nil)
	require.NoError(t, err)
	require.NoError(t, db.Update(func(tx *bolt.Tx) error {
		return tx.Bucket(metaBucket).Put(formatKey, record.Seal(formatKey, binary.BigEndian.AppendUint64(nil, format)))
	}))
	require.NoError(t, db.Close())
}

func formatOf(t *testing.T, path string) (format uint64) {
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true})
	require.NoError(t, err)
	require.NoError(t, db.View(func(tx *bolt.Tx) error {
		format = binary.BigEndian.Uint64(tx.Bucket(metaBucket).Get(formatKey))
		return nil
	}))
	require.NoError(t, db.Close())
	return format
}
