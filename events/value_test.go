package events_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

func TestNumbersHaveOneNormalForm(t *testing.T) {
	for text, want := range map[string]events.Value{
		"10": events.Int(10), "10.0": events.Int(10), "1e1": events.Float(10), "-0": events.Int(0), "0.5": events.Float(0.5),
		"9007199254740993": events.Int(1<<53 + 1), "9.007199254740993e15": events.Int(1<<53 + 1),
		"9223372036854775807": events.Int(math.MaxInt64), "-9223372036854775808": events.Int(math.MinInt64),
		"9223372036854775808": events.Float(1 << 63),
	} {
		body := events.Body(`{"n":` + text + `}`)
		require.Equal(t, want, body.Get("n"), text)
		require.True(t, body.Is("n", want), text)
		require.False(t, body.Is("n", events.String(text)), text)
	}
	require.False(t, events.Body(`{"n":9007199254740993}`).Is("n", events.Int(1<<53)))
}

func roundTrip[T any](t *testing.T, x T, text string) {
	t.Helper()
	v, err := events.ValueOf(x)
	require.NoError(t, err)
	require.Equal(t, text, v.String())
	var parsed events.Value
	require.NoError(t, json.Unmarshal([]byte(text), &parsed))
	require.True(t, v.Equal(parsed))
	back, err := events.As[T](parsed)
	require.NoError(t, err)
	require.Equal(t, x, back)
}

func TestGoValuesRoundTrip(t *testing.T) {
	type pack struct {
		Items []string
		Gold  int64
	}
	roundTrip(t, true, "true")
	roundTrip(t, 2.0, "2")
	roundTrip(t, uint8(200), "200")
	roundTrip(t, "Zoë\n\x00", `"Zoë\n\u0000"`)
	roundTrip(t, time.Second, "1000000000")
	roundTrip(t, time.Unix(1, 5).UTC(), `"1970-01-01T00:00:01.000000005Z"`)
	roundTrip(t, map[string]float64{"b": 1e21, "a": 0.1}, `{"a":0.1,"b":1e+21}`)
	roundTrip(t, pack{[]string{"rope"}, 1<<53 + 1}, `{"Gold":9007199254740993,"Items":["rope"]}`)

	_, err := events.As[int](events.Float(1.5))
	require.EqualError(t, err, "want an integer, got 1.5")
}

func TestValueOfRefusesWhatCannotBeSent(t *testing.T) {
	cycle := events.Data{}
	cycle["self"] = cycle
	for want, x := range map[string]any{
		"not a finite": math.Inf(1), "not UTF-8": "\xff", "does not fit": uint64(math.MaxUint64), "unsupported type": func() {},
		"deeper than 32": cycle, "over the limit": strings.Repeat("x", events.MaxBodyBytes),
	} {
		_, err := events.ValueOf(x)
		require.ErrorContains(t, err, want)
	}
}

func TestValueSharesNothingWithItsMaker(t *testing.T) {
	items, fields := []events.Value{events.Int(1)}, map[string]events.Value{"a": events.Int(1)}
	list, object := events.List(items...), events.Map(fields)
	items[0], fields["a"] = events.Int(2), events.Int(2)
	require.Equal(t, `[1]{"a":1}`, list.String()+object.String())
}

func TestWithLeavesTheOriginalAlone(t *testing.T) {
	original := events.Body(`{"d":4,"b":2,"b":9}`).Value()
	for want, got := range map[string]events.Value{
		`{"a":1,"b":2,"d":4}`: original.With("a", events.Int(1)),
		`{"b":2,"c":3,"d":4}`: original.With("c", events.Int(3)),
		`{"b":2,"d":5}`:       original.With("d", events.Int(5)),
		`{"d":4}`:             original.With("b", events.Value{}),
		`{"b":2,"d":4}`:       original.With("e", events.Value{}),
		`{"a":1}`:             events.Int(7).With("a", events.Int(1)),
	} {
		require.Equal(t, want, got.String())
	}
	require.Equal(t, `{"b":2,"d":4}`, original.String())
}
