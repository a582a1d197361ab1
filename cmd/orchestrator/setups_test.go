//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
	"github.com/throughline-engine/throughline/events/natsbus"
)

// startConfigured starts a NATS server with some lines of configuration, in which $STORE is its folder.
func startConfigured(t *testing.T, format string, args ...any) *testServer {
	config := filepath.Join(t.TempDir(), "nats.conf")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, "listen: \"127.0.0.1:-1\"\n"+format, args...), 0o600))
	s := &testServer{t: t, role: peerRole, Dir: t.TempDir(), args: func() []string { return []string{config} }}
	s.Env = []string{fmt.Sprintf("STORE=%q", s.Dir)}
	return s.Start()
}

// startLeaf returns a leaf node of a hub whose JetStream has the domain "hub", once the two are linked.
func startLeaf(t *testing.T, hubConfig, leafConfig string) *testServer {
	port := busyPort(t)
	require.NoError(t, port.Close())
	hub := startConfigured(t, "jetstream { domain: hub, store_dir: $STORE }\nleafnodes { listen: %q }\n%s", port.Addr(), hubConfig)
	leaf := startConfigured(t, "leafnodes { remotes: [{ url: \"nats://%s\" }] }\n%s", port.Addr(), leafConfig)
	js, err := natsbus.JetStream(dial(t, leaf.NATS).Conn, "hub")
	require.NoError(t, err)
	require.Eventually(t, func() bool { _, err := js.AccountInfo(t.Context()); return err == nil }, waitLimit, pollEvery, hub.Stderr())
	return leaf
}

// playHunt has a Go client play one hunt, and requires that both ways of reading commands bring its reward.
func playHunt(t *testing.T, url, domain string, owner events.Owner) {
	conn, err := nats.Connect(url)
	require.NoError(t, err)
	defer conn.Close()
	game, err := client.New(conn, client.Config{Domain: domain})
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(withTimeout(t))
	defer cancel()
	from, err := game.Latest(ctx)
	require.NoError(t, err)
	for _, e := range hunt(owner) {
		require.NoError(t, game.Publish(ctx, e))
	}
	rewards := make(chan string, 2)
	handle := func(ctx context.Context, cmd events.Command) error {
		if cmd.Owner == owner && cmd.Name == reward {
			rewards <- cmd.ID
		}
		return ctx.Err()
	}
	follower, err := game.StartFollower(ctx, func(ctx context.Context, cmd events.Command, _ client.Position) error { return handle(ctx, cmd) })
	require.NoError(t, err)
	require.NoError(t, follower.Follow(ctx, owner, from))
	consumed := make(chan error, 1)
	go func() { consumed <- game.Consume(ctx, "rewards-"+string(owner[len(owner)-1:]), handle) }()
	for range cap(rewards) {
		select {
		case <-rewards:
		case err := <-consumed:
			require.Fail(t, "no reward came", "%v", err)
		}
	}
	cancel()
	require.ErrorIs(t, <-consumed, context.Canceled)
}

// playAloneThenAsCluster plays a world in one process, and then moves it to a cluster on another
// NATS. Each of the flags is given where it applies.
func playAloneThenAsCluster(t *testing.T, startNATS func() *testServer, domain string, sizes, clusterSizes []string) {
	at := func(s *testServer) []string {
		if domain != "" {
			return []string{"--nats", s.NATS, "--js-domain", domain}
		}
		return []string{"--nats", s.NATS}
	}
	first, backup := startNATS(), filepath.Join(t.TempDir(), "backup")
	alone := newServe(t, slices.Concat(at(first), sizes)).Start()
	playHunt(t, first.NATS, domain, "player.1")
	run(t, append([]string{"send", "player.3", "tree.start", `{"tree":"tutorial"}`}, at(first)...)...)
	launch(t, nil, append([]string{"watch", "--all"}, at(first)...)...).Says("dialog.show")
	assert.Regexp(t, "^ready", run(t, append([]string{"status"}, at(first)...)...))
	run(t, append([]string{"backup", backup}, at(first)...)...)
	alone.Stop(syscall.SIGTERM)
	assert.Empty(t, alone.Stderr())

	second := startNATS()
	shared := slices.Concat(at(second), sizes, clusterSizes, []string{"--partitions", "2"})
	run(t, append([]string{"restore", backup}, shared...)...)
	newServe(t, append(shared, "--snapshot-bytes", "64KiB")).Start()
	playHunt(t, second.NATS, domain, "player.2")
	require.Eventually(t, func() bool {
		status, err := dial(t, second.NATS).Status(t.Context())
		return err == nil && status.Ready
	}, waitLimit, 100*time.Millisecond)
	assert.Contains(t, run(t, append([]string{"inspect", "player.3"}, at(second)...)...), "tutorial")
	assert.Contains(t, run(t, append([]string{"why", "player.2"}, at(second)...)...), "kill")
	run(t, append([]string{"save", "one"}, at(second)...)...)
}

