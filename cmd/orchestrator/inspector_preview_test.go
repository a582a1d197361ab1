//go:build unix

package main

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

const lighthouse = `title: Lighthouse
---
<<declare $oil = 2>>
<<declare $trusted = false>>
Keeper: The lamp is [b]out[/b], and a ship is due. #line:out #worried
-> Take my oil. <<if $oil >= 3>> #line:give
    <<request oil.take flasks=3>>
    <<if request_ok()>>
        <<set $oil = $oil - 3>>
        <<light lamp>>
        <<wait 1.5>>
        <<reward lamp_lit item=spyglass>>
        <<set $trusted = true>>
        Keeper: There she is! Take this, and [i]thank you[/i]. #line:thanks
    <<endif>>
-> Who are you? #line:who
    <<jump Story>>
-> Not my trouble. #line:no
-> Good night. #line:night
===
title: Story
---
Keeper: Forty years I have kept this light. #line:forty
===
`

// serveLighthouse watches a folder with the script and an unfinished Arabic sheet.
func serveLighthouse(t *testing.T) (server *testServer, scenes string) {
	scenes = t.TempDir()
	saveFile(t, scenes, "lighthouse.yarn", lighthouse)
	saveFile(t, scenes, "ar.csv", "id,text\nline:out,الحارس: Nora، انطفأ [b]المصباح[/b]!\nline:give,خذ زيتي.\nline:who,(NEEDS UPDATE) من أنت؟\nline:night,تصبح على خير.\n")
	server = newOrchestrator(t, "--watch", "--yarn", scenes)
	server.Start()
	return server, scenes
}

func (b browser) playLighthouse(server *testServer) {
	b.t.Helper()
	b.open(server.HTTP + "/preview")
	b.click(`.scenes [value="Lighthouse"]`)
	b.seesText(".open", "The lamp is out")
}

func (b browser) setVariable(name, value string) {
	b.t.Helper()
	b.fill(`[data-variable="`+name+`"] input[name=value]`, value)
	b.press(kb.Enter)
	b.seesText(".is-action", name+" to "+value)
}

func TestInspectorPreviewPlaysASceneByKeyboard(t *testing.T) {
	b := newBrowser(t)
	server, _ := serveLighthouse(t)
	b.playLighthouse(server)
	assert.Equal(t, "out", b.text(".open .said b"))
	assert.Regexp(t, `^#worried .*lighthouse.yarn:5$`, b.text(".open small"))
	b.press(kb.Enter)
	b.sees(`[data-press="1"]:disabled`)
	b.setVariable("oil", "5")
	b.sees(`[data-press="1"]:enabled`)
	b.shoot("preview-options")

	b.focus("#chat")
	b.press("1")
	b.seesText(".asking", `oil.take {"flasks":3}`)
	b.shoot("preview-request")
	b.press("n")
	b.seesText(".is-note", "The conversation is over.")
	b.press("by")
	b.seesText(".open", "There she is!")
	assert.Equal(t, []string{
		`You set oil to 5`, `request oil.take {"flasks":3}`, "The game agrees", "command light lamp", "A pause of 1.5s", `reward Not really paid {"item":"spyglass"}`,
	}, b.texts("#chat li:not(.is-line, .is-choice, .is-scene)"))
	b.until(`document.querySelector('[data-variable="oil"] [name=value]').value === "2"`)
	b.until(`document.querySelector('[data-variable="trusted"] select').value === "true"`)
	b.shoot("preview")

	b.click(`nav [href="/preview"]`)
	b.sees("#resume")
	b.shoot("preview-start")
	b.click("#resume a")
	b.click("#reset")
	b.seesNo(".is-reward")
	b.until(`document.querySelector('[data-variable="trusted"] select').value === "false"`)
	b.shoot("preview-empty")

	// One tab that opens scene after scene gives up its former sandbox.
	b.open(server.HTTP + "/preview")
	b.sees("#resume")
	assert.NotEmpty(t, evaluate[string](b, `new FormData(document.getElementById("scene-list")).get("former")`))
}

