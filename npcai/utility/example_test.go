package utility_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/utility"
)

// A goose rests until an enemy comes near, which makes chasing score higher.
func Example() {
	behaviors := utility.Registry{
		"rest": {
			Score: func(*npcai.NPC) float64 { return 10 },
			Run:   func(n *npcai.NPC) time.Duration { n.Stop(); return time.Second },
		},
		"chase": {
			Score: func(n *npcai.NPC) float64 {
				if utility.NearestEnemy(n, 20) == nil {
					return 0
				}
				return 60
			},
			Run: func(n *npcai.NPC) time.Duration {
				utility.Engage(n, utility.NearestEnemy(n, 20))
				return 250 * time.Millisecond
			},
		},
	}
	goose := utility.Brain{Name: "goose", Behaviors: []string{"rest", "chase"}, Registry: behaviors}

	zone := newExampleZone(goose)
	zone.send("npc.spawn", `{"npc":"g1","brain":"goose","pos":[0,0,0]}`)
	zone.sense(`{"entities":[{"id":"p1","kind":"player","pos":[15,0,0],"attitude":"hostile"}]}`)
	zone.sense(`{"entities":[{"id":"p1","pos":[40,0,0]}]}`)
	// Output:
	// event   npc.spawn {"npc":"g1","brain":"goose","pos":[0,0,0]}
	// sense   {"entities":[{"id":"p1","kind":"player","pos":[15,0,0],"attitude":"hostile"}]}
	// intents {"seq":1,"intents":[{"npc":"g1","do":"attack","target":"p1"}]}
	// sense   {"entities":[{"id":"p1","pos":[40,0,0]}]}
	// intents {"seq":2,"intents":[{"npc":"g1","do":"stop"}]}
}

// A duckling follows whoever speaks to it, by setting a variable that a standard behaviour reads.
func ExampleBrain() {
	duckling := utility.Brain{
		Name:      "duckling",
		Behaviors: []string{"follow", "idle"},
		OnEvent: func(n *npcai.NPC, e npcai.Event) {
			switch e.Name {
			case npcai.Spawned:
				utility.IdleWanderRadius.Set(n, 0)
			case npcai.Speech:
				utility.FollowTarget.Set(n, e.Source)
			}
		},
	}

	zone := newExampleZone(duckling)
	zone.send("npc.spawn", `{"npc":"d1","brain":"duckling","pos":[0,0,0]}`)
	zone.sense(`{"entities":[{"id":"p1","kind":"player","pos":[10,0,0]}]}`)
	zone.send("speech", `{"speaker":"p1","text":"Here, duck!"}`)
	// Output:
	// event   npc.spawn {"npc":"d1","brain":"duckling","pos":[0,0,0]}
	// sense   {"entities":[{"id":"p1","kind":"player","pos":[10,0,0]}]}
	// event   speech {"speaker":"p1","text":"Here, duck!"}
	// intents {"seq":1,"intents":[{"npc":"d1","do":"follow","target":"p1","distance":1}]}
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
