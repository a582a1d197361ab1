package quest_test

import (
	"fmt"
	"log"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// A quest reports its progress as it goes, and pays its reward once.
func Example() {
	honey := quest.New("honey",
		quest.Count("combs", "pickup", 2, nodes.Where("item", "honeycomb")),
		nodes.Await("deliver", "talk", nodes.Where("npc", "baker")),
		quest.Reward("pay", events.Data{"gold": 20}),
	)

	game := newExampleGame(honey)
	game.send("player.1", "quest.accept", `{"quest":"honey"}`)
	game.send("player.1", "pickup", `{"item":"honeycomb"}`)
	game.send("player.1", "pickup", `{"item":"honeycomb"}`)
	game.send("player.1", "talk", `{"npc":"baker"}`)
	// Output:
	// event   quest.accept {"quest":"honey"}
	// command quest.accepted {"quest":"honey"}
	// event   pickup {"item":"honeycomb"}
	// command quest.progress {"quest":"honey","objective":"combs","target":2,"count":1}
	// event   pickup {"item":"honeycomb"}
	// command quest.progress {"quest":"honey","objective":"combs","target":2,"count":2}
	// event   talk {"npc":"baker"}
	// command reward.grant {"gold":20}
	// command quest.completed {"quest":"honey"}
}

// One quest's outcome unlocks another, which starts by itself.
func ExampleOutcome() {
	ring := quest.New("lost_ring", nodes.Race("decide",
		nodes.Sequence(nodes.Await("return", "ring.returned"), quest.Outcome("honest")),
		nodes.Sequence(nodes.Await("sell", "ring.sold"), quest.Outcome("greedy")),
	))
	wedding := quest.New("wedding", nodes.Await("attend", "chapel.entered")).After(ring, "honest").Auto()

	game := newExampleGame(ring, wedding)
	game.send("player.1", "quest.accept", `{"quest":"lost_ring"}`)
	game.send("player.1", "ring.returned", `{}`)
	// Output:
	// event   quest.accept {"quest":"lost_ring"}
	// command quest.accepted {"quest":"lost_ring"}
	// event   ring.returned {}
	// command quest.completed {"outcome":"honest","quest":"lost_ring"}
	// command quest.accepted {"quest":"wedding"}
}

// A daily quest can be completed once between two resets.
func ExampleDaily() {
	hens := quest.New("hens", nodes.Await("feed", "hens.fed")).Resets(quest.Daily("05:00", "Europe/Berlin"))

	game := newExampleGame(hens)
	game.send("player.1", "quest.accept", `{"quest":"hens"}`)
	game.send("player.1", "hens.fed", `{}`)
	game.send("player.1", "quest.accept", `{"quest":"hens"}`)
	game.pass(24 * time.Hour)
	game.send("player.1", "quest.accept", `{"quest":"hens"}`)
	// Output:
	// event   quest.accept {"quest":"hens"}
	// command quest.accepted {"quest":"hens"}
	// event   hens.fed {}
	// command quest.completed {"quest":"hens"}
	// event   quest.accept {"quest":"hens"}
	// command quest.refused {"quest":"hens","reason":"completed"}
	// wait    24h0m0s
	// event   quest.accept {"quest":"hens"}
	// command quest.accepted {"quest":"hens"}
}

// A party owns a quest together, and each member is paid.
func ExampleParty() {
	crew := quest.Party{Kind: "crew", MaxSize: 4}
	salvage := quest.New("salvage",
		nodes.Await("raise", "wreck.raised"),
		quest.Reward("share", events.Data{"gold": 50}).ToMembers(),
	).For(crew.Kind)

	game := newExampleGame(crew, salvage)
	game.showOwners = true
	game.send("crew.7", "party.join", `{"player":"1"}`)
	game.send("crew.7", "party.join", `{"player":"2"}`)
	game.send("crew.7", "quest.accept", `{"quest":"salvage"}`)
	game.send("crew.7", "wreck.raised", `{}`)
	// Output:
	// event   crew.7 party.join {"player":"1"}
	// event   crew.7 party.join {"player":"2"}
	// event   crew.7 quest.accept {"quest":"salvage"}
	// command crew.7 quest.accepted {"quest":"salvage"}
	// event   crew.7 wreck.raised {}
	// command crew.7 quest.completed {"quest":"salvage"}
	// command player.1 reward.grant {"gold":50}
	// command player.2 reward.grant {"gold":50}
}

// Players add to one total, and all who helped are paid when it is reached.
func ExampleGoal() {
	bridge := quest.Goal{Name: "bridge", Host: events.MainWorld, Target: 100, By: "stones"}
	works := quest.New("works", bridge.Collect("total")).For("world")
	haul := quest.New("haul",
		bridge.Contribute("carry", "stones.delivered"),
		quest.Reward("pay", events.Data{"title": "mason"}),
	)

	game := newExampleGame(works, haul)
	game.showOwners = true
	game.send("world.main", "quest.accept", `{"quest":"works"}`)
	game.send("player.1", "quest.accept", `{"quest":"haul"}`)
	game.send("player.1", "stones.delivered", `{"stones":100}`)
	// Output:
	// event   world.main quest.accept {"quest":"works"}
	// command world.main quest.accepted {"quest":"works"}
	// event   player.1 quest.accept {"quest":"haul"}
	// command player.1 quest.accepted {"quest":"haul"}
	// event   player.1 stones.delivered {"stones":100}
	// command world.main quest.progress {"quest":"works","objective":"total","target":100,"count":100}
	// command world.main quest.completed {"quest":"works"}
	// command player.1 quest.progress {"quest":"haul","objective":"carry","target":1,"count":1}
	// command player.1 reward.grant {"title":"mason"}
	// command player.1 quest.completed {"quest":"haul"}
}

// An exampleGame stands in for a game server, and prints what it sends and gets.
type exampleGame struct {
	story      *invoker.Invoker
	showOwners bool
}

func newExampleGame(definitions ...nodes.Definition) *exampleGame {
	story, err := invoker.New(definitions, invoker.Config{Now: time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)})
	if err != nil {
		log.Fatal(err)
	}
	return &exampleGame{story: story}
}

func (g *exampleGame) send(owner events.Owner, name string, data events.Body) {
	g.print("event  ", owner, name, data)
	g.show(g.story.HandleEvent(events.Event{Owner: owner, Name: name, Data: data}))
}

func (g *exampleGame) pass(d time.Duration) {
	fmt.Println("wait   ", d)
	g.show(g.story.Update(d))
}

func (g *exampleGame) show(err error) {
	if err != nil {
		log.Fatal(err)
	}
	for _, command := range g.story.Commands() {
		g.print("command", command.Owner, command.Name, command.Data)
	}
}

func (g *exampleGame) print(kind string, owner events.Owner, name string, data events.Body) {
	if g.showOwners {
		fmt.Println(kind, owner, name, data)
	} else {
		fmt.Println(kind, name, data)
	}
}
