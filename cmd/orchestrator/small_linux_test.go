package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

const addressSpaceVariable = "ORCHESTRATOR_TEST_ADDRESS_SPACE"

// init limits the address space of a process that a test started, as ulimit -v would.
func init() {
	if bytes, err := strconv.ParseUint(os.Getenv(addressSpaceVariable), 10, 64); err == nil {
		if err := syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: bytes, Max: bytes}); err != nil {
			panic(err)
		}
	}
}

// smallDisk returns a folder on a tmpfs of 256 MB, which is mounted in a namespace of its own.
func smallDisk(t *testing.T) string {
	dir := t.TempDir()
	holder := exec.CommandContext(t.Context(), "sh", "-c", `mount -t tmpfs -o size=256000000 small "$0" && echo && exec cat`, dir)
	holder.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	_, err := holder.StdinPipe() // It keeps cat waiting.
	require.NoError(t, err)
	mounted, err := holder.StdoutPipe()
	require.NoError(t, err)
	if err = holder.Start(); err == nil {
		t.Cleanup(func() { _ = holder.Wait() }) // The end of the test kills it.
		_, err = bufio.NewReader(mounted).ReadByte()
	}
	if err != nil {
		t.Skip("this user may not mount a tmpfs in a namespace:", err)
	}
	return fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, dir)
}

func eventLimit(s *testServer) int64 {
	stream, err := dial(s.t, s.NATS).JS.Stream(withTimeout(s.t), events.DefaultWorld.EventStream())
	require.NoError(s.t, err)
	return stream.CachedInfo().Config.MaxBytes
}

func TestFirstRunOnASmallDisk(t *testing.T) {
	t.Parallel()
	server := newOrchestrator(t)
	server.Dir = smallDisk(t)
	server.Launch("--max-event-bytes", "4GiB").Fails("--max-event-bytes of 4.0 GiB")
	server.Launch("--max-command-bytes", "1GiB").Fails("--max-command-bytes of 1.0 GiB")

	server.Start().Send(exactHunt("player.1")...)
	server.Settle(0)
	requireEachPaidOnce(t, 1, server.Commands())
	assert.InEpsilon(t, 256e6*3/4/2, eventLimit(server), 0.05)
	server.Stop(syscall.SIGTERM)
	assert.Empty(t, server.Stderr())
	assert.Regexp(t, fittedToDisk, server.Process.Stderr())
	assert.EqualValues(t, 150<<20, eventLimit(server.Start("--max-event-bytes", "150MiB")))
}

// The limit of the event stream is then more than the whole disk, and NATS refuses to change it.
func TestWorldMovesToASmallDisk(t *testing.T) {
	t.Parallel()
	small := smallDisk(t)
	server := newOrchestrator(t).Start("--max-event-bytes", "500MiB")
	server.Send(exactHunt("player.1")...)
	server.Settle(0)
	_, err := dial(t, server.NATS).JS.CreateConsumer(withTimeout(t), events.DefaultWorld.CommandStream(), jetstream.ConsumerConfig{Durable: "shard"})
	require.NoError(t, err)
	server.Stop(syscall.SIGTERM)
	require.NoError(t, os.CopyFS(small, os.DirFS(server.Dir)))

	server.Dir = small
	server.Start().Send(exactHunt("player.2")...)
	server.Settle(0)
	requireEachPaidOnce(t, 2, server.Commands())
	assert.Less(t, eventLimit(server), int64(100e6))
	_, err = dial(t, server.NATS).JS.Consumer(withTimeout(t), events.DefaultWorld.CommandStream(), "shard")
	assert.NoError(t, err)
}

func TestServesInALimitedAddressSpace(t *testing.T) {
	t.Parallel()
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector needs terabytes of address space")
	}
	server := newOrchestrator(t)
	// With cgo, glibc reserves 64 MiB for each thread unless it is told otherwise.
	server.Env = []string{fmt.Sprint(addressSpaceVariable, "=", int64(3<<30)), "MALLOC_ARENA_MAX=1", "GOMAXPROCS=4"}
	server.Start().Send(exactHunt("player.1")...)
	server.Settle(0)
	requireEachPaidOnce(t, 1, server.Commands())
	server.Run("save", "first")
	server.Run("load", "first")
}
