package api_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/invoker/host/internal/api"
)

// stored returns the subject and data of each event in the stream.
func (r *rig) stored() (all []string) {
	stream := r.stream(world.EventStream())
	for sequence := range stream.CachedInfo().State.LastSeq {
		msg := must(stream.GetMsg(r.Context(), sequence+1))
		all = append(all, msg.Subject+" "+string(msg.Data))
	}
	return all
}

func TestEventsAreStoredOnceInOrderAndByteForByte(t *testing.T) {
	r := newRig(t, api.Config{})
	const data = `{ "z":9223372036854775807, "a": [1.10, "<\u00e9é>"] }`
	body := batch(event("a", "player.Zoë", "kill", data), `{"id":"b","name":"dawn"}`, `{"id":"c","owner":"player.1","name":"a.b","data":null}`)
	const results = `{"results":[{"id":"a","sequence":1,"duplicate":%[1]t},{"id":"b","sequence":2,"duplicate":%[1]t},{"id":"c","sequence":3,"duplicate":%[1]t}]}`
	assert.JSONEq(t, fmt.Sprintf(results, false), r.post("/v1/events", "\ufeff"+body+"\r\n").Raw)
	assert.JSONEq(t, fmt.Sprintf(results, true), r.another(api.Config{}).post("/v1/events", body).Raw)
	assert.Equal(t, []string{"game.event.player.Zoë.kill " + data, "game.broadcast.dawn ", "game.event.player.1.a.b "}, r.stored())
	assert.JSONEq(t, `{"results":[]}`, r.send().Raw)
}

func TestABadBatchIsRefusedWhole(t *testing.T) {
	r := newRig(t, api.Config{})
	good := event("1", "player.1", "kill", "{}")
	for bad, cause := range map[string]string{
		`7`:                                     "not an object",
		`{"owner":"player.1","name":"kill"}`:    "no id",
		`{"id":2,"name":"kill"}`:                "id is not a string",
		`{"id":"\ud800","name":"kill"}`:         "not UTF-8",
		`{"id":"2","owner":"a.\ud800"}`:         "not UTF-8",
		`{"id":"2\r\nA: b","name":"kill"}`:      "control character",
		`{"id":"2","ownr":"a.b","name":"kill"}`: `unknown field "ownr"`,
		`{"id":"2","owner":"a.b"}`:              "is empty",
		event("2", "", "kill", "{}"):            "want <kind>.<id>",
		event("2", "player.*", "kill", "{}"):    "wildcard",
		event("2", "player.1", "a b", "{}"):     "holds ' '",
		event("2", "player.1", "kill", "[]"):    "not a JSON object",
		event("2", "a.b", "c", "{\"\xff\":1}"):  "not UTF-8",
		event("2", "a.b", "c", padded(256<<10)): "over the limit",
	} {
		answer := r.post("/v1/events", batch(good, bad, good))
		r.refused(answer, http.StatusBadRequest, "bad_event")
		assert.Equal(t, "1", answer.Get("error.index").Raw)
		assert.Contains(t, answer.Get("error.message").Str, cause)
	}
	for _, body := range []string{
		"", "{}", good, `{"events":{}}`, batch(good) + "x", strings.Repeat("[", 1<<16),
		`{"owner":"a.b","events":[{"id":"1","name":"kill"}]}`, `{"events":[],"events":[` + good + `]}`,
	} {
		r.refused(r.post("/v1/events", body), http.StatusBadRequest, "bad_request")
	}
	r.refused(r.post("/v1/events", batch(slices.Repeat([]string{good}, 1001)...)), http.StatusRequestEntityTooLarge, "too_large")
	huge := batch(good) + strings.Repeat(" ", 4<<20)
	r.refused(r.post("/v1/events", huge), http.StatusRequestEntityTooLarge, "too_large")
	chunked, err := http.Post(r.url+"/v1/events", "", io.MultiReader(strings.NewReader(huge)))
	require.NoError(t, err)
	defer chunked.Body.Close()
	assert.Equal(t, http.StatusRequestEntityTooLarge, chunked.StatusCode)
	assert.Empty(t, r.stored())
}

func padded(n int) string { return `{"pad":"` + strings.Repeat("x", n) + `"}` }

func TestAFullStreamLetsNoEventPassAnEarlierOneOfItsOwner(t *testing.T) {
	r := newRig(t, api.Config{Patience: 300 * time.Millisecond})
	resize := func(bytes int64) {
		cfg := r.stream(world.EventStream()).CachedInfo().Config
		cfg.MaxBytes = bytes
		must(r.js.UpdateStream(r.Context(), cfg))
	}
	resize(1000) // There is room for all but the second.
	all := []string{event("1", "player.1", "a", "{}"), event("2", "player.1", "b", padded(1000)), event("3", "player.1", "c", "{}"), `{"id":"4","name":"d"}`}
	answer := r.post("/v1/events", batch(all...))
	r.refused(answer, http.StatusServiceUnavailable, "unavailable")
	assert.Equal(t, "1", answer.header.Get("Retry-After"))
	assert.Len(t, r.stored(), 1)

	resize(-1)
	answer = r.another(api.Config{}).send(all...)
	assert.Equal(t, "[1,2,3,4]", answer.Get("results.#.sequence").Raw)
	assert.Equal(t, "[true,false,false,false]", answer.Get("results.#.duplicate").Raw)
}

func TestEveryRouteSaysWhenNATSIsDown(t *testing.T) {
	r := newRig(t, api.Config{Patience: 20 * time.Millisecond})
	r.server.Close()
	for _, answer := range r.everyRoute()[:4] {
		r.refused(answer, http.StatusServiceUnavailable, "unavailable")
	}
}

func TestQueries(t *testing.T) {
	t.Parallel()
	g, _ := play(t, host.Config{})
	const owner = "player.a/b?#%+é"
	g.send(event("1", owner, "tree.start", `{"tree":"wolf_hunt"}`))
	path := "/v1/owners/" + url.PathEscape(owner)
	require.Eventually(t, func() bool { return g.get(path+"/state").Get("trees.0.tree").Str == "wolf_hunt" }, patience, poll)
	g.ok(g.get(path + "/quest.log?args=" + url.QueryEscape(`{"limit":1}`)))
	g.refused(g.get(path+"/quest.log?args="+url.QueryEscape(`{"limit":501}`)), http.StatusBadRequest, "bad_arguments")
	g.refused(g.get(path+"/quest.log?args=7"), http.StatusBadRequest, "bad_arguments")
	g.refused(g.get(path+"/quest.log?limit=1"), http.StatusBadRequest, "bad_request")
	g.refused(g.get(path+"/mood"), http.StatusNotFound, "unknown_query")
	g.refused(g.get(path+"/%3E"), http.StatusNotFound, "unknown_query")
	g.refused(g.get("/v1/owners/player/state"), http.StatusBadRequest, "bad_owner")
	assert.Contains(t, g.get("/v1/owners/player/state").Raw, "want <kind>.<id>")
}
