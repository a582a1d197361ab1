package events_test

import (
	"math"
	"math/big"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

const steamID int64 = 76561198000000001

type accountID uint64

func TestIntegersInAnyKeepTheirDigits(t *testing.T) {
	type inner struct{ X any }
	type outer struct {
		inner
		List   [1]any
		ByName map[string]inner
		Next   *inner
	}
	roundTrip[any](t, steamID, "76561198000000001")
	roundTrip(t, events.Data{"id": -steamID, "gold": 5.0, "big": 1.5e300}, `{"big":1.5e+300,"gold":5,"id":-76561198000000001}`)
	id := inner{steamID}
	roundTrip(t, outer{id, [1]any{[]any{steamID}}, map[string]inner{"a": id}, &id},
		`{"ByName":{"a":{"X":76561198000000001}},"List":[[76561198000000001]],"Next":{"X":76561198000000001},"X":76561198000000001}`)
}

func TestIntegersPastInt64AreExactOrRefused(t *testing.T) {
	for _, x := range []any{accountID(14000000000000000001), []uint{math.MaxUint64}, new(big.Int).Lsh(big.NewInt(1<<53+1), 40)} {
		_, err := events.ValueOf(x)
		assert.ErrorContains(t, err, "does not fit a signed 64-bit integer: use a string")
	}
	neighbours := []accountID{1 << 63, 1<<63 + 1, 14000000000000000000, 14000000000000000001, 14000000000000000002, math.MaxUint64}
	for _, id := range neighbours {
		body, err := events.Data{"id": id}.Body()
		require.NoError(t, err)
		read, err := events.Field[accountID](body, "id")
		require.NoError(t, err)
		assert.Equal(t, id, read)
		for _, other := range neighbours {
			text := new(big.Int).SetUint64(uint64(other)).String()
			assert.Equal(t, id == other, events.Body(`{"id":`+text+`}`).Is("id", body.Get("id")), "%d and %d", id, other)
		}
	}
	assert.False(t, events.Body(`{"n":-9223372036854775809}`).Is("n", events.Int(math.MinInt64)))
}

// JSON encoders write floats below 1e21 as plain digits.
func TestLargeFloatsAreStillKept(t *testing.T) {
	for _, f := range []float64{1 << 63, -1 << 63, 1.2345678901234567e19, -1.2345678901234567e19, 1 << 64, 1e20, math.MaxFloat64} {
		v, err := events.ValueOf([]float64{f})
		require.NoError(t, err)
		back, err := events.As[[]float64](v)
		require.NoError(t, err)
		assert.Equal(t, []float64{f}, back)
	}
}

func TestCheckSavedFindsWhatWouldSaveNothing(t *testing.T) {
	type hidden struct{ count int }
	type shown struct{ Count int }
	type chain struct{ Next *chain }
	for _, lost := range []any{
		hidden{count: 1}, &hidden{}, []hidden(nil), map[string]*hidden(nil), struct{ hidden }{}, big.Int{},
		events.Data{"a": []any{hidden{}}}, struct{ Inner [2]hidden }{},
	} {
		assert.ErrorContains(t, events.CheckSaved(lost), "saves nothing", "%T", lost)
	}
	for _, kept := range []any{
		nil, 1, struct{}{}, map[string]struct{}{}, time.Time{}, events.Value{}, big.NewInt(1), []big.Int{}, chain{},
		struct{ shown }{}, struct{ think func() }{}, struct{ lock sync.Mutex }{},
		struct {
			Count int
			cache hidden
		}{},
		struct {
			radius int `json:"-"`
		}{},
	} {
		assert.NoError(t, events.CheckSaved(kept), "%T", kept)
	}
}

// About one uint64 in a thousand is also the usual spelling of a float, whose value is another.
func TestAUint64InAnInterfaceIsNeverAFloat(t *testing.T) {
	for _, id := range []uint64{1 << 63, 14000000000000000000, 14000000000000000001, 14000000000000002000} {
		body, err := events.Data{"id": id}.Body()
		require.NoError(t, err)
		got, err := events.Field[any](body, "id")
		require.NoError(t, err)
		assert.Equal(t, id, got)
	}
}
