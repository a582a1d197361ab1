package main

import (
	"testing"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
)

func TestHerbs(t *testing.T) {
	story := invokertest.Rebuilding(t, definitions)
	story.Send("quest.accept", events.Data{"quest": "herbs"}).Expect("quest.accepted")
	for count := 1; count <= 3; count++ {
		story.Send("pickup", events.Data{"item": "sage"}).Expect("quest.progress", events.Data{"count": count})
	}
	story.Send("talk", events.Data{"npc": "healer"})
	story.Expect("reward.grant", events.Data{"gold": 15}).Expect("quest.completed").ExpectNothing()
}
