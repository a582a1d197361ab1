package dialog_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/tree"
)

// madeUp is words that a function makes.
type madeUp struct {
	say func(nodes.Context, dialog.Phrase) dialog.Speech
}

func (w *madeUp) Say(c nodes.Context, p dialog.Phrase) dialog.Speech { return w.say(c, p) }
func (*madeUp) Sources() []dialog.SourceText                         { return nil }

func TestAPromptHasTagsSpeakersMarkupAndReasons(t *testing.T) {
	mae := dialog.NewSpeaker("mae", &madeUp{func(_ nodes.Context, p dialog.Phrase) dialog.Speech {
		if p.Key != "inn.ask" {
			return dialog.Speech{Text: p.Key}
		}
		wave := dialog.Span{Name: "wave", Start: 1, Length: 2, Properties: map[string]events.Value{"size": events.Int(3)}}
		return dialog.Speech{Speaker: "Mae", Text: "Room?", Markup: []dialog.Span{wave}}
	}})
	hero := speaker("en.json", `{"inn.ask.yes": "Yes."}`)
	open := inn(t, mae.Asks("ask",
		dialog.Choice("yes").SaidBy(hero).Tags("eager"),
		dialog.Choice("credit").Requires("closed", always).Requires("stranger", trusted.Get),
	).Tags("happy").Tags("loud")).hears("ask").open()
	assert.JSONEq(t, `{"dialog":"inn", "line":"ask", "speaker":"Mae", "text":"Room?", "args":{}, "tags":["happy","loud"],
		"markup":[{"name":"wave","start":1,"length":2,"properties":{"size":3}}],
		"choices":[{"id":"yes","text":"Yes.","speaker":"keeper","tags":["eager"],"enabled":true},
			{"id":"credit","text":"inn.ask.credit","enabled":false,"reason":"stranger","reason_text":"inn.ask.credit.stranger"}]}`,
		open.With("prompt", events.Value{}).String())
}

func TestAPromptOfChoicesAlone(t *testing.T) {
	s := inn(t,
		npc.Offers("none", dialog.Choice("secret").ShownIf(trusted.Get)),
		npc.Offers("ask", dialog.Choice("news").Once().StaysListed(), dialog.Choice("credit").EnabledIf(trusted.Get)),
	)
	s.Expect("dialog.prompt", events.Data{"line": "ask", "text": ""})
	s.choose("").refused("unknown").choose("news").ended("finished").start().hears("ask")
	assert.Equal(t, 2, s.open().Get("choices").Len())
	s.choose("news").refused("disabled").choose("").ended("finished")
}

func TestDiceHoldStillWhileAPromptIsOpen(t *testing.T) {
	gambler := dialog.NewSpeaker("gambler", &madeUp{func(c nodes.Context, p dialog.Phrase) dialog.Speech {
		return dialog.Speech{Text: fmt.Sprint(dialog.Dice(c, p.Key).Uint64())}
	}})
	s := inn(t, nodes.Forever("again", gambler.Says("roll").RollsDice()))
	first := s.open().Get("text")
	s.Expect("dialog.prompt", events.Data{"text": first}).Send("online").Expect("dialog.prompt", events.Data{"text": first})
	assert.NotEqual(t, first, s.choose("").hears("roll").open().Get("text"))
}

func TestABarkNeedsNoConversationAndDisturbsNone(t *testing.T) {
	guard := speaker("en.json", `{"gate.halt": "Halt!"}`, "de.json", `{"gate.halt": "Stehen bleiben!"}`)
	gate := nodes.Tree("gate", nodes.Forever("watch", nodes.Sequence(
		nodes.Await("near", "near"), guard.Barks("halt").Tags("loud"), guard.Barks("new").Once())))
	s := newTalk(t, gate, dialog.New("inn", npc.Says("hello")))
	s.Start("gate").Send("near").Expect("dialog.bark", events.Data{"speaker": "keeper", "line": "halt", "text": "Halt!", "tags": []string{"loud"}})
	s.Expect("dialog.bark", events.Data{"key": "gate.new"}).Send("dialog.start", events.Data{"dialog": "inn", "lang": "de"})
	s.hears("hello").Send("near").Expect("dialog.bark", events.Data{"text": "Stehen bleiben!"})
	s.choose("").ended("finished")

	inv, err := invoker.New([]nodes.Definition{gate}, invoker.Config{})
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(inv.Warnings()), `text "gate.new" is missing in en`)
}

func TestABrainBarksInTurn(t *testing.T) {
	cries := dialog.Cycle("cries", npc.Barks("pies").Key("inn.hello"), npc.Barks("ale").Key("inn.hello"))
	z := npctest.New(t, []nodes.Definition{tree.New("crier", tree.Always("cry", cries, nodes.Wait("breathe", time.Second)))})
	z.Player("p", npcai.Vec{})
	z.Spawn("mae", "crier", npcai.Vec{})
	z.Advance(4 * time.Second)
	var heard []string
	for _, c := range z.Commands() {
		if c.Name == "dialog.bark" {
			heard = append(heard, fmt.Sprint(c.Data.Get("subject"), c.Data.Get("line"), c.Data.Get("text")))
		}
	}
	require.GreaterOrEqual(t, len(heard), 3)
	assert.Equal(t, []string{`"mae" "pies" "Hello."`, `"mae" "ale" "Hello."`, `"mae" "pies" "Hello."`}, heard[:3])
}

func TestAReasonIsGivenWhateverElseDisablesTheChoice(t *testing.T) {
	s := inn(t, npc.Hub("ask", dialog.Choice("credit").EnabledIf(trusted.Get).Requires("stranger", trusted.Get)))
	assert.Equal(t, "stranger", s.open().Get("choices").Index(0).Get("reason").Text())
}

func TestAPlayerWhoLeavesGetsTheGoodsBehind(t *testing.T) {
	thanks := nodes.Tree("thanks", npc.Says("hello"))
	for name, between := range map[string]nodes.Node{
		"one subtree used twice":      nodes.Sequence(nodes.Subtree("a", thanks, nil), nodes.Subtree("b", thanks, nil)),
		"an offer that shows nothing": npc.Offers("extras", dialog.Choice("secret").ShownIf(trusted.Get)),
	} {
		t.Run(name, func(t *testing.T) {
			s := inn(t, pay, between, goods).gets("gold.take").leave()
			s.Reply(true)
			s.gets("reward.grant").ended("left")
		})
	}
}

func TestAStepThatNeedsAConversationIsReportedOutsideADialog(t *testing.T) {
	for _, step := range []nodes.Node{npc.Says("hello").Key("inn.hello"), dialog.End("hello"), dialog.Return("hello")} {
		inv, err := invoker.New([]nodes.Definition{nodes.Tree("gate", step)}, invoker.Config{})
		require.NoError(t, err)
		assert.Contains(t, fmt.Sprint(inv.Warnings()), `gate: "hello" would wait for ever outside a dialog`)
	}
}
