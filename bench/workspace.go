package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
)

// A workspace is the temporary folder of one invocation, and the processes started in it.
type workspace struct {
	dir string
	// orchestrator is the program that serves: this one, or the bench of another commit.
	orchestrator string
	// profiles is the folder for CPU profiles, if any are wanted.
	profiles  string
	processes []*process
	// seeds are the data folders that seeded has made, and copies from.
	seeds map[string]string
}

func (w *workspace) close() {
	for _, p := range w.processes {
		p.kill()
	}
	_ = os.RemoveAll(w.dir) // it is in the temporary folder
}

func (w *workspace) scratch() string { return must(os.MkdirTemp(w.dir, "")) }

// serve runs the orchestrator as it ships, but for the given flags.
func (w *workspace) serve(data string, flags ...string) *process {
	return w.start("orchestrator", append([]string{"serve", "--data", data, "--listen", "127.0.0.1:0", "--http", "off"}, flags...)...)
}

func (w *workspace) command(role string, args ...string) *exec.Cmd {
	program := must(os.Executable())
	if role == "orchestrator" {
		program = w.orchestrator
	}
	cmd := exec.Command(program, args...)
	cmd.Env = []string{roleVariable + "=" + role}
	return cmd
}

// execute runs a command to its end.
func execute(cmd *exec.Cmd) {
	if output, err := cmd.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %v: %s", cmd.Args, err, output))
	}
}

func (w *workspace) start(role string, args ...string) *process {
	p := &process{cmd: w.command(role, args...)}
	p.cmd.Stderr = &p.log
	if w.profiles != "" && (role == "orchestrator" || role == campaignRole || role == "relay" || role == "peer") {
		p.profile = filepath.Join(w.profiles, role+".pprof")
		p.cmd.Env = append(p.cmd.Env, profileVariable+"="+p.profile)
	}
	p.lines = bufio.NewScanner(must(p.cmd.StdoutPipe()))
	began := time.Now()
	check(p.cmd.Start())
	w.processes = append(w.processes, p)
	p.ready = p.line()
	p.startup = time.Since(began)
	url := regexp.MustCompile(`nats://\S+`).FindString(p.ready)
	p.conn = must(natsbus.Connect(natsbus.ClientConfig{URL: url}))
	p.js = must(jetstream.New(p.conn))
	return p
}

// build returns the bench program of a commit, which can act as that commit's orchestrator.
func (w *workspace) build(commit string) string {
	dir := w.scratch()
	archive, program := filepath.Join(dir, "source.tar"), filepath.Join(dir, "program")
	execute(exec.Command("git", "-C", "..", "archive", "--output", archive, "--end-of-options", commit))
	execute(exec.Command("tar", "-x", "-f", archive, "-C", dir))
	execute(exec.Command("go", "-C", filepath.Join(dir, "bench"), "build", "-buildvcs=false", "-o", program, "."))
	return program
}

// backup returns the file of a world in which so many players have started a story.
func (w *workspace) backup(s story, players int) string {
	path := filepath.Join(w.scratch(), "seed")
	if w.orchestrator != must(os.Executable()) {
		// Another commit may not read today's format, so it takes the slower way of writing its own.
		p := w.serve(w.scratch())
		defer p.kill()
		publishAll(p.js, players, []events.Event{s.start})
		p.awaitCaughtUp()
		execute(w.command("orchestrator", "backup", path, "--nats", p.conn.ConnectedUrl()))
		return path
	}
	inv := embedded()
	for p := range players {
		e := s.start
		e.Owner = player(p)
		check(inv.HandleEvent(e))
		for _, c := range inv.Commands() {
			if c.Name == events.EventRejected || c.Name == events.TreeFinished {
				panic(s.name + " is not waiting: " + string(c.Data))
			}
		}
	}
	check(os.WriteFile(path, must(inv.Snapshot()), 0o600))
	return path
}

// seeded returns a new data folder with such a world.
func (w *workspace) seeded(s story, players int) string {
	key := fmt.Sprint(w.orchestrator, s.name, players)
	if w.seeds[key] == "" {
		data := w.scratch()
		execute(w.command("orchestrator", "restore", w.backup(s, players), "--data", data))
		p := w.serve(data)
		p.awaitCaughtUp()
		p.awaitIndex()
		p.stop()
		w.seeds[key] = data
	}
	return w.clone(w.seeds[key])
}

// clone also syncs, so that the copy is not still being written during a measure.
func (w *workspace) clone(data string) string {
	copied := w.scratch()
	check(os.CopyFS(copied, os.DirFS(data)))
	syscall.Sync()
	return copied
}
