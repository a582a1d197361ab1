package host_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

func TestProgressOutlastsARestart(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	story := wolfHunt()
	for i, e := range story {
		if i == 6 {
			r.stop()
		}
		r.send("player.Zoë", e.Name, string(e.Data))
	}
	r.start().settle()

	reward := r.commands(2)[0]
	assert.Equal(t, "player.Zoë/wolf_hunt/pay/1", reward.Key)
	assert.JSONEq(t, `{"gold":100}`, string(reward.Data))
	assert.Equal(t, 1, r.count("reward.grant"))
	assert.JSONEq(t, `{"ready":true,"cursor":13,"lag":0,"outbox":0}`, r.ask(world.AdminSubject("status")))
}

func TestQueries(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cfg.IdleAfter = time.Millisecond
	r.start().send("player.1", "tree.start", `{"tree":"wolf_hunt"}`)
	r.settle()

	assert.JSONEq(t, `{"vars":{},"finished":{},"trees":[{"tree":"wolf_hunt","version":1,"active":["meet"],"listening":["talk"]}]}`,
		r.ask(world.QuerySubject("player.1", "state")))
	assert.JSONEq(t, `{"vars":{},"finished":{},"trees":[]}`, r.ask(world.QuerySubject("player.unseen", "state")))
	assert.Contains(t, r.ask(world.QuerySubject("player.1", "mood")), `{"error":{"code":"unknown_query"`)
	assert.Contains(t, r.ask("game.query.player"), `{"error":{"code":"bad_owner"`)
	assert.Contains(t, r.ask(world.AdminSubject("dance")), `{"error":{"code":"unknown_verb"`)
}

func TestAnAnswerIsNeverPublishedAsAnEvent(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	require.NoError(t, r.conn.PublishRequest(world.QuerySubject("player.1", "state"), world.EventSubject("player.1", "x"), nil))
	r.ask(world.QuerySubject("player.1", "state"))
	r.stop()
	assert.Zero(t, r.stream(world.EventStream()).CachedInfo().State.Msgs)
}

func TestAQueryWithAStatusHeaderIsAnswered(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	reply, err := r.conn.RequestMsg(&nats.Msg{Subject: world.QuerySubject("player.1", "state"), Header: nats.Header{"Status": {"503"}}}, patience)
	require.NoError(t, err)
	assert.JSONEq(t, `{"vars":{},"finished":{},"trees":[]}`, string(reply.Data))
}

func TestATimerFiresWithNoFurtherEvent(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.send("player.1", "tree.start", `{"tree":"fuse","params":{"seconds":3600}}`)
	r.send("player.2", "tree.start", `{"tree":"fuse","params":{"seconds":0.05}}`)
	commands := r.commands(3)
	assert.Equal(t, []string{"fuse.lit", "fuse.lit", "fuse.exploded"}, names(commands))
	assert.Equal(t, events.Owner("player.2"), commands[2].Owner)
	assert.GreaterOrEqual(t, commands[2].At.Sub(commands[1].At), 50*time.Millisecond)
}

func TestAnEventBeforeTheDeadlineCountsWhenReadAfterIt(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.stop()
	r.send("player.1", "tree.start", `{"tree":"fuse","params":{"seconds":1}}`)
	r.send("player.1", "cut", "")
	deadline := time.Now().Add(time.Second)
	require.Eventually(t, func() bool { return time.Now().After(deadline) }, patience, 20*time.Millisecond)
	assert.Equal(t, []string{"fuse.lit", "fuse.cut"}, names(r.start().commands(2)))
}

func TestABroadcastReachesOwnersOnDisk(t *testing.T) {
	t.Parallel()
	const players = 5000
	r := newRig(t).start()
	r.flood(players, events.Event{Name: "tree.start", Data: `{"tree":"festival"}`})
	r.settle()
	r.stop()
	r.publish(world.BroadcastSubject("festival.opened"), "")
	r.start().stop() // most likely in the middle of it
	r.start().commands(2 * players)
	r.settle()
	assert.Equal(t, players, r.count("reward.grant"))
}

func TestMalformedSubjectsAreRejected(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.publish("game.event.player.1", "")
	r.publish("game.event.player", "")
	r.send(events.Owner("player."+strings.Repeat("x", 129)), "kill", "")
	r.publish(world.BroadcastSubject("festival.opened"), "[]")
	for i, c := range r.commands(4) {
		assert.Equal(t, "event.rejected", c.Name)
		assert.Equal(t, []events.Owner{"player.1", "world.main", "world.main", "world.main"}[i], c.Owner)
		assert.Equal(t, int64(i+1), c.Data.Get("sequence").Int())
	}
}

func TestHealthRoutes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cfg.HTTP = "127.0.0.1:0"
	r.start()
	for path, want := range map[string]int{"healthz": 200, "readyz": 200, "other": 404} {
		response, err := http.Get(fmt.Sprintf("http://%s/%s", r.host.HTTPAddr(), path))
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, want, response.StatusCode, path)
	}
}

func TestAStoreKeepsToItsWorld(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.stop()
	r.cfg.World = "other"
	assert.ErrorContains(t, r.tryStart(), `belongs to the world "game", not "other"`)
}
