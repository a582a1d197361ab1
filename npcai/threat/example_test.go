package threat_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/threat"
)

// A mob attacks a player who comes near, and turns on whoever hurts it more.
func Example() {
	boar := threat.Standard("boar")
	boar.Aggro.Level, boar.Aggro.Range = 50, 200

	zone := newExampleZone(boar)
	zone.send("npc.spawn", `{"npc":"b1","brain":"boar","pos":[0,0,0]}`)
	zone.sense(`{"entities":[{"id":"p1","kind":"player","pos":[100,0,0]},{"id":"p2","kind":"player","pos":[240,0,0]}]}`)
	zone.send("attacked", `{"target":"b1","attacker":"p2","damage":30}`)
	// Output:
	// event   npc.spawn {"npc":"b1","brain":"boar","pos":[0,0,0]}
	// sense   {"entities":[{"id":"p1","kind":"player","pos":[100,0,0]},{"id":"p2","kind":"player","pos":[240,0,0]}]}
	// intents {"seq":1,"intents":[{"npc":"b1","do":"attack","target":"p1"}]}
	// event   attacked {"target":"b1","attacker":"p2","damage":30}
	// intents {"seq":2,"intents":[{"npc":"b1","do":"attack","target":"p2"}]}
}

// A pet follows its master until it is ordered to attack.
func ExamplePet() {
	zone := newExampleZone(threat.Pet("hound"))
	zone.sense(`{"entities":[{"id":"p1","kind":"player","pos":[100,0,0]},{"id":"fox","kind":"npc","pos":[0,200,0]}]}`)
	zone.send("npc.spawn", `{"npc":"h1","brain":"hound","pos":[0,0,0],"master":"p1"}`)
	zone.send("pet.order", `{"npc":"h1","target":"fox"}`)
	// Output:
	// sense   {"entities":[{"id":"p1","kind":"player","pos":[100,0,0]},{"id":"fox","kind":"npc","pos":[0,200,0]}]}
	// event   npc.spawn {"npc":"h1","brain":"hound","pos":[0,0,0],"master":"p1"}
	// intents {"seq":1,"intents":[{"npc":"h1","do":"follow","target":"p1","distance":50}]}
	// event   pet.order {"npc":"h1","target":"fox"}
	// intents {"seq":2,"intents":[{"npc":"h1","do":"attack","target":"fox"}]}
}

// A leashed mob gives up a chase, takes no notice of a hit on its way back, and is healed at home.
func ExampleLeashed() {
	bear := threat.Leashed("bear")
	bear.Leash.Distance = 1000

	zone := newExampleZone(bear)
	zone.send("npc.spawn", `{"npc":"b1","brain":"bear","pos":[0,0,0]}`)
	zone.sense(`{"entities":[{"id":"p1","kind":"player","pos":[1300,0,0]}]}`)
	zone.send("attacked", `{"target":"b1","attacker":"p1","damage":30}`)
	zone.sense(`{"entities":[{"id":"b1","pos":[1100,0,0]}]}`)
	zone.send("attacked", `{"target":"b1","attacker":"p1","damage":0}`)
	zone.sense(`{"entities":[{"id":"b1","pos":[0,0,0]}]}`)
	// Output:
	// event   npc.spawn {"npc":"b1","brain":"bear","pos":[0,0,0]}
	// sense   {"entities":[{"id":"p1","kind":"player","pos":[1300,0,0]}]}
	// event   attacked {"target":"b1","attacker":"p1","damage":30}
	// intents {"seq":1,"intents":[{"npc":"b1","do":"attack","target":"p1"}]}
	// sense   {"entities":[{"id":"b1","pos":[1100,0,0]}]}
	// intents {"seq":2,"intents":[{"npc":"b1","do":"move","to":[0,0,0],"speed":1,"move":7370731,"evade":true}]}
	// event   attacked {"target":"b1","attacker":"p1","damage":0}
	// sense   {"entities":[{"id":"b1","pos":[0,0,0]}]}
	// intents {"seq":3,"intents":[{"npc":"b1","do":"stop"}]}
	// command npc.reset {"npc":"b1"}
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
	for _, c := range z.world.Commands() {
		fmt.Println("command", c.Name, c.Data)
	}
}
