package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func TestPause(t *testing.T) {
	defs := []nodes.Definition{quest.New("forge", nodes.Await("mine", "mined")), quest.New("rush", nodes.Await("run", "ran"))}
	h, err := host.Start(t.Context(), host.Config{Definitions: defs, Data: t.TempDir(), Server: natsbus.ServerConfig{Listen: "127.0.0.1:0"}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.Wait()) })
	do := func(line string) outcome {
		return invoke(t, defs, append(strings.Fields(line), "--nats", h.NATSURL()))
	}
	for _, player := range []string{"player.1", "player.2", "player.3"} {
		do("send " + player + ` quest.accept {"quest":"forge"}`)
	}
	require.Zero(t, do("repair player.3 complete forge mine").status) // It waits for the events before it.

	assert.Contains(t, invoke(t, defs, []string{"repair", "player.4", "complete", "forge", "--reason", " ", "--nats", h.NATSURL()}).stderr, "give a reason")

	assert.Equal(t, exitUsage, do("pause forge").status)
	assert.Equal(t, outcome{0, "forge would be paused, and nothing has changed\nit has 2 attempts under way\n", ""}, do("pause forge --dry-run"))
	assert.NotContains(t, do("status").stdout, "QUEST")

	require.Zero(t, do("pause forge --by ana --reason broken").status)
	require.Zero(t, do("withdraw rush --reason over").status)
	assert.Regexp(t, `^ready, .*\n\nQUEST .*\nforge +paused +\S+ +ana +broken\n$`, do("status").stdout)
}
