package events_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

func TestBodyLimitsAreExact(t *testing.T) {
	nested := func(n int) events.Body { return events.Body(strings.Repeat(`{"a":`, n) + "1" + strings.Repeat("}", n)) }
	sized := func(n int) events.Body { return events.Body(`{"a":"` + strings.Repeat("[", n-8) + `"}`) }
	for _, good := range []events.Body{"", " \r\n", " {} \n", nested(events.MaxDepth), sized(events.MaxBodyBytes)} {
		require.NoError(t, good.Validate())
		require.NoError(t, good.Value().Validate(), "what arrives can be stored")
	}
	for _, bad := range []events.Body{"{}{}", `{"a":01}`, `"a"`, nested(events.MaxDepth + 1), sized(events.MaxBodyBytes + 1)} {
		require.Error(t, bad.Validate())
	}
}

func TestFieldNamesAreNotPaths(t *testing.T) {
	for _, name := range []string{"a.b", "*", "a?", "#", "@this", "0", "a|b", `a\b`, `"`, "", "ë", "[a]", "!true", "a b"} {
		body, err := events.Data{"a": events.Data{"b": 1}, "ab": 1, name: 2}.Body()
		require.NoError(t, err)
		require.Equal(t, events.Int(2), body.Get(name), name)
		require.True(t, events.Body(`{"a":{"b":1},"ab":1}`).Get(name).IsNil(), name)
	}
}

func TestFields(t *testing.T) {
	const body events.Body = `{"n":1,"n":2,"none":null,"s":"\u0061"}`
	require.Equal(t, body.Get("n"), body.Value().Get("n"))
	require.True(t, body.Is("s", events.String("a")))
	n, err := events.FieldOr(body, "none", 7)
	require.NoError(t, err)
	require.Equal(t, 7, n)
	_, err = events.Field[int](body, "none")
	require.EqualError(t, err, `field "none" is missing`)
	_, err = events.Field[int](body, "s")
	require.EqualError(t, err, `field "s": want an integer, got "a"`)
}

func TestCommandEnvelope(t *testing.T) {
	text, err := json.Marshal(events.Command{ID: "1", Owner: "player.1", Name: "n", Tree: "t", At: time.Unix(0, 0).UTC()})
	require.NoError(t, err)
	require.JSONEq(t, `{"id":"1","owner":"player.1","name":"n","tree":"t","at":"1970-01-01T00:00:00Z","data":{}}`, string(text))
}

func TestAMistypedFieldIsDescribedWithoutGoTypes(t *testing.T) {
	type order struct {
		Items  []string       `json:"items"`
		Prices map[string]int `json:"prices"`
		Count  *uint8         `json:"count"`
		Rush   bool           `json:"rush"`
	}
	for given, want := range map[string]string{
		`[1]`:                  `want an object, got a list`,
		`{"items":{}}`:         `field "items": want a list, got an object`,
		`{"items":[1]}`:        `field "items": want a string, got a number`,
		`{"prices":true}`:      `field "prices": want an object, got a boolean`,
		`{"prices":{"a":1.5}}`: `field "prices": want an integer, got 1.5`,
		`{"count":256}`:        `field "count": want an integer in range, got 256`,
		`{"rush":"yes"}`:       `field "rush": want a boolean, got a string`,
	} {
		_, err := events.Field[order](events.Body(`{"order":`+given+`}`), "order")
		require.EqualError(t, err, `field "order": `+want)
	}
}
