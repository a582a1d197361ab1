//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// A new process with an empty folder has to read the snapshots and the logs, as well as the events.
func TestClusterKeepsToTheServersLimits(t *testing.T) {
	if !*faults {
		t.Skip("a long fault test: run it with -faults")
	}
	t.Parallel()
	config := filepath.Join(t.TempDir(), "nats.conf")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `
		listen: "127.0.0.1:-1"
		jetstream {
			store_dir: %q
			limits { max_request_batch: 3, max_ack_pending: 2, batch { max_msgs: 4, max_inflight_per_stream: 1 } }
		}`, t.TempDir()), 0o600))
	nats := (&testServer{t: t, role: peerRole, args: func() []string { return []string{config} }}).Start()
	f := (&fleet{T: t}).at(func(string) string { return nats.NATS })
	server := f.add(nats.NATS, partitions)
	for number := range 2 {
		f.awaitShares(server.Start("--snapshot-bytes", "2KiB"))
		for _, round := range wave(number) {
			f.send(withTimeout(t), round)
		}
		f.waves.Add(1)
		f.audit()
		server.Kill()
		require.NoError(t, os.RemoveAll(server.Dir))
	}
	launch(t, nil, "watch", "--all", "--nats", nats.NATS).Says(reward)
}
