//go:build unix

package main

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// An ownerPage is a browser on the page of player.42.
type ownerPage struct {
	browser
	server *testServer
}

func openOwner(b browser, server *testServer, story ...string) ownerPage {
	p := ownerPage{b, server.Start()}
	p.play(story...)
	p.open(server.HTTP + "/owner?name=player.42")
	return p
}

// play sends, as the game, each pair of an event's name and its data.
func (p ownerPage) play(story ...string) {
	for e := range slices.Chunk(story, 2) {
		p.server.Send(events.Event{Owner: "player.42", Name: e[0], Data: events.Body(e[1])})
	}
	p.server.Settle(0)
}

// review chooses a repair on the repair page, gives a reason and submits it.
func (p ownerPage) review(place string) {
	p.click(`#repair-form [value="` + place + `"]`)
	p.fill("#repair-form [name=reason]", "ticket 881")
	p.click("#repair-form button")
}

// post sends a form as a program would, and returns the answer's status and text.
func (p ownerPage) post(path string, form url.Values) string {
	return evaluate[string](p.browser, script(`fetch(%s, {method: "POST", body: new URLSearchParams(%s)}).then(async (r) => r.status + " " + await r.text())`,
		path+"?owner=player.42", form.Encode()))
}

func (p ownerPage) rewards() (paid []events.Body) {
	p.server.Settle(0)
	for _, c := range p.server.Commands() {
		if c.Name == events.RewardGrant {
			paid = append(paid, c.Data)
		}
	}
	return paid
}

// lastPlayed prepares a server whose store has had one event for player.42, under those definitions, two days ago.
func lastPlayed(t *testing.T, defs []nodes.Definition, name string, data events.Body) *testServer {
	server := newOrchestrator(t)
	store, err := persist.Open(server.Dir, persist.Options{})
	require.NoError(t, err)
	inv, err := invoker.New(defs, invoker.Config{Source: store})
	require.NoError(t, err)
	require.NoError(t, inv.HandleEvent(events.Event{Owner: "player.42", Name: name, Data: data, Time: time.Now().Add(-48 * time.Hour)}))
	entry := record.Entry{Changes: inv.Flush().Changes}
	store.Stage(&entry)
	require.NoError(t, store.Commit(&entry))
	require.NoError(t, store.Close())
	return server
}

func TestInspectorOwnersTimeLeftCountsDownInAQuietWorld(t *testing.T) {
	b, before := newBrowser(t), time.Now()
	p := openOwner(b, newOrchestrator(t), "tree.start", `{"tree":"fuse","params":{"seconds":3000}}`)
	const countdown = `[data-node="burn"] [data-until]`
	deadline := func() time.Time {
		p.sees(countdown)
		return time.UnixMilli(evaluate[int64](b, script(`Number(document.querySelector(%s).dataset.until)`, countdown)))
	}
	first := deadline()
	assert.WithinRange(t, first.Add(-3000*time.Second), before, time.Now())
	for range 2 {
		p.until(script(`document.querySelector(%s).textContent !== %s`, countdown, p.text(countdown)))
	}
	p.open(p.server.HTTP + "/owner?name=player.42")
	assert.Equal(t, first, deadline(), "a fresh page counts down to the same moment")
}

func TestInspectorOwnersDailyIsOverAtItsResetAndCannotBeRepaired(t *testing.T) {
	p := openOwner(newBrowser(t), lastPlayed(t, definitions.All(), "quest.accept", `{"quest":"daily_bounty"}`))
	p.seesText(`[data-expired="daily_bounty"]`, "has expired")
	p.seesText("#quests .empty", "No quest is active")
	p.seesNo("#run-daily_bounty")
	assert.NotContains(t, p.server.Run("inspect", "player.42"), "RUNNING")
	p.shoot("owner-expired")

	answer := p.post("/repair", url.Values{"action": {"complete_paid"}, "place": {"tree=daily_bounty"}, "reason": {"ticket 881"}})
	assert.Regexp(t, `^409 .*daily_bounty expired for player.42 at`, answer)
	assert.Empty(t, p.rewards())

	p.click(`[data-expired] a`)
	p.shoot("repair-expired")
	p.review("action=grant&tree=daily_bounty")
	assert.Contains(t, p.confirm(), `Fails daily_bounty, with the reason "expired"`)
	p.sees("#run-daily_bounty")
}

