package nodes_test

import (
	"fmt"
	"log"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

// An exampleGame stands in for a game server, and prints what it sends and gets.
type exampleGame struct{ story *invoker.Invoker }

func newExampleGame(definitions ...nodes.Definition) exampleGame {
	story, err := invoker.New(definitions, invoker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	return exampleGame{story}
}

func (g exampleGame) send(name string, data events.Body) {
	fmt.Println("event  ", name, data)
	g.show(g.story.HandleEvent(events.Event{Owner: "player.1", Name: name, Data: data}))
}

func (g exampleGame) pass(d time.Duration) {
	fmt.Println("wait   ", d)
	g.show(g.story.Update(d))
}

func (g exampleGame) show(err error) {
	if err != nil {
		log.Fatal(err)
	}
	for _, command := range g.story.Commands() {
		fmt.Println("command", command.Name, command.Data)
	}
}

// A tree runs its steps in order. Await waits for the game, and Emit tells it what to do.
func ExampleTree() {
	lighthouse := nodes.Tree("lighthouse",
		nodes.Await("fetch", "pickup", nodes.Where("item", "oil"), nodes.Times(2)),
		nodes.Await("light", "use", nodes.Where("object", "lamp")),
		nodes.Emit("ships", "harbor.open", events.Data{"ships": 3}),
	)

	game := newExampleGame(lighthouse)
	game.send("tree.start", `{"tree":"lighthouse"}`)
	game.send("pickup", `{"item":"oil"}`)
	game.send("pickup", `{"item":"oil"}`)
	game.send("use", `{"object":"lamp"}`)
	// Output:
	// event   tree.start {"tree":"lighthouse"}
	// event   pickup {"item":"oil"}
	// event   pickup {"item":"oil"}
	// event   use {"object":"lamp"}
	// command harbor.open {"ships":3}
	// command tree.finished {"result":"success","tree":"lighthouse"}
}

// A stage starts by itself when the tree before it succeeds.
func ExampleTreeDef_After() {
	prologue := nodes.Tree("prologue", nodes.Await("land", "ship.docked"))
	chapter := nodes.Tree("chapter_one", nodes.Emit("title", "ui.title", events.Data{"chapter": 1})).After(prologue)

	game := newExampleGame(prologue, chapter)
	game.send("tree.start", `{"tree":"prologue"}`)
	game.send("ship.docked", `{}`)
	// Output:
	// event   tree.start {"tree":"prologue"}
	// event   ship.docked {}
	// command tree.finished {"result":"success","tree":"prologue"}
	// command ui.title {"chapter":1}
	// command tree.finished {"result":"success","tree":"chapter_one"}
}

// A TreeVar keeps a value from one step for a later one.
func ExampleTreeVar() {
	name := nodes.TreeVar("name", "")
	launch := nodes.Tree("launch",
		nodes.Await("christen", "ship.named", nodes.Handle(func(c nodes.Context, e events.Event) error {
			name.Set(c, e.Data.Get("name").Text())
			return nil
		})),
		nodes.Wait("drying", time.Hour),
		nodes.Emit("float", "ship.launch", events.Data{"name": name}),
	)

	game := newExampleGame(launch)
	game.send("tree.start", `{"tree":"launch"}`)
	game.send("ship.named", `{"name":"Petrel"}`)
	game.pass(time.Hour)
	// Output:
	// event   tree.start {"tree":"launch"}
	// event   ship.named {"name":"Petrel"}
	// wait    1h0m0s
	// command ship.launch {"name":"Petrel"}
	// command tree.finished {"result":"success","tree":"launch"}
}

// A Selector tries its second child when the first fails, which here means that time ran out.
func ExampleTimeout() {
	bread := nodes.Tree("bread", nodes.Selector(
		nodes.Sequence(
			nodes.Timeout("oven", time.Minute, nodes.Await("take", "oven.opened")),
			nodes.Emit("good", "item.give", events.Data{"item": "loaf"}),
		),
		nodes.Emit("burnt", "item.give", events.Data{"item": "charcoal"}),
	))

	game := newExampleGame(bread)
	game.send("tree.start", `{"tree":"bread"}`)
	game.pass(time.Minute)
	// Output:
	// event   tree.start {"tree":"bread"}
	// wait    1m0s
	// command item.give {"item":"charcoal"}
	// command tree.finished {"result":"success","tree":"bread"}
}
