package eventlog_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

func TestPartitionsThatStoppedAtDifferentEventsKeepEachMessageOnce(t *testing.T) {
	r := newRig(t)
	g := r.join(2)
	bus, err := r.OpenBus(t.Context(), streams.Config{World: world, Partitioned: true, Partitions: 2})
	require.NoError(t, err)
	var owners [2]events.Owner
	for i := 0; owners[0] == "" || owners[1] == ""; i++ {
		owner := events.Owner(fmt.Sprint("player.", i))
		owners[g.Share(0).Home(owner)] = owner
	}
	ahead, behind := owners[0], owners[1]
	message := func(number uint64, from, to events.Owner, name string) record.Change {
		return record.Change{Key: record.MessageKey(number), Value: record.EncodeMessage(&record.Message{From: from, To: to, Name: name})}
	}
	commit := func(partition int, cursor uint64, heard []uint64, changes ...record.Change) {
		w := r.fence(r.Log(g, partition))
		w.Stamp(&w.head)
		w.head.Cursor.Sequence = cursor
		require.NoError(t, w.Append(t.Context(), &record.Entry{Head: w.head, Changes: append(changes,
			record.Change{Key: record.HeardKey, Value: record.EncodeHeard(heard)},
			record.Change{Key: record.WorldKey, Value: record.EncodeWorld(record.World{})})}))
	}
	commit(0, 9, []uint64{4, 1}, message(5, ahead, behind, "unsent"))
	commit(1, 0, []uint64{1, 0}, message(1, behind, ahead, "read by its receiver alone"), message(2, behind, "", "broadcast that nobody has read"),
		record.Change{Key: record.BroadcastKey(1), Value: record.EncodeBroadcast(&record.Broadcast{Number: 1})})
	recoverWorld := func() (eventlog.Recovered, error) {
		stores := make([]backend.Store, 2)
		for i := range stores {
			store, err := persist.Open(t.TempDir(), persist.Options{})
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, store.Close()) })
			stores[i] = store
		}
		return r.Recover(t.Context(), bus, g, stores)
	}
	_, err = recoverWorld()
	require.ErrorContains(t, err, "has lost 3 messages")

	for range 2 { // The stream may repeat a batch.
		_, err = bus.PublishReserved(t.Context(), backend.MessageBatch, "", record.EncodeMessageBatch(g.Name, 0, []record.Change{
			message(1, ahead, behind, "read by both"), message(2, ahead, behind, "read by its sender alone"),
			message(3, ahead, ahead, "to itself"), message(4, ahead, "", "broadcast that only one has read"),
		}))
		require.NoError(t, err)
	}
	got, err := recoverWorld()
	require.NoError(t, err)
	var waiting []string
	require.NoError(t, record.Merge(got.Parts)(func(key string, value []byte) error {
		if key[:1] != record.MessagePrefix {
			return nil
		}
		m, err := record.DecodeMessage(value)
		waiting = append(waiting, m.Name)
		return err
	}))
	assert.Equal(t, []string{"read by its sender alone", "broadcast that nobody has read", "unsent"}, waiting)
	assert.Equal(t, 2, got.CutShort)
	assert.Equal(t, [2]uint64{0, 9}, [2]uint64{got.Earliest, got.Latest})
}
