//go:build unix

package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

var screenshots = flag.String("screenshots", "", "folder to write a picture of each page of the inspector to")

// A browser is a tab of headless Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	var path string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if found, err := exec.LookPath(name); err == nil {
			path = found
			break
		}
	}
	if path == "" {
		t.Skip("no chromium, chromium-browser or google-chrome is on PATH")
	}
	// The defaults turn off background networking, sync and the first run.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("disable-lcd-text", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(1360, 800)))
	return browser{t, ctx}
}

func (b browser) do(what string, steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 30*time.Second)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.shoot("failure")
		require.NoError(b.t, err, what)
	}
}

func (b browser) open(url string) {
	b.t.Helper()
	b.do(url, chromedp.Navigate(url))
}

func (b browser) sees(css string) {
	b.t.Helper()
	b.do(css, chromedp.WaitVisible(chromedp.CSS(css)))
}

func (b browser) click(css string) {
	b.t.Helper()
	b.do(css, chromedp.Click(chromedp.CSS(css)))
}

func (b browser) text(css string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Text(chromedp.CSS(css)))
	require.NoError(b.t, err)
	return text
}

func (b browser) shoot(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	_, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.getElementById("notice").hidden = true`))
	assert.NoError(b.t, err)
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	require.NoError(b.t, err)
	require.NoError(b.t, os.MkdirAll(*screenshots, 0o755))
	require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644))
}

func standsAt(node string) string { return `.node.waits[data-node="` + node + `"]` }

func TestInspectorInABrowser(t *testing.T) {
	slow(t)
	t.Parallel()
	b := newBrowser(t)
	server := newOrchestrator(t).Start()
	for i := range 12 {
		server.Send(events.Event{Owner: events.Owner(fmt.Sprint("player.", i)), Name: "quest.accept", Data: `{"quest":"daily_bounty"}`})
	}
	server.Settle(0)

	b.open(server.HTTP)
	b.do("search", chromedp.SendKeys(chromedp.CSS("#search input"), "player.42"))
	b.click("#search button")
	b.sees("#runs .empty")
	b.shoot("owner-new")

	b.click(`[data-suggest="rat_cellar"]`)
	b.sees(standsAt("rats"))
	b.do("type", chromedp.SendKeys(chromedp.CSS("#send [name=name]"), "kill"), chromedp.SendKeys(chromedp.CSS("#send [name=data]"), `{"creature":"<b>wolf</b>"}`))
	b.click("#send button")
	b.sees(`[data-gist="filtered"]`)
	assert.Contains(t, b.text("#events"), "<b>wolf</b>")
	b.do("clear", chromedp.Reset(chromedp.CSS("#send")))

	b.click(`[data-suggest="merchant"]`)
	b.sees(standsAt("greeting"))
	b.sees(`[data-choice="buy"]:disabled`)
	b.click(`[name="variable"][value="gold"]`)
	b.click(`[data-choice="buy"]:enabled`)
	b.sees(standsAt("payment"))
	b.sees(`[data-reply="ok"]`)
	b.shoot("owner-request")
	b.click(`[data-reply="ok"]`)
	b.sees(standsAt("purchase_complete"))
	b.click(`[data-choice=""]`)
	b.sees(standsAt("greeting"))
	server.Settle(0)
	assert.Contains(t, names(server.Commands()), events.RewardGrant)

	// The page follows what the game sends, too.
	server.Send(events.Event{Owner: "player.42", Name: "kill", Data: `{"creature":"rat","amount":3}`})
	b.sees(`progress[value="3"]`)
	b.shoot("owner")

	b.click("#repair summary")
	b.do("fill in", chromedp.SetValue(chromedp.CSS("#repair-form [name=place]"), "node=rats&tree=rat_cellar"), chromedp.SendKeys(chromedp.CSS("#repair-form [name=reason]"), "lost kills"))
	b.click("#repair-form button")
	b.sees(standsAt("report"))
	b.shoot("owner-repair")

	b.open(server.HTTP + "/saves")
	b.shoot("saves-empty")
	server.Run("save", "before-the-patch")
	b.sees("td")
	b.shoot("saves")

	for i, pos := range []string{"0,0", "420,160", "-300,220", "180,-260"} {
		server.Send(events.Event{Owner: "zone.forest", Name: "npc.spawn", Data: events.Body(fmt.Sprintf(`{"npc":"w%d","brain":"wolf","pos":[%s,0]}`, i, pos))})
	}
	server.Send(events.Event{Owner: "zone.forest", Name: "attacked", Data: `{"target":"w0","attacker":"w1","damage":40}`})
	b.open(server.HTTP + "/zones")
	b.sees(".tiles a")
	b.shoot("zones")
	b.click(".tiles a")
	b.sees(`.map g[transform]:nth-of-type(5)`)
	b.shoot("zone")

	b.open(server.HTTP + "/tree?name=daily_bounty")
	b.sees(`[data-node="list"] .runs`)
	assert.Equal(t, "12", b.text(`[data-node="list"] .runs`))
	b.shoot("tree")
	b.open(server.HTTP)
	b.shoot("overview")

	b.open(server.HTTP + "/owner?name=nobody")
	b.sees(".blank .error")
	server.Kill()
	b.sees("#offline")
	b.shoot("error")
}
