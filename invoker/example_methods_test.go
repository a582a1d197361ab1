package invoker_test

import (
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

// Events go in, and commands come out.
func ExampleInvoker_HandleEvent() {
	gate := nodes.Tree("gate", nodes.Await("pull", "lever.pulled"), nodes.Emit("open", "gate.open", events.Data{"gate": "north"}))
	story := must(invoker.New([]nodes.Definition{gate}, invoker.Config{Now: time.Now()}))

	check(story.HandleEvent(events.Event{Owner: "player.1", Name: "tree.start", Data: `{"tree":"gate"}`}))
	check(story.HandleEvent(events.Event{Owner: "player.1", Name: "lever.pulled"}))
	for _, command := range story.Commands() {
		fmt.Println(command.Owner, command.Name, command.Data)
	}
	// Output:
	// player.1 gate.open {"gate":"north"}
	// player.1 tree.finished {"result":"success","tree":"gate"}
}

// The Invoker reads no clock, so time passes only when the game says so.
func ExampleInvoker_Update() {
	kettle := nodes.Tree("kettle", nodes.Wait("boil", 3*time.Second), nodes.Emit("whistle", "sound.play", nil))
	story := must(invoker.New([]nodes.Definition{kettle}, invoker.Config{Now: time.Now()}))

	check(story.HandleEvent(events.Event{Owner: "player.1", Name: "tree.start", Data: `{"tree":"kettle"}`}))
	for second := 1; second <= 5; second++ {
		check(story.Update(time.Second))
		for _, command := range story.Commands() {
			fmt.Println("second", second, command.Name)
		}
	}
	// Output:
	// second 3 sound.play
	// second 3 tree.finished
}

// State says where an owner stands in each running tree.
func ExampleInvoker_State() {
	well := nodes.Tree("well", nodes.All("repair", nodes.Await("rope", "rope.tied"), nodes.Await("bucket", "bucket.hung")))
	story := must(invoker.New([]nodes.Definition{well}, invoker.Config{Now: time.Now()}))

	check(story.HandleEvent(events.Event{Owner: "player.1", Name: "tree.start", Data: `{"tree":"well"}`}))
	check(story.HandleEvent(events.Event{Owner: "player.1", Name: "rope.tied"}))
	fmt.Println(must(story.State("player.1")).Trees[0].Active)
	// Output:
	// [repair bucket]
}
