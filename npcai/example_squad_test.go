package npcai_test

import (
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/threat"
)

// A transcript plays one zone, and prints what it is told and what it answers.
type transcript struct{ world *invoker.Invoker }

func newTranscript(definitions ...nodes.Definition) transcript {
	world, err := invoker.New(definitions, invoker.Config{Now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)})
	transcript{}.must(err)
	return transcript{world}
}

func (transcript) must(err error) {
	if err != nil {
		panic(err)
	}
}

func (t transcript) event(name string, data events.Body) {
	fmt.Println("event  ", name, data)
	t.must(t.world.HandleEvent(events.Event{Owner: "zone.vale", Name: name, Data: data}))
}

func (t transcript) sense(data string) {
	fmt.Println("sense  ", data)
	t.must(t.world.HandleLive(invoker.LiveMessage{Owner: "zone.vale", Data: []byte(data)}, time.Time{}))
}

func (t transcript) pass(d time.Duration) {
	t.must(t.world.Update(d))
	for _, intents := range t.world.Live() {
		fmt.Println("intents", string(intents.Data))
	}
}

func ExampleSchedule() {
	millerDay := npcai.Schedule{
		Name:   "miller_day",
		Places: map[string]npcai.Vec{"mill": {X: 800}},
		Entries: []npcai.Entry{
			{From: 6 * time.Hour, Activity: "grind", Place: "mill"},
			{From: 21 * time.Hour, Activity: "sleep"},
		},
	}
	t := newTranscript(threat.Standard("miller"), millerDay)
	t.event("zone.clock", `{"hour":20.5,"rate":60}`)
	t.event("npc.spawn", `{"npc":"m1","brain":"miller","pos":[0,0,0]}`)
	t.event("npc.schedule", `{"npc":"m1","schedule":"miller_day"}`)
	t.sense(`{"entities":[{"id":"p1","kind":"player","pos":[5000,0,0]}]}`)
	t.pass(time.Second)
	t.sense(`{"entities":[{"id":"m1","pos":[800,0,0]}]}`)
	t.pass(time.Second)
	fmt.Println("(30 seconds later it is 21:00)")
	t.pass(30 * time.Second)
	// Output:
	// event   zone.clock {"hour":20.5,"rate":60}
	// event   npc.spawn {"npc":"m1","brain":"miller","pos":[0,0,0]}
	// event   npc.schedule {"npc":"m1","schedule":"miller_day"}
	// sense   {"entities":[{"id":"p1","kind":"player","pos":[5000,0,0]}]}
	// intents {"seq":1,"intents":[{"npc":"m1","do":"teleport","to":[800,0,0]}]}
	// sense   {"entities":[{"id":"m1","pos":[800,0,0]}]}
	// intents {"seq":2,"intents":[{"npc":"m1","do":"activity","activity":"grind"}]}
	// (30 seconds later it is 21:00)
	// intents {"seq":3,"intents":[{"npc":"m1","do":"move","to":[0,0,0],"speed":0.5,"move":7370731},{"npc":"m1","do":"activity"}]}
}

func ExampleSquad() {
	pair := npcai.Squad{Name: "pair", Formation: []npcai.Vec{{}, {Y: -100}}, Respawn: 5 * time.Minute}
	t := newTranscript(threat.Leashed("orc"), pair)
	t.event("squad.form", `{"squad":"road","kind":"pair","members":["o1","o2"]}`)
	t.event("npc.spawn", `{"npc":"o2","brain":"orc","pos":[-100,0,0]}`)
	t.event("npc.spawn", `{"npc":"o1","brain":"orc","pos":[0,0,0],"path":[[900,0,0],[0,0,0]]}`)
	t.sense(`{"entities":[{"id":"p1","kind":"player","pos":[0,700,0]}]}`)
	t.pass(time.Second)
	t.event("attacked", `{"target":"o2","attacker":"p1","damage":5}`)
	t.pass(0)
	// Output:
	// event   squad.form {"squad":"road","kind":"pair","members":["o1","o2"]}
	// event   npc.spawn {"npc":"o2","brain":"orc","pos":[-100,0,0]}
	// event   npc.spawn {"npc":"o1","brain":"orc","pos":[0,0,0],"path":[[900,0,0],[0,0,0]]}
	// sense   {"entities":[{"id":"p1","kind":"player","pos":[0,700,0]}]}
	// intents {"seq":1,"intents":[{"npc":"o1","do":"move","to":[900,0,0],"speed":0.5,"move":1226898307},{"npc":"o2","do":"move","to":[800,0,0],"speed":0.5,"move":190770291}]}
	// event   attacked {"target":"o2","attacker":"p1","damage":5}
	// intents {"seq":2,"intents":[{"npc":"o2","do":"attack","target":"p1"},{"npc":"o1","do":"attack","target":"p1","attackers":2,"evade_factor":0.97,"miss_reduction":0.03,"parry_factor":1}]}
}
