package owner_test

import (
	"context"
	"encoding/json"
	"html"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/owner"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web/webtest"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

var (
	title = nodes.StateVar("title", "").GameSet()
	wage  = nodes.StateVar("wage", 20).GameSet()
	size  = nodes.TreeVar("size", 0)

	cellar = quest.New("cellar",
		quest.Count("rats", "kill", 5, nodes.Where("creature", "rat")).By("amount"),
		quest.Reward("pay", events.Data{"gold": wage}),
	)
	king  = quest.New("king", nodes.Await("slay", "slay"), quest.Reward("pay", events.Data{"gold": size})).After(cellar).Needs(size)
	flock = nodes.Tree("flock", nodes.Await("herd", "herd")).Needs(size)
)

// A visit is one owner's use of the pages of a real host.
type visit struct {
	*testing.T
	host  *host.Host
	site  http.Handler
	owner events.Owner
}

func (v visit) address(path, parameter string) string {
	return path + "?" + parameter + "=" + url.QueryEscape(string(v.owner))
}

func (v visit) page(path, more string) string {
	v.Helper()
	return html.UnescapeString(webtest.Expect(v.T, v.site, http.StatusOK, webtest.Get(v.address(path, "name")+more)))
}

// post takes the form as a query. It sends an event as the page does, and so waits for what comes of it.
func (v visit) post(status int, path, form string) string {
	v.Helper()
	r := webtest.Post(v.address(path, "owner"), v.parse(form))
	if path == "/send" {
		r.Header.Set(web.AskHeader, "yes")
	}
	return webtest.Expect(v.T, v.site, status, r)
}

// script posts a form as a program does, and requires the answer that programs rely on.
func (v visit) script(path, form string) {
	v.Helper()
	r := webtest.Post(v.address(path, "owner"), v.parse(form))
	assert.Regexp(v, `^Sent as event \d+\n$`, webtest.Expect(v.T, v.site, http.StatusAccepted, r))
}

func (v visit) ask(path, form string) web.Question {
	v.Helper()
	return webtest.Ask(v.T, v.site, v.address(path, "owner"), v.parse(form))
}

func (v visit) parse(form string) url.Values {
	values, err := url.ParseQuery(form)
	require.NoError(v, err)
	return values
}

func (v visit) accept() {
	v.post(http.StatusAccepted, "/send", `name=quest.accept&data={"quest":"cellar"}`)
}

func (v visit) state() (state invoker.State) {
	text, err := v.host.Query(v.Context(), v.owner, "state")
	require.NoError(v, err)
	require.NoError(v, json.Unmarshal(text, &state))
	return state
}

func TestThePagesOfARealHost(t *testing.T) {
	h, err := host.Start(t.Context(), host.Config{
		Definitions: []nodes.Definition{title, wage, cellar, king, flock}, Data: t.TempDir(), HTTP: "127.0.0.1:0",
		Server: natsbus.ServerConfig{Listen: "127.0.0.1:0"}, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.Wait()) })
	site := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: h.HTTPAddr()})
	for name, test := range map[string]func(visit){
		"text":      usersTextStaysText,
		"forms":     malformedFormsNameTheirCause,
		"samples":   samplesAreSentUnlessReplaced,
		"payment":   aConfirmationHoldsForItsPaymentAlone,
		"unpaid":    aQuestCanBeCompletedUnpaidAndReset,
		"grant":     aLockedQuestCanBeGrantedWithParams,
		"author":    theReleasedFormNamesItsAuthor,
		"program":   aProgramPostsOnceAndPaysOnlyIfItSaysSo,
		"broadcast": aBroadcastIsAskedAbout,
	} {
		t.Run(name, func(t *testing.T) { test(visit{t, h, site, events.Owner("player." + name)}) })
	}
}

