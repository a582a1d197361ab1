//go:build unix

package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
)

func standsAt(node string) string { return `.node.waits[data-node="` + node + `"]` }

// It also takes the picture at the top of the manual.
func TestInspectorSellsOneSwordForADoubleClickOnBuy(t *testing.T) {
	b := newBrowser(t)
	server := newOrchestrator(t).Start()
	for _, gap := range []time.Duration{100 * time.Millisecond, 300 * time.Millisecond} {
		owner := events.Owner(fmt.Sprint("player.", gap.Milliseconds()))
		server.Send(
			events.Event{Owner: owner, Name: "quest.accept", Data: `{"quest":"rat_cellar"}`},
			events.Event{Owner: owner, Name: "kill", Data: `{"creature":"rat","amount":3}`},
			events.Event{Owner: owner, Name: "state.set", Data: `{"gold":250}`},
			converse(owner, "merchant"),
		)
		server.Settle(0)
		b.open(server.HTTP + "/owner?name=" + string(owner))
		b.do("resize", chromedp.EmulateViewport(desktopWidth, 1030))
		b.capture("inspector", chromedp.CaptureScreenshot())
		before := len(server.Commands())
		b.doubleClick(`[data-choice="buy"]`, gap)
		b.sees(standsAt("payment"))
		b.doubleClick(`[data-reply="ok"]`, gap)
		b.sees(standsAt("purchase_complete"))
		server.Settle(0)
		assert.Equal(t, []string{"gold.take", events.RewardGrant, "dialog.prompt"}, names(server.Commands()[before:]), gap)
	}
}
