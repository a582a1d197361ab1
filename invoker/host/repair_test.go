package host_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func (r *rig) openBus() *streams.Bus {
	bus, err := streams.Open(r.Context(), r.conn, streams.Config{World: world})
	require.NoError(r, err)
	return bus
}

func (r *rig) activeNodes(o events.Owner) string {
	var state invoker.State
	require.NoError(r, json.Unmarshal([]byte(r.ask(world.QuerySubject(o, "state"))), &state))
	var active []string
	for _, tree := range state.Trees {
		active = append(active, tree.Active...)
	}
	return strings.Join(active, " ")
}

func TestRepairs(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	bus := r.openBus()
	stories := map[string][][2]string{
		"wolf_hunt":  {{"tree.start", `{"tree":"wolf_hunt"}`}, {"talk", `{"npc":"elder"}`}},
		"rat_cellar": {{"quest.accept", `{"quest":"rat_cellar"}`}, {"kill", `{"creature":"rat","amount":5}`}},
		"merchant":   {{"dialog.start", `{"dialog":"merchant"}`}},
	}
	for _, c := range []struct{ action, tree, node, active, sent, last string }{
		{"complete", "wolf_hunt", "hunt", "report", "", ""},
		{"fail", "wolf_hunt", "hunt", "", "tree.finished", `"failure"`},
		{"restart", "wolf_hunt", "hunt", "hunt", "", ""},
		{"move", "wolf_hunt", "meet", "meet", "", ""},
		{"move", "wolf_hunt", "pay", "", "reward.grant tree.finished", `"success"`},
		{"complete", "wolf_hunt", "", "", "tree.finished", `"success"`},
		{"fail", "wolf_hunt", "", "", "tree.finished", `"failure"`},
		{"restart", "wolf_hunt", "", "meet", "", ""},

		{"complete", "rat_cellar", "report", "", "reward.grant quest.completed", ""},
		{"move", "rat_cellar", "pay", "", "reward.grant quest.completed", ""},
		{"move", "rat_cellar", "rats", "quest cellar crates rats", "", ""},
		{"complete", "rat_cellar", "", "", "quest.completed", ""},
		{"fail", "rat_cellar", "", "", "quest.failed", `"failed"`},
		{"restart", "rat_cellar", "", "quest cellar crates rats", "", ""},
		{"restart", "rat_cellar", "quest", "quest cellar crates rats", "", ""},

		{"complete", "merchant", "", "", "dialog.ended", `"finished"`},
		{"fail", "merchant", "", "", "dialog.ended", `"failed"`},
		{"restart", "merchant", "", "dialog greeting", "dialog.prompt", "greeting"},
		{"move", "merchant", "sword", "dialog greeting purchase_complete", "reward.grant dialog.prompt", "purchase_complete"},
	} {
		owner := events.Owner("player." + c.action + ":" + c.tree + ":" + c.node)
		for _, e := range stories[c.tree] {
			r.send(owner, e[0], e[1])
		}
		_, err := r.host.Repair(t.Context(), owner, invoker.Repair{Action: c.action, Tree: c.tree, Node: c.node})
		require.NoError(t, err, owner)
		commands, err := bus.History().RecentCommands(t.Context(), owner, "", 20)
		require.NoError(t, err)
		_, sent, found := strings.Cut(strings.Join(names(commands), " "), invoker.RepairApplied)
		assert.True(t, found, owner)
		assert.Equal(t, c.sent, strings.TrimSpace(strings.ReplaceAll(sent, " quest.progress", "")), owner)
		assert.Contains(t, commands[len(commands)-1].Data, c.last, owner)
		assert.Equal(t, c.active, r.activeNodes(owner), owner)
	}
}

func TestRepairsSetVariablesOrAreRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.send("player.1", "tree.start", `{"tree":"keepsake"}`)
	r.send("player.1", "store", `{"value":"stone"}`)
	repair := func(text string) string {
		reply, err := r.conn.Request(world.AdminSubject("repair"), []byte(`{"owner":"player.1","repair":`+text+`}`), patience)
		require.NoError(t, err)
		return string(reply.Data)
	}
	assert.JSONEq(t, `{"sequence":3}`, repair(`{"action":"set","variable":"gold","value":250}`))
	assert.JSONEq(t, `{"sequence":4}`, repair(`{"action":"set","tree":"keepsake","variable":"kept","value":"gem"}`))
	before := r.ask(world.QuerySubject("player.1", "state"))
	assert.Contains(t, before, `"gold":250`)

	for text, cause := range map[string]string{
		`{"action":"mend"}`:                                              "unknown action",
		`{"action":"fail","tree":"fuse"}`:                                "is not running",
		`{"action":"fail","tree":"keepsake","node":"x"}`:                 "has no node",
		`{"action":"complete","tree":"keepsake","node":"store"}`:         "is not active",
		`{"action":"restart","tree":"keepsake","node":"store"}`:          "is not active",
		`{"action":"move","tree":"keepsake"}`:                            "needs a node",
		`{"action":"set"}`:                                               "needs a variable",
		`{"action":"set","variable":"$dialog","value":1}`:                "belongs to an extension",
		`{"action":"set","variable":"gold","value":"much"}`:              "want an integer",
		`{"action":"set","tree":"keepsake","variable":"kept","value":1}`: "unset it first",
	} {
		assert.Regexp(t, `"code":"refused".*`+cause, repair(text))
	}
	assert.Equal(t, before, r.ask(world.QuerySubject("player.1", "state")))
	assert.Equal(t, 2, r.count(invoker.RepairApplied))
	assert.Contains(t, r.why("player.1", 1)[0], "rejected: It was rejected: ")

	repair(`{"action":"set","variable":"gold"}`)
	assert.NotContains(t, r.ask(world.QuerySubject("player.1", "state")), "gold")
	r.send("player.1", "recall", "")
	assert.JSONEq(t, `{"value":"gem"}`, string(r.commands(14)[13].Data))
}

func TestARepairIsMadeOnceAcrossRestartsAndLeavesARecord(t *testing.T) {
	t.Parallel()
	const repair = `{"action":"move","tree":"wolf_hunt","node":"pay","by":"support","reason":"ticket 881"}`
	r := newRig(t).start()
	r.stop()
	var log bytes.Buffer
	r.cfg.Logger = slog.New(slog.NewTextHandler(&log, nil))
	r.send("player.1", "tree.start", `{"tree":"wolf_hunt"}`)
	_, err := r.openBus().PublishReserved(t.Context(), backend.Repair, "player.1", []byte(repair))
	require.NoError(t, err)
	r.send("player.1", "tree.start", `{"tree":"wolf_hunt"}`)
	for range 2 {
		r.start().settle()
		assert.Equal(t, "meet", r.activeNodes("player.1"))
		assert.Equal(t, "handled: It was accepted.", r.why("player.1", 0)[1])
		r.stop()
	}
	assert.Equal(t, 1, r.count("reward.grant"))
	assert.JSONEq(t, `{"sequence":2,"repair":`+repair+`}`, string(r.commands(1)[0].Data))
	assert.Equal(t, 1, strings.Count(log.String(), "msg=repair owner=player.1 sequence=2"))
	assert.Contains(t, log.String(), "ticket 881")
}

func TestTheGameLoginCannotRepair(t *testing.T) {
	t.Parallel()
	r := &rig{TB: t}
	r.cfg.Data, r.cfg.Server = t.TempDir(), natsbus.ServerConfig{Listen: "127.0.0.1:0", GamePassword: "g", AdminPassword: "a"}
	refusals := make(chan error, 2)
	game, err := nats.Connect(r.start().host.NATSURL(), nats.UserInfo("game", "g"),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }))
	require.NoError(t, err)
	defer game.Close()
	for _, subject := range []string{world.AdminSubject("repair"), "game.internal.event.repair.player.1"} {
		require.NoError(t, game.PublishRequest(subject, game.NewInbox(), []byte(`{}`)))
		require.NoError(t, game.Flush())
		require.ErrorContains(t, game.LastError(), subject)
		require.ErrorIs(t, <-refusals, nats.ErrPermissionViolation)
	}
	assert.Empty(t, r.why("player.1", 0))
}

