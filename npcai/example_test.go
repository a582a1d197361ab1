package npcai_test

import (
	"fmt"
	"log"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// A style of your own is a definition that registers a brain, and a mind.
type greeter struct{ name string }

func (g greeter) Define(r nodes.Registry) {
	npcai.Register(r, npcai.Brain{Name: g.name, Style: "greeter", NewMind: func() npcai.Mind { return &greeterMind{} }})
}

type greeterMind struct{ Greeted string }

func (m *greeterMind) Think(n *npcai.NPC) time.Duration {
	if near := n.Near(10, npcai.Players); len(near) > 0 && near[0].ID != m.Greeted {
		m.Greeted = near[0].ID
		n.Touch()
		n.SetHead(npcai.Look(m.Greeted))
		n.Do(npcai.Intent{Do: "animate", With: `{"animation":"wave"}`})
	}
	return time.Second
}

func (m *greeterMind) Handle(*npcai.NPC, npcai.Event) {}
func (m *greeterMind) State() string                  { return "greeted " + m.Greeted }

// A Go game runs brains with no NATS: sense goes in, and intents come out.
func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	world, err := invoker.New([]nodes.Definition{greeter{"doorman"}}, invoker.Config{Now: time.Now()})
	check(err)

	check(world.HandleEvent(events.Event{Owner: "zone.inn", Name: "npc.spawn", Data: `{"npc":"otto","brain":"doorman","pos":[0,0,0]}`}))
	sense := []byte(`{"entities":[{"id":"p1","kind":"player","pos":[3,4,0]}]}`)
	check(world.HandleLive(invoker.LiveMessage{Owner: "zone.inn", Data: sense}, time.Time{}))
	check(world.Update(time.Second))
	for _, intents := range world.Live() {
		fmt.Println(string(intents.Data))
	}
	// Output:
	// {"seq":1,"intents":[{"npc":"otto","do":"animate","animation":"wave"},{"npc":"otto","do":"look","target":"p1"}]}
}
