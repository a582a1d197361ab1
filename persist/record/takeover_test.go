package record_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/persist/record"
)

func TestAHeadKeepsItsTakeover(t *testing.T) {
	want := fullEntry()
	want.Head.Takeover = record.Takeover{Writer: "former", Count: 12, Published: 7}
	got, err := record.DecodeEntry(record.EncodeEntry(want))
	require.NoError(t, err)
	require.Equal(t, want, got)
}
