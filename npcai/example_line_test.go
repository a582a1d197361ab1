package npcai_test

import (
	"fmt"
	"log"
	"testing/fstest"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/threat"
)

func ExampleLine() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	cry := npcai.Line{Key: "bandit.cry", Text: "Your {{.gold}} coins or your life!", Args: []string{"gold"}}
	bandit := threat.Standard("bandit")
	bandit.States = map[string]threat.State{threat.Fighting: {Enter: func(m threat.Mob) {
		m.Say(cry, m.Target(), events.Data{"gold": 20})
	}}}
	definitions := []nodes.Definition{cry, bandit}

	sheets, err := dialog.LoadTranslations(fstest.MapFS{"de.csv": {Data: []byte("id,text\nbandit.cry,{{.gold}} Münzen oder das Leben!")}})
	check(err)
	world, err := invoker.New(append(definitions, sheets), invoker.Config{Now: time.Now()})
	check(err)
	sense := []byte(`{"entities":[{"id":"p1","kind":"player","pos":[3,4,0]}]}`)
	check(world.HandleEvent(events.Event{Owner: "zone.road", Name: "npc.spawn", Data: `{"npc":"b1","brain":"bandit","pos":[0,0,0]}`}))
	check(world.HandleLive(invoker.LiveMessage{Owner: "zone.road", Data: sense}, time.Time{}))
	check(world.HandleEvent(events.Event{Owner: "zone.road", Name: "attacked", Data: `{"attacker":"p1","target":"b1","damage":5}`}))
	for _, message := range world.Live() {
		for intent := range events.Body(message.Data).Get("intents").Items() {
			if intent.Get("do").Text() == "say" {
				fmt.Println(intent.Get("texts"))
			}
		}
	}
	// Output:
	// {"de":"20 Münzen oder das Leben!","en":"Your 20 coins or your life!"}
}
