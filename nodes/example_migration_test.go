package nodes_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

// A player who saved on version 1 comes back on version 3.
func ExampleMigrate() {
	first := nodes.Tree("ferry", nodes.Await("ticket", "ticket.bought"), nodes.Await("board", "ferry.boarded"))
	old, err := invoker.New([]nodes.Definition{first}, invoker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	err = old.HandleEvent(events.Event{Owner: "player.1", Name: "tree.start", Data: `{"tree":"ferry"}`})
	if err != nil {
		log.Fatal(err)
	}
	saved, err := old.Snapshot()
	if err != nil {
		log.Fatal(err)
	}

	definitions := []nodes.Definition{
		nodes.Tree("ferry", nodes.Await("board", "ferry.boarded"), nodes.Emit("sail", "ferry.sail", nil)).Version(3),
		// Version 2 renamed the first step, and version 3 made the crossing free.
		nodes.Migrate("ferry", 1, nodes.RenameNode("ticket", "fare")),
		nodes.Migrate("ferry", 2, nodes.MoveTo("fare", "board")),
	}
	story, err := invoker.New(definitions, invoker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	err = errors.Join(story.Restore(saved), story.HandleEvent(events.Event{Owner: "player.1", Name: "ferry.boarded"}))
	if err != nil {
		log.Fatal(err)
	}
	for _, command := range story.Commands() {
		fmt.Println(command.Name)
	}
	// Output:
	// ferry.sail
	// tree.finished
}
