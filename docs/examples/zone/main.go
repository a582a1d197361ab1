// Zone is a small game server whose NPCs are driven by Throughline. The manual's page game-loop.md explains it.
package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events/client"
)

const tick = 50 * time.Millisecond

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	conn, err := nats.Connect(cmp.Or(os.Getenv("NATS_URL"), nats.DefaultURL), nats.MaxReconnects(-1))
	if err != nil {
		return err
	}
	defer conn.Close()
	return play(ctx, conn, log.Printf,
		body{id: "scout", brain: "wolf", path: [][3]float64{{200, 0, 0}, {200, 200, 0}, {0, 0, 0}}},
		body{id: "hunter", brain: "wolf", pos: [3]float64{2000, 0, 0}},
		body{id: "p1", pos: [3]float64{2100, 0, 0}},
	)
}

func play(ctx context.Context, conn *nats.Conn, logf func(string, ...any), bodies ...body) error {
	game, err := client.New(conn, client.Config{})
	if err != nil {
		return err
	}
	zone, err := game.OpenZone(ctx, "forest")
	if err != nil {
		return err
	}
	w := world{zone: zone, bodies: map[string]*body{}, logf: logf}
	for _, b := range bodies {
		w.add(b)
	}
	for ticks := time.Tick(tick); ctx.Err() == nil && err == nil; <-ticks {
		err = w.step()
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	return cmp.Or(err, zone.Close(closing))
}

func (w *world) step() error {
	intents, commands, err := w.zone.Receive()
	if errors.Is(err, client.ErrSenseRefused) {
		w.logf("%v", err)
	} else if err != nil {
		return err
	}
	for _, cmd := range commands {
		w.obeyCommand(cmd)
	}
	for _, i := range intents {
		w.obeyIntent(i)
	}
	for _, b := range w.bodies {
		w.act(b)
	}
	var entities []client.Entity
	for _, b := range w.bodies {
		entities = append(entities, b.entity())
	}
	return w.zone.Sense(entities)
}
