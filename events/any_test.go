package events_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

func TestAnyUnwrapsAValueAtEveryDepth(t *testing.T) {
	v := events.Body(`{"list":[1,0.5,null],"name":"x","ok":true}`).Value()
	require.Equal(t, map[string]any{"list": []any{int64(1), 0.5, nil}, "name": "x", "ok": true}, v.Any(nil))

	spellNull := func(v events.Value) any {
		if v.IsNil() {
			return "none"
		}
		return nil
	}
	require.Equal(t, []any{int64(1), 0.5, "none"}, v.Get("list").Any(spellNull))
}
