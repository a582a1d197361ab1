//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

const players = 2000

// underFaults runs a test for one seed and a few crashes, or with -faults for
// more of both. A seed fixes the events and the delays, but not the scheduler.
func underFaults(t *testing.T, test func(t *testing.T, random *rand.Rand, crashes int)) {
	t.Parallel()
	seeds, crashes := uint64(1), 5
	if *faults {
		seeds, crashes = 3, 20
	}
	for n := range seeds {
		t.Run(fmt.Sprint("seed=", *seed+n), func(t *testing.T) { test(t, rand.New(rand.NewPCG(*seed+n, 0)), crashes) })
	}
}

func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit)))
}

// sendThroughCrashes sends most of each part, and kills the victim while the rest
// is on its way. Like a game, it then sends again what was not acknowledged.
func sendThroughCrashes(random *rand.Rand, nats *testServer, parts [][]events.Event, victim func() *testServer) {
	var unsure []events.Event
	for _, part := range parts {
		calm := len(part) - min(len(part), 1000)
		nats.Send(slices.Concat(unsure, part[:calm])...)

		server, dead := victim(), make(chan struct{})
		time.AfterFunc(upTo(random, 15*time.Millisecond), func() { server.Kill(); close(dead) })
		acknowledged, _ := nats.TrySend(part[calm:]) // it fails if NATS is the one to die
		unsure = part[calm+acknowledged:]
		<-dead

		if random.IntN(2) == 0 {
			recovering := server.Launch()
			<-time.After(upTo(random, 80*time.Millisecond))
			recovering.Kill()
		}
		server.Start()
	}
	nats.Send(unsure...)
}

func TestKilledAtRandom(t *testing.T) {
	underFaults(t, func(t *testing.T, random *rand.Rand, crashes int) {
		server := newOrchestrator(t).Start()
		sendThroughCrashes(random, server, cut(random, crowd(random, players), crashes), func() *testServer { return server })
		server.Settle(0)
		requireEachPaidOnce(t, players, server.Commands())
	})
}

func TestOwnNATSKilledToo(t *testing.T) {
	underFaults(t, func(t *testing.T, random *rand.Rand, crashes int) {
		nats := newNATS(t).Start()
		server := newOrchestratorOn(t, nats.NATS).Start()
		// NATS dies last, so the orchestrator has to finish by reconnecting.
		left := crashes
		sendThroughCrashes(random, nats, cut(random, crowd(random, players), crashes), func() *testServer {
			if left--; left%2 == 0 {
				return nats
			}
			return server
		})
		nats.Settle(0)
		requireEachPaidOnce(t, players, nats.Commands())
	})
}

func TestOutageOutlastsDedupeWindow(t *testing.T) {
	const window = time.Second
	underFaults(t, func(t *testing.T, random *rand.Rand, crashes int) {
		server := newOrchestrator(t, "--dedupe-window", window.String()).Start()
		for _, part := range cut(random, crowd(random, players), crashes/2) {
			// The game has its acks, since a retry this late would be a new
			// event. The orchestrator is still at work on the last of them.
			server.Send(part...)
			server.Kill()
			<-time.After(window + window/4)
			server.Start()
		}
		server.Settle(0)
		requireEachPaidOnce(t, players, server.Commands())
	})
}

func TestPowerLoss(t *testing.T) {
	t.Parallel()
	for name, lost := range map[string]string{
		"both streams": "", "events": events.DefaultWorld.EventStream(), "commands": events.DefaultWorld.CommandStream(),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const players = 300
			random := rand.New(rand.NewPCG(*seed, 0))
			parts := cut(random, crowd(random, players), 3)
			server := newOrchestrator(t).Start()
			server.Send(parts[0]...)
			server.Settle(0)
			synced := len(server.Commands())
			server.Kill()
			loseUnsynced := snapshotDir(t, filepath.Join(server.Dir, "streams", "jetstream", "$G", "streams", lost))

			server.Start().Send(parts[1]...)
			server.Settle(0)
			committed := server.Commands()
			require.Greater(t, len(committed), synced)
			server.Kill()
			loseUnsynced()

			server.Start().Settle(0)
			server.Says("stream lost")
			require.Equal(t, committed, server.Commands())

			// What was counted and lost is remembered through another crash.
			server.Restart()
			server.Send(slices.Concat(parts[1:]...)...)
			server.Settle(0)
			requireEachPaidOnce(t, players, server.Commands())
		})
	}
}

func TestKilledAroundPublishingTheReward(t *testing.T) {
	t.Parallel()
	nats := newNATS(t).Start()
	// A command stream with no room holds the committed reward in the outbox.
	server := newOrchestratorOn(t, nats.NATS).Start("--max-command-bytes=1")
	nats.Send(hunt("player.1")...)
	nats.Settle(2)
	server.Kill()
	require.Empty(t, nats.Commands())
	forgetPublishing := snapshotDir(t, server.Dir)

	server.Start().Settle(0)
	published := nats.Commands()
	require.Equal(t, []string{reward, finished}, names(published), "killed after the commit, before publishing")

	server.Kill()
	forgetPublishing()
	server.Start().Settle(0)
	require.Equal(t, published, nats.Commands(), "killed after publishing, before noting it")
}

func TestKilledHoldingUnacknowledgedEvents(t *testing.T) {
	t.Parallel()
	nats := newNATS(t).Start()
	server := newOrchestratorOn(t, nats.NATS).Start()
	nats.Send(exactHunt("player.spared")...)
	nats.Settle(0)
	spared := nats.Commands()

	// NATS delivers to a frozen process, which can commit none of it.
	require.NoError(t, server.Signal(syscall.SIGSTOP))
	var status syscall.WaitStatus
	_, err := syscall.Wait4(server.PID(), &status, syscall.WUNTRACED, nil)
	require.NoError(t, err)
	nats.Send(exactHunt("player.struck")...)
	server.Kill()
	require.Equal(t, spared, nats.Commands())

	server.Start().Settle(0)
	requireEachPaidOnce(t, 2, nats.Commands())
}
