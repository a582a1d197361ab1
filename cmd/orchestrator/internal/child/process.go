package child

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Process is a running or ended copy of this program.
type Process struct {
	cmd            *exec.Cmd
	stdout, stderr output
	done           chan struct{}
}

// Start runs this executable with args and the added variables, until ctx ends.
// Settings in this process's environment are withheld, so that they cannot point
// the child at somebody's live world.
func Start(ctx context.Context, env []string, args ...string) (*Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find own executable: %w", err)
	}
	p := &Process{
		cmd:    exec.CommandContext(ctx, self, args...), //nolint:gosec // this same program
		stdout: output{firstLine: make(chan struct{})},
		stderr: output{firstLine: make(chan struct{})},
		done:   make(chan struct{}),
	}
	p.cmd.Env = append(slices.DeleteFunc(os.Environ(), isSetting), env...)
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("start process: %w", err)
	}
	go func() {
		_ = p.cmd.Wait() // the outcome is in ProcessState
		close(p.done)
	}()
	return p, nil
}

// isSetting reports whether the command line would read an environment entry.
func isSetting(entry string) bool {
	return strings.HasPrefix(entry, "THROUGHLINE_") || strings.HasPrefix(entry, "NATS_")
}

// Addresses are those in the ready line of serve.
type Addresses struct{ NATS, HTTP string }

var readyLine = regexp.MustCompile(`^ready .*nats=(\S+) http=(\S+)`)

// Ready waits for the line that serve prints once it serves.
func (p *Process) Ready(ctx context.Context) (Addresses, error) {
	select {
	case <-p.stdout.firstLine:
	case <-p.done:
	case <-ctx.Done():
		return Addresses{}, fmt.Errorf("wait for server: %w", ctx.Err())
	}
	match := readyLine.FindStringSubmatch(p.Stdout())
	if match == nil {
		return Addresses{}, fmt.Errorf("start server: %s", strings.TrimSpace(p.Stdout()+p.Stderr()))
	}
	return Addresses{NATS: match[1], HTTP: match[2]}, nil
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, and does not wait for its effect.
func (p *Process) Signal(s os.Signal) error { return p.cmd.Process.Signal(s) }

// Kill sends SIGKILL and returns when the process is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended
	<-p.done
}

// Wait returns the exit status, which is -1 after a fatal signal.
func (p *Process) Wait(ctx context.Context) (int, error) {
	select {
	case <-p.done:
		return p.cmd.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("wait for exit: %w", ctx.Err())
	}
}

// Stdout returns what the process has written to standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the process has written to standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// An output can be read while the process writes to it.
type output struct {
	mu        sync.Mutex
	text      strings.Builder
	once      sync.Once
	firstLine chan struct{}
}

func (o *output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if slices.Contains(b, '\n') {
		o.once.Do(func() { close(o.firstLine) })
	}
	return o.text.Write(b)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
