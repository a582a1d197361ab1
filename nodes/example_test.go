package nodes_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

// A campfire burns down unless it is fed. The node itself never changes: what
// is left to burn is in its frame, and so survives a restart.
type campfire struct{ id string }

type fire struct{ Fuel time.Duration }

var fireState nodes.NodeState[fire]

func (c campfire) Spec() nodes.Spec {
	return nodes.Spec{Kind: "campfire", ID: c.id, Events: []nodes.Subscription{{Name: "log.added"}}, Effect: true}
}

func (campfire) Init(f nodes.Frame) nodes.Status {
	fireState.Set(f, fire{Fuel: 3 * time.Minute})
	f.Every(time.Minute)
	return nodes.Running
}

func (campfire) HandleEvent(f nodes.Frame, _ events.Event) nodes.Status {
	fireState.Set(f, fire{Fuel: fireState.Get(f).Fuel + 5*time.Minute})
	return nodes.Running
}

// Update goes by elapsed, because missed intervals collapse into one call.
func (campfire) Update(f nodes.Frame, elapsed time.Duration) nodes.Status {
	left := fireState.Get(f).Fuel - elapsed
	if left <= 0 {
		return nodes.Success
	}
	fireState.Set(f, fire{Fuel: left})
	f.Emit("fire.burns", events.Data{"left": left.String()})
	return nodes.Running
}

// A node of your own keeps saved state, hears events and takes updates.
func ExampleNode() {
	camp := nodes.Tree("camp", campfire{id: "fire"})
	story, err := invoker.New([]nodes.Definition{camp}, invoker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	err = errors.Join(
		story.HandleEvent(events.Event{Owner: "player.1", Name: "tree.start", Data: `{"tree":"camp"}`}),
		story.Update(time.Minute),
		story.HandleEvent(events.Event{Owner: "player.1", Name: "log.added"}),
		story.Update(4*time.Minute),
		story.Update(time.Hour),
	)
	if err != nil {
		log.Fatal(err)
	}
	for _, command := range story.Commands() {
		fmt.Println(command.Name, command.Data)
	}
	// Output:
	// fire.burns {"left":"2m0s"}
	// fire.burns {"left":"3m0s"}
	// tree.finished {"result":"success","tree":"camp"}
}
