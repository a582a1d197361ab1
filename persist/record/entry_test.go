package record_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

func fullEntry() *record.Entry {
	return &record.Entry{
		Index: 1 << 40,
		At:    -2,
		Head: record.Head{
			World: "game", Writer: "w", Epoch: 3, EventStream: 4, CommandStream: 5,
			Cursor: events.Mark{Sequence: 6, Time: 7, ID: "c"}, Issued: 9, Published: 8,
		},
		Changes: []record.Change{{Key: "a\xff", Value: []byte{0}}, {Key: "b", Value: []byte{}}, {Key: "c", Delete: true}},
		Outbox: []events.Command{
			{ID: "1", Owner: "player.1", Name: "n", Tree: "t", At: time.Unix(10, 11).UTC(), Key: "k", Request: true, Data: `{"a":1}`},
			{ID: "2"},
		},
		Read: []events.Mark{{Sequence: 12, Time: 13, ID: "r"}},
	}
}

func TestEntryRoundTrip(t *testing.T) {
	for _, e := range []*record.Entry{{}, fullEntry()} {
		got, err := record.DecodeEntry(record.EncodeEntry(e))
		require.NoError(t, err)
		require.Equal(t, e, got)
	}
}

func TestAlteredEntryIsRefused(t *testing.T) {
	data := record.EncodeEntry(fullEntry())
	for i := range data {
		altered := bytes.Clone(data)
		altered[i] ^= 1
		_, err := record.DecodeEntry(altered)
		require.ErrorContains(t, err, "checksum")
		_, err = record.DecodeEntry(data[:i])
		require.ErrorContains(t, err, "checksum")
	}
}

func TestEntryFieldsMayBeAppendedButNotLeftOut(t *testing.T) {
	type a = []any
	decode := func(fields a) (*record.Entry, error) {
		body, err := msgpack.Marshal(fields)
		require.NoError(t, err)
		return record.DecodeEntry(record.Seal(nil, body))
	}
	later := a{"from", a{"a later release"}}
	got, err := decode(a{
		1 << 40, -2,
		a{"game", "w", 3, 4, 5, a{6, 7, "c", later}, 9, 8, later},
		a{a{"a\xff", []byte{0}, false, later}, a{"b", []byte{}, false}, a{"c", nil, true}},
		a{
			a{"1", "player.1", "n", "t", 10, 11, "k", true, `{"a":1}`, later},
			a{"2", "", "", "", time.Time{}.Unix(), 0, "", false, ""},
		},
		a{a{12, 13, "r", later, later}},
		later,
	})
	require.NoError(t, err)
	require.Equal(t, fullEntry(), got)

	_, err = decode(a{1, 2})
	require.ErrorContains(t, err, "2 fields where 6 belong")
}
