package conformance

import (
	"bufio"
	"flag"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/cmd/orchestrator/cli"
)

var (
	driverCommand = flag.String("driver", "", "the driver of a client that speaks HTTP; the default is Go's, which speaks NATS")
	questCommand  = flag.String("quest", "", "a first quest to play against the sample game")
	eventLoop     = flag.Bool("event-loop", false, "allow callbacks outside tick")
	fault         = flag.String("fault", "", "a fault to plant in Go's driver")
	planted       = flag.Bool("planted", false, "check that the scenario fails for each fault that can be planted")
)

const (
	// waitLimit bounds every wait. Only a failing client uses it up.
	waitLimit    = 30 * time.Second
	roleVariable = "CONFORMANCE_ROLE"
)

// TestMain runs the tests, or the role of a process that they started.
func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "orchestrator":
		cli.Main(content())
	case "driver":
		drive(os.Args[1])
	default:
		m.Run()
	}
}

// A process is killed when its test ends. If that has failed, the process's standard error is logged.
type process struct {
	input *os.File
	// output has the lines of standard output, and is closed at its end.
	output chan string
	kill   func()
}

func start(t *testing.T, env []string, args ...string) *process {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	for _, setting := range os.Environ() {
		// These would point the process at a server that is not the test's.
		if !strings.HasPrefix(setting, "THROUGHLINE_") && !strings.HasPrefix(setting, "NATS_") {
			cmd.Env = append(cmd.Env, setting)
		}
	}
	stdin, input, err := os.Pipe()
	require.NoError(t, err)
	defer stdin.Close()
	output, stdout, err := os.Pipe()
	require.NoError(t, err)
	defer stdout.Close()
	var stderr strings.Builder
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = append(cmd.Env, env...), stdin, stdout, &stderr, time.Second
	require.NoError(t, cmd.Start())

	p := &process{input: input, output: make(chan string, 1<<14)}
	go func() {
		defer close(p.output)
		lines := bufio.NewScanner(output)
		for lines.Buffer(nil, 64<<20); lines.Scan(); {
			p.output <- lines.Text()
		}
	}()
	p.kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		input.Close()
		output.Close()
	})
	t.Cleanup(func() {
		p.kill()
		said := stderr.String()
		if strings.Contains(said, "DATA RACE") {
			t.Fail()
		}
		if t.Failed() && said != "" {
			t.Logf("%q said, at its end:\n%s", args, said[max(0, len(said)-4000):])
		}
	})
	return p
}

// readLine waits for the next line of output. What names it in a failure.
func (p *process) readLine(t *testing.T, what string) string {
	t.Helper()
	select {
	case line, open := <-p.output:
		require.True(t, open, "the process ended before %s", what)
		return line
	case <-time.After(waitLimit):
		require.FailNow(t, "timed out waiting for "+what)
		return ""
	}
}

func TestFirstQuest(t *testing.T) {
	t.Parallel()
	command := strings.Fields(*questCommand)
	if len(command) == 0 {
		t.Skip("name a program with -quest")
	}
	o := &orchestrator{t: t, data: t.TempDir()}
	o.start()
	quest := start(t, []string{"THROUGHLINE_URL=http://" + o.http, "NATS_URL=nats://" + o.nats}, command...)
	for line := ""; !strings.Contains(line, "100") || !strings.Contains(line, "gold"); {
		line = quest.readLine(t, "a line with 100 and gold")
		t.Log(line)
	}
}

// Each fault is one that a client could well have, and must fail the step that is there to catch it.
func TestPlantedFaultsAreCaught(t *testing.T) {
	if !*planted {
		t.Skip("runs with -planted")
	}
	for fault, step := range map[string]string{
		"rounds integers":      "text and numbers",
		"calls back anywhere":  "text and numbers",
		"skips a failure":      "a handler that fails",
		"forgets its position": "the game is killed",
		"forgets its outbox":   "the game is killed",
		"reuses ids":           "the game is killed",
		"answers twice":        "a request read twice",
		"does not hold":        "events held until saved",
		"omits move ids":       "a zone starts",
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			output, err := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "TestClient", "-fault", fault).CombinedOutput()
			require.Error(t, err, "the scenario passed")
			require.Contains(t, string(output), "failed in the step: "+step)
		})
	}
}
