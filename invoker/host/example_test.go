package host_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes"
)

var angling = nodes.Tree("angling",
	nodes.Await("cast", "catch", nodes.Where("fish", "pike")),
	nodes.Emit("prize", events.RewardGrant, events.Data{"item": "silver rod"}),
	nodes.Await("boast", "talk"),
)

// This runs an orchestrator inside the program, plays one quest over NATS, and stops it.
func ExampleStart() {
	data := orPanic(os.MkdirTemp("", "world"))
	defer os.RemoveAll(data)

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	orchestrator := orPanic(host.Start(ctx, host.Config{
		Definitions: []nodes.Definition{angling},
		Data:        data,
		Server:      natsbus.ServerConfig{Listen: "127.0.0.1:0"},
	}))

	conn := orPanic(nats.Connect(orchestrator.NATSURL()))
	defer conn.Close()
	game := orPanic(client.New(conn, client.Config{}))
	panicOn(game.Publish(ctx, events.Event{Owner: "player.7", Name: "tree.start", Data: `{"tree":"angling"}`}))
	panicOn(game.Publish(ctx, events.Event{Owner: "player.7", Name: "catch", Data: `{"fish":"pike"}`}))
	err := game.Consume(ctx, "prizes", func(_ context.Context, command events.Command) error {
		fmt.Println(command.Name, command.Data)
		stop()
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		log.Panic(err)
	}

	fmt.Println("stopped with error:", orchestrator.Wait())
	// Output:
	// reward.grant {"item":"silver rod"}
	// stopped with error: <nil>
}

// Support finds out why a catch did not count, and completes the step by hand.
func ExampleHost_Why() {
	orchestrator, game, stop := startAngling()
	defer stop()
	ctx := context.Background()

	panicOn(game.Publish(ctx, events.Event{Owner: "player.7", Name: "catch", Data: `{"fish":"Pike"}`}))
	orPanic(orchestrator.Repair(ctx, "player.7", invoker.Repair{Action: "complete", Tree: "angling", Node: "cast"}))

	for _, event := range orPanic(orchestrator.Why(ctx, "player.7", 0, "")) {
		if event.Name == "catch" {
			fmt.Println(event.Reasons[0].Text)
		}
	}
	fmt.Println("waiting at", anglingStep(game))
	// Output:
	// angling/cast wants fish to be "pike", and the event has "Pike".
	// waiting at [boast]
}

// Load takes the whole world back to a save, while the host goes on serving.
func ExampleHost_Load() {
	orchestrator, game, stop := startAngling()
	defer stop()
	ctx := context.Background()

	// Repair returns once it has been made, and so has every event before it.
	orPanic(orchestrator.Repair(ctx, "player.7", invoker.Repair{Action: "restart", Tree: "angling"}))
	orPanic(orchestrator.Save(ctx, "dawn", nil))

	orPanic(orchestrator.Repair(ctx, "player.7", invoker.Repair{Action: "move", Tree: "angling", Node: "boast"}))
	fmt.Println("after the save:", anglingStep(game))

	orPanic(orchestrator.Load(ctx, "dawn", nil))
	fmt.Println("after the load:", anglingStep(game))
	// Output:
	// after the save: [boast]
	// after the load: [cast]
}

// startAngling serves a temporary world, and sends the event that starts player.7 on the quest.
func startAngling() (orchestrator *host.Host, game *client.Client, stop func()) {
	data := orPanic(os.MkdirTemp("", "world"))
	ctx, cancel := context.WithCancel(context.Background())
	orchestrator = orPanic(host.Start(ctx, host.Config{
		Definitions: []nodes.Definition{angling}, Data: data, Server: natsbus.ServerConfig{Listen: "127.0.0.1:0"},
	}))
	conn := orPanic(nats.Connect(orchestrator.NATSURL()))
	game = orPanic(client.New(conn, client.Config{}))
	panicOn(game.Publish(ctx, events.Event{Owner: "player.7", Name: "tree.start", Data: `{"tree":"angling"}`}))
	return orchestrator, game, func() {
		conn.Close()
		cancel()
		panicOn(errors.Join(orchestrator.Wait(), os.RemoveAll(data)))
	}
}

// anglingStep returns the nodes at which player.7 is waiting.
func anglingStep(game *client.Client) []string {
	var state invoker.State
	panicOn(game.Query(context.Background(), "player.7", "state", &state))
	return state.Trees[0].Active
}

func orPanic[T any](v T, err error) T {
	panicOn(err)
	return v
}

func panicOn(err error) {
	if err != nil {
		log.Panic(err)
	}
}
