package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
)

func TestOwners(t *testing.T) {
	h, err := host.Start(t.Context(), host.Config{Definitions: sound, Data: t.TempDir(), Server: natsbus.ServerConfig{Listen: "127.0.0.1:0"}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.Wait()) })
	do := func(line string) outcome {
		return invoke(t, sound, append(strings.Fields(line), "--nats", h.NATSURL()))
	}

	assert.Equal(t, outcome{0, "nobody is there\n", ""}, do("owners --tree errand --node go"))
	for _, player := range []string{"player.3", "player.2", "player.1"} {
		do("send " + player + ` tree.start {"tree":"errand"}`)
	}
	require.Zero(t, do("repair player.2 complete errand go").status) // it waits for the events before it

	first := do("owners --tree errand --limit 1")
	assert.Regexp(t, `^OWNER +STATUS +RUN +VERSION +NODE +WAITED\nplayer.3 +active +1 +1 +go +\d+s\n$`, first.stdout)
	cursor, found := strings.CutPrefix(strings.TrimSpace(first.stderr), "for the next page, add --after ")
	require.True(t, found, first.stderr)
	assert.Regexp(t, `^\{"owners":\[\{"owner":"player.1","tree":"errand","status":"active","node":"go","version":1,"run":1,"since":"[^"]+","waited_seconds":[^,]+\}\]\}\n$`,
		do("owners --tree errand --json --after "+cursor).stdout)
	assert.Equal(t, "OWNER     STATUS     RUN\nplayer.2  completed  1\n", do("owners --tree errand --status completed").stdout)
	assert.Equal(t, "nobody is there\n", do("owners --tree errand --status set-aside").stdout)
	assert.Regexp(t, `errand +\(all\) +active +1 +2 +0\nerrand +\(all\) +completed +- +1 +0\nerrand +go +active +1 +2 +0\n$`, do("owners --count").stdout)

	for flags, cause := range map[string]string{
		"":                             "name a quest or other tree with --tree",
		"--count --node go":            "--count takes no filter",
		"--tree erand":                 `no definition or save has a tree named "erand"`,
		"--count --tree erand":         `no definition or save has a tree named "erand"`,
		"--tree errand --node og":      `has a node "og"`,
		"--tree errand --status stuck": `unknown status "stuck"`,
		"--tree errand --status failed --node go":         "waits at no node",
		"--tree errand --waited=-1h":                      "want zero or more",
		"--tree errand --limit 1001":                      "want 1 to 1000",
		"--tree errand --after " + cursor[:len(cursor)-4]: "is not the cursor",
	} {
		refused := do("owners " + flags)
		assert.NotZero(t, refused.status, flags)
		assert.Contains(t, refused.stderr, cause)
	}
}
