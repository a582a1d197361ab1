package client_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes"
)

// The ferry waits until the game says that it has taken the fare.
func ExampleClient_Reply() {
	ferry := nodes.Tree("ferry",
		nodes.Request("fare", "gold.take", events.Data{"amount": 5}, time.Minute),
		nodes.Emit("sail", "ferry.depart", nil),
	)
	data := must(os.MkdirTemp("", "example"))
	ctx, quit := context.WithCancel(context.Background())
	defer quit()
	orchestrator := must(host.Start(ctx, host.Config{
		Definitions: []nodes.Definition{ferry}, Data: data, Server: natsbus.ServerConfig{Listen: "127.0.0.1:0"},
	}))
	conn := must(nats.Connect(orchestrator.NATSURL()))
	defer conn.Close()
	game := must(client.New(conn, client.Config{}))

	check(game.Publish(ctx, events.Event{Owner: "player.7", Name: "tree.start", Data: `{"tree":"ferry"}`}))
	err := game.Consume(ctx, "harbour", func(ctx context.Context, cmd events.Command) error {
		fmt.Println(cmd.Name, "wants a reply:", cmd.Request)
		if cmd.Request {
			return game.Reply(ctx, cmd, true, "")
		}
		quit()
		return nil
	})
	fmt.Println(err)
	check(errors.Join(orchestrator.Wait(), os.RemoveAll(data)))
	// Output:
	// gold.take wants a reply: true
	// ferry.depart wants a reply: false
	// consume commands: context canceled
}

// An owner that has had no event is no error, but a query that does not exist is.
func ExampleClient_Query() {
	url, stop := serve()
	defer stop()
	conn := must(nats.Connect(url))
	defer conn.Close()
	game := must(client.New(conn, client.Config{}))
	ctx := context.Background()

	var state struct {
		Trees []struct{ Tree string }
	}
	check(game.Query(ctx, "player.7", "state", &state))
	fmt.Println(len(state.Trees), "trees are running")

	err := game.Query(ctx, "player.7", "horoscope", &state)
	if refusal, ok := errors.AsType[*client.QueryError](err); ok {
		fmt.Println(refusal.Code)
	}
	// Output:
	// 0 trees are running
	// unknown_query
}
