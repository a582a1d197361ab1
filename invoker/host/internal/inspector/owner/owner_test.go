package owner_test

import (
	"context"
	"errors"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/owner"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web/webtest"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
)

// A testWorld is a real world, with canned answers for what only a host knows.
type testWorld struct {
	*world.World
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

func (w *testWorld) GameVariables() []nodes.VarSpec { return w.Env.Catalog.GameVariables() }
func (w *testWorld) Outlines() []invoker.Outline    { return w.Env.Catalog.Outlines() }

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
	return []events.Command{{Name: webtest.Hostile, Data: webtest.Hostile}}, w.down
}

func (w *testWorld) Send(_ context.Context, e events.Event) (uint64, error) {
	w.sent = append(w.sent, e)
	return uint64(len(w.sent)), w.HandleEvent(e)
}

func (w *testWorld) Repair(_ context.Context, _ events.Owner, r invoker.Repair) (uint64, error) {
	w.repairs = append(w.repairs, r)
	return 1, w.down
}

func (w *testWorld) site() *web.Site {
	site := webtest.NewSite()
	owner.Mount(site, w)
	return site
}

func (w *testWorld) expect(t *testing.T, status int, r *http.Request) string {
	t.Helper()
	return webtest.Expect(t, w.site(), status, r)
}

func TestUsersTextStaysText(t *testing.T) {
	w := newWorld(t)
	quoted, owner := events.String(webtest.Hostile).String(), url.QueryEscape("player."+webtest.Markup)
	w.expect(t, http.StatusAccepted, webtest.Post("/send?owner="+owner, url.Values{"name": {"state.set"}, "variable": {"title"}, "value": {quoted}}))
	w.explained = []admin.Explanation{{Name: webtest.Hostile, Data: webtest.Hostile, Reasons: []admin.Reason{{Gist: webtest.Hostile, Text: webtest.Hostile}}}}
	w.answers = map[string]string{
		"dialog": strings.ReplaceAll(`{"open":{"prompt":X,"text":X,"choices":[{"id":X,"text":X}]}}`, "X", quoted),
	}
	webtest.StaysText(t, w.site(), "/owner?name="+owner)
}

func TestSuggestionsPlayATree(t *testing.T) {
	w := newWorld(t)
	button := regexp.MustCompile(`value="([^"]*)"><button name="data" value="([^"]*)" data-suggest`)
	for _, lit := range []string{`waits" data-node="first"`, `waits" data-node="second"`, "Finished"} {
		offered := button.FindStringSubmatch(w.expect(t, http.StatusOK, webtest.Get("/owner?name=player.1")))
		require.NotNil(t, offered)
		w.expect(t, http.StatusAccepted, webtest.Post("/send?owner=player.1", url.Values{"name": {offered[1]}, "data": {html.UnescapeString(offered[2])}}))
		assert.Contains(t, w.expect(t, http.StatusOK, webtest.Get("/owner?name=player.1")), lit)
	}
}

func TestRepairNamesItsAuthor(t *testing.T) {
	w := newWorld(t)
	r := webtest.Post("/repair?owner=player.1", url.Values{"action": {"move"}, "place": {"tree=hunt&node=second"}, "reason": {"stuck"}})
	r.SetBasicAuth("support", "")
	w.expect(t, http.StatusAccepted, r)
	assert.Equal(t, []invoker.Repair{{Action: "move", Tree: "hunt", Node: "second", Reason: "stuck", By: "support, inspector at " + r.RemoteAddr}}, w.repairs)
}

func TestErrorsNameTheirCause(t *testing.T) {
	w := newWorld(t)
	assert.Contains(t, w.expect(t, http.StatusBadRequest, webtest.Get("/owner?name=nobody")), "owner")
	for cause, form := range map[string]url.Values{
		"name":      {},
		"JSON":      {"name": {"kill"}, "data": {"{"}},
		"want JSON": {"name": {"state.set"}, "variable": {"title"}, "value": {"bare"}},
		"too large": {"name": {"kill"}, "data": {strings.Repeat("x", 2<<20)}},
	} {
		assert.Contains(t, w.expect(t, http.StatusBadRequest, webtest.Post("/send?owner=player.1", form)), cause)
	}
	assert.Empty(t, w.sent)

	w.down = errors.New("no connection")
	page := w.expect(t, http.StatusOK, webtest.Get("/owner?name=player.1"))
	assert.Contains(t, page, "read events: no connection")
	assert.NotContains(t, page, "No recent events")
}

func TestARepairBehindABacklogIsNotCalledAFailure(t *testing.T) {
	w := newWorld(t)
	w.down = context.DeadlineExceeded
	assert.Contains(t, w.expect(t, http.StatusAccepted, webtest.Post("/repair?owner=player.1", url.Values{"action": {"fail"}})), "Queued as event 1")
}

func TestABlankValueUnsetsNothing(t *testing.T) {
	w := newWorld(t)
	w.expect(t, http.StatusBadRequest, webtest.Post("/repair?owner=player.1", url.Values{"action": {"set"}, "variable": {"gold"}}))
	assert.Empty(t, w.repairs)
}

func TestEventsGoBackAPageAtATime(t *testing.T) {
	w := newWorld(t)
	w.explained = []admin.Explanation{{Sequence: 7}, {Sequence: 9}}
	assert.Contains(t, w.expect(t, http.StatusOK, webtest.Get("/owner?name=player.1&before=2026-03-01+17:30")), `before=7#events">Earlier`)
	assert.Equal(t, "2026-03-01 17:30", w.before)
}

func TestValuesReadAsTheyWereSent(t *testing.T) {
	w := newWorld(t)
	w.expect(t, http.StatusAccepted, webtest.Post("/send?owner=player.1", url.Values{"name": {"state.set"}, "variable": {"title"}, "value": {`"<b>&"`}}))
	assert.Contains(t, html.UnescapeString(w.expect(t, http.StatusOK, webtest.Get("/owner?name=player.1"))), `<code>"<b>&"</code>`)
}

func TestBroadcastsAndPayingAgainMustBeAskedFor(t *testing.T) {
	w := newWorld(t)
	for _, asked := range []string{"", "yes"} {
		w.expect(t, http.StatusAccepted, webtest.Post("/send?owner=player.1", url.Values{"name": {"dawn"}, "broadcast": {asked}}))
		w.expect(t, http.StatusAccepted, webtest.Post("/repair?owner=player.1", url.Values{"action": {"restart"}, "pay_again": {asked}}))
	}
	assert.Equal(t, []events.Event{{Owner: "player.1", Name: "dawn"}, {Name: "dawn", Broadcast: true}}, w.sent)
	assert.Equal(t, []bool{false, true}, []bool{w.repairs[0].PayAgain, w.repairs[1].PayAgain})
}
