package preview

import (
	"context"
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web/webtest"
	"github.com/throughline-engine/throughline/invoker/host/internal/reload"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/threat"
)

// A rig is the section on content that a test can replace, beside a world of real players.
type rig struct {
	*testing.T
	site    *web.Site
	game    []nodes.Definition
	content *reload.Content
	real    *invoker.Invoker
	shared  admin.WorldAnswer
}

func newRig(t *testing.T, script string, game ...nodes.Definition) *rig {
	r := &rig{T: t, game: game}
	r.edit(script)
	var err error
	r.real, err = invoker.New(r.content.Definitions, invoker.Config{Now: time.Now()})
	require.NoError(t, err)
	r.mount(false)
	return r
}

func (r *rig) mount(readOnly bool) {
	r.site = webtest.NewSite()
	r.site.ReadOnly = readOnly
	Mount(r.site, World{
		Content: func() *reload.Content { return r.content },
		Export: func(_ context.Context, q admin.OwnerRequest, _ rpc.Progress) (json.RawMessage, error) {
			return r.real.Export(q.Owner)
		},
		Shared: func(context.Context, struct{}, rpc.Progress) (admin.WorldAnswer, error) { return r.shared, nil },
	})
}

// edit reloads the content, with a script as the node Start.
func (r *rig) edit(script string) {
	project, err := yarn.Load(fstest.MapFS{"a.yarn": {Data: []byte("title: Start\n---\n" + script + "\n===")}}, yarn.Options{Game: r.game})
	require.NoError(r, err)
	r.content, err = reload.NewContent(append(project.Definitions, r.game...), script, nil)
	require.NoError(r, err)
}

// A writer has the page of one sandbox open.
type writer struct {
	*rig
	id string
}

func form(pairs []string) url.Values {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		values.Set(pairs[i], pairs[i+1])
	}
	return values
}

func (r *rig) open(fields ...string) writer {
	r.Helper()
	got := webtest.Serve(r.site, webtest.Post("/preview/open", form(fields)))
	require.Equal(r, http.StatusAccepted, got.Code, got.Body.String())
	return writer{r, strings.TrimPrefix(got.Header().Get("Location"), "/preview/sandbox?id=")}
}

func (w writer) post(status int, action string, fields ...string) string {
	w.Helper()
	return webtest.Expect(w.T, w.site, status, webtest.Post("/preview/"+action+"?id="+w.id, form(fields)))
}

func (w writer) do(action string, fields ...string) {
	w.Helper()
	w.post(http.StatusAccepted, action, fields...)
}

func (w writer) address() string { return "/preview/sandbox?id=" + w.id }

func (w writer) page() string {
	w.Helper()
	return webtest.Expect(w.T, w.site, http.StatusOK, webtest.Get(w.address()))
}

var markup = regexp.MustCompile(`(\s|<[^>]*>)+`)

// text returns the words of the page.
func (w writer) text() string { return html.UnescapeString(markup.ReplaceAllString(w.page(), " ")) }

func (w writer) token() string {
	return regexp.MustCompile(`name="prompt" value="([^"]+)"`).FindStringSubmatch(w.page())[1]
}

func (w writer) goOn() { w.do("choose", "prompt", w.token()) }

func TestTwoWritersDoNotDisturbEachOther(t *testing.T) {
	r := newRig(t, "Mae: One.\nMae: Two, {$n}.\n<<declare $n = 0>>", nodes.WorldVar("fair", false))
	ann, bo := r.open("dialog", "Start"), r.open("dialog", "Start")
	_, before, _ := strings.Cut(bo.page(), "<main")
	ann.do("set", "variable", "n", "value", "7")
	ann.do("set", "variable", "fair", "value", "true")
	ann.do("skip", "by", "1d 2h")
	ann.goOn()
	assert.Regexp(t, `You skip 1d 2h .*Two, 7\.`, ann.text())
	ann.do("close")
	assert.Contains(t, ann.post(http.StatusNotFound, "back"), "this sandbox is gone")
	_, after, _ := strings.Cut(bo.page(), "<main")
	assert.Equal(t, before, after)
}

func TestSandboxesAreBoundedInNumberAndLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "Hello.")
		var all []writer
		for range maxSandboxes {
			all = append(all, r.open())
			time.Sleep(time.Second) // The clock is synctest's.
		}
		assert.Contains(t, all[0].post(http.StatusConflict, "open"), "all 16 sandboxes are in use")
		r.open("former", all[9].id)
		all[9].post(http.StatusNotFound, "reset")

		time.Sleep(safeFor)
		all[0].page()
		r.open()
		all[1].post(http.StatusNotFound, "reset")
		all[2].page()

		time.Sleep(keptFor - time.Minute)
		all[0].page()
		time.Sleep(2 * time.Minute)
		all[0].page()
		all[2].post(http.StatusNotFound, "reset")
	})
}

