//go:build unix

package main

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
)

func TestEmptyVariablesAreUnset(t *testing.T) {
	t.Parallel()
	nats := newNATS(t).Start()
	server := newServe(t, nil)
	server.Env = []string{"NATS_URL=" + nats.NATS}
	for _, name := range []string{"NATS", "WORLD", "KEEP", "FSYNC", "PPROF", "PARTITIONS", "MAX_EVENT_BYTES", "TIMEOUT", "ROLES"} {
		server.Env = append(server.Env, "THROUGHLINE_"+name+"=")
	}
	server.Start()
	assert.Contains(t, server.Stdout(), "ready world=game nats="+nats.NATS+" ")
	status := launch(t, server.Env, "status")
	assert.Zero(t, status.Exit(), status.Stderr())
	server.Stop(syscall.SIGTERM)
	assert.Empty(t, server.Stderr())

	server.Launch("--world", "").Fails("--world")
	launch(t, []string{"THROUGHLINE_DATA="}, "compact").Fails("--data")
}

func TestEmptyGuardsAreWarnedOf(t *testing.T) {
	t.Parallel()
	server := newOrchestrator(t, "--http-token", "", "--game-password", "", "--listen-cert", "")
	server.Env = []string{"THROUGHLINE_HTTP_TOKEN=hidden", "THROUGHLINE_ADMIN_PASSWORD=", "THROUGHLINE_METRICS_TOKEN=", "NATS_URL="}
	server.Start().Stop(syscall.SIGTERM)
	for _, setting := range []string{"--http-token", "--game-password", "--listen-cert", "THROUGHLINE_ADMIN_PASSWORD", "THROUGHLINE_METRICS_TOKEN", "NATS_URL"} {
		assert.Contains(t, server.Stderr(), `level=WARN msg="`+setting+" is empty, so ")
	}
}

func TestPasswordsMayBeHashes(t *testing.T) {
	t.Parallel()
	hash := func(password string) string {
		hashed, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
		require.NoError(t, err)
		return string(hashed)
	}
	admin := hash("two")
	server := newOrchestrator(t, "--game-password", hash("one"), "--admin-password", admin).Start()
	assert.Equal(t, "sent as event 1\n", server.Run("send", "player.1", "kill", "--user", "game", "--password", "one"))
	assert.Contains(t, server.Run("status", "--user", "admin", "--password", "two"), "ready")
	assert.Empty(t, server.Stderr(), "NATS has no plain password to warn of")
	launch(t, nil, "status", "--nats", server.NATS, "--user", "admin", "--password", admin).Fails("Authorization")
	server.Stop(syscall.SIGTERM)

	server.Launch("--admin-password", admin[:59]).Fails("admin password", "bcrypt")
}

func TestHealthFollowsReadinessAndTheWatchdogOutlastsNATS(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "") //nolint:usetesting // The path of a socket must be short.
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: filepath.Join(dir, "notify")})
	require.NoError(t, err)
	defer socket.Close()
	// next returns "" if nothing comes in time.
	next := func(wait time.Duration) string {
		require.NoError(t, socket.SetReadDeadline(time.Now().Add(wait)))
		notice := make([]byte, 64)
		n, _ := socket.Read(notice)
		return string(notice[:max(n, 0)])
	}

	nats := newNATS(t).Start()
	server := newOrchestratorOn(t, nats.NATS)
	server.Env = []string{"NOTIFY_SOCKET=" + socket.LocalAddr().String(), "WATCHDOG_USEC=200000"}
	server.Start()
	health := []string{"health", "--http", strings.TrimPrefix(server.HTTP, "http://")}
	assert.Equal(t, "READY=1", next(waitLimit))
	assert.Equal(t, "WATCHDOG=1", next(waitLimit))
	assert.Equal(t, "ready\n", run(t, health...))

	nats.Kill()
	server.Says("lost NATS")
	launch(t, nil, health...).Fails("not ready", "503")
	// Few notices fit in the socket, so most of these are sent while NATS is away.
	for range 40 {
		require.Equal(t, "WATCHDOG=1", next(waitLimit), "a restart would not bring NATS back")
	}

	nats.Start()
	require.NoError(t, server.Signal(syscall.SIGTERM))
	notice := next(waitLimit)
	for notice == "WATCHDOG=1" {
		notice = next(waitLimit)
	}
	assert.Equal(t, "STOPPING=1", notice)
	assert.Zero(t, server.Exit())
	launch(t, nil, health...).Fails("not ready", "refused")
}