func TestARepairPaysAgainOnlyIfAsked(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cfg.Definitions = []nodes.Definition{
		nodes.Tree("gift", nodes.Emit("pay", events.RewardGrant, nil), nodes.Await("thank", "thanks"), nodes.Await("leave", "left")),
		quest.New("chore", quest.Reward("pay", events.Data{"gold": 1}), nodes.Await("thank", "thanks"), nodes.Await("leave", "left")),
	}
	bus := r.start().openBus()
	for tree, start := range map[string][2]string{"gift": {"tree.start", `{"tree":"gift"}`}, "chore": {"quest.accept", `{"quest":"chore"}`}} {
		owner := events.Owner("player." + tree)
		r.send(owner, start[0], start[1])
		for _, repair := range []invoker.Repair{{Action: "move", Tree: tree, Node: "pay"}, {Action: "restart", Tree: tree}} {
			_, err := r.host.Repair(t.Context(), owner, repair)
			require.ErrorContains(t, err, tree+"/pay, which has paid")
			repair.PayAgain = true
			_, err = r.host.Repair(t.Context(), owner, repair)
			require.NoError(t, err)
		}
		for _, node := range []string{"leave", "thank"} {
			_, err := r.host.Repair(t.Context(), owner, invoker.Repair{Action: "move", Tree: tree, Node: node})
			require.NoError(t, err, "the reward stays behind")
		}
		paid, err := bus.History().RecentCommands(t.Context(), owner, events.RewardGrant, 20)
		require.NoError(t, err)
		require.Len(t, paid, 3)
		key := string(owner) + "/" + tree + "/pay/1"
		assert.Equal(t, []string{key, key + "#2", key + "#3"}, []string{paid[0].Key, paid[1].Key, paid[2].Key})
	}
}

func TestTheRecordOfASetHoldsTheOldValue(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	bus := r.start().openBus()
	set := func(text string) (events.Body, error) {
		_, err := r.host.Repair(t.Context(), "player.1", invoker.Repair{Action: "set", Variable: "note", Value: events.String(text)})
		records, failed := bus.History().RecentCommands(t.Context(), "player.1", invoker.RepairApplied, 1)
		require.NoError(t, failed)
		return records[0].Data, err
	}
	record, err := set("first")
	require.NoError(t, err)
	assert.JSONEq(t, `{"sequence":1,"repair":{"action":"set","variable":"note","value":"first"}}`, string(record))

	// The largest repair is the one whose record, with the old value, fills a command.
	room := events.MaxBodyBytes - len(`{"sequence":2,"was":"first","repair":{"action":"set","variable":"note","value":""}}`)
	record, err = set(strings.Repeat("x", room))
	require.NoError(t, err)
	assert.Len(t, record, events.MaxBodyBytes)
	assert.Equal(t, "first", record.Get("was").Text())

	for size, cause := range map[int]string{room + 20: "no room for its record", events.MaxBodyBytes: "over the limit"} {
		_, err = set(strings.Repeat("y", size))
		require.ErrorContains(t, err, cause)
	}
	record, err = set(strings.Repeat("z", 1000))
	require.NoError(t, err)
	assert.Equal(t, `"`+strings.Repeat("x", 511)+"…", record.Get("was_cut").Text())
}

func TestARepairOfASaveSetAsideSaysSo(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cfg.Definitions = []nodes.Definition{nodes.Tree("errand", nodes.Await("go", "went"))}
	r.start().send("player.1", "tree.start", `{"tree":"errand"}`)
	r.settle()
	r.stop()
	r.cfg.Definitions = []nodes.Definition{nodes.Tree("errand", nodes.Await("come", "came"))}
	_, err := r.start().host.Repair(t.Context(), "player.1", invoker.Repair{Action: "restart", Tree: "errand"})
	require.ErrorContains(t, err, `"errand" is set aside for player.1`)
}
