package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/invoker/host/admin"
)

const (
	world = events.DefaultWorld
	// waitLimit bounds every wait, so that a fault ends the run.
	waitLimit = 10 * time.Minute
)

// A process is an orchestrator or a relay with its embedded NATS, and a game's
// connection to it.
type process struct {
	cmd   *exec.Cmd
	lines *bufio.Scanner
	// log is shown only if the process ends early, since a kill always leaves warnings.
	log  bytes.Buffer
	conn *nats.Conn
	js   jetstream.JetStream
	// ready is its first line, and startup the time from exec to that.
	ready   string
	startup time.Duration

	// profile is the file to which it is writing its CPU profile, if any.
	profile string
}

func (p *process) line() string {
	if !p.lines.Scan() {
		p.kill()
		panic(fmt.Sprintf("%v ended early: %s", p.cmd.Args[1:], &p.log))
	}
	return p.lines.Text()
}

func (p *process) end(signal syscall.Signal) {
	if p.cmd.ProcessState != nil {
		return
	}
	if p.conn != nil {
		p.conn.Close()
	}
	_ = p.cmd.Process.Signal(signal) // it may have ended by itself
	_ = p.cmd.Wait()                 // and a kill is an error
}

func (p *process) kill() { p.end(syscall.SIGKILL) }
func (p *process) stop() { p.end(syscall.SIGTERM) }

// until polls, seldom enough to take nothing from what it waits for.
func until(what string, done func() bool) {
	for began := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > waitLimit {
			panic("gave up waiting for " + what)
		}
	}
}

// awaitCaughtUp waits until every event is committed and every command published.
func (p *process) awaitCaughtUp() {
	until("the orchestrator to catch up", func() bool {
		status := p.status()
		return status.Ready && status.Lag == 0 && status.Outbox == 0
	})
}

// awaitIndex keeps the work that follows a restore out of the next measure. A commit that has no
// index answers with an error, which does not say that it is incomplete.
func (p *process) awaitIndex() {
	until("the index of owners to be built", func() bool {
		var answer admin.CountOwnersAnswer
		check(json.Unmarshal(must(p.conn.Request(world.AdminSubject(string(admin.CountOwners)), []byte("{}"), time.Minute)).Data, &answer))
		return !answer.Incomplete
	})
}

func (p *process) status() (status host.Status) {
	check(json.Unmarshal(must(p.conn.Request(world.AdminSubject("status"), nil, time.Minute)).Data, &status))
	return status
}

func (p *process) commandStream() jetstream.Stream {
	return must(p.js.Stream(context.Background(), world.CommandStream()))
}

// rewards reads reward.grant from the start of the command stream.
func (p *process) rewards() jetstream.MessagesContext {
	return must(must(p.commandStream().OrderedConsumer(context.Background(), jetstream.OrderedConsumerConfig{
		FilterSubjects: []string{world.CommandSubject("*.*", events.RewardGrant)},
	})).Messages())
}

// checkRewards requires so many rewards for each of so many players, and no other.
func (p *process) checkRewards(players, each int) {
	p.endProfile()
	rewards, paid, total := p.rewards(), map[string]int{}, 0
	defer rewards.Stop()
	for left := uint64(1); left > 0; total++ {
		msg := must(rewards.Next(jetstream.NextMaxWait(time.Minute)))
		if paid[msg.Subject()]++; paid[msg.Subject()] > each {
			panic("paid twice: " + msg.Subject())
		}
		left = must(msg.Metadata()).NumPending
	}
	if len(paid) != players || total != players*each {
		panic(fmt.Sprintf("%d players of %d were paid, %d times in all", len(paid), players, total))
	}
}

// memory returns its resident MiB, leaving out mapped files, which the system takes
// back when it likes.
func (p *process) memory() float64 {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)))
	return must(strconv.ParseFloat(string(regexp.MustCompile(`RssAnon:\s*(\d+)`).FindSubmatch(status)[1]), 64)) / 1024
}

// processorTime returns what its threads have used so far.
func (p *process) processorTime() (used time.Duration) {
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.cmd.Process.Pid))) {
		if stat, err := os.ReadFile(path); err == nil { // a thread may have ended
			used += time.Duration(must(strconv.ParseInt(strings.Fields(string(stat))[0], 10, 64)))
		}
	}
	return used
}

// diskUse returns the MiB in the files under the paths that match a pattern.
func diskUse(pattern string) (mib float64) {
	for _, root := range must(filepath.Glob(pattern)) {
		_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
			// Files come and go as the streams are trimmed.
			if err == nil {
				if info, err := entry.Info(); err == nil {
					mib += float64(info.Size()) / (1 << 20)
				}
			}
			return nil
		})
	}
	return mib
}

// profileVariable names the file to which a measured process writes its CPU profile.
const profileVariable = "THROUGHLINE_BENCH_PROFILE"

// profile runs in the measured process, from its start until endProfile.
func profile() {
	path := os.Getenv(profileVariable)
	if path == "" {
		return
	}
	end := make(chan os.Signal, 1)
	signal.Notify(end, syscall.SIGUSR1)
	check(pprof.StartCPUProfile(must(os.Create(path))))
	go func() {
		<-end
		pprof.StopCPUProfile()
		fmt.Println("profiled")
	}()
}

func (p *process) endProfile() {
	if p.profile != "" {
		check(p.cmd.Process.Signal(syscall.SIGUSR1))
		p.line()
		p.profile = ""
	}
}
