package invoker_test

import (
	"bytes"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

func TestRestoreRewindsProgressButNotTimeOrIDs(t *testing.T) {
	w := embedded(t, nodes.Tree("t", nodes.Wait("hour", time.Hour), nodes.Emit("pay", events.RewardGrant, nil)))
	w.start(ann, "t")
	w.pass(20 * time.Minute)
	saved := w.snapshot()
	w.pass(5 * time.Hour)

	now := w.Now()
	require.NoError(t, w.Restore(saved))
	require.Equal(t, now, w.Now())
	expect(t, w.pass(40*time.Minute-1))
	expect(t, w.pass(1), events.RewardGrant, finished("t", "success"))
	first, again := w.sent[0], w.sent[2]
	require.NotEqual(t, first.ID, again.ID)
	require.Equal(t, []string{"player.ann/t/pay/1", "player.ann/t/pay/1"}, []string{first.Key, again.Key})
}

func TestDamagedSnapshotIsRefusedAndChangesNothing(t *testing.T) {
	w := embedded(t, nodes.Tree("t", nodes.Wait("hour", time.Hour)))
	w.start(ann, "t")
	saved := w.snapshot()
	w.start(bob, "t")
	before := w.snapshot()
	for i := range saved {
		altered := bytes.Clone(saved)
		altered[i] ^= 0x10
		require.ErrorIs(t, w.Restore(altered), record.ErrBadArchive)
		require.ErrorIs(t, w.Restore(saved[:i]), record.ErrBadArchive)
	}
	require.Equal(t, before, w.snapshot())
}

func TestSaveThatDoesNotFitIsSetAsideAndComesBack(t *testing.T) {
	hunt := nodes.Await("hunt", "kill", nodes.Times(2))
	original := nodes.Tree("t", nodes.WaitBetween("roll", 1, 2), hunt, say("paid")).Version(2)
	other := nodes.Tree("other", nodes.Await("on", "go"))
	for reason, patched := range map[string]nodes.Definition{
		"no tree has this name": nodes.Tree("renamed", hunt),
		"saved by version 2":    original.Version(1),
		"no longer a node":      nodes.Tree("t", say("paid")).Version(3),
		"was saved as await":    nodes.Tree("t", nodes.Wait("hunt", time.Second)).Version(3),
	} {
		t.Run(reason, func(t *testing.T) {
			var logged strings.Builder
			cfg := invoker.Config{Logger: slog.New(slog.NewTextHandler(&logged, nil))}
			w := newWorld(t, cfg, &store{}, []nodes.Definition{original, other})
			w.start(ann, "t")
			w.pass(time.Second)
			w.send(ann, "kill", "")
			before := savedTree(t, w, "t")

			w.restart(patched, other)
			expect(t, w.send(ann, "kill", ""))
			require.Contains(t, logged.String(), reason)
			require.NotContains(t, w.start(ann, "t"), "paid")
			require.Equal(t, []invoker.TreeState{
				{Tree: "t", Version: 2, Active: []string{"hunt"}, Listening: []string{}, SetAside: true},
			}, w.state(ann).Trees)
			w.start(ann, "other")
			expect(t, w.send(ann, "go", ""), finished("other", "success"))
			require.Equal(t, before, savedTree(t, w, "t"))

			w.restart(original, other)
			expect(t, w.pass(0), "paid", finished("t", "success"))
		})
	}
}

// savedTree returns the encoding of one of ann's trees in the store, less the events that it keeps.
func savedTree(t *testing.T, w *driver, name string) []byte {
	t.Helper()
	data, _ := w.store.keys.Get(record.OwnerKey(ann))
	o, err := record.DecodeOwner(data)
	require.NoError(t, err)
	trees := slices.DeleteFunc(o.Trees, func(tree record.Tree) bool { return tree.Name != name })
	require.Len(t, trees, 1)
	trees[0].Kept = nil
	return record.EncodeOwner(&record.Owner{Trees: trees})
}

func TestSaveFollowsItsNodeThroughAnEdit(t *testing.T) {
	hunt := nodes.Await("hunt", "kill", nodes.Times(2))
	w := hosted(t, nodes.Tree("t", hunt))
	w.start(ann, "t")
	w.send(ann, "kill", "")
	w.restart(nodes.Tree("t", say("inserted"), nodes.Selector(nodes.Sequence(hunt, say("added")))))
	expect(t, w.send(ann, "kill", ""), "added", finished("t", "success"))
}
