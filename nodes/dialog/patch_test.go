package dialog_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

// ship goes on from a talk's save under other definitions. Any event loads the player.
func (s talk) ship(t *testing.T, definitions ...nodes.Definition) talk {
	return talk{invokertest.New(t, append(definitions, trusted), invokertest.From(s.Snapshot()), invokertest.StartAt(s.Now())).Send("back")}
}

func TestAPatchSendsThePromptAgainAndChoicesKeepTheirMeaning(t *testing.T) {
	yes, no, maybe := dialog.Choice("yes", goods), dialog.Choice("no", npc.Says("pity")), dialog.Choice("maybe")
	for name, choices := range map[string][]dialog.Option{"reordered": {no, yes}, "added": {maybe, yes, no}} {
		t.Run(name, func(t *testing.T) {
			s := inn(t, npc.Asks("room", yes, no))
			token := s.open().Get("prompt").Text()
			s = s.ship(t, dialog.New("inn", npc.Asks("room", choices...)))
			s.Expect("dialog.prompt", events.Data{"line": "room", "prompt": token}).ExpectNothing()
			assert.Equal(t, len(choices), s.open().Get("choices").Len())
			s.choose("yes").gets("reward.grant").ended("finished")
		})
	}
}

func TestARenamedDialogGoesOnUnderItsNewName(t *testing.T) {
	for name, follow := range map[string]nodes.MigrationStep{
		"rename": nodes.RenameNode("hello", "hi"), "move": nodes.MoveTo("hello", "hi"), "restart": nodes.Restart(),
	} {
		t.Run(name, func(t *testing.T) {
			s := inn(t, npc.Says("hello"))
			s = s.ship(t, dialog.New("pub", npc.Says("hi")).Version(2), nodes.RenameTree("inn", "pub"), nodes.Migrate("pub", 1, follow))
			s.Expect("dialog.prompt", events.Data{"dialog": "pub", "line": "hi"}).ExpectNothing()
			s.choose("").Expect("dialog.ended", events.Data{"dialog": "pub", "reason": "finished"})
		})
	}
}

func TestARemovedRequestDoesNotHoldTheConversationOpen(t *testing.T) {
	never := nodes.Await("never", "never")
	s := inn(t, pay, never).ship(t, dialog.New("inn", never).Version(2), nodes.Migrate("inn", 1, nodes.MoveTo("pay", "never")))
	s.gets(events.RequestCancelled).leave().Advance(time.Minute)
	s.ended("left")
}
