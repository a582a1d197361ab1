//go:build unix

package main

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/gameserver"
	"github.com/throughline-engine/throughline/persist/record"
)

func TestLockedStore(t *testing.T) {
	t.Parallel()
	server := newOrchestrator(t).Start()
	server.Launch().Fails("in use by another process", server.Dir)

	server.Send(exactHunt("player.1")...)
	server.Settle(0)
	requireEachPaidOnce(t, 1, server.Commands())
}

func TestSpoiledStore(t *testing.T) {
	t.Parallel()
	server := newOrchestrator(t).Start()
	server.Send(exactHunt("player.alice")...)
	server.Settle(0)
	server.Stop(syscall.SIGTERM)
	putBack := snapshotDir(t, server.Dir)

	truncate := func(path string) error { return os.Truncate(path, 18000) }
	alter := func(path string) error {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(path, bytes.ReplaceAll(data, []byte("alice"), []byte("alicf")), 0o600)
	}
	for _, c := range []struct {
		file  string
		spoil func(path string) error
		cause string
	}{
		{"journal.db", truncate, "truncated"},
		{"records.db", truncate, "truncated"},
		{"journal.db", alter, "damaged"},
		{"records.db", os.Remove, "missing"},
		{"journal.db", stampNewerFormat, "newer format"},
	} {
		require.NoError(t, c.spoil(filepath.Join(server.Dir, c.file)))
		server.Launch().Fails(c.file, c.cause)
		putBack()
	}
}

func stampNewerFormat(path string) error {
	db, err := bolt.Open(path, 0, nil)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }() // Update has synced
	return db.Update(func(tx *bolt.Tx) error {
		key, newer := []byte("format"), binary.BigEndian.AppendUint64(nil, record.FormatVersion+1)
		return tx.Bucket([]byte("meta")).Put(key, record.Seal(key, newer))
	})
}

func TestFullStoreStopsAndLosesNothing(t *testing.T) {
	t.Parallel()
	const players = 500
	nats := newNATS(t).Start()
	server := newOrchestratorOn(t, nats.NATS).Start("--max-store-bytes=256KiB")
	nats.Send(crowd(rand.New(rand.NewPCG(*seed, 0)), players)...)
	server.Fails("store is full")

	server.Start().Settle(0)
	requireEachPaidOnce(t, players, nats.Commands())
}

func TestEmptyStoreBesideUsedStreams(t *testing.T) {
	t.Parallel()
	nats := newNATS(t).Start()
	first := newOrchestratorOn(t, nats.NATS).Start()
	nats.Send(hunt("player.1")...)
	nats.Settle(0)
	first.Kill()

	second := newOrchestratorOn(t, nats.NATS)
	second.Launch().Fails("another store", "--accept-loss")
	second.Start("--accept-loss").Settle(0)
	assert.Equal(t, []string{reward, finished, "world.loss_accepted"}, names(nats.Commands()))
}

func TestBusyPort(t *testing.T) {
	t.Parallel()
	busy := busyPort(t).Addr().String()
	for _, flag := range []string{"--listen", "--http"} {
		newOrchestrator(t).Launch(flag, busy).Fails(busy, "address already in use")
	}
}

// This test is not parallel, so that no other takes the port once it is closed.
func TestUnreachableNATS(t *testing.T) {
	listener := busyPort(t)
	require.NoError(t, listener.Close())
	closed := listener.Addr().String()

	server := newOrchestratorOn(t, "nats://studio:s3cret@"+closed).Launch()
	server.Fails("connect to NATS at " + closed)
	assert.NotContains(t, server.Stderr(), "s3cret")
	launch(t, nil, "send", "player.1", "kill", "--nats", closed).Fails("connect to NATS at " + closed)
}

func TestBeyondLoopbackNeedsPasswords(t *testing.T) {
	t.Parallel()
	// The port is taken, so nothing is exposed even if the check is broken.
	_, port, err := net.SplitHostPort(busyPort(t).Addr().String())
	require.NoError(t, err)
	server := newOrchestrator(t)
	server.Launch("--listen", "0.0.0.0:"+port).Fails("beyond loopback", "password")
	server.Launch("--listen", ":"+port, "--game-password=g").Fails("beyond loopback", "password")
}

func TestGameCredentialsDoNotReachAdmin(t *testing.T) {
	t.Parallel()
	server := newOrchestrator(t, "--game-password=g", "--admin-password=a").Start()
	at := "--nats=" + server.NATS
	launch(t, nil, "inspect", "player.1", at).Fails("Authorization Violation")

	login := []string{"NATS_USER=game", "NATS_PASSWORD=g"}
	require.Zero(t, launch(t, login, "send", "player.1", "tree.start", `{"tree":"tutorial"}`, at).Exit())
	launch(t, login, "watch", "--all", at).Says("dialog.show")
	assert.Contains(t, run(t, "inspect", "player.1", "--user=admin", "--password=a", at), "tutorial")

	as := func(userinfo string) *gameserver.Connection {
		p, err := gameserver.Dial(strings.Replace(server.NATS, "://", "://"+userinfo+"@", 1))
		require.NoError(t, err)
		t.Cleanup(p.Close)
		return p
	}
	status, err := as("admin:a").Status(t.Context())
	require.NoError(t, err)
	assert.True(t, status.Ready)

	game := as("game:g").Conn
	game.SetErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	require.NoError(t, game.PublishRequest("game.admin.status", nats.NewInbox(), nil))
	require.NoError(t, game.Flush())
	require.ErrorIs(t, game.LastError(), nats.ErrPermissionViolation)
}
