//go:build unix

package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/child"
	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/gameserver"
	"github.com/throughline-engine/throughline/events"
)

const anyPort = "127.0.0.1:0"

// A testServer is an orchestrator or a NATS server, with a folder that outlives its
// processes.
type testServer struct {
	// process and Addresses are those of the latest start.
	*process
	child.Addresses
	Dir string
	// Env is added to the environment of later starts.
	Env []string

	t    testing.TB
	role string
	args func() []string
}

// newOrchestrator prepares serve with embedded NATS on a free port, a new one
// at each start.
func newOrchestrator(t testing.TB, flags ...string) *testServer {
	return newServe(t, append([]string{"--listen", anyPort}, flags...))
}

// newOrchestratorOn prepares serve with the NATS server at url.
func newOrchestratorOn(t testing.TB, url string, flags ...string) *testServer {
	return newServe(t, append([]string{"--nats", url}, flags...))
}

func newServe(t testing.TB, flags []string) *testServer {
	s := &testServer{t: t, role: orchestratorRole, Dir: t.TempDir()}
	s.args = func() []string { return append([]string{"serve", "--data", s.Dir, "--http", anyPort}, flags...) }
	return s
}

// newNATS prepares a NATS server. It comes back on the port of its first start,
// so that clients can reconnect.
func newNATS(t testing.TB) *testServer {
	s := &testServer{t: t, role: natsRole, Dir: t.TempDir()}
	s.args = func() []string {
		if listen, ok := strings.CutPrefix(s.NATS, "nats://"); ok {
			return []string{s.Dir, listen}
		}
		return []string{s.Dir, anyPort}
	}
	return s
}

// Launch starts a process and does not wait. The flags hold for it alone, and
// override the testServer's.
func (s *testServer) Launch(flags ...string) *process {
	s.t.Helper()
	return launchRole(s.t, s.role, s.Env, slices.Concat(s.args(), flags))
}

// Start is Launch, and waits until the server is ready.
func (s *testServer) Start(flags ...string) *testServer {
	s.t.Helper()
	s.process = s.Launch(flags...)
	if *natsBinary != "" && s.role != orchestratorRole {
		s.NATS = s.natsBinaryURL()
		return s
	}
	var err error
	s.Addresses, err = s.Ready(withTimeout(s.t))
	require.NoError(s.t, err)
	return s
}

// Restart kills the server with SIGKILL and starts it again.
func (s *testServer) Restart() {
	s.t.Helper()
	s.Kill()
	s.Start()
}

// snapshotDir copies a folder that no process is using, and returns a function
// that puts it back as it was.
func snapshotDir(t testing.TB, dir string) (rollBack func()) {
	t.Helper()
	saved := filepath.Join(t.TempDir(), "snapshot")
	require.NoError(t, os.CopyFS(saved, os.DirFS(dir)))
	return func() {
		t.Helper()
		require.NoError(t, os.RemoveAll(dir))
		require.NoError(t, os.CopyFS(dir, os.DirFS(saved)))
	}
}

// busyPort listens on a free loopback port until it is closed or the test ends.
func busyPort(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", anyPort)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() }) // the test may have closed it
	return listener
}

// ackWindow is how many events are sent before waiting for their acks.
const ackWindow = 500

// The methods below play the game server. Each makes its own connection,
// so they work across restarts.

// TrySend publishes events in order until the server dies, and returns how many of
// the first were acknowledged. Some of the rest may be in the stream too.
func (s *testServer) TrySend(all []events.Event) (acknowledged int, err error) {
	p, err := gameserver.Dial(s.NATS)
	if err != nil {
		return 0, err
	}
	defer p.Close()
	closed, ctx := p.StatusChanged(nats.CLOSED), withTimeout(s.t)
	for acknowledged < len(all) {
		var acks []jetstream.PubAckFuture
		for _, e := range all[acknowledged:min(acknowledged+ackWindow, len(all))] {
			// A retry would come after later events.
			ack, err := p.JS.PublishAsync(subjectOf(e), []byte(e.Data),
				jetstream.WithMsgID(e.ID), jetstream.WithRetryAttempts(0))
			if err != nil {
				return acknowledged, err
			}
			acks = append(acks, ack)
		}
		for _, ack := range acks {
			select {
			case <-ack.Ok():
				acknowledged++
			case err := <-ack.Err():
				return acknowledged, err
			case <-closed:
				return acknowledged, nats.ErrConnectionClosed
			case <-ctx.Done():
				return acknowledged, fmt.Errorf("wait for ack: %w", ctx.Err())
			}
		}
	}
	return acknowledged, nil
}

// subjectOf returns where a game publishes an event.
func subjectOf(e events.Event) string {
	if e.Broadcast {
		return events.DefaultWorld.BroadcastSubject(e.Name)
	}
	return events.DefaultWorld.EventSubject(e.Owner, e.Name)
}

// Send publishes events in order, and requires that the stream takes them all.
func (s *testServer) Send(all ...events.Event) {
	s.t.Helper()
	_, err := s.TrySend(all)
	require.NoError(s.t, err)
}

// Settle waits until every event is committed, and all commands but the given
// number are published.
func (s *testServer) Settle(unsent uint64) {
	s.t.Helper()
	require.NoError(s.t, dial(s.t, s.NATS).Settle(withTimeout(s.t), unsent))
}

// Commands returns all that the command stream now holds, repeats included.
func (s *testServer) Commands() []events.Command {
	s.t.Helper()
	commands, err := dial(s.t, s.NATS).Commands(withTimeout(s.t))
	require.NoError(s.t, err)
	return commands
}

func dial(t testing.TB, url string) *gameserver.Connection {
	t.Helper()
	p, err := gameserver.Dial(url)
	require.NoError(t, err)
	t.Cleanup(p.Close)
	return p
}

// SendAdmin sends an admin request, and returns once NATS has it, without its answer.
func (s *testServer) SendAdmin(command, body string) {
	s.t.Helper()
	conn := dial(s.t, s.NATS).Conn
	require.NoError(s.t, conn.PublishRequest(events.DefaultWorld.AdminSubject(command), conn.NewInbox(), []byte(body)))
	require.NoError(s.t, conn.Flush())
}

// Run runs a command against the server, and returns its standard output.
func (s *testServer) Run(args ...string) string {
	s.t.Helper()
	return run(s.t, append(args, "--nats", s.NATS)...)
}
