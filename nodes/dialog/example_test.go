package dialog_test

import (
	"encoding/json"
	"fmt"
	"log"
	"testing/fstest"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

// exampleTexts stands in for a folder of translators' files, which a game would embed.
var exampleTexts = fstest.MapFS{"en.json": {Data: []byte(`{
  "ferry.ask": "Crossing today?",
  "ferry.ask.yes": "Yes, please.",
  "ferry.ask.no": "Not now.",
  "ferry.aboard": "Mind the step.",
  "ferry.broke": "No coin, no crossing.",
  "weather.fog": "Thick fog today.",
  "weather.wind": "You again? Wind's up."
}`)}}

// A dialog asks a question, and runs the steps of the player's choice.
func Example() {
	ferryman := dialog.LoadTexts(exampleTexts, "en").Speaker("ferryman")
	ferry := dialog.New("ferry",
		ferryman.Asks("ask",
			dialog.Choice("yes", nodes.Emit("sail", "ferry.sail", events.Data{"to": "isle"}), ferryman.Says("aboard")),
			dialog.Choice("no"),
		),
	)

	game := newExampleGame(ferry)
	game.send("dialog.start", events.Data{"dialog": "ferry"})
	game.send("dialog.choose", events.Data{"prompt": game.prompt, "choice": "yes"})
	game.send("dialog.choose", events.Data{"prompt": game.prompt})
	// Output:
	// event   dialog.start {"dialog":"ferry"}
	// prompt  1-1: Crossing today?
	//         [yes] Yes, please.
	//         [no] Not now.
	// event   dialog.choose {"choice":"yes","prompt":"1-1"}
	// command ferry.sail {"to":"isle"}
	// prompt  1-4: Mind the step.
	// event   dialog.choose {"prompt":"1-4"}
	// command dialog.ended {"dialog":"ferry","reason":"finished"}
}

// A player who walks away while paying still gets what they paid for.
func Example_payment() {
	ferryman := dialog.LoadTexts(exampleTexts, "en").Speaker("ferryman")
	ferry := dialog.New("ferry",
		ferryman.Asks("ask",
			dialog.Choice("yes", nodes.Selector(
				nodes.Sequence(
					nodes.Request("fare", "gold.take", events.Data{"amount": 5}, 30*time.Second),
					nodes.Emit("ticket", "item.give", events.Data{"item": "ticket"}),
					ferryman.Says("aboard"),
				),
				ferryman.Says("broke"),
			)),
			dialog.Choice("no"),
		),
	)

	game := newExampleGame(ferry)
	game.send("dialog.start", events.Data{"dialog": "ferry"})
	game.send("dialog.choose", events.Data{"prompt": game.prompt, "choice": "yes"})
	game.send("dialog.end", events.Data{})
	game.send("reply", events.Data{"to": game.request, "ok": true})
	// Output:
	// event   dialog.start {"dialog":"ferry"}
	// prompt  1-1: Crossing today?
	//         [yes] Yes, please.
	//         [no] Not now.
	// event   dialog.choose {"choice":"yes","prompt":"1-1"}
	// command gold.take {"amount":5}
	// event   dialog.end {}
	// event   reply {"ok":true,"to":"1-3"}
	// command item.give {"item":"ticket"}
	// command dialog.ended {"dialog":"ferry","reason":"left"}
}

// One conversation goes through three dialogs.
func Example_detour() {
	ferryman := dialog.LoadTexts(exampleTexts, "en").Speaker("ferryman")
	pier := dialog.New("pier", dialog.Detour("chat", "weather"), dialog.Jump("board", "ferry"))
	weather := dialog.New("weather", dialog.Cycle("remark", ferryman.Says("fog"), ferryman.Says("wind")))
	ferry := dialog.New("ferry", ferryman.Says("aboard"))

	game := newExampleGame(pier, weather, ferry)
	game.send("dialog.start", events.Data{"dialog": "pier"})
	game.send("dialog.choose", events.Data{"prompt": game.prompt})
	game.send("dialog.choose", events.Data{"prompt": game.prompt})
	// Output:
	// event   dialog.start {"dialog":"pier"}
	// prompt  1-1: Thick fog today.
	// event   dialog.choose {"prompt":"1-1"}
	// prompt  1-3: Mind the step.
	// event   dialog.choose {"prompt":"1-3"}
	// command dialog.ended {"dialog":"pier","reason":"finished"}
}

// A group says the most specific line that the player has heard least.
func ExampleOneOf() {
	ferryman := dialog.LoadTexts(exampleTexts, "en").Speaker("ferryman")
	regular := func(c nodes.Context) bool { return dialog.Visits(c, "weather") > 0 }
	weather := dialog.New("weather", dialog.OneOf("remark",
		dialog.Variant("fog", ferryman.Says("fog")),
		dialog.Variant("wind", ferryman.Says("wind")).If(regular),
	))

	game := newExampleGame(weather)
	game.send("dialog.start", events.Data{"dialog": "weather"})
	game.send("dialog.choose", events.Data{"prompt": game.prompt})
	game.send("dialog.start", events.Data{"dialog": "weather"})
	// Output:
	// event   dialog.start {"dialog":"weather"}
	// prompt  1-1: Thick fog today.
	// event   dialog.choose {"prompt":"1-1"}
	// command dialog.ended {"dialog":"weather","reason":"finished"}
	// event   dialog.start {"dialog":"weather"}
	// prompt  1-4: You again? Wind's up.
}

// An exampleGame stands in for a game server, and prints what it sends and gets.
type exampleGame struct {
	story *invoker.Invoker
	// prompt is the token of the latest prompt, and request the id of the latest request.
	prompt, request string
}

func newExampleGame(definitions ...nodes.Definition) *exampleGame {
	story, err := invoker.New(definitions, invoker.Config{Epoch: 1})
	if err != nil {
		log.Fatal(err)
	}
	return &exampleGame{story: story}
}

func (g *exampleGame) send(name string, data events.Data) {
	body, err := json.Marshal(data)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("event  ", name, string(body))
	if err := g.story.HandleEvent(events.Event{Owner: "player.1", Name: name, Data: events.Body(body)}); err != nil {
		log.Fatal(err)
	}
	for _, command := range g.story.Commands() {
		if command.Request {
			g.request = command.ID
		}
		if command.Name != "dialog.prompt" {
			fmt.Println("command", command.Name, command.Data)
			continue
		}
		g.prompt = command.Data.Get("prompt").Text()
		fmt.Printf("prompt  %s: %s\n", g.prompt, command.Data.Get("text").Text())
		for choice := range command.Data.Get("choices").Items() {
			fmt.Printf("        [%s] %s\n", choice.Get("id").Text(), choice.Get("text").Text())
		}
	}
}
