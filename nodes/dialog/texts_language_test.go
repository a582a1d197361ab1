package dialog_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

var bilingual = speaker(
	"en.json", `{"inn.a": "Yes?", "inn.a.x": "No.", "door.b": "Halt!"}`,
	"de.json", `{"inn.a": "Ja?", "inn.a.x": "Nein.", "door.b": "Stopp!"}`)

func TestContentSpeaksTheRememberedLanguage(t *testing.T) {
	knock := nodes.Exec("knock", func(c nodes.Context) error {
		c.Raise("dialog.start", events.Data{"dialog": "inn"})
		return nil
	})
	s := newTalk(t, dialog.New("inn", bilingual.Says("a")), nodes.Tree("door", bilingual.Barks("b"), knock))
	s.Send("dialog.start", events.Data{"dialog": "inn", "lang": "de-AT"}).Expect("dialog.prompt", events.Data{"text": "Ja?"})
	s.Send("dialog.start", events.Data{"dialog": "inn", "lang": "en"})
	s.refused("busy").leave().ended("left")

	s.Start("door").Expect("dialog.bark", events.Data{"text": "Stopp!"}).ExpectFinished("door", nodes.Success)
	s.Expect("dialog.prompt", events.Data{"text": "Ja?"})
	s.As("player.other").Send("dialog.start", events.Data{"dialog": "inn"}).Expect("dialog.prompt", events.Data{"text": "Yes?"})
}

func TestAGameOfBarksAloneHasALanguage(t *testing.T) {
	s := newTalk(t, nodes.Tree("door", bilingual.Barks("b")))
	s.Send("dialog.language", events.Data{"lang": "de"}).ExpectNothing()
	s.Start("door").Expect("dialog.bark", events.Data{"text": "Stopp!"}).ExpectFinished("door", nodes.Success)
}

func TestTheLanguageChangesInMidConversation(t *testing.T) {
	s := inn(t, bilingual.Asks("a", dialog.Choice("x"))).hears("a")
	token := s.open().Get("prompt").Text()
	s.Send("dialog.language", events.Data{"lang": "de"}).Expect("dialog.prompt", events.Data{"prompt": token, "text": "Ja?"}).ExpectNothing()
	assert.Contains(t, s.open().Get("choices").String(), "Nein.")

	s.Send("dialog.language", events.Data{"lang": "not a tag"}).ExpectRejected("BCP 47")
	s.Send("dialog.language").ExpectRejected("lang")
	assert.Equal(t, "Ja?", s.open().Get("text").Text())

	s.Send("dialog.language", events.Data{"lang": ""}).Expect("dialog.prompt", events.Data{"prompt": token, "text": "Yes?"})
	s.choose("x").ended("finished")
}

func TestARejectedStartKeepsTheLanguage(t *testing.T) {
	s := newTalk(t, dialog.New("inn", bilingual.Says("a")).Needs(nodes.TreeVar("room", 0)))
	s.Send("dialog.start", events.Data{"dialog": "inn", "lang": "de"}).ExpectRejected("room")
	s.Send("dialog.start", events.Data{"dialog": "inn", "params": events.Data{"room": 1}}).Expect("dialog.prompt", events.Data{"text": "Yes?"})
}

func TestAnOlderSaveKeepsItsConversationsLanguage(t *testing.T) {
	older := nodes.Exec("older", func(c nodes.Context) error {
		c.Store(nodes.OwnerState, "$dialog", c.Load(nodes.OwnerState, "$dialog").With("lang", events.String("de")))
		return nil
	})
	s := inn(t, older, bilingual.Says("a"))
	s.Expect("dialog.prompt", events.Data{"text": "Ja?"})
	s.Send("dialog.language", events.Data{"lang": ""}).Expect("dialog.prompt", events.Data{"text": "Yes?"})
}
