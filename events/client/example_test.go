package client_test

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
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes"
)

// serve starts an orchestrator in which killing a wolf pays 100 gold.
func serve() (url string, stop func()) {
	bounty := nodes.Tree("bounty",
		nodes.Await("hunt", "kill", nodes.Where("creature", "wolf")),
		nodes.Emit("pay", events.RewardGrant, events.Data{"gold": 100}),
	)
	data := must(os.MkdirTemp("", "example"))
	ctx, cancel := context.WithCancel(context.Background())
	h := must(host.Start(ctx, host.Config{
		Definitions: []nodes.Definition{bounty}, Data: data, Server: natsbus.ServerConfig{Listen: "127.0.0.1:0"},
	}))
	return h.NATSURL(), func() { cancel(); check(errors.Join(h.Wait(), os.RemoveAll(data))) }
}

func Example() {
	url, stop := serve()
	defer stop()
	ctx, quit := context.WithCancel(context.Background())
	defer quit()

	conn := must(nats.Connect(url, nats.MaxReconnects(-1)))
	defer conn.Close()
	game := must(client.New(conn, client.Config{}))

	check(game.Publish(ctx, events.Event{Owner: "player.42", Name: "tree.start", Data: `{"tree":"bounty"}`}))
	check(game.Publish(ctx, events.Event{Owner: "player.42", Name: "kill", Data: `{"creature":"wolf"}`, ID: "kill-8841"}))

	err := game.Consume(ctx, "rewards", func(_ context.Context, cmd events.Command) error {
		fmt.Println(cmd.Owner, cmd.Name, cmd.Data)
		quit()
		return nil
	})
	fmt.Println(err)
	// Output:
	// player.42 reward.grant {"gold":100}
	// consume commands: context canceled
}

func ExampleFollower() {
	url, stop := serve()
	defer stop()
	conn := must(nats.Connect(url, nats.MaxReconnects(-1)))
	defer conn.Close()
	game := must(client.New(conn, client.Config{}))
	ctx, quit := context.WithCancel(context.Background())
	defer quit()

	var row struct { // in the game's database
		gold int64
		at   client.Position
	}
	row.at = must(game.Latest(ctx))
	check(game.Publish(ctx, events.Event{Owner: "player.42", Name: "tree.start", Data: `{"tree":"bounty"}`}))
	check(game.Publish(ctx, events.Event{Owner: "player.42", Name: "kill", Data: `{"creature":"wolf"}`}))

	paid := make(chan struct{})
	shard := must(game.StartFollower(ctx, func(_ context.Context, cmd events.Command, at client.Position) error {
		row.gold, row.at = row.gold+cmd.Data.Get("gold").Int(), at // in one write
		if cmd.Name == events.RewardGrant {
			close(paid)
		}
		return nil
	}))

	err := shard.Follow(ctx, "player.42", row.at)
	if errors.Is(err, client.ErrTrimmed) {
		log.Print("player.42 was away too long, and may have missed commands")
		err = shard.Follow(ctx, "player.42", must(game.Oldest(ctx)))
	}
	check(err)

	<-paid
	row.at, _ = shard.Unfollow("player.42")
	fmt.Println(row.gold, "gold")
	// Output: 100 gold
}