func usersTextStaysText(v visit) {
	v.owner = "player." + webtest.Markup
	v.accept()
	v.post(http.StatusAccepted, "/send", "name=state.set&variable=title&value="+url.QueryEscape(events.String(webtest.Hostile).String()))
	webtest.StaysText(v.T, v.site, v.address("/owner", "name"))
	webtest.StaysText(v.T, v.site, v.address("/repair", "name")+"&tree=cellar")
	assert.Contains(v, v.page("/owner", ""), `<code>"<img/src=x>`, "a value reads as it was sent")
}

func malformedFormsNameTheirCause(v visit) {
	for cause, form := range map[string]string{
		"name":             "",
		"JSON":             "name=kill&data={",
		"want JSON":        "name=state.set&variable=title&value=bare",
		"read amount":      "name=kill&field.amount=many",
		"request body too": "name=kill&data=" + strings.Repeat("x", 1<<20),
	} {
		assert.Contains(v, v.post(http.StatusBadRequest, "/send", form), cause)
	}
	assert.Contains(v, v.post(http.StatusBadRequest, "/repair", "action=set&variable=title&reason=r"), "give a value")
	assert.Contains(v, v.post(http.StatusBadRequest, "/repair", "action=set&variable=wage&value=1&reason=+"), "give a reason")
	assert.Contains(v, v.post(http.StatusConflict, "/repair", "action=polish&reason=r"), "unknown action")
	assert.Empty(v, v.state().Vars)

	webtest.Expect(v.T, v.site, http.StatusBadRequest, webtest.Get("/owner?name=nobody"))
	webtest.Expect(v.T, v.site, http.StatusNotFound, webtest.Get("/repair?name=player.1&tree=nothing"))
	assert.Contains(v, v.page("/owner", "&quests=odd"), "want active, completed")
}

func samplesAreSentUnlessReplaced(v visit) {
	v.accept()
	assert.Contains(v, v.page("/owner", ""), `name="field.amount" placeholder="sample: 5"`)
	v.post(http.StatusAccepted, "/send", `name=kill&data={"creature":"rat","amount":5}&field.amount=2`)
	assert.Contains(v, v.page("/owner", ""), "2 of 5")
	v.post(http.StatusAccepted, "/send", `name=kill&data={"creature":"rat","amount":5}&field.amount=`)
	assert.Equal(v, "success", v.state().Finished["cellar"])

	v.post(http.StatusAccepted, "/send", `name=tree.start&data={"tree":"flock","params":{"size":100}}&param.size=7`)
	assert.Contains(v, v.page("/owner", ""), "<dt>size</dt><dd><code>7</code>")
}

func aConfirmationHoldsForItsPaymentAlone(v visit) {
	const form = "action=complete_paid&place=tree%3Dcellar&reason=r"
	v.accept()
	stale := v.ask("/repair", form)
	assert.Equal(v, []string{"Pays player.payment: gold 20", "Completes cellar"}, stale.Effects)
	v.post(http.StatusAccepted, "/send", "name=state.set&variable=wage&value=900")
	assert.Contains(v, v.post(http.StatusConflict, "/repair", form+"&if_payment="+stale.Fields["if_payment"]), "has changed")
	assert.Empty(v, v.state().Finished)

	fresh := v.ask("/repair", form)
	assert.Equal(v, "Pays player.payment: gold 900", fresh.Effects[0])
	v.post(http.StatusAccepted, "/repair", form+"&if_payment="+fresh.Fields["if_payment"])
	assert.Equal(v, "success", v.state().Finished["cellar"])
}

func aQuestCanBeCompletedUnpaidAndReset(v visit) {
	const unpaid, reset = "action=complete&place=tree%3Dcellar&reason=r", "action=reset&place=tree%3Dcellar&reason=r"
	v.accept()
	assert.Equal(v, []string{"Pays nothing", "Completes cellar"}, v.ask("/repair", unpaid).Effects)
	v.post(http.StatusAccepted, "/repair", unpaid)
	page := v.page("/repair", "&tree=cellar")
	assert.Contains(v, page, "Reset it")
	assert.NotContains(v, page, "Grant it")
	assert.Contains(v, v.ask("/repair", reset).Effects, "The rewards that were paid cannot be earned again")
	assert.Contains(v, v.ask("/repair", reset+"&pay_again=on").Effects, "The next attempt can earn every reward")
}

