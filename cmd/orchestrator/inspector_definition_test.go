//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

func TestInspectorDefinitionsReadAsTheyWereWritten(t *testing.T) {
	b := newBrowser(t)
	server := newOrchestrator(t, "--roles", "../../definitions/roles").Start()
	b.open(server.HTTP + "/tree?name=rat_cellar")
	b.seesText(`[data-node="crates"]`, "Each with a different crate")
	assert.NotContains(t, b.text("#definition"), "quest_")
	b.shoot("definition-empty")

	for i := range 12 {
		server.Send(events.Event{Owner: events.Owner(fmt.Sprint("player.", i)), Name: "quest.accept", Data: `{"quest":"rat_cellar"}`})
	}
	b.seesText(`[data-node="rats"] a.runs`, "12")
	b.shoot("definitions")
	b.click(`[data-node="rats"] a.place`)
	b.until(`/definitions\/quests\.go:\d+$/.test(document.getElementById("place")?.value)`)
	b.shoot("source-go")

	b.open(server.HTTP + "/tree?name=merchant")
	b.seesText(`[data-node="payment"]`, "amount: 100")
	b.seesText(".node.branch .code", "gold.Get(c) >= swordPrice")
	b.seesText(".node.branch", "Only once for each player")
	b.shoot("definition-dialog")
	b.click("button[value=layout]")
	b.seesText("button[value=layout]", "Outline")
	b.shoot("definition-diagram")
	b.click("button[value=layout]")

	for _, page := range [][2]string{{"barrow_king", "Every 6 s"}, {"wolf", "within 500"}, {"gamekeeper", "gamekeeper.json:"}} {
		b.open(server.HTTP + "/brain?name=" + page[0])
		b.seesText("#definition", page[1])
		b.shoot("brain-" + page[0])
	}
}

func TestInspectorALargeScriptFoldsSearchesAndLeadsToItsSourceByKeyboard(t *testing.T) {
	b := newBrowser(t)
	var script strings.Builder
	script.WriteString("title: Saga\n---\n<<declare $gold = 0>>\nAnn: What would you hear of?\n")
	for i := range 400 {
		fmt.Fprintf(&script, "-> Tale %d <<if $gold >= %d>>\n    Ann: It began in the year %d.\n    <<set $gold += 1>>\n", i, i, 1000+i)
	}
	scenes := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(scenes, "saga.yarn"), []byte(script.String()+"===\n"), 0o600))
	server := newOrchestrator(t, "--yarn", scenes).Start()
	focused := func(text string) { b.seesText(".node:focus", text) }

	b.open(server.HTTP + "/tree?name=Saga")
	b.seesText(".omitted", "1,002 more")
	b.focus(`.node[tabindex="0"]`)
	b.press(kb.ArrowDown + kb.ArrowDown + kb.ArrowDown)
	focused("Can be chosen only if $gold >= 0")
	b.press(kb.ArrowLeft + kb.ArrowDown)
	focused("Tale 1")

	// A refresh that changes the page leaves the fold and the focus alone.
	server.Send(events.Event{Owner: "player.1", Name: "dialog.start", Data: `{"dialog":"Saga"}`})
	b.sees("a.runs")
	assert.NotContains(t, b.text("#definition"), "year 1000")
	focused("Tale 1")
	b.press(kb.ArrowUp + kb.ArrowRight + kb.ArrowRight)
	focused("year 1000")

	b.click("button[value=fold]")
	b.seesNo(".node.branch")
	b.click("button[value=unfold]")
	b.click(".omitted a")
	focused("Tale 66")

	b.fill("#definition [name=find]", "YEAR 1399")
	b.press(kb.Enter)
	b.seesText("#definition .note", "Found in 1 of")
	b.shoot("definition-found")
	b.focus(".node.found")
	b.press("s")
	b.seesText(".listing [aria-current]", "It began in the year 1399.")
	assert.Equal(t, "vscode://file"+filepath.Join(scenes, "saga.yarn")+":1203:5", evaluate[string](b, `document.querySelector("#source a.button").href`))
	b.shoot("source")
}