func TestAFunctionThatHangsCostsOnlyItsOwnSandbox(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		r := newRig(t, "Mae: One.\nMae: Two.", dialog.New("hang", nodes.Exec("block", func(nodes.Context) error { <-release; return nil })))
		ann, bo := r.open(), r.open("dialog", "Start")
		before := bo.text()
		assert.Contains(t, ann.post(http.StatusConflict, "talk", "dialog", "hang"), "had not ended after 10s")
		ann.post(http.StatusNotFound, "reset")
		assert.Equal(t, before, bo.text())

		for range maxStuck - 1 {
			bo.post(http.StatusConflict, "open", "dialog", "hang")
		}
		assert.Contains(t, bo.post(http.StatusServiceUnavailable, "open"), "have never ended")
		close(release)
		synctest.Wait()
		bo.goOn()
		assert.Contains(t, bo.text(), "Mae Two.")
	})
}

func TestASandboxIsBoundedInSize(t *testing.T) {
	w := newRig(t, "Again.\n<<jump Start>>").open("dialog", "Start")
	w.do("pace", "pace", "choices")
	assert.Regexp(t, `earlier entries are not kept.*is this a loop\?`, w.text())
	assert.LessOrEqual(t, strings.Count(w.page(), "Again."), maxEntries+1)

	w = newRig(t, "Hello.").open()
	large := `"` + strings.Repeat("x", 250<<10) + `"`
	var name, answer string
	for answer == "" && len(name) < 2*maxStateBytes/len(large) {
		name += "v"
		answer = strings.TrimSpace(webtest.Serve(w.site, webtest.Post("/preview/set?id="+w.id, form([]string{"variable", name, "value", large}))).Body.String())
	}
	assert.Equal(t, "a sandbox holds at most 4 MiB", answer)
	assert.NotContains(t, w.text(), name)
	assert.Contains(t, w.post(http.StatusConflict, "back"), "no earlier step")
}

func TestARefusedStepChangesNothing(t *testing.T) {
	w := newRig(t, "Mae: One.\nMae: Two.\n<<declare $n = 0>>", quest.New("herbs", nodes.Await("pick", "pick"))).open("dialog", "Start")
	stale := w.token()
	w.goOn()
	before := w.text()
	for _, c := range []struct {
		status int
		cause  string
		form   []string
	}{
		{http.StatusConflict, "has moved on", []string{"choose", "prompt", stale}},
		{http.StatusConflict, "not an option", []string{"choose", "prompt", w.token(), "choice", "x"}},
		{http.StatusConflict, `no node or dialog is titled "Nowhere"`, []string{"talk", "dialog", "Nowhere"}},
		{http.StatusConflict, "not open", []string{"reply", "request", "1"}},
		{http.StatusConflict, "BCP 47", []string{"language", "lang", "no such"}},
		{http.StatusConflict, `"n"`, []string{"set", "variable", "n", "value", "true"}},
		{http.StatusConflict, "no timer", []string{"skip", "by", "next"}},
		{http.StatusConflict, `unknown quest "errand"`, []string{"accept", "quest", "errand"}},
		{http.StatusBadRequest, "the value of n", []string{"set", "variable", "n", "value", "seven"}},
		{http.StatusBadRequest, "such as 90s", []string{"skip", "by", "-1h"}},
		{http.StatusBadRequest, "such as 90s", []string{"skip", "by", "9999d 2562047h"}},
		{http.StatusBadRequest, "JSON", []string{"send", "name", "kill", "data", "{"}},
	} {
		assert.Contains(t, w.post(c.status, c.form[0], c.form[1:]...), c.cause)
		assert.Equal(t, before, w.text(), c.form)
	}
}

func TestAnEditThatCouldPayTwiceWaitsForAReset(t *testing.T) {
	r := newRig(t, "<<reward spring item=cider>>\nMae: Here. #line:a")
	w := r.open("dialog", "Start")
	r.edit("<<reward summer item=cider>>\nMae: Take it. #line:a")
	assert.Regexp(t, `cannot take the latest edit.*spring.*Mae Here\.`, w.text())
	w.do("reset")
	w.do("talk", "dialog", "Start")
	assert.NotContains(t, w.text(), "cannot take")
	assert.Contains(t, w.text(), `reward Not really paid {"item":"cider"} Mae Take it.`)
}

func TestGoingBackShowsAnEditToALineThatHasPassed(t *testing.T) {
	r := newRig(t, "Mae: One. #line:a\nMae: Two. #line:b")
	w := r.open("dialog", "Start")
	w.goOn()
	idle := r.open("dialog", "Start")
	r.edit("Mae: First. #line:a\nMae: Second. #line:b")
	assert.Regexp(t, `One\..*reloaded.*Second\.`, w.text())
	w.do("back")
	assert.Contains(t, w.text(), "Start Mae First. a.yarn:3 Enter Continue")
	assert.Contains(t, idle.text(), "Mae First.")
}

