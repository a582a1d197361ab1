package tree_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/tree"
)

// A shepherd walks to the pasture, breaks off to fight, and then takes up the walk again.
func Example() {
	shepherd := tree.New("shepherd",
		tree.When("defend", tree.Threatened, tree.TargetThreat("foe"), tree.Attack("strike")),
		tree.Always("work",
			tree.MoveTo("out", tree.At(npcai.Vec{X: 400}), 0.5),
			nodes.Wait("graze", time.Minute),
			tree.MoveTo("back", tree.Home, 0.5),
		),
	).Remembers(500)

	zone := newExampleZone(shepherd)
	zone.send("npc.spawn", `{"npc":"s1","brain":"shepherd","pos":[0,0,0]}`)
	zone.sense(`{"entities":[{"id":"p1","kind":"player","pos":[50,0,0]}]}`)
	zone.send("attacked", `{"target":"s1","attacker":"p1","damage":5}`)
	zone.sense(`{"gone":["p1"]}`)
	// Output:
	// event   npc.spawn {"npc":"s1","brain":"shepherd","pos":[0,0,0]}
	// sense   {"entities":[{"id":"p1","kind":"player","pos":[50,0,0]}]}
	// intents {"seq":1,"intents":[{"npc":"s1","do":"move","to":[400,0,0],"speed":0.5,"move":1818074810}]}
	// event   attacked {"target":"s1","attacker":"p1","damage":5}
	// intents {"seq":2,"intents":[{"npc":"s1","do":"attack","target":"p1"}]}
	// sense   {"gone":["p1"]}
	// intents {"seq":3,"intents":[{"npc":"s1","do":"move","to":[400,0,0],"speed":0.5,"move":25374000}]}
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
