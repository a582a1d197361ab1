package api_test

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/api"
)

func command(id string, owner events.Owner, data string) []byte {
	return fmt.Appendf(nil, `{"id":%q,"owner":%q,"name":"pay","tree":"","at":"2026-01-01T00:00:00Z","data":%s}`, id, owner, data)
}

// pay stores a command for each id. Its owner is the player named by the id's first letter.
func (r *rig) pay(ids ...string) {
	for _, id := range ids {
		owner := events.Owner("player." + id[:1])
		must(r.js.Publish(r.Context(), world.CommandSubject(owner, "pay"), command(id, owner, "{}")))
	}
}

// flood stores enough of another owner's commands to push all earlier ones out of the server's memory.
func (r *rig) flood() {
	text := command("z", "player.z", padded(256<<10))
	for range 65 {
		must(r.js.Publish(r.Context(), world.CommandSubject("player.z", "pay"), text))
	}
}

func (g game) read(parameters string) (ids, position string) {
	answer := g.get("/v1/commands?" + parameters)
	assert.Equal(g, http.StatusOK, answer.status, answer.Raw)
	for _, id := range answer.Get("commands.#.id").Array() {
		ids += " " + id.Str
	}
	return strings.TrimSpace(ids), answer.Get("position").Str
}

func (g game) expect(ids, parameters string) (position string) {
	g.Helper()
	got, position := g.read(parameters)
	assert.Equal(g, ids, got, parameters)
	return position
}

func TestCommandsAreReadFromAPosition(t *testing.T) {
	r := newRig(t, api.Config{})
	start := r.expect("", "after=latest")
	r.pay("a1", "b1")
	must(r.js.Publish(r.Context(), "game.internal.mark.0", []byte("{}")))
	r.pay("c1", "a2")
	r.expect("a1 b1 c1 a2", "")
	end := r.expect("", "after=latest")

	readAll := func() {
		const wanted = "&owner=player.a&owner=player.b&owner=player.c"
		at := r.expect("a1 b1 c1", "limit=3&after="+start+wanted)
		r.expect("a2", "after="+at+wanted)
		r.expect("b1", "limit=1&after="+r.get("/v1/commands?limit=1").Get("commands.0.position").Str)
		assert.Equal(t, end, r.expect("a1 a2", "after=oldest&owner=player.a"))
		assert.Equal(t, end, r.expect("", "after="+start+"&owner=player.nobody"), "a position moves past other owners' commands")
	}
	readAll()
	r.flood()
	end = r.expect("", "after=latest")
	readAll()
	r.expect("a1 b1 c1 a2 z z z z", "after="+start) // An answer ends near 1 MiB.
}

func TestACommandsDataIsExact(t *testing.T) {
	r := newRig(t, api.Config{})
	const data = `{"z":9223372036854775807, "a":"<é\u00e9>"}`
	must(r.js.Publish(r.Context(), world.CommandSubject("player.a", "pay"), command("1", "player.a", data)))
	assert.Equal(t, data, r.get("/v1/commands").Get("commands.0.data").Raw)

	must(r.js.Publish(r.Context(), world.CommandSubject("player.a", "pay"), []byte(`{"id"`)))
	r.refused(r.get("/v1/commands"), http.StatusInternalServerError, "failed")
}

func TestBadParameters(t *testing.T) {
	r := newRig(t, api.Config{})
	for _, bad := range []string{
		"after=", "after=7", "after=oldest&after=latest", "wait=25", "wait=-1s", "wait=61s", "limit=0", "limit=1001", "consumer=", "consumer=a.b",
		"owners=player.a", "%zz", strings.Repeat("owner=a.b&", 1001),
	} {
		r.refused(r.get("/v1/commands?"+bad), http.StatusBadRequest, "bad_request")
	}
	r.refused(r.get("/v1/commands?owner=player.*"), http.StatusBadRequest, "bad_owner")
}

func TestAPositionOfNoUseIsGone(t *testing.T) {
	r := newRig(t, api.Config{})
	r.pay("a1", "a2", "a3")
	first, last := r.expect("a1", "limit=1"), r.expect("", "after=latest")
	id, _, _ := strings.Cut(last, "-")
	for _, foreign := range []string{"1-1-1", id + "-4-0", id + "-2-12345", id + "-0-5", "0-0-0"} {
		r.refused(r.get("/v1/commands?after="+foreign), http.StatusGone, "foreign")
	}

	require.NoError(t, r.stream(world.CommandStream()).Purge(r.Context(), jetstream.WithPurgeSequence(3)))
	r.refused(r.get("/v1/commands?after="+first), http.StatusGone, "trimmed")
	r.expect("a3", "after=oldest")
	require.NoError(t, r.stream(world.CommandStream()).Purge(r.Context()))
	r.expect("", "after="+last)
	r.expect("", "after=oldest")

	require.NoError(t, r.js.DeleteStream(r.Context(), world.CommandStream()))
	r.openStreams()
	r.pay("b1", "b2", "b3", "b4")
	r.refused(r.get("/v1/commands?after="+last), http.StatusGone, "foreign")
	r.expect("b1 b2 b3 b4", "after=oldest")
}