func TestACopyHasThePlayerAndTheWorldsVariables(t *testing.T) {
	fair := nodes.WorldVar("fair", false)
	r := newRig(t, "Mae: Hello.", fair, quest.New("herbs", quest.Count("pick", "pick", 3)).Within(time.Hour))
	r.shared.Variables = []admin.WorldVariable{{Name: "fair", Value: events.Bool(true), Changed: admin.Origin{At: time.Now()}}}
	for _, e := range []events.Event{{Name: "quest.accept", Data: `{"quest":"herbs"}`}, {Name: "pick"}} {
		e.Owner = "player.7"
		require.NoError(t, r.real.HandleEvent(e))
	}
	w := r.open("owner", "player.7")
	assert.Contains(t, w.page(), "<option selected>true</option>")
	w.do("skip", "by", "next")
	assert.Contains(t, w.text(), "herbs has failed")
	w.do("reset")
	assert.Regexp(t, `A copy of player.7 .*herbs active 1h left pick 1 of 3`, w.text())

	assert.Contains(t, w.post(http.StatusNotFound, "open", "owner", "player.8"), "nothing saved")
	w.post(http.StatusBadRequest, "open", "owner", "nobody")
}

func TestALockedDailyIsGrantedAndSkippedToItsReset(t *testing.T) {
	first := quest.New("first", nodes.Await("go", "go"))
	daily := quest.New("daily", quest.Count("pick", "pick", 3)).After(first).Resets(quest.Daily("04:00", "UTC"))
	w := newRig(t, "Hello.", first, daily).open("quest", "daily")
	assert.Contains(t, w.text(), "daily is refused: locked")
	w.do("accept", "quest", "daily", "grant", "yes")
	w.do("send", "name", "pick")
	w.do("send", "name", "pluck")
	assert.Contains(t, w.text(), "daily: pick, 1 of 3 You send pluck Nothing was waiting for that event.")
	w.do("skip", "by", "next")
	assert.Regexp(t, `daily has failed: expired.* 04:00:00 UTC`, w.text())
}

func TestAnEscortIsPlayedWithEventsToItsZone(t *testing.T) {
	town := func(nodes.Context) string { return "town" }
	escort := quest.New("escort", npcai.Claim("lead", "mira", town, npcai.Walk("road", "mira", npcai.Vec{X: 100}, 1)))
	w := newRig(t, "Hello.", quest.New("another", nodes.Await("go", "go")), escort, threat.Standard("villager")).open("quest", "escort")
	assert.Contains(t, w.page(), `selected>escort</option>`)

	w.do("send", "to", "zone.town", "name", "npc.spawn", "data", `{"npc":"mira","brain":"villager","pos":[0,0,0]}`)
	w.do("accept", "quest", "escort")
	assert.Contains(t, w.text(), `arrived {"npc":"mira"} to zone.town`)
	w.do("send", "to", "zone.town", "name", "arrived", "data", `{"npc":"mira"}`)
	assert.Contains(t, w.text(), "escort is completed")
	assert.NotContains(t, w.text(), "Nothing was waiting")
	w.post(http.StatusBadRequest, "send", "to", "town", "name", "arrived")
}

func TestReadOnlyHasSandboxesButNoCopies(t *testing.T) {
	r := newRig(t, "Mae: Hello.")
	r.mount(true)
	w := r.open("dialog", "Start")
	w.goOn()
	assert.Contains(t, w.text(), "The conversation is over.")
	w.post(http.StatusForbidden, "open", "owner", "player.7")
}

func TestAGoDialogWithParamsOpensWithWhatItLacks(t *testing.T) {
	texts := dialog.LoadTexts(fstest.MapFS{"en.json": {Data: []byte(`{"toll.ask": "{{.price}} coins."}`)}}, "en")
	price := nodes.TreeVar("price", 0)
	w := newRig(t, "Hello.", dialog.New("toll", texts.Speaker("troll").Says("ask").Args(events.Data{"price": price})).Needs(price)).open("dialog", "toll")
	assert.Contains(t, w.text(), `param "price" is missing`)
	w.do("talk", "dialog", "toll", "params", `{"price": 4}`)
	assert.Contains(t, w.text(), "troll 4 coins.")
}

func TestUsersTextStaysText(t *testing.T) {
	r := newRig(t, "<<declare $name = \"\">>\n{$name}: [wave]{$name}[/wave]\n<<greet {$name}>>\n-> {$name}")
	w := r.open()
	w.do("set", "variable", "name", "value", webtest.Hostile)
	w.do("pace", "pace", "choices")
	w.do("talk", "dialog", "Start")
	webtest.StaysText(t, r.site, w.address())
	webtest.StaysText(t, r.site, "/preview?"+form([]string{"find", webtest.Hostile, "dialog", webtest.Hostile, "owner", webtest.Hostile}).Encode())
}

func TestMarkUp(t *testing.T) {
	spans := events.Body(`{"all":[{"name":"b","start":0,"length":3},{"name":"wave","start":2,"length":99},{"name":"pause","start":1,"length":0}]}`)
	assert.EqualValues(t, `<b>é</b><b>&lt;</b><span class="marked" title="wave"><b>c</b></span><span class="marked" title="wave">&#8207;</span>`,
		markUp("é<c\u200f", spans.Get("all")))
}
