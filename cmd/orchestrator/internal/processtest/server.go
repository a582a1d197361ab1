package processtest

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/child"
)

const anyPort = "127.0.0.1:0"

// A Server is an orchestrator or a NATS server, with a folder that outlives its
// processes.
type Server struct {
	// Process and Addresses are those of the latest start.
	*Process
	child.Addresses
	Dir string
	// Env is added to the environment of later starts.
	Env []string

	t    testing.TB
	role string
	args func() []string
}

// NewOrchestrator prepares serve with embedded NATS on a free port, a new one
// at each start.
func NewOrchestrator(t testing.TB, flags ...string) *Server {
	return newOrchestrator(t, append([]string{"--listen", anyPort}, flags...))
}

// NewOrchestratorOn prepares serve with the NATS server at url.
func NewOrchestratorOn(t testing.TB, url string, flags ...string) *Server {
	return newOrchestrator(t, append([]string{"--nats", url}, flags...))
}

func newOrchestrator(t testing.TB, flags []string) *Server {
	s := &Server{t: t, role: orchestratorRole, Dir: t.TempDir()}
	s.args = func() []string { return append([]string{"serve", "--data", s.Dir, "--http", anyPort}, flags...) }
	return s
}

// NewNATS prepares a NATS server. It comes back on the port of its first start,
// so that clients can reconnect.
func NewNATS(t testing.TB) *Server {
	s := &Server{t: t, role: natsRole, Dir: t.TempDir()}
	s.args = func() []string {
		if listen, ok := strings.CutPrefix(s.NATS, "nats://"); ok {
			return []string{s.Dir, listen}
		}
		return []string{s.Dir, anyPort}
	}
	return s
}

// Launch starts a process and does not wait. The flags hold for it alone, and
// override the Server's.
func (s *Server) Launch(flags ...string) *Process {
	s.t.Helper()
	return launch(s.t, s.role, s.Env, slices.Concat(s.args(), flags))
}

// Start is Launch, and waits until the server is ready.
func (s *Server) Start(flags ...string) *Server {
	s.t.Helper()
	s.Process = s.Launch(flags...)
	var err error
	s.Addresses, err = s.Ready(withTimeout(s.t))
	require.NoError(s.t, err)
	return s
}

// Restart kills the server with SIGKILL and starts it again.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	s.Start()
}

// Snapshot copies a folder that no process is using, and returns a function
// that puts it back as it was.
func Snapshot(t testing.TB, dir string) (rollBack func()) {
	t.Helper()
	saved := filepath.Join(t.TempDir(), "snapshot")
	require.NoError(t, os.CopyFS(saved, os.DirFS(dir)))
	return func() {
		t.Helper()
		require.NoError(t, os.RemoveAll(dir))
		require.NoError(t, os.CopyFS(dir, os.DirFS(saved)))
	}
}

// BusyPort listens on a free loopback port until it is closed or the test ends.
func BusyPort(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", anyPort)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() }) // the test may have closed it
	return listener
}
