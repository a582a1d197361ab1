package invoker_test

import (
	"fmt"
	"log"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A Go game embeds the Invoker with no NATS and no store. It supplies the time,
// and keeps snapshots wherever it keeps its own saves.
func Example_saveSlots() {
	rescue := nodes.Tree("rescue",
		nodes.Await("key", "pickup", nodes.Where("item", "key")),
		nodes.Emit("alarm", "alarm.ring", nil),
		nodes.Wait("guards", time.Minute),
		nodes.Emit("arrive", "guards.arrive", nil),
		nodes.Await("escape", "escaped"),
	)
	story := must(invoker.New([]nodes.Definition{rescue}, invoker.Config{Now: time.Now()}))

	send := func(name string, data events.Body) {
		check(story.HandleEvent(events.Event{Owner: "player.1", Name: name, Data: data}))
	}
	frame := func(elapsed time.Duration) {
		check(story.Update(elapsed))
		for _, command := range story.Commands() {
			fmt.Println(command.Name)
		}
	}

	var slots [3][]byte
	send("tree.start", `{"tree":"rescue"}`)
	slots[0] = must(story.Snapshot())
	send("pickup", `{"item":"key"}`)
	frame(45 * time.Second)
	slots[1] = must(story.Snapshot())
	frame(time.Hour)
	slots[2] = must(story.Snapshot())

	for i, slot := range slots {
		check(story.Restore(slot))
		fmt.Println("slot", i+1, "waits at", must(story.State("player.1")).Trees[0].Active)
		frame(15 * time.Second) // what the guards had left in slot 2
	}
	// Output:
	// alarm.ring
	// guards.arrive
	// slot 1 waits at [key]
	// slot 2 waits at [guards]
	// guards.arrive
	// slot 3 waits at [escape]
}
