package yarn_test

import (
	"fmt"
	"log"
	"testing/fstest"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
)

func Example() {
	files := fstest.MapFS{"gate.yarn": {Data: []byte(`title: Gate
---
<<give lantern 1>>
Guard: It is {hour()} o'clock. Take this.
===`)}}

	game := []nodes.Definition{
		yarn.Function("hour", func(c nodes.Context) int { return c.Now().UTC().Hour() }),
		yarn.Command("give", func(c nodes.Context, item string, count int) {
			c.Emit("item.give", events.Data{"item": item, "count": count})
		}),
	}
	project, err := yarn.Load(files, yarn.Options{Game: game})
	if err != nil {
		log.Fatal(err)
	}
	game = append(game, project.Definitions...)

	world, err := invoker.New(game, invoker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	if err := world.HandleEvent(events.Event{Owner: "player.1", Name: "dialog.start", Data: `{"dialog":"Gate"}`}); err != nil {
		log.Fatal(err)
	}
	commands := world.Commands()
	fmt.Println(commands[0].Name, commands[0].Data)
	fmt.Println(commands[1].Name, commands[1].Data.Get("text"))
	// Output:
	// item.give {"count":1,"item":"lantern"}
	// dialog.prompt "It is 0 o'clock. Take this."
}
