//go:build unix

package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

const gaveUp = "gave up a partition"

func faultyFleet(t *testing.T) *fleet {
	if !*faults {
		t.Skip("a long fault test: run it with -faults")
	}
	return replicatedFleet(t)
}

// replicatedFleet has the manual's three NATS servers.
func replicatedFleet(t *testing.T) *fleet {
	f := &fleet{T: t, natsCluster: startCluster(t, clusterConfig)}
	return f.at(f.URL)
}

// handovers counts the partitions that some processes have given up so far.
func handovers(processes []*testServer) (n int) {
	for _, s := range processes {
		n += strings.Count(s.Stderr(), gaveUp)
	}
	return n
}

func TestClusterLosesMachinesWithTheirDisks(t *testing.T) {
	f := faultyFleet(t)
	f.grow()
	finish := f.play()
	// Each in turn, so that in the end no disk is left from the start.
	for i, victim := range f.processes {
		survivors := []*testServer{f.processes[(i+1)%3], f.processes[(i+2)%3]}
		before := handovers(survivors)
		victim.Kill()
		require.NoError(t, os.RemoveAll(victim.Dir))
		f.awaitShares(survivors...)
		require.Equal(t, before, handovers(survivors), "the other partitions stay where they are")
		victim.Start()
		f.awaitShares(f.processes...)
	}
	finish()
	f.audit()

	for _, s := range f.processes {
		s.Kill()
		require.NoError(t, os.RemoveAll(s.Dir))
	}
	f.grow()
	f.play()()
	f.audit()
}

func TestClusterShutsOutAPausedProcess(t *testing.T) {
	f := faultyFleet(t)
	f.grow()
	finish := f.play()
	sleeper := f.processes[0]
	for range 2 {
		before := handovers(f.processes[:1])
		require.NoError(t, sleeper.Signal(syscall.SIGSTOP))
		f.awaitShares(f.processes[1:]...)
		f.awaitWaves(2)
		// These are waiting for the sleeper when it wakes, and it must not answer from what it knew.
		answers, err := f.operator.SubscribeSync(f.operator.NewInbox())
		require.NoError(t, err)
		for _, owner := range oneInEach() {
			require.NoError(t, f.operator.PublishRequest(events.DefaultWorld.QuerySubject(owner, "state"), answers.Subject, nil))
			_, err := answers.NextMsg(waitLimit)
			require.NoError(t, err)
		}
		require.NoError(t, sleeper.Signal(syscall.SIGCONT))
		require.Eventually(t, func() bool { return handovers(f.processes[:1]) >= before+partitions/3 }, waitLimit, pollEvery)
		f.awaitShares(f.processes...)
		more, _, err := answers.Pending()
		require.NoError(t, err)
		require.Zero(t, more, "second answers")
	}
	finish()
	f.audit()
}

func TestClusterLosesItsNATSLeaders(t *testing.T) {
	f := faultyFleet(t)
	f.grow()
	finish := f.play()
	for i, stream := range []string{"GAME_LOG", events.DefaultWorld.EventStream(), events.DefaultWorld.CommandStream(), "KV_GAME_LEASES"} {
		leader := f.Leader(stream)
		leader.Kill()
		if i == 0 {
			require.NoError(t, os.RemoveAll(leader.Dir))
		}
		f.awaitWaves(4)
		f.awaitCommitted()
		leader.Start()
		f.awaitReplicas()
	}
	finish()
	f.audit()
}

// A machine that dies closes no connection.
func TestClusterGoesOnWithoutANATSLeaderThatFallsSilent(t *testing.T) {
	f := faultyFleet(t)
	f.grow()
	finish := f.play()
	leader := f.Leader("GAME_LOG")
	require.NoError(t, leader.Signal(syscall.SIGSTOP))
	f.awaitWaves(4)
	f.awaitCommitted()
	require.NoError(t, leader.Signal(syscall.SIGCONT))
	f.awaitReplicas()
	finish()
	f.audit()
}

func TestClusterGoesOnWithoutAProcessThatIsCutOff(t *testing.T) {
	f := faultyFleet(t)
	link := newLink(t, f.Peers[0])
	castaway := f.add(withLogin(link.URL, "orchestrator"), partitions)
	f.grow()
	finish := f.play()
	before := handovers(f.processes[:1])
	reconnect := link.Cut()
	defer reconnect()
	f.awaitShares(f.processes[1:]...)
	f.awaitWaves(4)
	f.awaitCommitted()
	// All that it tried to commit and publish meanwhile now reaches NATS.
	reconnect()
	require.Eventually(t, func() bool { return strings.Count(castaway.Stderr(), gaveUp) >= before+partitions/3 }, waitLimit, pollEvery)
	f.awaitShares(f.processes...)
	finish()
	f.audit()
}

func TestClusterRestartsInTurn(t *testing.T) {
	f := faultyFleet(t)
	f.grow()
	finish := f.play()
	for _, s := range f.processes {
		s.Stop(syscall.SIGTERM)
		s.Start()
		f.awaitShares(f.processes...)
	}
	finish()
	f.audit()
}
