//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A testPage is the inspector's real frame and scripts around content that a test chooses, so that
// the test decides what changes, and when.
type testPage struct {
	URL string
	// slowScript holds back the script that posts forms, while a test has it locked.
	slowScript sync.RWMutex

	mu      sync.Mutex
	content string
	// afterPost, if set, becomes the content when a form is posted.
	afterPost string
	posts     []string
}

var (
	mainElement = regexp.MustCompile(`(?s)<main .*</main>`)
	serversNow  = regexp.MustCompile(`data-now="\d+"`)
)

// newTestPage takes forms at /do, /ask and /refuse. Its clock is a year ahead of the browser's.
func newTestPage(t *testing.T, content string) *testPage {
	p, server := &testPage{content: content}, newOrchestrator(t).Start()
	target, err := url.Parse(server.HTTP)
	require.NoError(t, err)
	frame := page(t, server.HTTP+"/")
	routes := http.NewServeMux()
	assets := httputil.NewSingleHostReverseProxy(target)
	routes.Handle("GET /assets/", assets)
	routes.HandleFunc("GET /assets/web/forms.js", func(w http.ResponseWriter, r *http.Request) {
		p.slowScript.RLock()
		defer p.slowScript.RUnlock()
		assets.ServeHTTP(w, r)
	})
	routes.HandleFunc("GET /", func(w http.ResponseWriter, _ *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		text := serversNow.ReplaceAllString(frame, fmt.Sprintf(`data-now="%d"`, p.now().UnixMilli()))
		_, _ = io.WriteString(w, mainElement.ReplaceAllLiteralString(text, `<main id="page" tabindex="-1">`+p.content+`</main>`))
	})
	routes.HandleFunc("POST /{form}", p.post)
	proxy := httptest.NewServer(routes)
	t.Cleanup(proxy.Close)
	p.URL = proxy.URL
	return p
}

func (*testPage) now() time.Time { return time.Now().Add(365 * 24 * time.Hour) }

