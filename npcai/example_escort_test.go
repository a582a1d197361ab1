package npcai_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/threat"
)

// A quest claims an NPC, walks it to the market, and lets it go.
func ExampleClaim() {
	village := func(nodes.Context) string { return "village" }
	market := quest.New("to_market",
		npcai.Claim("lead", "daisy", village, nodes.Sequence(
			quest.Accept("accept"),
			npcai.Walk("road", "daisy", npcai.Vec{X: 300}, 0.5),
		)),
	)

	world, err := invoker.New([]nodes.Definition{market, threat.Standard("cow")}, invoker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range []events.Event{
		{Owner: "zone.village", Name: "npc.spawn", Data: `{"npc":"daisy","brain":"cow","pos":[0,0,0]}`},
		{Owner: "player.1", Name: "quest.accept", Data: `{"quest":"to_market"}`},
		{Owner: "zone.village", Name: "arrived", Data: `{"npc":"daisy","move":1184094640}`},
	} {
		fmt.Println("event  ", e.Owner, e.Name, e.Data)
		if err := errors.Join(world.HandleEvent(e), world.Update(time.Second)); err != nil {
			log.Fatal(err)
		}
		for _, command := range world.Commands() {
			fmt.Println("command", command.Owner, command.Name, command.Data)
		}
		for _, intents := range world.Live() {
			fmt.Println("intents", intents.Owner, string(intents.Data))
		}
	}
	// Output:
	// event   zone.village npc.spawn {"npc":"daisy","brain":"cow","pos":[0,0,0]}
	// event   player.1 quest.accept {"quest":"to_market"}
	// command player.1 quest.accepted {"quest":"to_market"}
	// intents zone.village {"seq":1,"intents":[{"npc":"daisy","do":"move","to":[300,0,0],"speed":0.5,"move":1184094640}]}
	// event   zone.village arrived {"npc":"daisy","move":1184094640}
	// command player.1 quest.completed {"quest":"to_market"}
}