func TestInspectorCompletingAWholeQuestSaysWhatItPaysAsksAndPaysThat(t *testing.T) {
	p := openOwner(newBrowser(t), newOrchestrator(t), "quest.accept", `{"quest":"rat_cellar"}`, "kill", `{"creature":"rat","amount":2}`)
	p.click(`[data-quest="rat_cellar"] .repair-link`)
	p.sees("#repair-form")
	p.shoot("repair")
	p.review("action=complete_paid&tree=rat_cellar")
	p.seesText("#confirm[open]", "Pays player.42: gold 20")
	p.picture("repair-question")
	assert.Empty(t, p.rewards())

	// The crates raise the wage while the question is open.
	p.play("search", `{"crate":1}`, "search", `{"crate":2}`, "search", `{"crate":3}`)
	p.confirm()
	p.seesText("#refusal", "what this would pay has changed")
	assert.Empty(t, p.rewards())

	p.click("#repair-form button")
	assert.Contains(t, p.confirm(), "Pays player.42: gold 30")
	p.sees("#entry .tag.completed")
	assert.Equal(t, []events.Body{`{"gold":30}`}, p.rewards())
}

func TestInspectorAcceptingALockedQuestShowsTheRefusalAndItsReason(t *testing.T) {
	p := openOwner(newBrowser(t), newOrchestrator(t))
	p.shoot("owner-new")
	p.fill("#send [name=name]", "quest.accept")
	p.fill("#send [name=data]", `{"quest":"rat_king"}`)
	p.click("#send button")
	p.seesText("#refusal", "rat_king needs rat_cellar to be completed first")

	p.open(p.server.HTTP + "/owner?name=player.42&quests=locked")
	p.seesText(`[data-quest="rat_king"] .lock`, "Opens when rat_cellar is completed")
	p.shoot("owner-locked")
}

func TestInspectorARefusedRepairIsA4xxWithItsCauseAndEveryRepairNeedsAReason(t *testing.T) {
	p := openOwner(newBrowser(t), newOrchestrator(t), "tree.start", `{"tree":"wolf_hunt"}`, "state.set", `{"gold":5}`)
	for name, value := range map[string]string{"variable": "gold", "value": `"plenty"`, "reason": "ticket 881"} {
		p.fill("#set-form [name="+name+"]", value)
	}
	p.click("#set-form button")
	p.seesText("#refusal", `the repair was refused, and changed nothing: variable "gold"`)

	form := url.Values{"action": {"complete"}, "place": {"tree=wolf_hunt&node=hunt"}, "reason": {"ticket 881"}}
	assert.Regexp(t, `^409 .*hunt is not active`, p.post("/repair", form))
	form = url.Values{"action": {"complete"}, "place": {"tree=wolf_hunt&node=meet"}, "reason": {" "}}
	assert.Regexp(t, `^400 give a reason`, p.post("/repair", form))
	p.server.Settle(0)
	assert.NotContains(t, names(p.server.Commands()), invoker.RepairApplied)
}

