package host_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each case pays player.1, stops, breaks something, and must be refused. Once
// the loss is accepted, play goes on and player.1 is not paid again.
func TestAMismatchStopsStartUpUntilAccepted(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		damage  func(r *rig, earlier string)
		cause   string
		rewards int
	}{
		"empty store": {
			func(r *rig, _ string) { r.cfg.Data = r.TempDir() },
			"GAME_COMMANDS was written by another store", 2,
		},
		"older store": {
			func(r *rig, earlier string) { r.cfg.Data = earlier },
			"the store is older than GAME_COMMANDS", 2,
		},
		"events gone unread": {
			func(r *rig, _ string) {
				r.send("player.9", "kill", "")
				require.NoError(r, r.stream(world.EventStream()).Purge(r.Context()))
			},
			"events 14 to 14 are gone unread", 2,
		},
		"foreign event stream": {
			func(r *rig, _ string) { require.NoError(r, r.js.DeleteStream(r.Context(), world.EventStream())) },
			"GAME_EVENTS is not the stream", 2,
		},
		"foreign command stream": {
			func(r *rig, _ string) { require.NoError(r, r.js.DeleteStream(r.Context(), world.CommandStream())) },
			"GAME_COMMANDS is not the stream", 1,
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t).start()
			r.stop()
			earlier := t.TempDir()
			require.NoError(t, os.CopyFS(earlier, os.DirFS(r.cfg.Data)))
			r.start().hunt("player.1")
			r.settle()
			r.stop()

			c.damage(r, earlier)
			err := r.tryStart()
			require.ErrorContains(t, err, c.cause)
			require.ErrorContains(t, err, "--accept-loss")

			r.cfg.AcceptLoss = true
			r.start().settle()
			r.stop()
			r.cfg.AcceptLoss = false
			r.start().hunt("player.2")
			r.settle()
			assert.Equal(t, c.rewards, r.count("reward.grant"))
			assert.Equal(t, 1, r.count("world.loss_accepted"))
		})
	}
}
