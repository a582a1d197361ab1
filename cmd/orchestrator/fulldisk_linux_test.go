package main

import (
	"io"
	"net"
	"net/http"
	"testing"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// failWrites makes the kernel refuse a process's every write to a file, as on a full disk, until free is called.
func failWrites(t *testing.T, p *process) (free func()) {
	var was unix.Rlimit
	require.NoError(t, unix.Prlimit(p.PID(), unix.RLIMIT_FSIZE, nil, &was))
	require.NoError(t, unix.Prlimit(p.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Max: was.Max}, nil))
	return func() { _ = unix.Prlimit(p.PID(), unix.RLIMIT_FSIZE, &was, nil) } // The process may have exited.
}

// awaitProbe waits until the status line and the body of /readyz match a pattern.
func awaitProbe(t *testing.T, s *testServer, pattern string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		response, err := http.Get(s.HTTP + "/readyz")
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		assert.Regexp(t, pattern, response.Status+": "+string(body))
	}, waitLimit, pollEvery)
}

func TestAWriteThatFailsInTheEmbeddedServerStopsTheProcess(t *testing.T) {
	t.Parallel()
	server, story := newOrchestrator(t).Start(), hunt("player.1")
	last := story[len(story)-1:]
	server.Send(story[:len(story)-1]...)
	server.Settle(0)

	free := failWrites(t, server.process)
	_, err := server.TrySend(last)
	free()
	require.Error(t, err)
	assert.Positive(t, server.Exit())
	assert.Regexp(t, `(?m)^error: .*file too large`, server.Stderr())

	server.Start().Send(last...)
	server.Settle(0)
	assert.Equal(t, []string{reward, finished}, names(server.Commands()))
}

func TestAServerThatCannotWriteCommandsIsNotReadyUntilItIsRestarted(t *testing.T) {
	if !*faults {
		t.Skip("give -faults to wait for an ack that never comes")
	}
	t.Parallel()
	nats := newNATS(t).Start()
	server := newOrchestratorOn(t, nats.NATS).Start()
	server.Kill()
	nats.Send(hunt("player.1")...)

	free := failWrites(t, nats.process)
	server.Start()
	awaitProbe(t, server, "^503.*no command could be published")
	free()
	nats.Restart()
	server.Settle(0)
	awaitProbe(t, server, "^200")
	assert.Equal(t, []string{reward, finished}, names(server.Commands()))
}

// A server that finds itself out of space calls ShutdownJetStream, and keeps its clients.
func TestAServerWhoseJetStreamHasStoppedIsNotReadyUntilItIsRestarted(t *testing.T) {
	if !*faults {
		t.Skip("give -faults to wait for an answer that never comes")
	}
	t.Parallel()
	dir := t.TempDir()
	start := func(port int) *natsserver.Server {
		s, err := natsserver.NewServer(&natsserver.Options{Host: "127.0.0.1", Port: port, NoSigs: true, JetStream: true, StoreDir: dir})
		require.NoError(t, err)
		t.Cleanup(s.Shutdown)
		s.Start()
		require.True(t, s.ReadyForConnections(waitLimit))
		return s
	}
	nats := start(natsserver.RANDOM_PORT)
	port := nats.Addr().(*net.TCPAddr).Port
	server := newOrchestratorOn(t, nats.ClientURL()).Start()
	server.Send(hunt("player.1")...)
	server.Settle(0)

	require.NoError(t, nats.ShutdownJetStream())
	awaitProbe(t, server, "^503.*not reading events.*full disk")
	nats.Shutdown()
	nats.WaitForShutdown()
	start(port)
	awaitProbe(t, server, "^200")
	server.Send(hunt("player.2")...)
	server.Settle(0)
	assert.Equal(t, []string{reward, finished, reward, finished}, names(server.Commands()))
}
