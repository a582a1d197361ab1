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

	assert.Zero(t, do("repair", "player.1", "set", "title", `"<Sir>"`).status)
	assert.Contains(t, do("inspect", "player.1").stdout, `"<Sir>"`)
	paged := do("why", "player.1", "--limit", "1", "--before", "3")
	assert.Regexp(t, `^2 .* shout `, paged.stdout)
	assert.Equal(t, "for earlier events, give --before 2\n", paged.stderr)
	assert.Equal(t, paged, do("why", "player.1", "--limit", "1", "--before", "#3"))
	assert.Regexp(t, `^6 .* operator repair `, do("why", "player.1", "--limit", "1", "--before", "1,234").stdout)
	assert.Equal(t, "the stream holds no event for player.1 before 2001-01-01 12:00\n", do("why", "player.1", "--before", "2001-01-01 12:00").stdout)

	told := do("why", "player.1").stdout
	assert.Contains(t, told, `shout {"text":\u000a"\u009b2J"}`+"\n    Nobody was listening for shout.\n")
	assert.Contains(t, told, `"by":"support","reason":"stuck"}`+"\n    It was accepted.\n")
	assert.Contains(t, told, `"value":"<Sir>"`)
	assert.Regexp(t, `^\{"events":\[\{"sequence":6,.*"gist":"handled".*\}\n$`, do("why", "player.1", "--json", "--limit", "1").stdout)
}

func TestPayingAgainIsNeverTakenFromTheEnvironment(t *testing.T) {
	t.Setenv("THROUGHLINE_PAY_AGAIN", "true")
	for flag, want := range map[string]bool{"": false, " --pay-again": true} {
		parsed, err := parse(t, "repair player.1 restart errand"+flag)
		require.NoError(t, err)
		o, err := parsed.Repair.options()
		require.NoError(t, err)
		assert.Equal(t, want, o.Repair.PayAgain)
	}
}