func TestAConsumerHoldsBackTrimming(t *testing.T) {
	r := newRig(t, api.Config{})
	trim := func() { require.NoError(t, r.bus.Trim(r.Context(), time.Now().Add(2*time.Hour), 0)) }
	r.pay("a1", "a2", "a3", "a4")
	first, third := r.expect("a1", "limit=1"), r.expect("a1 a2 a3", "limit=3")
	r.expect("a4", "consumer=shard&after="+third)
	r.expect("a2 a3 a4", "consumer=shard&after="+first) // The game has gone back to an older save.
	r.refused(r.get("/v1/commands?consumer=shard&after=1-4-1"), http.StatusGone, "foreign")
	trim()
	r.expect("a2 a3 a4", "after=oldest")

	r.another(api.Config{}).expect("a4", "consumer=shard&after="+third)
	trim()
	r.expect("a4", "after=oldest")
	require.NoError(t, r.js.DeleteConsumer(r.Context(), world.CommandStream(), "hold-shard"))
	trim()
	r.expect("", "after=oldest")
}

func TestAWaitOutlastsTheWriteTimeout(t *testing.T) {
	r := newRig(t, api.Config{})
	start := r.expect("", "after=latest")
	began := time.Now()
	assert.Equal(t, start, r.expect("", "wait=100ms&after="+start))
	assert.GreaterOrEqual(t, time.Since(began), 100*time.Millisecond)
}

// untilHeld returns once the server holds as many requests as it may.
func (r *rig) untilHeld() {
	require.Eventually(r, func() bool { return r.get("/v1/commands?after=7").status == http.StatusServiceUnavailable }, patience, poll)
}

// await waits for commands, and asks again if the probe of untilHeld had taken its place.
func (r *rig) await(parameters string) reply {
	for {
		if answer := r.get("/v1/commands?wait=60s&" + parameters); !strings.Contains(answer.Raw, "its limit") {
			return answer
		}
	}
}

func TestWaitingRequestsShareOneConsumer(t *testing.T) {
	const crowd = 100
	r := newRig(t, api.Config{MaxPolls: crowd})
	r.pay("a1")
	start := r.expect("", "after=latest")
	var waiting sync.WaitGroup
	for i := range crowd {
		waiting.Go(func() {
			answer := r.await(fmt.Sprintf("after=%s&owner=player.%d", start, i))
			assert.Equal(t, fmt.Sprintf(`["%d"]`, i), answer.Get("commands.#.id").Raw)
		})
	}
	r.untilHeld()
	made := must(r.conn.SubscribeSync("$JS.EVENT.ADVISORY.CONSUMER.CREATED.>"))
	for i := range crowd {
		owner := events.Owner("player." + strconv.Itoa(i))
		must(r.js.Publish(r.Context(), world.CommandSubject(owner, "pay"), command(owner.ID(), owner, "{}")))
	}
	waiting.Wait()
	assert.Equal(t, 1, r.stream(world.CommandStream()).CachedInfo().State.Consumers)
	count, _, err := made.Pending()
	require.NoError(t, err)
	assert.LessOrEqual(t, count, 1)
	r.expect("", "after=latest") // There is room again.
}

func TestAWaitIsToldThatTheOrchestratorIsStopping(t *testing.T) {
	r := newRig(t, api.Config{})
	ctx, stop := context.WithCancel(t.Context())
	r.game = r.serveUntil(ctx, api.Config{MaxPolls: 1})
	start := r.expect("", "after=latest")
	answer := make(chan reply)
	go func() { answer <- r.await("after=" + start) }()
	r.untilHeld()
	stop()
	refusal := <-answer
	r.refused(refusal, http.StatusServiceUnavailable, "unavailable")
	assert.Equal(t, "the orchestrator is stopping", refusal.Get("error.message").Str)
}

func TestAWaitOutlastsARestartOfNATS(t *testing.T) {
	r := newRig(t, api.Config{MaxPolls: 1, Patience: patience})
	r.pay("a1")
	start := r.expect("a1", "")
	answer := make(chan reply)
	go func() { answer <- r.await("after=" + start) }()
	r.untilHeld()
	r.server.Close()
	r.server = must(natsbus.StartServer(r.config))
	r.js = must(jetstream.New(r.connect()))
	r.pay("a2")
	assert.Equal(t, `["a2"]`, (<-answer).Get("commands.#.id").Raw)
}
