package invoker_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

func TestASaveOfPartitionsWhoseClocksDifferExpiresNothing(t *testing.T) {
	defs := []nodes.Definition{limited(50 * time.Second), nodes.Tree("wait", nodes.Wait("hour", time.Hour))}
	var parts []record.Walk
	for _, player := range []events.Owner{ann, bob} {
		w := hosted(t, defs...)
		if player == bob {
			w.SetTime(dawn.AddDate(1, 0, 0))
			w.StepCalendar(dawn)
		}
		w.beat("eu1")
		w.send(player, events.Online, on("eu1"))
		w.start(player, "t")
		w.start(player, "wait")
		parts = append(parts, func(visit record.Visit) (err error) {
			w.store.keys.Scan(func(key string, value []byte) bool { err = visit(key, value); return err == nil })
			return err
		})
	}
	require.ErrorIs(t, record.Merge(parts)(func(string, []byte) error { return nil }), record.ErrClocksDiffer)

	parts, err := record.Align(parts)
	require.NoError(t, err)
	whole := &store{}
	require.NoError(t, record.Merge(parts)(func(key string, value []byte) error {
		whole.keys.Set(key, value)
		return nil
	}))
	w := newWorld(t, invoker.Config{}, whole, defs)
	expect(t, w.pass(time.Hour-1))
	expect(t, w.pass(1), finished("wait", "success"), finished("wait", "success"))
	w.beat("eu1")
	expect(t, w.pass(20*time.Second-1))
	expect(t, w.pass(1), finished("t", "failure"), finished("t", "failure"))
}
