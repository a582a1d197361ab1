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
	var worlds []*driver
	for _, player := range []events.Owner{ann, bob} {
		w := hosted(t, defs...)
		if player == bob {
			w.SetTime(dawn.AddDate(1, 0, 0))
			w.core.StepCalendar(dawn)
		}
		w.beat("eu1")
		w.send(player, events.Online, on("eu1"))
		w.start(player, "t")
		w.start(player, "wait")
		worlds = append(worlds, w)
	}
	w := newWorld(t, invoker.Config{}, alignedSave(t, worlds), defs)
	expect(t, w.pass(time.Hour-1))
	expect(t, w.pass(1), finished("wait", "success"), finished("wait", "success"))
	w.beat("eu1")
	expect(t, w.pass(20*time.Second-1))
	expect(t, w.pass(1), finished("t", "failure"), finished("t", "failure"))
}

// The step silences the server in one partition only, so their clocks for it differ too.
func TestASaveOfPartitionsWhoseClocksDifferKeepsPlayTime(t *testing.T) {
	defs := []nodes.Definition{limited(50 * time.Second)}
	for _, stepped := range []events.Owner{ann, bob} {
		var worlds []*driver
		for _, player := range []events.Owner{ann, bob} {
			w := hosted(t, defs...)
			w.beat("eu1")
			if player == stepped {
				w.SetTime(dawn.AddDate(1, 0, 0))
				w.core.StepCalendar(dawn)
			}
			w.send(player, events.Online, on("eu1"))
			w.start(player, "t")
			worlds = append(worlds, w)
		}
		w := newWorld(t, invoker.Config{}, alignedSave(t, worlds), defs)
		w.fromServer(events.ServerHeartbeat, `{"server":"eu1","ttl":60}`)
		expect(t, w.pass(50*time.Second-1))
		expect(t, w.pass(1), finished("t", "failure"), finished("t", "failure"))
	}
}

func alignedSave(t *testing.T, partitions []*driver) *store {
	var parts []record.Walk
	for _, w := range partitions {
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
	return whole
}
