package natsbus_test

import (
	"fmt"
	"log"
	"os"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
)

// This starts an embedded server with passwords, and logs in as a game server does.
func Example() {
	dir, err := os.MkdirTemp("", "streams")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)

	server, err := natsbus.StartServer(natsbus.ServerConfig{
		World: events.DefaultWorld, Dir: dir, Listen: "127.0.0.1:0",
		GamePassword: "for-game-servers", AdminPassword: "for-operators",
	})
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()

	game, err := natsbus.Connect(natsbus.ClientConfig{URL: server.URL(), User: "game", Password: "for-game-servers"})
	if err != nil {
		log.Panic(err)
	}
	defer game.Close()
	fmt.Println("with the password:", game.Status())

	_, err = natsbus.Connect(natsbus.ClientConfig{URL: server.URL()})
	fmt.Println("refused without it:", err != nil)
	// Output:
	// with the password: CONNECTED
	// refused without it: true
}