func TestALeafNodeReachesTheStreamsOfItsHub(t *testing.T) {
	if !*faults {
		t.Skip("give -faults to try every kind of leaf node")
	}
	t.Parallel()
	playAloneThenAsCluster(t, func() *testServer { return startLeaf(t, "", "") }, "hub", nil, nil)

	leaf := startLeaf(t, "", "")
	newOrchestratorOn(t, leaf.NATS).Launch().Fails("--js-domain")
	newOrchestratorOn(t, leaf.NATS).Launch("--js-domain", "a.b").Fails("want one word")
	newOrchestratorOn(t, leaf.NATS).Launch("--js-domain", "other").Fails(`domain "other"`, "--js-domain")
}

// The account has room for one replica of each stream, and not for three.
const strictAccount = `accounts { A {
	users: [{ user: a, password: a }]
	jetstream { max_bytes_required: true, disk_max_stream_bytes: 16MiB, max_file: 40MiB }
} }
no_auth_user: a
`

var (
	streamSizes  = []string{"--max-event-bytes", "16MiB", "--max-command-bytes", "8MiB"}
	clusterSizes = []string{"--max-log-bytes", "4MiB", "--max-object-bytes", "4MiB"}
)

func TestALeafNodeKeepsTheStreamsInItsOwnDomain(t *testing.T) {
	if !*faults {
		t.Skip("give -faults to try every kind of leaf node")
	}
	t.Parallel()
	start := func() *testServer { return startLeaf(t, "", "jetstream { domain: edge, store_dir: $STORE }") }
	playAloneThenAsCluster(t, start, "", []string{"--max-event-bytes", "16MiB"}, nil)
}

func TestAnAccountThatRequiresSizesWorksBehindALeafNode(t *testing.T) {
	t.Parallel()
	playAloneThenAsCluster(t, func() *testServer { return startLeaf(t, strictAccount, "") }, "hub", streamSizes, clusterSizes)
}

func TestASizeThatAnAccountRefusesNamesItsFlag(t *testing.T) {
	t.Parallel()
	server := startConfigured(t, "jetstream { store_dir: $STORE }\n"+strictAccount)
	alone := newOrchestratorOn(t, server.NATS, "--world", "alone")
	alone.Launch().Fails("lower --max-event-bytes", "max_file")
	alone.Launch("--max-event-bytes", "32MiB").Fails("lower --max-event-bytes", "disk_max_stream_bytes")
	alone.Launch("--max-event-bytes", "0").Fails("give --max-event-bytes")
	alone.Launch("--max-event-bytes", "1MiB").Fails("give --max-command-bytes")

	member := newOrchestratorOn(t, server.NATS, slices.Concat(streamSizes, []string{"--partitions", "2", "--snapshot-bytes", "64KiB"})...)
	member.Launch().Fails("give --max-log-bytes")
	member.Launch("--max-log-bytes", "64KiB").Fails("--max-log-bytes", "--snapshot-bytes")
	member.Launch("--max-log-bytes", "16MiB").Fails("give --max-object-bytes")
	member.Launch("--max-log-bytes", "16MiB", "--max-object-bytes", "16MiB").Fails("lower --max-event-bytes or another", "max_file")
	member.Start(clusterSizes...)
	playHunt(t, server.NATS, "", "player.1")
}
