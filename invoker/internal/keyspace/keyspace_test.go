package keyspace_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/persist/record"
)

// A sortedMap is both the Source and the model.
type sortedMap map[string][]byte

func (m sortedMap) Get(key string) ([]byte, error) { return m[key], nil }

func (m sortedMap) Scan(from, to string, limit int) (found []record.Change, _ error) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if key >= from && key < to && len(found) < limit {
			found = append(found, record.Change{Key: key, Value: m[key]})
		}
	}
	return found, nil
}

func TestReadsSeeTheChangesOverTheSource(t *testing.T) {
	anyKey := rapid.StringMatching("[a-d]{1,2}")
	rapid.Check(t, func(t *rapid.T) {
		source, model := sortedMap{}, sortedMap{}
		keys := &keyspace.Keyspace{Source: source}
		t.Repeat(map[string]func(*rapid.T){
			"set": func(t *rapid.T) {
				key, value := anyKey.Draw(t, "key"), []byte{rapid.Byte().Draw(t, "value")}
				keys.Set(key, value)
				model[key] = value
			},
			"delete": func(t *rapid.T) {
				key := anyKey.Draw(t, "key")
				keys.Delete(key)
				delete(model, key)
			},
			"flush": func(t *rapid.T) {
				for _, c := range keys.Flush(0) {
					if source[c.Key] = c.Value; c.Delete {
						delete(source, c.Key)
					}
				}
				require.Equal(t, model, source)
				require.False(t, keys.Changed())
			},
			"": func(t *rapid.T) {
				from, to, limit := anyKey.Draw(t, "from"), anyKey.Draw(t, "to"), rapid.IntRange(1, 4).Draw(t, "limit")
				value, err := keys.Get(from)
				require.NoError(t, err)
				require.Equal(t, model[from], value)

				want, _ := model.Scan(from, to, limit)
				found, err := keys.Scan(from, to, limit)
				require.NoError(t, err)
				require.Equal(t, want, found)
			},
		})
	})
}
