package main

import (
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

const (
	hangSignal, mendSignal = syscall.SIGUSR1, syscall.SIGUSR2
	diskHung               = "the disk has hung"
)

// An orchestrator that a test has started can be told to have its own syncs block in the kernel,
// as on a disk that hangs, and later to let them through. That needs no privileges.
func init() {
	if os.Getenv(roleVariable) != orchestratorRole {
		return
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, hangSignal, mendSignal)
	go func() {
		<-signals
		listener := holdSyncs()
		<-signals
		releaseSyncs(listener)
	}()
}

// holdSyncs makes each fdatasync of this process wait for an answer on the descriptor that it returns.
func holdSyncs() (listener uintptr) {
	runtime.LockOSThread() // The two calls must be on one thread.
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FDATASYNC, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		panic(err)
	}
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		panic(errno)
	}
	return listener
}

// releaseSyncs lets every sync through from now on. A call that a signal interrupts is made again.
func releaseSyncs(listener uintptr) {
	for {
		var request [10]uint64 // struct seccomp_notif, which starts with an id
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&request))); errno != 0 {
			continue
		}
		answer := struct {
			id, value    uint64
			errno, flags uint32
		}{id: request[0], flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer)))
	}
}

func TestClusterGoesOnWithoutAProcessWhoseDiskHangs(t *testing.T) {
	f := faultyFleet(t)
	t.Parallel()
	f.grow()
	finish := f.play()
	victim := f.processes[0]
	require.NoError(t, victim.Signal(hangSignal))
	victim.Says(diskHung)
	f.awaitShares(f.processes[1:]...)
	f.awaitCommitted()

	// What it was committing now lands, long after its successors have taken over.
	before := handovers(f.processes[1:])
	require.NoError(t, victim.Signal(mendSignal))
	require.Eventually(t, func() bool { return strings.Count(victim.Stderr(), gaveUp) >= partitions/3 }, waitLimit, pollEvery)
	assert.Never(t, func() bool { return handovers(f.processes[1:]) > before }, 3*time.Second, pollEvery, "it must not take a partition straight back")

	// With nobody else left, it does not finish its rest.
	for _, s := range f.processes[1:] {
		s.Kill()
	}
	f.awaitShares(victim)
	finish()
	f.processes = f.processes[1:] // The victim has rightly logged an error.
	f.audit()
}

func TestASingleProcessSaysThatItsDiskHangs(t *testing.T) {
	if !*faults {
		t.Skip("a long fault test: run it with -faults")
	}
	t.Parallel()
	nats := newNATS(t).Start()
	server := newOrchestratorOn(t, nats.NATS).Start()
	require.NoError(t, server.Signal(hangSignal))
	require.Eventually(t, func() bool {
		nats.Send(begin("player.1", "tutorial"))
		return strings.Contains(server.Stderr(), diskHung)
	}, waitLimit, time.Second)
	nats.Send(hunt("player.2")...)
	require.NoError(t, server.Signal(mendSignal))
	server.Says("the disk answers again")
	server.Settle(0)
	assert.Contains(t, names(nats.Commands()), reward)
}
