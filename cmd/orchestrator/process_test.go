//go:build unix

package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/child"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
)

// waitLimit bounds every wait. Only a failing test uses it up.
const waitLimit = time.Minute

const (
	roleVariable     = "ORCHESTRATOR_TEST_ROLE"
	orchestratorRole = "orchestrator"
	natsRole         = "nats"
	peerRole         = "peer"
)

// TestMain runs the tests, or the role of a process that they started. The test binary acts as the
// orchestrator and as the NATS servers, so the race detector watches those too.
func TestMain(m *testing.M) {
	becomeNATSBinary(os.Getenv(roleVariable), os.Args[1:])
	switch os.Getenv(roleVariable) {
	case orchestratorRole:
		mainOrEdition()
	case natsRole:
		serveNATS(os.Args[1], os.Args[2])
	case peerRole:
		servePeer(os.Args[1])
	default:
		// Most of these tests wait for other processes, so more can run than there are cores.
		if err := flag.Set("test.parallel", strconv.Itoa(max(6, runtime.GOMAXPROCS(0)))); err != nil {
			log.Fatal(err)
		}
		m.Run()
		chromium.stop()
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

// A process fails its test instead of returning errors, and is killed when that ends.
type process struct {
	*child.Process
	t testing.TB
}

// launch starts the orchestrator's command line with added environment variables.
func launch(t testing.TB, env []string, args ...string) *process {
	t.Helper()
	return launchRole(t, orchestratorRole, env, args)
}

func launchRole(t testing.TB, role string, env, args []string) *process {
	t.Helper()
	env = append([]string{roleVariable + "=" + role, natsBinaryVariable + "=" + *natsBinary, "GORACE=atexit_sleep_ms=0"}, env...)
	p, err := child.Start(t.Context(), env, args...)
	require.NoError(t, err)
	t.Cleanup(func() {
		p.Kill()
		assert.NotContains(t, p.Stderr(), "DATA RACE")
		if t.Failed() && p.Stderr() != "" {
			t.Logf("%s %q said:\n%s", role, args, p.Stderr())
		}
	})
	return &process{p, t}
}

// run runs a command that must succeed, and returns its standard output.
func run(t testing.TB, args ...string) string {
	t.Helper()
	p := launch(t, nil, args...)
	require.Zero(t, p.Exit(), p.Stderr())
	return p.Stdout()
}

var fittedToDisk = regexp.MustCompile(`(?m)^.*lowered the default of --max-event-bytes.*\n`)

// Stderr leaves out the one line that depends on how much disk the machine has free.
func (p *process) Stderr() string { return fittedToDisk.ReplaceAllString(p.Process.Stderr(), "") }

// Exit waits for the process to end, and returns its status.
func (p *process) Exit() int {
	p.t.Helper()
	status, err := p.Wait(withTimeout(p.t))
	require.NoError(p.t, err)
	return status
}

// Stop sends a signal, and requires a clean exit.
func (p *process) Stop(s os.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.Signal(s))
	require.Zero(p.t, p.Exit(), p.Stderr())
}

// Fails requires a non-zero exit, and as all of standard error one line that
// holds each of the causes.
func (p *process) Fails(causes ...string) {
	p.t.Helper()
	require.Positive(p.t, p.Exit())
	require.Regexp(p.t, `^error: .+\n$`, p.Stderr())
	for _, cause := range causes {
		require.Contains(p.t, p.Stderr(), cause)
	}
}

// Says waits until the process has written text to either output.
func (p *process) Says(text string) {
	p.t.Helper()
	require.Eventually(p.t, func() bool { return strings.Contains(p.Stdout()+p.Stderr(), text) },
		waitLimit, 5*time.Millisecond, "never said %q", text)
}

func withTimeout(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	t.Cleanup(cancel)
	return ctx
}
