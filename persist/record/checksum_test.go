package record_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/persist/record"
)

func TestSealBindsKeyAndValue(t *testing.T) {
	sealed := record.Seal([]byte("ab"), []byte("cd"))
	value, ok := record.Unseal([]byte("ab"), sealed)
	require.True(t, ok)
	require.Equal(t, "cd", string(value))

	for name, c := range map[string]struct{ key, sealed []byte }{
		"another key":    {[]byte("ac"), sealed},
		"moved boundary": {[]byte("abc"), sealed[1:]},
		"too short":      {[]byte("ab"), sealed[:3]},
		"all zeros":      {nil, make([]byte, 4)},
	} {
		_, ok := record.Unseal(c.key, c.sealed)
		require.False(t, ok, name)
	}
}