func (p *testPage) post(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch body, _ := io.ReadAll(r.Body); {
	case r.URL.Path == "/refuse":
		http.Error(w, "the quest is locked", http.StatusConflict)
	case r.URL.Path == "/ask" && r.Header.Get("Inspector-Ask") != "":
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"title":"Complete rat_cellar for player.42?","text":"It is completed as if it had been played.",
			"effects":["Pay <b>50</b> gold","Unlock rat_king"],"warning":"This cannot be undone.","verb":"Complete","fields":{"pays":"50"}}`)
	default:
		if p.posts = append(p.posts, string(body)); p.afterPost != "" {
			p.content = p.afterPost
		}
		http.Error(w, "Done.", http.StatusAccepted)
	}
}

func (p *testPage) show(content, afterPost string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.content, p.afterPost = content, afterPost
}

// takePosts returns the bodies of the forms that were done since the last call.
func (p *testPage) takePosts() (posts []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	posts, p.posts = p.posts, nil
	return posts
}

// buttons returns a form that is posted to /action, with a button for each value.
func buttons(action string, values ...string) string {
	form := `<form method="post" action="/` + action + `">`
	for _, value := range values {
		form += `<button name="do" value="` + value + `">Button</button>`
	}
	return form + "</form>"
}

func TestInspectorTakesADoubleClickForOneAction(t *testing.T) {
	b := newBrowser(t)
	p := newTestPage(t, "")
	for _, c := range []struct {
		gap  time.Duration
		then string
	}{
		{100 * time.Millisecond, buttons("do", "buy")},
		{200 * time.Millisecond, buttons("do", "leave")},
		{300 * time.Millisecond, `<a class="button" href="/elsewhere">Elsewhere</a>`},
	} {
		p.show(buttons("do", "buy"), c.then)
		b.open(p.URL)
		b.doubleClick("[value=buy]", c.gap)
		assert.Equal(t, []string{"do=buy"}, p.takePosts(), c.gap)
		assert.Equal(t, "/", evaluate[string](b, "location.pathname"))
	}

	p.show(`<a class="button" href="/next">Next</a>`, "")
	b.open(p.URL)
	x, y := b.aim("main a")
	b.twice(300*time.Millisecond, func(at time.Time) chromedp.Action[chromedp.Void] {
		p.show(buttons("do", "erase"), "")
		return clickAt(x, y, at)
	})
	b.sees("[value=erase]")
	b.ready()
	assert.Empty(t, p.takePosts(), "the second click landed on the page that the first had opened")
}

func TestInspectorPostsNothingUntilItsScriptsHaveLoaded(t *testing.T) {
	b := newBrowser(t)
	p := newTestPage(t, buttons("do", "buy", "leave"))
	p.slowScript.Lock()
	letLoad := sync.OnceFunc(p.slowScript.Unlock)
	defer letLoad()
	evaluate[bool](b, script(`setTimeout(() => location.assign(%s)), true`, p.URL))
	b.sees("[value=buy]")
	assert.Equal(t, "interactive", evaluate[string](b, `document.querySelector("[value=buy]").click(), document.readyState`))

	letLoad()
	b.click("[value=leave]")
	b.seesText("#notice", "Done.")
	assert.Equal(t, []string{"do=leave"}, p.takePosts())
}

func TestInspectorTakesEnterTwiceForOneAction(t *testing.T) {
	b := newBrowser(t)
	p := newTestPage(t, buttons("do", "buy"))
	b.open(p.URL)
	b.focus("[value=buy]")
	b.twice(200*time.Millisecond, enterAt)
	assert.Equal(t, []string{"do=buy"}, p.takePosts())

	p.show(buttons("do", "leave"), "")
	b.sees("[value=leave]")
	b.press(kb.Enter)
	b.ready()
	assert.Empty(t, p.takePosts(), "the focus went to a button that does something else")

	p.show(buttons("do", "leave"), strings.Replace(buttons("do", "stay"), "<button", "<button data-focus", 1))
	b.press(kb.Tab + kb.Enter)
	b.sees("[value=stay]:focus")
	assert.Equal(t, []string{"do=leave"}, p.takePosts())
}

func TestInspectorKeepsAControlUnderThePointer(t *testing.T) {
	b := newBrowser(t)
	field := `<form method="post" action="/do" id="typed"><input name="reason"><select name="node"><option value="a">a</option>%s</select></form>`
	p := newTestPage(t, buttons("do", "buy")+fmt.Sprintf(field, `<option value="b">b</option>`))
	b.open(p.URL)
	b.fill("main input", "half typed")
	b.fill("main select", "b")
	x, y := b.aim("[value=buy]")

	p.show(`<h1>News</h1>`+buttons("erase", "all")+buttons("do", "buy")+fmt.Sprintf(field, ""), "")
	b.sees("h1")
	assert.Equal(t, "buy", evaluate[string](b, script(`document.elementFromPoint(%s, %s).value`, x, y)))
	assert.Equal(t, []string{"half typed", ""}, evaluate[[]string](b, `[...document.forms.typed].map((e) => e.value)`), "a choice that has gone leaves none")
}

func TestInspectorIgnoresAClickOnAButtonThatJustAppeared(t *testing.T) {
	b := newBrowser(t)
	p := newTestPage(t, buttons("do", "buy"))
	b.open(p.URL)
	b.ready()
	evaluate[bool](b, `document.addEventListener("patched", () => queueMicrotask(() => document.querySelector("main button").click()), {once: true}), true`)
	p.show(buttons("do", "erase"), "")
	b.sees("[value=erase]")
	b.ready()
	assert.Empty(t, p.takePosts())
	b.click("[value=erase]")
	b.seesText("#notice", "Done.")
	assert.Equal(t, []string{"do=erase"}, p.takePosts())
}

func TestInspectorAsksBeforeAChangeAndKeepsARefusal(t *testing.T) {
	b := newBrowser(t)
	p := newTestPage(t, buttons("ask", "complete")+buttons("refuse", "accept"))
	b.open(p.URL)
	b.focus("[value=complete]")
	b.twice(200*time.Millisecond, enterAt)
	b.sees("#confirm-no:focus")
	b.shoot("question")
	b.press(kb.Escape)
	b.sees("[value=complete]:focus")
	assert.Empty(t, p.takePosts())

	b.click("[value=complete]")
	b.seesText("#confirm", "Pay <b>50</b> gold")
	b.doubleClick("#confirm-yes", 200*time.Millisecond)
	b.seesNo("#confirm")
	assert.Equal(t, []string{"do=complete&pays=50"}, p.takePosts())

	b.click("[value=accept]")
	b.seesText("#refusal", "the quest is locked")
	b.shoot("refusal")
	b.click("#refusal-dismiss")
	b.seesNo("#refusal")
}

func TestInspectorCountsDownByTheServersClock(t *testing.T) {
	b := newBrowser(t)
	p := newTestPage(t, "")
	countdown := func(id string, left time.Duration) string {
		return fmt.Sprintf(`<p id="%s" data-until="%d"></p>`, id, p.now().Add(left).UnixMilli())
	}
	b.open(p.URL)
	p.show(countdown("long", 2*time.Hour+5*time.Minute+55*time.Second)+countdown("short", 3*time.Second), "")
	b.seesText("#long", "2h 5m")
	b.until(`document.getElementById("short").textContent === "0s"`)
}

func TestInspectorFrame(t *testing.T) {
	b := newBrowser(t)
	texts := t.TempDir()
	greet(t, "Hello.", texts)
	server := newOrchestrator(t, "--watch", "--texts", texts).Start()
	b.open(server.HTTP + "/owner?name=player." + strings.Repeat("x", 121))
	b.sees("h1")
	b.shoot("long-id")
	b.press(kb.Tab)
	b.sees("#skip:focus")
	b.press(kb.Enter)
	b.sees("main:focus")
	b.press("/")
	b.sees("#find:focus")
	b.fill("#find", "a")
	b.press("/")
	assert.Equal(t, "a/", evaluate[string](b, `document.querySelector("#find").value`))

	// This page is static, and a failed reload still reaches it.
	b.open(server.HTTP + "/nowhere")
	b.seesText("main[data-static]", "there is no page at this address")
	saveFile(t, texts, "merchant.en.json", `{"merchant.greeting": "Go`)
	b.seesText("#reload-error", "merchant.en.json")
	b.shoot("failed-reload")
	greet(t, "Good day.", texts)
	b.seesNo("#reload-error")

	server.Kill()
	b.seesText("#offline", "out of date")
	b.shoot("offline")
}
