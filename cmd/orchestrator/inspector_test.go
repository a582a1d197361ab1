//go:build unix

package main

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
)

func standsAt(node string) string { return `.node.waits[data-node="` + node + `"]` }

func TestInspectorInABrowser(t *testing.T) {
	b := newBrowser(t)
	server := newOrchestrator(t).Start()
	for i := range 12 {
		server.Send(events.Event{Owner: events.Owner(fmt.Sprint("player.", i)), Name: "quest.accept", Data: `{"quest":"daily_bounty"}`})
	}
	server.Settle(0)

	b.open(server.HTTP)
	b.fill("#search input", "player.42")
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
