package cli

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
)

func TestRepairAllRepeatsABatchOnlyAfterALoss(t *testing.T) {
	const (
		lost   = `{"error":{"code":"unavailable","message":"no process holds partition 1"}}`
		halted = `{"error":{"code":"halted","message":"the world is halted"}}`
	)
	server, err := natsbus.StartServer(natsbus.ServerConfig{World: events.DefaultWorld, Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	conn, err := nats.Connect(server.URL())
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	var failure atomic.Value // the answer to the next batch alone
	_, err = conn.Subscribe(events.DefaultWorld.AdminSubject(">"), func(msg *nats.Msg) {
		answer := `{"owners":[{"owner":"player.1"}]}`
		if strings.HasSuffix(msg.Subject, ".batch") {
			answer = failure.Swap(`{"repaired":1}`).(string)
		}
		assert.NoError(t, msg.Respond([]byte(answer)))
	})
	require.NoError(t, err)
	require.NoError(t, conn.Flush())
	do := func(first, line string) outcome {
		failure.Store(first)
		return invoke(t, sound, append(strings.Fields("repair-all "+line), "--reason", "test", "--nats", server.URL()))
	}

	mended := do(lost, "complete errand go")
	assert.Equal(t, "repaired 1 owner\n", mended.stdout)
	assert.Contains(t, mended.stderr, "warning: trying again for 1m0s: no process holds partition 1")
	assert.Contains(t, do(lost, "complete errand go --retry 0").stderr, "stopped after 0 owners, and the same command will carry on")
	assert.Contains(t, do(halted, "complete errand go").stderr, "stopped after 0 owners: the world is halted")
	assert.Equal(t, exitUsage, do(lost, "move errand").status)
	assert.Equal(t, exitUsage, do(lost, "reset errand go").status)
}
