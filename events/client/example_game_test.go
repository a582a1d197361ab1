package client_test

import (
	"fmt"
	"log"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
)

// The game stops before its events have left, and starts again from its save.
func ExampleGame() {
	url, stop := serve()
	defer stop()
	conn := must(nats.Connect(url, nats.MaxReconnects(-1)))
	defer conn.Close()
	orchestrator := must(client.New(conn, client.Config{}))

	var save struct {
		Gold        int64
		Throughline string
	}
	write := func(any) error { return nil } // A real game writes a file or a row here.

	before := must(orchestrator.OpenGame(client.GameConfig{Hold: true}))
	check(before.Send("player.42", "tree.start", events.Data{"tree": "bounty"}))
	check(before.Send("player.42", "kill", events.Data{"creature": "wolf"}))
	save.Throughline = before.State()
	before.Close()

	game := must(orchestrator.OpenGame(client.GameConfig{State: save.Throughline, Hold: true}))
	defer game.Close()
	for ticks := time.Tick(10 * time.Millisecond); save.Gold == 0; <-ticks {
		err := game.Update(func(cmd events.Command) error {
			if cmd.Name == events.RewardGrant {
				save.Gold += cmd.Data.Get("gold").Int()
			}
			return nil
		})
		if err != nil {
			log.Print(err)
		}
		save.Throughline = game.State()
		check(write(save))
		check(game.Saved(save.Throughline))
	}
	fmt.Println(save.Gold, "gold")
	// Output: 100 gold
}
