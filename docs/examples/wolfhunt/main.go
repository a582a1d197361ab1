// Wolfhunt plays the sample game's first quest, on the NATS server that NATS_URL names. The manual's page go.md shows it.
package main

import (
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
)

func main() {
	conn := must(nats.Connect(os.Getenv("NATS_URL"), nats.MaxReconnects(-1)))
	game := must(must(client.New(conn, client.Config{})).OpenGame(client.GameConfig{}))
	check(game.Send("player.42", "tree.start", events.Data{"tree": "wolf_hunt"}))
	check(game.Send("player.42", "talk", events.Data{"npc": "elder"}))
	for range 10 {
		check(game.Send("player.42", "kill", events.Data{"creature": "wolf"}))
	}
	check(game.Send("player.42", "talk", events.Data{"npc": "elder"}))
	for finished := false; !finished; time.Sleep(50 * time.Millisecond) {
		check(game.Update(func(cmd events.Command) error {
			fmt.Println(cmd.Name, cmd.Data)
			finished = cmd.Name == "tree.finished"
			return nil
		}))
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