func TestInspectorPreviewShowsLanguagesAndEdits(t *testing.T) {
	b := newBrowser(t)
	server, scenes := serveLighthouse(t)
	b.playLighthouse(server)

	saveFile(t, scenes, "lighthouse.yarn", strings.Replace(lighthouse, "jump Story", "jump Storry", 1))
	b.seesText("#reload-error", "lighthouse.yarn:17:")
	b.shoot("preview-reload-error")
	saveFile(t, scenes, "lighthouse.yarn", strings.Replace(lighthouse, "a ship is due", "the fog is in", 1))
	b.seesText(".open", "the fog is in")
	b.seesNo("#reload-error")

	assert.Contains(t, b.text("#language"), "ar (4 to translate)")
	b.fill("#language select", "ar")
	b.seesText(`.open .said[lang="ar"]:dir(rtl)`, "Nora،")
	b.click("#continue")
	b.seesText(`[data-press="2"]`, "Who are you?")
	assert.Equal(t, []string{"outdated", "not translated"}, b.texts(".options .gap"))
	b.seesText(`[data-press="3"] .said[lang="en"]:dir(ltr)`, "Not my trouble.")
	b.shoot("preview-arabic")
}

func TestInspectorPreviewTriesACopyOfAPlayer(t *testing.T) {
	b := newBrowser(t)
	server, _ := serveLighthouse(t)
	owner := events.Owner("player." + strings.Repeat("x", events.MaxTokenBytes))
	server.Send(converse(owner, "Story"), events.Event{Owner: owner, Name: "quest.accept", Data: `{"quest":"rat_cellar"}`})
	server.Settle(0)
	b.open(server.HTTP + "/preview?owner=" + string(owner))
	b.click("#copy button")
	b.seesText(".open", "Forty years")
	b.click(`[data-awaited="kill"]`)
	b.seesText(`[data-quest="rat_cellar"]`, "5 of 5")
	b.fill("#accept select", "daily_bounty")
	b.click("#accept button")
	b.sees(`[data-quest="daily_bounty"] .active`)
	b.shoot("preview-copy")
	b.click(`#time [value="1d"]`)
	b.seesText(".is-quest", "daily_bounty has failed")

	b.click("#close")
	b.sees("#scenes")
	b.open(server.HTTP + "/preview/sandbox?id=closed")
	b.seesText("#page", "this sandbox is gone")
	b.shoot("preview-gone")
}

func TestNothingInASandboxReachesTheStreams(t *testing.T) {
	t.Parallel()
	server, _ := serveLighthouse(t)
	server.Send(events.Event{Owner: "player.1", Name: events.StateSet, Data: `{"oil":9}`})
	server.Settle(0)
	post := func(path string, form url.Values) (location string) {
		response, err := http.PostForm(server.HTTP+path, form)
		require.NoError(t, err)
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		require.Equal(t, http.StatusAccepted, response.StatusCode, "%s", text)
		return response.Header.Get("Location")
	}
	conn, err := nats.Connect(server.NATS)
	require.NoError(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	require.NoError(t, err)
	real := func() (ends []uint64, state string) {
		server.Settle(0)
		for _, name := range []string{events.DefaultWorld.EventStream(), events.DefaultWorld.CommandStream()} {
			stream, err := js.Stream(t.Context(), name)
			require.NoError(t, err)
			ends = append(ends, stream.CachedInfo().State.LastSeq)
		}
		return ends, server.Run("inspect", "player.1")
	}

	// Like any export, the copy has the world commit its clock, so it comes first.
	sandbox := post("/preview/open", url.Values{"owner": {"player.1"}})
	ends, state := real()
	_, id, _ := strings.Cut(sandbox, "?")
	field := func(name string) string {
		_, value, _ := strings.Cut(page(t, server.HTTP+sandbox), `name="`+name+`" value="`)
		return value[:strings.IndexByte(value, '"')]
	}
	post("/preview/pace?"+id, url.Values{"pace": {"choices"}})
	post("/preview/talk?"+id, url.Values{"dialog": {"Lighthouse"}})
	post("/preview/choose?"+id, url.Values{"prompt": {field("prompt")}, "choice": {field("choice")}})
	post("/preview/reply?"+id, url.Values{"request": {field("request")}, "ok": {"yes"}})
	post("/preview/accept?"+id, url.Values{"quest": {"daily_bounty"}})
	post("/preview/send?"+id, url.Values{"name": {"dawn"}, "broadcast": {"yes"}})
	post("/preview/skip?"+id, url.Values{"by": {"7d"}})
	assert.Regexp(t, `(?s)spyglass.*daily_bounty has failed`, page(t, server.HTTP+sandbox))

	endsAfter, stateAfter := real()
	assert.Equal(t, ends, endsAfter)
	assert.Equal(t, state, stateAfter)
}
