package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
)

func TestWhyAndRepair(t *testing.T) {
	h, err := host.Start(t.Context(), host.Config{Definitions: sound, Data: t.TempDir(), Server: natsbus.ServerConfig{Listen: "127.0.0.1:0"}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.Wait()) })
	do := func(args ...string) outcome { return invoke(t, sound, append(args, "--nats", h.NATSURL())) }

	assert.Equal(t, "the stream holds no event for player.1\n", do("why", "player.1").stdout)
	do("send", "player.1", "tree.start", `{"tree":"errand"}`)
	do("send", "player.1", "shout", "{\"text\":\n\"\u009b2J\"}")
	assert.Equal(t, outcome{0, "repaired player.1 as event 3\n", ""}, do("repair", "player.1", "complete", "errand", "go", "--by", "support", "--reason", "stuck"))
	assert.Equal(t, outcome{exitFailure, "", "error: repair player.1: player.1 is not running \"errand\"\n"}, do("repair", "player.1", "fail", "errand"))
	assert.Contains(t, do("repair", "player.1", "set", "title", "Sir").stderr, "want a JSON value")
	assert.Zero(t, do("repair", "player.1", "set", "title", `"Sir"`).status)
	assert.Contains(t, do("inspect", "player.1").stdout, "Sir")

	told := do("why", "player.1").stdout
	assert.Contains(t, told, `shout {"text":\u000a"\u009b2J"}`+"\n    Nobody was listening for shout.\n")
	assert.Contains(t, told, `"by":"support","reason":"stuck"}`+"\n    It was accepted.\n")
	assert.Regexp(t, `^\{"events":\[\{"sequence":5,.*"gist":"handled".*\}\n$`, do("why", "player.1", "--json", "--limit", "1").stdout)
}
