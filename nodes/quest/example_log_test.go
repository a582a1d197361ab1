package quest_test

import (
	"fmt"
	"testing/fstest"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/quest"
)

var textFiles = fstest.MapFS{"en.json": {Data: []byte(`{
  "wolf_hunt.title": "The wolf hunt",
  "wolf_hunt.step.meet": "Meet the hunter",
  "wolf_hunt.step.wolves": {"one": "Slay the wolf", "other": "Slay {{.target}} wolves"}
}`)}}

func ExampleLog() {
	definitions := []nodes.Definition{
		quest.Log(dialog.LoadTexts(textFiles, "en")),
		quest.New("wolf_hunt",
			nodes.Await("meet", "talk"),
			quest.Count("wolves", "kill", 3),
			quest.Reward("pay", events.Data{"gold": 40}),
		).Category("side"),
	}
	inv, err := invoker.New(definitions, invoker.Config{})
	if err != nil {
		panic(err)
	}
	for _, e := range []events.Event{
		{Owner: "player.42", Name: "quest.accept", Data: `{"quest":"wolf_hunt"}`},
		{Owner: "player.42", Name: "talk"},
		{Owner: "player.42", Name: "kill"},
	} {
		if err := inv.HandleEvent(e); err != nil {
			panic(err)
		}
	}
	for _, c := range inv.Commands() {
		if c.Name != "quest.log" {
			continue
		}
		change, err := events.As[quest.LogChange](c.Data.Value())
		if err != nil {
			panic(err)
		}
		entry := change.Quests[0]
		step := entry.Steps[0]
		fmt.Printf("%s: %s (%d/%d)\n", entry.Title, step.Text, step.Count, step.Target)
	}
	// Output:
	// The wolf hunt: Meet the hunter (0/1)
	// The wolf hunt: Slay 3 wolves (0/3)
	// The wolf hunt: Slay 3 wolves (1/3)
}
