package nodes_test

import (
	"fmt"
	"log"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

// A game embeds an Invoker for one owner, and prints the commands that it gets.
type game struct{ *invoker.Invoker }

func newGame(definitions ...nodes.Definition) game {
	story, err := invoker.New(definitions, invoker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	return game{story}
}

func (g game) send(name string, data events.Body) {
	g.show(g.HandleEvent(events.Event{Owner: "actor.1", Name: name, Data: data}))
}

func (g game) pass(d time.Duration) { g.show(g.Update(d)) }

func (g game) show(err error) {
	if err != nil {
		log.Fatal(err)
	}
	for _, command := range g.Commands() {
		fmt.Println(command.Name, command.Data)
	}
}

// A tutorial is a list of things to do and things to wait for.
func Example_tutorial() {
	g := newGame(nodes.Tree("tutorial",
		nodes.Emit("welcome", "ui.show", events.Data{"page": "welcome"}),
		nodes.Await("read", "ui.closed"),
		nodes.Emit("practice", "minigame.start", events.Data{"game": "tutorial"}),
		nodes.Await("practiced", "minigame.completed"),
		nodes.Emit("unlock", "feature.unlock", events.Data{"feature": "main_game"}),
	))
	g.send("tree.start", `{"tree":"tutorial"}`)
	g.send("ui.closed", "")
	g.send("minigame.completed", "")
	// Output:
	// ui.show {"page":"welcome"}
	// minigame.start {"game":"tutorial"}
	// feature.unlock {"feature":"main_game"}
	// tree.finished {"result":"success","tree":"tutorial"}
}

// A merchant keeps the player's answer on the blackboard, and branches on it.
func Example_merchant() {
	const price = 100
	gold := nodes.StateVar("gold", 150)
	answer := nodes.TreeVar("answer", "")
	show := func(page string) nodes.Node {
		return nodes.Emit(page, "ui.show", events.Data{"page": page, "gold": gold})
	}

	g := newGame(nodes.Tree("merchant",
		show("greeting"),
		nodes.Await("answer", "ui.chosen", nodes.Handle(func(c nodes.Context, e events.Event) error {
			answer.Set(c, e.Data.Get("choice").Text())
			return nil
		})),
		nodes.If(func(c nodes.Context) bool { return answer.Get(c) == "buy" },
			nodes.IfElse(func(c nodes.Context) bool { return gold.Get(c) >= price },
				nodes.Sequence(
					nodes.Exec("pay", func(c nodes.Context) error {
						gold.Set(c, gold.Get(c)-price)
						return nil
					}),
					show("sold"),
				),
				show("too_poor"),
			),
		),
	))
	for _, choice := range []events.Body{`{"choice":"buy"}`, `{"choice":"buy"}`, `{"choice":"leave"}`} {
		g.send("tree.start", `{"tree":"merchant"}`)
		g.send("ui.chosen", choice)
	}
	// Output:
	// ui.show {"gold":150,"page":"greeting"}
	// ui.show {"gold":50,"page":"sold"}
	// tree.finished {"result":"success","tree":"merchant"}
	// ui.show {"gold":50,"page":"greeting"}
	// ui.show {"gold":50,"page":"too_poor"}
	// tree.finished {"result":"success","tree":"merchant"}
	// ui.show {"gold":50,"page":"greeting"}
	// tree.finished {"result":"success","tree":"merchant"}
}

// Once a second, a sentry attacks the nearest enemy in range or else patrols.
func Example_attackOrPatrol() {
	enemy := nodes.StateVar("enemy", "").GameSet()
	distance := nodes.StateVar("distance", 0).GameSet()
	inRange := func(c nodes.Context) bool { return enemy.Get(c) != "" && distance.Get(c) <= 1000 }

	g := newGame(enemy, distance, nodes.Tree("sentry", nodes.Forever("duty", nodes.Sequence(
		nodes.Selector(
			nodes.Sequence(
				nodes.Condition("in_range", inRange),
				nodes.Emit("attack", "unit.attack", events.Data{"target": enemy}),
			),
			nodes.Emit("patrol", "unit.move", events.Data{"to": "gate"}),
		),
		nodes.Wait("rest", time.Second),
	))))
	g.send("tree.start", `{"tree":"sentry"}`)
	g.send("state.set", `{"enemy":"raider","distance":400}`)
	g.pass(time.Second)
	g.send("state.set", `{"distance":2500}`)
	g.pass(time.Second)
	// Output:
	// unit.move {"to":"gate"}
	// unit.attack {"target":"raider"}
	// unit.move {"to":"gate"}
}
