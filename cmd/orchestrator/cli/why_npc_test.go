package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/threat"
)

func TestWhyExplainsAnNPC(t *testing.T) {
	game := []nodes.Definition{threat.Standard("wolf")}
	h, err := host.Start(t.Context(), host.Config{Definitions: game, Data: t.TempDir(), Server: natsbus.ServerConfig{Listen: "127.0.0.1:0"}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.Wait()) })
	do := func(args ...string) outcome { return invoke(t, game, append(args, "--nats", h.NATSURL())) }

	do("send", "zone.forest", "npc.spawn", `{"npc":"w1","brain":"wolf","pos":[1,2,3]}`)
	do("send", "zone.forest", "attacked", `{"attacker":"p1","target":"w1","damage":30}`)
	do("send", "zone.forest", "died", `{"entity":"w1","killer":"\u009b2J"}`)
	var told string
	require.Eventually(t, func() bool {
		told = do("why", "zone.forest", "--npc", "w1").stdout
		return strings.Contains(told, "DEAD")
	}, 10*time.Second, 10*time.Millisecond)
	assert.Contains(t, told, "w1 has the brain wolf and is in the state DEAD, at [1.0, 2.0, 3.0]\n    not thinking: it is dead\n")
	assert.Contains(t, told, ` ago  life ended  on died from \u009b2J`+"\n")
	assert.Contains(t, told, "    threats: p1 ")

	var e npcai.Explanation
	require.NoError(t, json.Unmarshal([]byte(do("why", "zone.forest", "--npc", "w1", "--json", "--limit", "1").stdout), &e))
	assert.Len(t, e.Decisions, 1)
	assert.Positive(t, e.Earlier)
	assert.Contains(t, do("why", "zone.forest", "--npc", "w2").stderr, `zone.forest has no npc "w2"`)
	assert.Equal(t, exitUsage, do("why", "zone.forest", "--npc", "w1", "--before", "3").status)
}
