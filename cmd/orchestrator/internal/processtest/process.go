package processtest

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/child"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
)

// Timeout bounds every wait. Only a failing test uses it up.
const Timeout = time.Minute

const (
	roleVariable     = "PROCESSTEST_ROLE"
	orchestratorRole = "orchestrator"
	natsRole         = "nats"
	peerRole         = "peer"
)

// Main runs the tests, or in a process that this package started, its role.
func Main(m *testing.M, orchestrator func()) {
	switch os.Getenv(roleVariable) {
	case orchestratorRole:
		orchestrator()
	case natsRole:
		serveNATS(os.Args[1], os.Args[2])
	case peerRole:
		servePeer(os.Args[1])
	default:
		m.Run()
	}
}

func serveNATS(dir, listen string) {
	server, err := natsbus.StartServer(natsbus.ServerConfig{World: events.DefaultWorld, Dir: dir, Listen: listen})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Printf("ready nats=%s http=off\n", server.URL())
	select {}
}

// A Process fails its test instead of returning errors.
type Process struct {
	*child.Process
	t testing.TB
}

// Launch starts the orchestrator's command line with added environment variables.
func Launch(t testing.TB, env []string, args ...string) *Process {
	t.Helper()
	return launch(t, orchestratorRole, env, args)
}

func launch(t testing.TB, role string, env, args []string) *Process {
	t.Helper()
	env = append([]string{roleVariable + "=" + role, "GORACE=atexit_sleep_ms=0"}, env...)
	p, err := child.Start(t.Context(), env, args...)
	require.NoError(t, err)
	t.Cleanup(func() {
		p.Kill()
		assert.NotContains(t, p.Stderr(), "DATA RACE")
		if t.Failed() && p.Stderr() != "" {
			t.Logf("%s %q said:\n%s", role, args, p.Stderr())
		}
	})
	return &Process{p, t}
}

// Run runs a command that must succeed, and returns its standard output.
func Run(t testing.TB, args ...string) string {
	t.Helper()
	p := Launch(t, nil, args...)
	require.Zero(t, p.Exit(), p.Stderr())
	return p.Stdout()
}

// Exit waits for the process to end, and returns its status.
func (p *Process) Exit() int {
	p.t.Helper()
	status, err := p.Wait(withTimeout(p.t))
	require.NoError(p.t, err)
	return status
}

// Stop sends a signal, and requires a clean exit.
func (p *Process) Stop(s os.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.Signal(s))
	require.Zero(p.t, p.Exit(), p.Stderr())
}

// Fails requires a non-zero exit, and as all of standard error one line that
// holds each of the causes.
func (p *Process) Fails(causes ...string) {
	p.t.Helper()
	require.Positive(p.t, p.Exit())
	require.Regexp(p.t, `^error: .+\n$`, p.Stderr())
	for _, cause := range causes {
		require.Contains(p.t, p.Stderr(), cause)
	}
}

// Says waits until the process has written text to either output.
func (p *Process) Says(text string) {
	p.t.Helper()
	require.Eventually(p.t, func() bool { return strings.Contains(p.Stdout()+p.Stderr(), text) },
		Timeout, 5*time.Millisecond, "never said %q", text)
}

func withTimeout(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Timeout)
	t.Cleanup(cancel)
	return ctx
}
