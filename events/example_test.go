package events_test

import (
	"fmt"
	"log"

	"github.com/throughline-engine/throughline/events"
)

// A Body stays JSON text, and only the fields that are read get decoded.
func ExampleBody() {
	catch := events.Body(`{"fish": "pike", "grams": 2400}`)

	fmt.Println(catch.Get("fish").Text(), catch.Get("grams").Int())
	fmt.Println(catch.Is("fish", events.String("pike")), catch.Get("bait").IsNil())
	// Output:
	// pike 2400
	// true true
}

// Field reports a missing or mistyped field, where Body.Get gives a zero value.
func ExampleField() {
	catch := events.Body(`{"fish": "pike", "grams": 2400}`)

	fmt.Println(events.Field[int](catch, "grams"))
	fmt.Println(events.FieldOr(catch, "bait", "worm"))
	_, err := events.Field[int](catch, "fish")
	fmt.Println(err)
	// Output:
	// 2400 <nil>
	// worm <nil>
	// field "fish": want an integer, got "pike"
}

func ExampleData_Body() {
	body, err := events.Data{"item": "rod", "count": 1, "tags": []string{"rare"}}.Body()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(body)
	// Output: {"count":1,"item":"rod","tags":["rare"]}
}

// A struct becomes a Value by its JSON form, and As turns it back.
func ExampleValueOf() {
	type trophy struct {
		Fish  string `json:"fish"`
		Grams int    `json:"grams"`
	}
	value, err := events.ValueOf(trophy{Fish: "pike", Grams: 2400})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(value)
	fmt.Println(events.As[trophy](value.With("grams", events.Int(3100))))
	// Output:
	// {"fish":"pike","grams":2400}
	// {pike 3100} <nil>
}

func ExampleOwner() {
	angler := events.Owner("player.steam:7656")
	fmt.Println(angler.Kind(), angler.ID(), angler.Validate())
	fmt.Println(events.Owner("angler").Validate())
	// Output:
	// player steam:7656 <nil>
	// owner "angler": want <kind>.<id>, such as player.42
}

// A World names the subjects and streams of one game.
func ExampleWorld() {
	const lake events.World = "lake"

	subject := lake.EventSubject("player.7", "fish.caught")
	fmt.Println(subject, "goes into", lake.EventStream())
	fmt.Println(events.ParseSubject(subject))
	// Output:
	// lake.event.player.7.fish.caught goes into LAKE_EVENTS
	// player.7 fish.caught
}
