//go:build unix

package main

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

func TestKilledAtTheReadyLineOfATakeover(t *testing.T) {
	underFaults(t, func(t *testing.T, random *rand.Rand, crashes int) {
		nats := newNATS(t).Start()
		server := newOrchestratorOn(t, nats.NATS).Start()
		backup := filepath.Join(t.TempDir(), "backup")
		server.Run("backup", backup)
		nats.Send(hunt("player.first")...)
		nats.Settle(0)
		want := []string{reward, finished}
		for range crashes {
			server.Kill()
			require.NoError(t, os.RemoveAll(server.Dir))
			if random.IntN(2) == 0 {
				run(t, "restore", backup, "--data", server.Dir)
				server.Start().Kill()
				want = append(want, "world.loaded", reward, finished)
			} else {
				server.Start("--accept-loss").Kill()
				want = append(want, "world.loss_accepted", reward, finished)
			}
			nats.Send(hunt(events.Owner("player." + strconv.Itoa(len(want))))...)
			server.Start().Settle(0)
			require.Equal(t, want, names(nats.Commands()))
		}
	})
}

func TestRestoreKilledAtRandom(t *testing.T) {
	underFaults(t, func(t *testing.T, random *rand.Rand, crashes int) {
		old := newOrchestrator(t).Start()
		old.Send(slices.Concat(crowd(random, 300), []events.Event{begin("player.last", "tutorial")})...)
		old.Settle(0)
		backup := filepath.Join(t.TempDir(), "backup")
		old.Run("backup", backup)
		for range crashes {
			server := newOrchestrator(t)
			server.Dir = filepath.Join(server.Dir, "new")
			restore := launch(t, nil, "restore", backup, "--data", server.Dir)
			require.Eventually(t, func() bool {
				begun, _ := os.ReadDir(server.Dir) // it may not be there yet
				return len(begun) > 0
			}, waitLimit, 100*time.Microsecond)
			<-time.After(upTo(random, 20*time.Millisecond))
			restore.Kill()

			serve := server.Launch()
			if at, err := serve.Ready(t.Context()); err == nil {
				require.Contains(t, run(t, "inspect", "player.last", "--nats", at.NATS), "tutorial")
				serve.Kill()
			} else {
				serve.Fails("did not finish")
			}
		}
	})
}

func TestABackupOfAnotherWorldGetsAWarning(t *testing.T) {
	t.Parallel()
	const warning = `saved from the world "beta", and now replaces the world "game"`
	beta := newOrchestrator(t, "--world=beta").Start()
	backup := filepath.Join(t.TempDir(), "backup")
	beta.Run("backup", backup, "--world=beta")
	beta.Stop(syscall.SIGTERM)
	restore := func(file string, flags ...string) string {
		p := launch(t, nil, append([]string{"restore", file}, flags...)...)
		require.Zero(t, p.Exit(), p.Stderr())
		return p.Stderr()
	}
	assert.NotContains(t, restore(backup, "--data", beta.Dir), "warning", "the store knows its world")
	assert.NotContains(t, restore(backup, "--data", t.TempDir(), "--world=beta"), "warning")
	assert.Contains(t, restore(backup, "--partitions=2", "--nats", newNATS(t).Start().NATS), warning)

	game := newOrchestrator(t)
	assert.Contains(t, restore(backup, "--data", game.Dir), warning)
	game.Start().Says(`beta`)
	game.Run("backup", backup)
	assert.NotContains(t, restore(backup, "--data", t.TempDir()), "warning", "it is now a backup of this world")
}
