package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func TestFunnel(t *testing.T) {
	defs := []nodes.Definition{quest.New("riddle", nodes.Await("ask", "answer"), quest.Fail("wrong", "=1+1;@x\x1b[2J"))}
	h, err := host.Start(t.Context(), host.Config{Definitions: defs, Data: t.TempDir(), Server: natsbus.ServerConfig{Listen: "127.0.0.1:0"}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.Wait()) })
	do := func(args ...string) outcome { return invoke(t, defs, append(args, "--nats", h.NATSURL())) }

	assert.Equal(t, "no attempt has been counted\n", do("funnel").stdout)
	do("send", "player.1", "quest.accept", `{"quest":"riddle"}`)
	do("send", "player.2", "quest.accept", `{"quest":"riddle"}`)
	do("send", "player.1", "answer")
	require.Eventually(t, func() bool { return h.Status(t.Context()).Lag == 0 }, 20*time.Second, time.Millisecond)

	assert.Regexp(t, `^TREE .*\nriddle +2 +1 +1 +0 +0 +0.0% +-\n$`, do("funnel").stdout)
	table := do("funnel", "riddle", "--by", "day,version").stdout
	assert.Regexp(t, `^riddle, \d{4}-\d\d-\d\d, version 1\n`, table)
	assert.Regexp(t, `\nreached wrong +1 +50.0% `, table)
	assert.Contains(t, table, `failed =1+1;@x\u001b[2J`)

	sheet := do("funnel", "riddle", "--csv").stdout
	assert.Regexp(t, "^\uFEFFtree,day,version,stage,name,count,.*\nriddle,,,started,,2,,,,\nriddle,,,reached,ask,2,0,0,0,0\n", sheet)
	assert.Contains(t, sheet, `riddle,,,failed,'=1+1;'@x\u001b[2J,1,`)
	assert.Contains(t, do("funnel", "riddle", "--json").stdout, `{"funnels":[{"tree":"riddle","started":2,"active":1,"steps":[{"node":"ask","count":2,`)

	assert.Equal(t, outcome{exitFailure, "", "error: read funnel: no quest or tree is named \"ridle\"\n"}, do("funnel", "ridle"))
	assert.Equal(t, exitUsage, do("funnel", "riddle", "--csv", "--json").status)
	assert.Equal(t, exitUsage, do("funnel", "riddle", "--by", "week").status)
}

func TestFunnelReadsMoreThanOneMessageHolds(t *testing.T) {
	names, defs := make([]string, 2500), []nodes.Definition{}
	for i := range names {
		names[i] = fmt.Sprintf("t%04d_%s", i, strings.Repeat("x", 100))
		defs = append(defs, nodes.Tree(names[i], nodes.Await("wait", "never")))
	}
	h, err := host.Start(t.Context(), host.Config{Definitions: defs, Data: t.TempDir(), Server: natsbus.ServerConfig{Listen: "127.0.0.1:0"}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.Wait()) })
	r, err := remoteFlags{NATS: h.NATSURL()}.connect()
	require.NoError(t, err)
	t.Cleanup(r.conn.Close)
	for _, name := range names {
		_, err := r.js.PublishAsync(events.DefaultWorld.EventSubject(events.Owner("player."+name[:5]), events.TreeStart), fmt.Appendf(nil, `{"tree":%q}`, name))
		require.NoError(t, err)
	}
	<-r.js.PublishAsyncComplete()
	require.Eventually(t, func() bool { return h.Status(t.Context()).Lag == 0 }, 20*time.Second, time.Millisecond)

	first, err := admin.GetFunnels.Send(t.Context(), admin.Client{Conn: r.conn, World: events.DefaultWorld, Timeout: 20 * time.Second}, admin.FunnelRequest{})
	require.NoError(t, err)
	require.Positive(t, first.Next)
	var all admin.FunnelAnswer
	require.NoError(t, json.Unmarshal([]byte(invoke(t, sound, []string{"funnel", "--json", "--nats", h.NATSURL()}).stdout), &all))
	require.Len(t, all.Funnels, len(names))
	for i, f := range all.Funnels {
		require.Equal(t, admin.Funnel{Tree: names[i], Started: 1, Active: 1}, f)
	}
}
