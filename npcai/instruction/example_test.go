package instruction_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/instruction"
)

// A deer watches a player from afar, and runs from one who comes close.
func Example() {
	deer := instruction.Role{
		Name: "deer",
		Instructions: []instruction.Instruction{
			{Sensor: instruction.Player{Range: 5}, BodyMotion: instruction.NewFlee()},
			{Sensor: instruction.Player{Range: 20}, HeadMotion: instruction.Watch{}},
		},
	}

	zone := newExampleZone(deer)
	zone.send("npc.spawn", `{"npc":"d1","brain":"deer","pos":[0,0,0]}`)
	zone.sense(`{"entities":[{"id":"p1","kind":"player","pos":[15,0,0]}]}`)
	zone.sense(`{"entities":[{"id":"p1","pos":[4,0,0]}]}`)
	// Output:
	// event   npc.spawn {"npc":"d1","brain":"deer","pos":[0,0,0]}
	// sense   {"entities":[{"id":"p1","kind":"player","pos":[15,0,0]}]}
	// intents {"seq":1,"intents":[{"npc":"d1","do":"look","target":"p1"}]}
	// sense   {"entities":[{"id":"p1","pos":[4,0,0]}]}
	// intents {"seq":2,"intents":[{"npc":"d1","do":"move","to":[-11,0,0],"speed":1,"move":880860481},{"npc":"d1","do":"look"}]}
}

// ringBell is an action that rings once in an NPC's life.
type ringBell struct{}

func (ringBell) CompileAction(c *instruction.Compiler) func(*instruction.Tick) bool {
	rung := instruction.NewMemory[bool](c, instruction.ForLife)
	return func(t *instruction.Tick) (done bool) {
		if !rung.Get(t) {
			rung.Set(t, true)
			t.Do(npcai.Intent{Do: "ring_bell"})
		}
		return true
	}
}

// An action of your own keeps each NPC's state in a Memory, which is saved.
func ExampleAction() {
	zone := newExampleZone(instruction.Role{
		Name: "crier",
		Instructions: []instruction.Instruction{
			{Sensor: instruction.Player{Range: 10}, Actions: []instruction.Action{ringBell{}}},
		},
	})
	zone.send("npc.spawn", `{"npc":"c1","brain":"crier","pos":[0,0,0]}`)
	zone.sense(`{"entities":[{"id":"p1","kind":"player","pos":[5,0,0]}]}`)
	// Output:
	// event   npc.spawn {"npc":"c1","brain":"crier","pos":[0,0,0]}
	// sense   {"entities":[{"id":"p1","kind":"player","pos":[5,0,0]}]}
	// intents {"seq":1,"intents":[{"npc":"c1","do":"ring_bell"}]}
}

// An exampleZone stands in for a game server, and prints what it sends and gets.
type exampleZone struct{ world *invoker.Invoker }

func newExampleZone(definitions ...nodes.Definition) exampleZone {
	world, err := invoker.New(definitions, invoker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	return exampleZone{world}
}

func (z exampleZone) send(name string, data events.Body) {
	fmt.Println("event  ", name, data)
	z.think(z.world.HandleEvent(events.Event{Owner: "zone.farm", Name: name, Data: data}))
}

func (z exampleZone) sense(data string) {
	fmt.Println("sense  ", data)
	z.think(z.world.HandleLive(invoker.LiveMessage{Owner: "zone.farm", Data: []byte(data)}, time.Time{}))
}

// think gives the brains two seconds to react.
func (z exampleZone) think(err error) {
	if err := errors.Join(err, z.world.Update(2*time.Second)); err != nil {
		log.Fatal(err)
	}
	for _, intents := range z.world.Live() {
		fmt.Println("intents", string(intents.Data))
	}
}
