package definitions_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
)

func openPrompt(s *invokertest.Story) events.Value {
	var answer struct{ Open events.Value }
	s.Query("dialog", &answer)
	return answer.Open
}

func choose(s *invokertest.Story, choice string) *invokertest.Story {
	return s.Send("dialog.choose", events.Data{"prompt": openPrompt(s).Get("prompt"), "choice": choice})
}

func atMerchant(t *testing.T, gold int) *invokertest.Story {
	s := invokertest.New(t, definitions.All()).Send("state.set", events.Data{"gold": gold})
	return s.Send("dialog.start", events.Data{"dialog": "merchant"}).Expect("dialog.prompt", events.Data{"line": "greeting"})
}

func TestMerchantSellsASword(t *testing.T) {
	s := atMerchant(t, 100)
	choose(s, "buy").Expect("gold.take", events.Data{"amount": 100}).ExpectNothing()
	s.Reply(true).Expect("reward.grant", events.Data{"item": "sword"})
	s.Expect("dialog.prompt", events.Data{"line": "purchase_complete", "choices": []any{}})
	choose(s, "").Expect("dialog.prompt", events.Data{"line": "greeting"})
	choose(s, "leave").Expect("dialog.ended", events.Data{"dialog": "merchant", "reason": "finished"}).ExpectNothing()
}

func TestMerchantTellsHisStoryOnce(t *testing.T) {
	s := atMerchant(t, 1)
	choose(s, "story").Expect("dialog.prompt", events.Data{"line": "story"})
	s.Send("dialog.end").Expect("dialog.ended")
	s.Send("dialog.start", events.Data{"dialog": "merchant", "lang": "de-AT"}).Expect("dialog.prompt")

	open := openPrompt(s)
	assert.JSONEq(t, `{"dialog":"merchant", "prompt":`+open.Get("prompt").String()+`, "speaker":"merchant", "line":"greeting",
		"text":"Willkommen! Was darf es für Eure eine Münze sein?", "args":{"gold":1,"price":100},
		"choices":[{"id":"buy","text":"Ich nehme das Schwert. (100 Gold)","enabled":false},
		           {"id":"leave","text":"Lebt wohl.","enabled":true}]}`, open.String())
	choose(s, "story").Expect("dialog.refused", events.Data{"reason": "unknown"}).ExpectNothing()
}

func TestGoldSpentElsewhereWhileTheChoiceIsOnScreen(t *testing.T) {
	s := atMerchant(t, 100)
	require.True(t, openPrompt(s).Get("choices").Index(0).Get("enabled").Bool())
	s.Send("state.set", events.Data{"gold": 99})
	assert.False(t, openPrompt(s).Get("choices").Index(0).Get("enabled").Bool())
	choose(s, "buy").Expect("dialog.refused", events.Data{"reason": "disabled"}).ExpectNothing()

	// The game has yet to say that the gold is gone, and declines the payment.
	s.Send("state.set", events.Data{"gold": 100})
	choose(s, "buy").Expect("gold.take")
	s.Reply(false).Expect("dialog.prompt", events.Data{"line": "insufficient_funds"}).ExpectNothing()
}

func TestMerchantGivesUpOnAPayment(t *testing.T) {
	s := choose(atMerchant(t, 100), "buy").Expect("gold.take")
	s.Advance(29 * time.Second).ExpectNothing()
	s.Advance(time.Second).Expect("request.cancelled")
	s.Expect("dialog.prompt", events.Data{"line": "insufficient_funds"}).ExpectNothing()
}

func TestDisconnectOnTheClosingLine(t *testing.T) {
	s := choose(atMerchant(t, 100), "buy").Expect("gold.take")
	s.Reply(true).Expect("reward.grant").Expect("dialog.prompt")
	before := openPrompt(s).Get("prompt")

	s.Send("offline").Outage(48 * time.Hour).ExpectNothing()
	s.Send("online").Expect("dialog.prompt", events.Data{"line": "purchase_complete", "prompt": before})
	choose(s, "").Expect("dialog.prompt", events.Data{"line": "greeting"}).ExpectNothing()
}
