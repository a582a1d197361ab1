package record_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/persist/record"
)

func TestArchiveRoundTripAndDamage(t *testing.T) {
	var out bytes.Buffer
	w := record.NewArchiveWriter(&out)
	require.NoError(t, errors.Join(w.Add("a", []byte("one")), w.Add("b\x00", nil), w.Close()))
	data := out.Bytes()

	got := map[string]string{}
	read := func(data []byte) error {
		return record.ReadArchive(bytes.NewReader(data), func(key string, value []byte) error {
			got[key] = string(value)
			return nil
		})
	}
	require.NoError(t, read(data))
	for i := range data {
		require.ErrorIs(t, read(data[:i]), record.ErrBadArchive)
		for bit := range 8 {
			altered := bytes.Clone(data)
			altered[i] ^= 1 << bit
			require.ErrorIs(t, read(altered), record.ErrBadArchive)
		}
	}
	require.Equal(t, map[string]string{"a": "one", "b\x00": ""}, got, "no damaged frame is handed over")

	require.ErrorContains(t, read(data[:len(data)-1]), "truncated")
	require.ErrorContains(t, read(append(bytes.Clone(data), 0)), "bytes follow its end")
	require.ErrorContains(t, read([]byte("a shopping list, and quite a long one")), "not a Throughline save")
	require.ErrorContains(t, read([]byte("throughline world\n\x00\x00\x01\x00")), "format 256")
}
