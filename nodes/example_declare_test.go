package nodes_test

import (
	"fmt"
	"log"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

type Kill struct {
	Creature string `json:"creature" jsonschema:"The kind of creature, such as wolf."`
	Amount   int    `json:"amount,omitempty"`
	Loot     []Item `json:"loot,omitempty"`
}

type Item struct {
	ID    string `json:"id"`
	Count uint8  `json:"count,omitempty"`
}

var declarations = []nodes.Definition{
	nodes.DeclareEvent[Kill]("kill", "A player has killed a creature."),
	nodes.DeclareEvent[struct{}]("rest", "A player has slept at an inn."),
	nodes.DeclareCommand[Item]("item.give", "Put an item in the player's bag."),
}

func ExampleDeclareEvent() {
	inv, err := invoker.New(declarations, invoker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	for _, data := range []events.Body{
		`{"creature":"wolf","weapon":"bow"}`,
		`{"creature":"wolf","amount":"3"}`,
		`{"creature":"wolf","loot":[{"id":"pelt"},{"count":2}]}`,
	} {
		if err := inv.HandleEvent(events.Event{Owner: "player.42", Name: "kill", Data: data}); err != nil {
			log.Fatal(err)
		}
	}
	for _, command := range inv.Commands() {
		fmt.Println(command.Name, command.Data.Get("reason").Text())
	}
	// Output:
	// event.rejected field "amount": want an integer, got "3"
	// event.rejected field "loot[1].id" is missing
}
