package admin_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/invoker/host/admin"
)

func orPanic[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

// A studio's own tool saves the world before a patch, and is refused a save that does not exist.
func ExampleCommand_Send() {
	data := orPanic(os.MkdirTemp("", "world"))
	defer os.RemoveAll(data)
	ctx, stop := context.WithCancel(context.Background())
	orchestrator := orPanic(host.Start(ctx, host.Config{Data: data, Server: natsbus.ServerConfig{Listen: "127.0.0.1:0"}}))
	conn := orPanic(nats.Connect(orchestrator.NATSURL()))
	defer conn.Close()

	to := admin.Client{Conn: conn, World: events.DefaultWorld, Timeout: 30 * time.Second}
	save := orPanic(admin.Save.Send(ctx, to, admin.SaveRequest{Name: "before-patch"}))
	fmt.Println("saved", save.Name)
	_, err := admin.Load.Send(ctx, to, admin.SaveRequest{Name: "yesterday"})
	fmt.Println(err)

	stop()
	fmt.Println("stopped with error:", orchestrator.Wait())
	// Output:
	// saved before-patch
	// save "yesterday": no save has this name
	// stopped with error: <nil>
}
