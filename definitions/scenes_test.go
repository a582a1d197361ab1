package definitions_test

import (
	"testing"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
)

// hear expects a line, and acknowledges it.
func hear(s *invokertest.Story, text string) *invokertest.Story {
	s.Expect("dialog.prompt", events.Data{"speaker": "Berta", "text": text})
	return s.Send("dialog.choose", events.Data{"prompt": openPrompt(s).Get("prompt")})
}

func atInn(s *invokertest.Story, lang string) *invokertest.Story {
	return s.Send("dialog.start", events.Data{"dialog": "crooked_inn", "lang": lang})
}

func order(s *invokertest.Story, option string) *invokertest.Story {
	return choose(s.Expect("dialog.prompt", events.Data{"text": ""}), "line:inn_ask_"+option)
}

func TestInnGivesAQuestAndTakesItsReport(t *testing.T) {
	const again = "Back again? Your stool is still warm."
	s := invokertest.New(t, definitions.All())
	hear(atInn(s, "en"), "A new face! Welcome to the Crooked Inn. The first cider is free.")
	s.Expect("reward.grant", events.Data{"item": "cider"})
	hear(order(s, "work"), "Rats, in my cellar. Kill five, and then come and tell me.")
	s.Expect("quest.accepted", events.Data{"quest": "rat_cellar"}).Expect("dialog.ended")

	hear(atInn(s, "en"), again)
	hear(order(s, "report"), "I can still hear them.").Expect("dialog.ended")

	s.Send("kill", events.Data{"creature": "rat", "amount": 5}).Commands()
	hear(atInn(s, "en"), again)
	order(s, "report").Expect("reward.grant", events.Data{"gold": 20}).Expect("quest.completed")
	hear(s, "All five? Here is your wage.").Expect("dialog.ended", events.Data{"reason": "finished"})
}

func TestInnTakesPaymentAndRemembersInGerman(t *testing.T) {
	s := invokertest.New(t, definitions.All()).Send("state.set", events.Data{"gold": 10})
	hear(atInn(s, "de-AT"), "Ein neues Gesicht! Willkommen im Schiefen Krug. Der erste Most geht aufs Haus.").Expect("reward.grant")
	order(s, "stew").Expect("gold.take", events.Data{"amount": 3}).Reply(false)
	hear(s, "Ohne Münzen kein Eintopf.").Expect("dialog.ended")

	hear(atInn(s, "de"), "Schon wieder da? Euer Hocker ist noch warm.")
	order(s, "stew").Expect("gold.take").Reply(true).Expect("dialog.command", events.Data{"text": "serve stew"})
	hear(s, "Vorsicht, er ist heiß.").Expect("dialog.ended").ExpectNothing()
}