func TestInspectorPlayShowsThePlayersValuesAndMarksSamples(t *testing.T) {
	p := openOwner(newBrowser(t), newOrchestrator(t), "state.set", `{"gold":7}`)
	assert.Equal(t, "gold = 7", p.text(`[data-variable="gold"] .grow`))
	assert.Equal(t, "rat_king_dead = false\nby default", p.text(`[data-variable="rat_king_dead"] .grow`))
	assert.Empty(t, evaluate[string](p.browser, `[...document.querySelectorAll("#play input:not([type=hidden])")].map((e) => e.value).join("")`))
	p.sees(`[data-variable="gold"] [placeholder="sample: 100"]`)

	p.fill(`#play-trees [name="param.seconds"][placeholder="sample: 100"]`, "3600")
	p.click(`[data-suggest="fuse"]`)
	p.seesText("#run-fuse dl", "3600")
	p.fill(`[data-variable="gold"] [name=value]`, "250")
	p.click(`[data-variable="gold"] button`)
	p.seesText(`[data-variable="gold"] .own`, "250")
}

func TestInspectorOwnersNodesShowTheirCounts(t *testing.T) {
	const wolf = `{"creature":"wolf"}`
	p := openOwner(newBrowser(t), newOrchestrator(t), "tree.start", `{"tree":"wolf_hunt"}`, "talk", `{"npc":"elder"}`, "kill", wolf)
	p.seesText(`[data-node="hunt"]`, "1 of 10")
	p.play("kill", wolf, "tree.start", `{"tree":"fuse","params":{"seconds":600}}`, "quest.accept", `{"quest":"rat_cellar"}`,
		"kill", `{"creature":"rat","amount":3}`, "search", `{"crate":1}`, "state.set", `{"gold":35}`)
	p.seesText("#state", "35")
	p.seesText(`[data-node="hunt"]`, "2 of 10")
	p.seesText(`[data-node="rats"]`, "3 of 5")
	p.seesText(`[data-node="crates"]`, "1 of 3")
	p.seesText(`[data-quest="rat_cellar"] .objective`, "3 of 5")
	p.sees(`[data-node="burn"] [data-until]`)
	if *screenshots != "" { // The manual has room for only the top of the page.
		top, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		require.NoError(t, err)
		require.NoError(t, os.MkdirAll(*screenshots, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(*screenshots, "inspector-owner.png"), top, 0o644))
	}
	p.shoot("owner")
}

func TestInspectorOwnersPausedAndSetAsideRunsSayWhy(t *testing.T) {
	former := []nodes.Definition{nodes.Tree("wolf_hunt", nodes.Await("track", "kill"))}
	p := openOwner(newBrowser(t), lastPlayed(t, former, "tree.start", `{"tree":"wolf_hunt"}`), "quest.accept", `{"quest":"rat_cellar"}`)
	p.server.Run("pause", "rat_cellar", "--by", "ana", "--reason", "the rats do not spawn")
	p.play("kill", `{"creature":"rat"}`)
	p.seesText("#run-rat_cellar .stopped", "kept 1 event")
	assert.Regexp(t, "by ana .*the rats do not spawn", p.text("#run-rat_cellar .stopped"))
	p.sees(`[data-quest="rat_cellar"] .tag.warn`)
	p.seesNo("#play-awaited")
	assert.Regexp(t, `(?s)Why.*track.*It was at.*kept 1 event`, p.text("#run-wolf_hunt .stopped"))
	p.shoot("owner-stopped")

	p.click("#run-wolf_hunt .repair-link")
	p.fill("#repair-form [name=to]", "hunt")
	p.shoot("repair-set-aside")
	p.review("action=move&tree=wolf_hunt")
	assert.Contains(t, p.confirm(), "Move wolf_hunt to hunt for player.42?")
	p.seesText(`[data-node="hunt"]`, "0 of 10")
}

func TestInspectorPlaysADialogAndAnswersForTheGame(t *testing.T) {
	p := openOwner(newBrowser(t), newOrchestrator(t))
	p.click(`[data-suggest="merchant"]`)
	p.sees(`[data-choice="buy"]:disabled`)
	p.play("state.set", `{"gold":100}`)
	p.click(`[data-choice="buy"]:enabled`)
	p.seesText("#requests", "gold.take")
	p.click(`[data-reply="ok"]`)
	p.sees(`[data-choice=""]`)
	p.shoot("owner-dialog")
	assert.Len(t, p.rewards(), 1)
}
