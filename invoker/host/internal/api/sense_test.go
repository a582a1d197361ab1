package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/invoker/host/internal/api"
)

// A loop is a game's loop for the zone forest.
type loop struct {
	game
	cursor string
}

func (l *loop) tick(sense string) reply {
	answer := l.ok(l.post("/v1/zones/forest/sense?after="+l.cursor, sense))
	l.cursor = answer.Get("cursor").Str
	return answer
}

// until ticks until an answer has some text, and returns that answer.
func (l *loop) until(text string) (answer reply) {
	l.Helper()
	require.Eventually(l, func() bool { answer = l.tick("{}"); return strings.Contains(answer.Raw, text) }, patience, poll, text)
	return answer
}

func TestAZoneIsPlayedThroughARestart(t *testing.T) {
	t.Parallel()
	const (
		attack = `{"npc":"w1","do":"attack","target":"p1"`
		full   = `{"seq":%d,"full":true,"entities":[{"id":"w1","pos":[0,0,0]},{"id":"p1","kind":"player","pos":[9,0,0],"level":10,"attitude":"hostile"}]}`
	)
	cfg := host.Config{Data: t.TempDir()}
	g, stop := play(t, cfg)
	l := &loop{game: g}
	assert.True(t, l.tick("{}").Get("gap").Bool())
	g.send(event("1", "zone.forest", "reset", "{}"), event("2", "zone.forest", "npc.spawn", `{"npc":"w1","brain":"wolf","pos":[0,0,0],"level":10}`))
	l.until(`"resync":true`)
	l.tick(fmt.Sprintf(full, 1))
	g.send(event("3", "zone.forest", "attacked", `{"target":"w1","attacker":"p1","damage":5}`))
	l.until(attack)
	if !l.tick(`{"entities":[{"id":"p1","attitude":"smug"}]}`).Get("rejected").Exists() {
		l.until("smug")
	}

	newcomer := (&loop{game: g}).tick("{}")
	assert.Contains(t, newcomer.Get("intents").Raw, attack, "the very answer that has the gap holds the standing intents")

	stop()
	l.game, _ = play(t, cfg)
	answer := l.tick(fmt.Sprintf(full, 2))
	assert.Equal(t, "[true,true]", answer.Get("[gap,resync]").Raw)
	assert.Contains(t, answer.Get("intents").Raw, `"npc":"w1"`)

	l.refused(l.post("/v1/zones/a.b/sense", "{}"), http.StatusBadRequest, "bad_owner")
	l.refused(l.post("/v1/zones/forest/sense", "[]"), http.StatusBadRequest, "bad_request")
	l.refused(l.post("/v1/zones/forest/sense", padded(1<<20)), http.StatusRequestEntityTooLarge, "too_large")
}

func TestTheCursorLosesNothingAndShowsEachGap(t *testing.T) {
	r := newRig(t, api.Config{})
	// The test plays the zone, whose one standing intent is "stand".
	var seq atomic.Int64
	say := func(fields string) {
		assert.NoError(t, r.conn.Publish(world.IntentSubject("forest"), fmt.Appendf(nil, `{"seq":%d,%s}`, seq.Add(1), fields)))
	}
	do := func(what string) { say(`"intents":[{"npc":"w","do":"` + what + `"}]`) }
	must(r.conn.Subscribe(world.EventSubject("zone.forest", "resync"), func(msg *nats.Msg) {
		do("stand")
		say(`"intents":[],"echo":` + events.Body(msg.Data).Get("echo").String())
	}))
	require.NoError(t, r.conn.Flush())
	summary := func(answer reply) string { return answer.Get("[gap,intents.#.do]").Raw }

	l := &loop{game: r.game}
	assert.Equal(t, `[true,["stand"]]`, summary(l.tick("{}")))
	assert.Equal(t, `[false,[]]`, summary(l.tick("{}")))

	lost := *l
	do("wave")
	lost.until("wave")
	assert.Equal(t, `[false,["wave"]]`, summary(l.tick("{}")), "an answer that was lost comes again")

	do("before")
	seq.Add(1)
	do("after")
	assert.Equal(t, `[false,["before"]]`, summary(l.until("before")))
	assert.Equal(t, `[true,["after","stand"]]`, summary(l.until("after")))

	l.game = r.another(api.Config{})
	assert.Equal(t, `[true,["stand"]]`, summary(l.tick("{}")))

	seq.Store(0) // The zone is loaded afresh for the next resync.
	fresh := &loop{game: l.game}
	assert.Equal(t, `[true,["stand"]]`, summary(fresh.tick("{}")))
	assert.Equal(t, `[false,[]]`, summary(fresh.tick("{}")))
}
