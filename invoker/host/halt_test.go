package host_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

const haltPlayers = 6

// newHaltRig starts a world in which each player rings some time after being wound.
func newHaltRig(t *testing.T, partitions int) *rig {
	r := newRig(t)
	r.cfg.Partitions = partitions
	r.cfg.Definitions = append(r.cfg.Definitions, nodes.Tree("alarm", nodes.Sequence(
		nodes.Wait("wait", 200*time.Millisecond), nodes.Emit("ring", "ring", nil))))
	r.start().settle()
	return r
}

func (r *rig) wind(group string) {
	for i := range haltPlayers {
		r.send(events.Owner(fmt.Sprint("player.", group, i)), "tree.start", `{"tree":"alarm"}`)
	}
}

func (r *rig) awaitRings(n int) {
	require.Eventually(r, func() bool { return r.count("ring") >= n }, patience, 20*time.Millisecond)
	r.settle()
	require.Equal(r, n, r.count("ring"))
}

func (r *rig) halt() uint64 {
	at, err := r.host.Halt(r.Context(), nil)
	require.NoError(r, err)
	return at
}

// backUp makes a save, and copies it to a file as the command line does.
func (r *rig) backUp() string {
	_, err := r.host.Save(r.Context(), "backup", nil)
	require.NoError(r, err)
	piece, err := admin.ReadSave.Send(r.Context(), admin.Client{Conn: r.conn, World: world, Timeout: patience}, admin.ReadSaveRequest{Name: "backup"})
	require.NoError(r, err)
	path := filepath.Join(r.TempDir(), "backup")
	require.NoError(r, os.WriteFile(path, piece.Data, 0o600))
	return path
}

// move restores a backup onto the same streams, starts it, and returns the restore's warnings.
func (r *rig) move(backup string, partitions int) (warnings []string) {
	r.stop()
	r.cfg.Data, r.cfg.Partitions = r.TempDir(), partitions
	if partitions == 0 {
		_, err := host.Restore(r.Context(), backup, r.cfg.Data, nil)
		require.NoError(r, err)
	} else {
		require.NoError(r, host.ClusterRestore{
			NATS: r.cfg.NATS, Partitions: partitions, Backup: backup, Replace: true,
			Warn: func(w string) { warnings = append(warnings, w) },
		}.Run(r.Context()))
	}
	r.start().settle()
	return warnings
}

func TestAHaltLastsUntilItIsLifted(t *testing.T) {
	t.Parallel()
	for _, partitions := range []int{0, 3} {
		t.Run(fmt.Sprint(partitions, " partitions"), func(t *testing.T) {
			t.Parallel()
			r := newHaltRig(t, partitions)
			r.wind("before")
			at := r.halt()
			rung := r.count("ring")
			r.wind("after")

			r.stop()
			r.start()
			require.Eventually(t, func() bool { return r.host.Status(t.Context()).Halted }, patience, 20*time.Millisecond)
			assert.Equal(t, at, r.halt(), "a second halt is the first")
			status := r.host.Status(t.Context())
			assert.Equal(t, host.Status{Halted: true, Cause: status.Cause, Cursor: at, Lag: status.Lag, Partitions: status.Partitions}, status)
			assert.Contains(t, r.ask(world.QuerySubject("player.before0", "state")), "alarm")
			assert.NotContains(t, r.ask(world.QuerySubject("player.after0", "state")), "alarm")

			_, migrate := r.host.Migrate(t.Context(), nil)
			_, repair := r.host.Repair(t.Context(), "player.before0", invoker.Repair{})
			refusals := []error{migrate, repair, r.host.Erase(t.Context(), "player.before0")}
			if r.backUp(); partitions == 0 {
				_, load := r.host.Load(t.Context(), "backup", nil)
				refusals = append(refusals, load)
			}
			for _, err := range refusals {
				var refusal *invoker.QueryError
				require.ErrorAs(t, err, &refusal)
				assert.Equal(t, "halted", refusal.Code)
			}
			assert.Equal(t, rung, r.count("ring"))

			require.NoError(t, r.host.Unhalt(t.Context()))
			r.awaitRings(2 * haltPlayers)
		})
	}
}

func TestAMoveRepeatsAndLosesNothing(t *testing.T) {
	t.Parallel()
	for _, move := range [][2]int{{0, 0}, {0, 2}, {3, 2}} {
		t.Run(fmt.Sprint(move[0], " to ", move[1], " partitions"), func(t *testing.T) {
			t.Parallel()
			r := newHaltRig(t, move[0])
			r.wind("before")
			r.halt()
			r.wind("after")
			r.halt()
			backup := r.backUp()
			assert.Empty(t, r.move(backup, move[1]))
			r.awaitRings(2 * haltPlayers)

			// The later events have been answered, so the same backup must not read them again.
			warnings := r.move(backup, move[1])
			assert.NotContains(t, r.ask(world.QuerySubject("player.after0", "state")), "alarm")
			if move[1] > 0 {
				require.Len(t, warnings, 1)
				assert.Contains(t, warnings[0], "are skipped")
			}
			require.NoError(t, persist.ReadArchive(r.backUp())(func(key string, _ []byte) error {
				assert.NotEqual(t, record.HaltPrefix, key[:1], "a world that plays keeps no halt")
				return nil
			}))
		})
	}
}