func aLockedQuestCanBeGrantedWithParams(v visit) {
	assert.Contains(v, v.page("/owner", "&quests=locked"), "Opens when cellar is completed")
	const grant = "place=action%3Dgrant%26tree%3Dking&reason=r&param.size="
	assert.Contains(v, v.post(http.StatusConflict, "/repair", grant), "size", "a repair never falls back on a sample")
	v.post(http.StatusAccepted, "/repair", grant+"3")
	assert.Equal(v, "Pays player.grant: gold 3", v.ask("/repair", "place=action%3Dmove%26tree%3Dking&to=pay&reason=r").Effects[0])
}

func theReleasedFormNamesItsAuthor(v visit) {
	v.accept()
	r := webtest.Post(v.address("/repair", "owner"), url.Values{"action": {"restart"}, "place": {"tree=cellar&node=rats"}, "reason": {"stuck"}})
	r.SetBasicAuth("support", "")
	assert.Regexp(v, `^Sent as event \d+\n$`, webtest.Expect(v.T, v.site, http.StatusAccepted, r))
	explained, err := v.host.Why(v.Context(), v.owner, 1, "")
	require.NoError(v, err)
	assert.Regexp(v, `"action":"restart".*"node":"rats"`, explained[0].Data)
	assert.Contains(v, explained[0].Data, `"by":"support, inspector at 127.0.0.1:`)
}

func aBroadcastIsAskedAbout(v visit) {
	assert.Equal(v, "Broadcast dawn to every owner?", v.ask("/send", "name=dawn&broadcast=yes").Title)
	v.script("/send", "name=dawn&broadcast=yes")
}

func aProgramPostsOnceAndPaysOnlyIfItSaysSo(v visit) {
	const locked = `name=quest.accept&data={"quest":"king","params":{"size":1}}`
	assert.Contains(v, v.post(http.StatusConflict, "/send", locked), "locked")
	v.script("/send", locked)
	v.script("/send", `name=quest.accept&data={"quest":"cellar"}`)
	v.script("/repair", "action=complete&place=tree%3Dcellar&reason=r")
	assert.Equal(v, "success", v.state().Finished["cellar"])
	v.script("/repair", `action=grant&place=tree%3Dking&value={"size":3}&reason=r`)
	v.script("/repair", "action=complete_paid&place=tree%3Dking&reason=r")
	paid := v.page("/history", "&show=rewards")
	assert.Contains(v, paid, "/king/pay/")
	assert.NotContains(v, paid, "/cellar/pay/")
}

// A backlog is a world that stores each change as event 7, and never gets to it.
type backlog struct{}

func (backlog) Repair(context.Context, admin.RepairRequest, rpc.Progress) (admin.RepairAnswer, error) {
	return admin.RepairAnswer{Sequence: 7}, context.DeadlineExceeded
}

func (backlog) RepairOwner(context.Context, admin.RepairOwnerRequest, rpc.Progress) (admin.RepairOwnerAnswer, error) {
	return admin.RepairOwnerAnswer{Sequence: 7}, context.DeadlineExceeded
}

func TestARepairBehindABacklogIsNotCalledAFailure(t *testing.T) {
	site := webtest.NewSite()
	owner.Mount(site, owner.World{Repairs: backlog{}})
	for _, action := range []string{"fail", "complete_paid"} {
		form := url.Values{"action": {action}, "reason": {"stuck"}}
		assert.Contains(t, webtest.Expect(t, site, http.StatusAccepted, webtest.Post("/repair?owner=player.1", form)), "Queued as event 7")
	}
}
