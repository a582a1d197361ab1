package host_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker/host"
)

func (r *rig) copyData() string {
	dir := r.TempDir()
	require.NoError(r, os.CopyFS(dir, os.DirFS(r.cfg.Data)))
	return dir
}

// startAndDieUnpublished leaves what a kill at the ready line does: the start's first commit
// is on disk, and the command stream has none of its commands. The stream is full meanwhile.
func (r *rig) startAndDieUnpublished() {
	r.cfg.Streams.MaxCommandBytes = 1
	if s, err := r.js.Stream(r.Context(), world.CommandStream()); err == nil {
		r.cfg.Streams.MaxCommandBytes = max(1, int64(s.CachedInfo().State.Bytes))
	}
	r.start().stop()
	r.cfg.Streams.MaxCommandBytes, r.cfg.AcceptLoss = 0, false
}

func TestAKillBeforeTheFirstCommandOfATakeoverLosesNothing(t *testing.T) {
	t.Parallel()
	restore := func(r *rig, backup, data string) {
		r.cfg.Data = data
		_, err := host.Restore(r.Context(), backup, data, nil)
		require.NoError(r, err)
	}
	for name, c := range map[string]struct {
		slip    func(r *rig, backup, older string)
		told    string
		rewards int
	}{
		"restore into a new folder": {func(r *rig, backup, _ string) { restore(r, backup, r.TempDir()) }, "world.loaded", 2},
		"restore into an older one": {restore, "world.loaded", 2},
		"older store":               {func(r *rig, _, older string) { r.cfg.Data, r.cfg.AcceptLoss = older, true }, "world.loss_accepted", 2},
		"empty store":               {func(r *rig, _, _ string) { r.cfg.Data, r.cfg.AcceptLoss = r.TempDir(), true }, "world.loss_accepted", 2},
		"new command stream": {func(r *rig, _, _ string) {
			require.NoError(r, r.js.DeleteStream(r.Context(), world.CommandStream()))
			r.cfg.AcceptLoss = true
		}, "world.loss_accepted", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t).start()
			backup := r.save("empty")
			r.stop()
			older := r.copyData()
			r.start().hunt("player.1")
			r.settle()
			r.stop()

			c.slip(r, backup, older)
			r.startAndDieUnpublished()
			require.Zero(t, r.count(c.told))
			r.hunt("player.2")
			r.start()
			assert.Len(t, r.sent("reward.grant"), c.rewards)
			assert.Len(t, r.sent(c.told), 1)
		})
	}
}

func TestATakeoverIsRefusedIfTheFormerStoreHasPlayedOn(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.hunt("player.1")
	r.settle()
	r.stop()
	former, successor := r.cfg.Data, t.TempDir()
	r.cfg.Data, r.cfg.AcceptLoss = successor, true
	r.startAndDieUnpublished()

	r.cfg.Data = former
	r.start().hunt("player.2")
	r.settle()
	r.stop()
	r.cfg.Data = successor
	require.ErrorContains(t, r.tryStart(), "written by another store")
}

func TestACopyBesideTheOriginalIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.stop()
	newcomer := *r
	newcomer.cfg.Data = r.copyData()
	r.start()
	for _, newcomer.cfg.AcceptLoss = range []bool{false, true} {
		require.ErrorContains(t, newcomer.tryStart(), `another process is serving the world "game"`)
	}
	newcomer.cfg.Data, newcomer.cfg.Partitions = t.TempDir(), 2
	require.ErrorContains(t, newcomer.tryStart(), "another process is serving", "as the first of a cluster")
	r.hunt("player.1")
	assert.Len(t, r.sent("reward.grant"), 1)
}

func TestTheAutomaticSaveThatIsLoadedStays(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.save("first")
	oldest := r.load("first").Name
	for range 4 {
		r.load("first")
	}
	r.load(oldest)
	require.FileExists(t, r.savePath(oldest))

	r.stop()
	_, err := host.Restore(t.Context(), r.savePath(oldest), r.cfg.Data, nil)
	require.NoError(t, err)
	require.FileExists(t, r.savePath(oldest))

	r.start().load("first")
	assert.NoFileExists(t, r.savePath(oldest))
}

// A copy of the folder at each stage is what a kill there would leave.
func TestAKilledRestoreIsNeverServedAsAnEmptyWorld(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.send("player.1", "tree.start", `{"tree":"wolf_hunt"}`)
	want, backup := r.state("player.1"), r.save("nightly")
	r.stop()
	damaged := r.copyData()
	require.NoError(t, os.Truncate(filepath.Join(damaged, "records.db"), 100))

	var killed []string
	for _, r.cfg.Data = range []string{t.TempDir(), damaged} {
		_, err := host.Restore(t.Context(), backup, r.cfg.Data, func(string, int) { killed = append(killed, r.copyData()) })
		require.NoError(t, err)
	}
	require.Len(t, killed, 4, "checking and reading, in each folder")
	for _, r.cfg.Data = range killed {
		require.Regexp(t, "a restore into .* did not finish|damaged", r.tryStart())
		_, err := host.Restore(t.Context(), "no such backup", r.cfg.Data, nil)
		require.Error(t, err)
		require.Error(t, r.tryStart())

		_, err = host.Restore(t.Context(), backup, r.cfg.Data, nil)
		require.NoError(t, err)
		assert.JSONEq(t, want, r.start().state("player.1"))
		r.stop()
	}
}

func TestAKilledRestoreIsNeverServedAsAnEmptyCluster(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.send("player.1", "tree.start", `{"tree":"wolf_hunt"}`)
	want, backup := r.state("player.1"), r.save("nightly")

	r = newRig(t)
	r.cfg.Partitions = 2
	ctx, cutOff := context.WithCancel(t.Context())
	restore := host.ClusterRestore{NATS: r.cfg.NATS, Partitions: 2, Backup: backup, Progress: func(string, int) { cutOff() }}
	require.Error(t, restore.Run(ctx))
	require.ErrorContains(t, r.tryStart(), "has not finished")
	require.NoError(t, restore.Run(t.Context()))
	assert.JSONEq(t, want, r.start().state("player.1"))

	r = newRig(t)
	r.cfg.Partitions = 2
	require.Error(t, host.ClusterRestore{NATS: r.cfg.NATS, Partitions: 2, Backup: "no such backup"}.Run(t.Context()))
	require.NoError(t, r.tryStart(), "a refused restore changes nothing")
}

func TestASilentListenerDoesNotKeepTheWorldDown(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	_, err := r.conn.SubscribeSync(world.AdminSubject(">"))
	require.NoError(t, err)
	require.NoError(t, r.conn.Flush())
	require.NoError(t, r.tryStart())
}
