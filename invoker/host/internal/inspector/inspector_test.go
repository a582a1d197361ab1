package inspector_test

import (
	"context"
	"errors"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/census"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
)

const (
	markup  = `<img/src=x>"'`
	hostile = markup + "\x1b[2J\u009b\u202e"
)

// A testWorld is a real world, with canned answers for what only a host knows.
type testWorld struct {
	*world.World
	census    census.Recent
	explained []admin.Explanation
	before    string
	answers   map[string]string
	sent      []events.Event
	repairs   []invoker.Repair
	down      error
}

func newWorld(t *testing.T) *testWorld {
	inv, err := world.New([]nodes.Definition{
		nodes.StateVar("title", "").GameSet(),
		nodes.Tree("hunt", nodes.Await("first", "kill", nodes.Where("creature", "wolf")), nodes.Await("second", "talk")),
	}, world.Config{})
	require.NoError(t, err)
	return &testWorld{World: inv}
}

func (w *testWorld) Name() events.World                  { return events.DefaultWorld }
func (w *testWorld) Status(context.Context) admin.Status { return admin.Status{Ready: true} }
func (w *testWorld) LatestCensus() census.Recent         { return w.census }
func (w *testWorld) Saves(context.Context) ([]persist.Save, error) {
	return []persist.Save{{Name: hostile}}, w.down
}

func (w *testWorld) View(_ context.Context, o events.Owner) (exec.View, error) {
	return w.World.View(o)
}

func (w *testWorld) Query(_ context.Context, o events.Owner, what string) ([]byte, error) {
	if answer, ok := w.answers[what]; ok {
		return []byte(answer), nil
	}
	return w.World.Query(o, what)
}

func (w *testWorld) Why(_ context.Context, _ events.Owner, _ int, before string) ([]admin.Explanation, error) {
	w.before = before
	return w.explained, w.down
}

func (w *testWorld) Commands(context.Context, events.Owner) ([]events.Command, error) {
	return []events.Command{{Name: hostile, Data: hostile}}, w.down
}

func (w *testWorld) Zones(context.Context) ([]events.Owner, error) {
	return []events.Owner{"zone." + markup}, w.down
}

func (w *testWorld) Send(_ context.Context, e events.Event) (uint64, error) {
	w.sent = append(w.sent, e)
	return uint64(len(w.sent)), w.HandleEvent(e)
}

func (w *testWorld) Repair(_ context.Context, _ events.Owner, r invoker.Repair) (uint64, error) {
	w.repairs = append(w.repairs, r)
	return 1, w.down
}

func get(target string) *http.Request {
	return httptest.NewRequest(http.MethodGet, "http://localhost"+target, nil)
}

func post(target string, form url.Values) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "http://localhost"+target, strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

func (w *testWorld) serve(cfg inspector.Config, r *http.Request) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	inspector.New(w, cfg).ServeHTTP(recorder, r)
	return recorder
}

func (w *testWorld) expect(t *testing.T, status int, r *http.Request) string {
	t.Helper()
	got := w.serve(inspector.Config{}, r)
	require.Equal(t, status, got.Code, got.Body.String())
	return got.Body.String()
}

func everyRoute() []*http.Request {
	return []*http.Request{
		get("/"), get("/tree?name=hunt"), get("/owner?name=player.1"), get("/zones"), get("/zone?name=zone.1"), get("/saves"), get("/assets/live.js"),
		post("/send?owner=player.1", url.Values{"name": {"kill"}}), post("/repair?owner=player.1", url.Values{"action": {"fail"}}),
	}
}

func TestTokenGuardsEveryRoute(t *testing.T) {
	for name, c := range map[string]struct {
		sign    func(*http.Request)
		allowed bool
	}{
		"none":        {func(*http.Request) {}, false},
		"prefix":      {func(r *http.Request) { r.Header.Set("Authorization", "Bearer s3c") }, false},
		"as the user": {func(r *http.Request) { r.SetBasicAuth("s3cret", "") }, false},
		"bearer":      {func(r *http.Request) { r.Header.Set("Authorization", "bearer s3cret") }, true},
		"password":    {func(r *http.Request) { r.SetBasicAuth("support", "s3cret") }, true},
	} {
		w := newWorld(t)
		for _, r := range everyRoute() {
			c.sign(r)
			got := w.serve(inspector.Config{Token: "s3cret"}, r)
			assert.Contains(t, got.Header().Get("Content-Security-Policy"), "default-src 'none'")
			if c.allowed {
				assert.Less(t, got.Code, 300, "%s: %s", name, r.URL)
			} else {
				assert.Equal(t, http.StatusUnauthorized, got.Code, "%s: %s", name, r.URL)
			}
		}
		assert.Equal(t, c.allowed, len(w.sent)+len(w.repairs) > 0, name)
	}
}

func TestLoopbackRefusesOtherHosts(t *testing.T) {
	w := newWorld(t)
	for host, allowed := range map[string]bool{
		"localhost": true, "LOCALHOST:8080": true, "127.0.0.1:8080": true, "[::1]:8080": true, "[::1]": true,
		"": false, "other.example": false, "localhost.example:8080": false, "127.0.0.1.example": false, "192.0.2.1": false,
	} {
		for _, r := range everyRoute() {
			r.Host = host
			assert.Equal(t, allowed, w.serve(inspector.Config{Loopback: true}, r).Code != http.StatusForbidden, "%q: %s", host, r.URL)
		}
	}
}

func TestChangesNeedAPostFromTheSameOrigin(t *testing.T) {
	w := newWorld(t)
	for _, route := range []string{"/send", "/repair"} {
		for header, value := range map[string]string{"Origin": "http://localhost:3000", "Sec-Fetch-Site": "cross-site"} {
			r := post(route+"?owner=player.1", url.Values{"name": {"kill"}})
			r.Header.Set(header, value)
			w.expect(t, http.StatusForbidden, r)
		}
		w.expect(t, http.StatusNotFound, get(route+"?owner=player.1&name=kill"))
	}
	assert.Empty(t, w.sent)
	assert.Empty(t, w.repairs)
}

func TestUsersTextStaysText(t *testing.T) {
	w := newWorld(t)
	quoted, owner := events.String(hostile).String(), url.QueryEscape("player."+markup)
	w.expect(t, http.StatusAccepted, post("/send?owner="+owner, url.Values{"name": {"state.set"}, "variable": {"title"}, "value": {quoted}}))
	w.explained = []admin.Explanation{{Name: hostile, Data: hostile, Reasons: []admin.Reason{{Gist: hostile, Text: hostile}}}}
	w.census = census.Recent{At: time.Now(), Census: admin.Census{Aside: []admin.Aside{{Owner: hostile, Tree: hostile, Reason: hostile}}}}
	w.answers = map[string]string{
		"npcs":   strings.ReplaceAll(`{"npcs":[{"id":X,"state":X,"target":X,"claimed_by":X,"threat":[{"id":X}]}]}`, "X", quoted),
		"dialog": strings.ReplaceAll(`{"open":{"prompt":X,"text":X,"choices":[{"id":X,"text":X}]}}`, "X", quoted),
	}
	for _, target := range []string{"/owner?name=" + owner, "/zones", "/zone?name=zone.1", "/saves", "/tree?name=" + url.QueryEscape(hostile)} {
		page := w.serve(inspector.Config{}, get(target)).Body.String()
		assert.Contains(t, page, "&lt;img/src=x&gt;", target)
		assert.NotContains(t, page, "<img/", target)
		assert.False(t, strings.ContainsAny(page, "\x1b\u009b\u202e"), target)
	}
	assert.Contains(t, w.expect(t, http.StatusOK, get("/saves")), `\u001b[2J\u009b\u202e`)
}

func TestSuggestionsPlayATree(t *testing.T) {
	w := newWorld(t)
	button := regexp.MustCompile(`value="([^"]*)"><button name="data" value="([^"]*)" data-suggest`)
	for _, lit := range []string{`waits" data-node="first"`, `waits" data-node="second"`, "Finished"} {
		offered := button.FindStringSubmatch(w.expect(t, http.StatusOK, get("/owner?name=player.1")))
		require.NotNil(t, offered)
		w.expect(t, http.StatusAccepted, post("/send?owner=player.1", url.Values{"name": {offered[1]}, "data": {html.UnescapeString(offered[2])}}))
		assert.Contains(t, w.expect(t, http.StatusOK, get("/owner?name=player.1")), lit)
	}
}

func TestATreeCountsAllVersionsAtEachNode(t *testing.T) {
	w := newWorld(t)
	assert.Contains(t, w.expect(t, http.StatusOK, get("/tree?name=hunt")), "not ready yet")
	w.census = census.Recent{At: time.Now(), Census: admin.Census{Crowds: []admin.Crowd{
		{Tree: "hunt", Version: 1, Node: "second", Runs: 1000}, {Tree: "hunt", Version: 2, Node: "second", Runs: 234}, {Tree: "other", Node: "second", Runs: 5},
	}}}
	assert.Contains(t, w.expect(t, http.StatusOK, get("/tree?name=hunt")), `second</b><span class="runs">1,234<`)
}

func TestRepairNamesItsAuthor(t *testing.T) {
	w := newWorld(t)
	r := post("/repair?owner=player.1", url.Values{"action": {"move"}, "place": {"tree=hunt&node=second"}, "reason": {"stuck"}})
	r.SetBasicAuth("support", "")
	w.expect(t, http.StatusAccepted, r)
	assert.Equal(t, []invoker.Repair{{Action: "move", Tree: "hunt", Node: "second", Reason: "stuck", By: "support, inspector at " + r.RemoteAddr}}, w.repairs)
}

func TestErrorsNameTheirCause(t *testing.T) {
	w := newWorld(t)
	assert.Contains(t, w.expect(t, http.StatusBadRequest, get("/owner?name=nobody")), "owner")
	for cause, form := range map[string]url.Values{
		"name":      {},
		"JSON":      {"name": {"kill"}, "data": {"{"}},
		"want JSON": {"name": {"state.set"}, "variable": {"title"}, "value": {"bare"}},
		"too large": {"name": {"kill"}, "data": {strings.Repeat("x", 2<<20)}},
	} {
		assert.Contains(t, w.expect(t, http.StatusBadRequest, post("/send?owner=player.1", form)), cause)
	}
	assert.Empty(t, w.sent)

	w.down = errors.New("no connection")
	assert.Contains(t, w.expect(t, http.StatusServiceUnavailable, get("/zones")), "list zones: no connection")
	page := w.expect(t, http.StatusOK, get("/owner?name=player.1"))
	assert.Contains(t, page, "read events: no connection")
	assert.NotContains(t, page, "No recent events")
}

func TestARepairBehindABacklogIsNotCalledAFailure(t *testing.T) {
	w := newWorld(t)
	w.down = context.DeadlineExceeded
	assert.Contains(t, w.expect(t, http.StatusAccepted, post("/repair?owner=player.1", url.Values{"action": {"fail"}})), "Queued as event 1")
}

func TestABlankValueUnsetsNothing(t *testing.T) {
	w := newWorld(t)
	w.expect(t, http.StatusBadRequest, post("/repair?owner=player.1", url.Values{"action": {"set"}, "variable": {"gold"}}))
	assert.Empty(t, w.repairs)
}

func TestEventsGoBackAPageAtATime(t *testing.T) {
	w := newWorld(t)
	w.explained = []admin.Explanation{{Sequence: 7}, {Sequence: 9}}
	assert.Contains(t, w.expect(t, http.StatusOK, get("/owner?name=player.1&before=2026-03-01+17:30")), `before=7#events">Earlier`)
	assert.Equal(t, "2026-03-01 17:30", w.before)
}

func TestValuesReadAsTheyWereSent(t *testing.T) {
	w := newWorld(t)
	w.expect(t, http.StatusAccepted, post("/send?owner=player.1", url.Values{"name": {"state.set"}, "variable": {"title"}, "value": {`"<b>&"`}}))
	assert.Contains(t, html.UnescapeString(w.expect(t, http.StatusOK, get("/owner?name=player.1"))), `<code>"<b>&"</code>`)
}

func TestBroadcastsAndPayingAgainMustBeAskedFor(t *testing.T) {
	w := newWorld(t)
	for _, asked := range []string{"", "yes"} {
		w.expect(t, http.StatusAccepted, post("/send?owner=player.1", url.Values{"name": {"dawn"}, "broadcast": {asked}}))
		w.expect(t, http.StatusAccepted, post("/repair?owner=player.1", url.Values{"action": {"restart"}, "pay_again": {asked}}))
	}
	assert.Equal(t, []events.Event{{Owner: "player.1", Name: "dawn"}, {Name: "dawn", Broadcast: true}}, w.sent)
	assert.Equal(t, []bool{false, true}, []bool{w.repairs[0].PayAgain, w.repairs[1].PayAgain})
}

func TestCaptionsAreNotWrittenOverEachOther(t *testing.T) {
	w := newWorld(t)
	w.answers = map[string]string{"npcs": `{"npcs":[{"id":"a","pos":[0,0,0]},{"id":"b","pos":[1,1,0]},{"id":"c","pos":[500,0,0]}]}`}
	page := w.expect(t, http.StatusOK, get("/zone?name=zone.1"))
	assert.Equal(t, []string{`"name">a`, `"name">c`}, regexp.MustCompile(`"name">\w`).FindAllString(page, -1))
	assert.Contains(t, page, "<title>b: ")
}

func (w *testWorld) GameVariables() []nodes.VarSpec { return w.Env.Catalog.GameVariables() }
func (w *testWorld) Outlines() []invoker.Outline    { return w.Env.Catalog.Outlines() }
