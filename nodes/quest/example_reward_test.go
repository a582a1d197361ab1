package quest_test

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// The player takes one of two rewards.
func ExampleChoice() {
	forge := quest.New("forge",
		nodes.Await("ore", "ore.delivered"),
		quest.Choice("prize",
			quest.Reward("sword", events.Data{"item": "sword"}),
			quest.Reward("purse", events.Data{"gold": 80}),
		),
	)

	game := newExampleGame(forge)
	game.send("player.1", "quest.accept", `{"quest":"forge"}`)
	game.send("player.1", "ore.delivered", `{}`)
	game.send("player.1", "quest.choose", `{"quest":"forge","choice":"prize","option":"purse"}`)
	// Output:
	// event   quest.accept {"quest":"forge"}
	// command quest.accepted {"quest":"forge"}
	// event   ore.delivered {}
	// command quest.choice {"choice":"prize","options":[{"data":{"item":"sword"},"id":"sword"},{"data":{"gold":80},"id":"purse"}],"quest":"forge"}
	// event   quest.choose {"quest":"forge","choice":"prize","option":"purse"}
	// command reward.grant {"gold":80}
	// command quest.completed {"quest":"forge"}
}

// Each player is paid by how much they added to the total.
func ExampleGoal_Tiers() {
	bridge := quest.Goal{Name: "bridge", Host: events.MainWorld, Target: 100, By: "stones"}
	works := quest.New("works", bridge.Collect("total")).For("world")
	haul := quest.New("haul",
		bridge.Contribute("carry", "stones.delivered"),
		bridge.Tiers("pay",
			quest.Tier{AtLeast: 1, Reward: quest.Reward("helper", events.Data{"gold": 5})},
			quest.Tier{AtLeast: 50, Reward: quest.Reward("mason", events.Data{"gold": 100})},
		),
	).Auto()

	game := newExampleGame(works, haul)
	game.showOwners = true
	game.send("world.main", "quest.accept", `{"quest":"works"}`)
	game.send("player.1", "stones.delivered", `{"stones":20}`)
	game.send("player.2", "stones.delivered", `{"stones":80}`)
	// Output:
	// event   world.main quest.accept {"quest":"works"}
	// command world.main quest.accepted {"quest":"works"}
	// event   player.1 stones.delivered {"stones":20}
	// command player.1 quest.accepted {"quest":"haul"}
	// command world.main quest.progress {"quest":"works","objective":"total","target":100,"count":20}
	// event   player.2 stones.delivered {"stones":80}
	// command player.2 quest.accepted {"quest":"haul"}
	// command world.main quest.progress {"quest":"works","objective":"total","target":100,"count":100}
	// command world.main quest.completed {"quest":"works"}
	// command player.2 quest.progress {"quest":"haul","objective":"carry","target":1,"count":1}
	// command player.2 reward.grant {"gold":100}
	// command player.2 quest.completed {"quest":"haul"}
	// command player.1 quest.progress {"quest":"haul","objective":"carry","target":1,"count":1}
	// command player.1 reward.grant {"gold":5}
	// command player.1 quest.completed {"quest":"haul"}
}

// The crew is paid for every wreck.
func ExampleGrant_ToMembersEachTime() {
	crew := quest.Party{Kind: "crew", MaxSize: 4}
	salvage := quest.New("salvage",
		nodes.Await("raise", "wreck.raised"),
		quest.Reward("share", events.Data{"gold": 50}).ToMembersEachTime(),
	).For(crew.Kind).Repeatable()

	game := newExampleGame(crew, salvage)
	game.showOwners = true
	game.send("crew.7", "party.join", `{"player":"1"}`)
	for range 2 {
		game.send("crew.7", "quest.accept", `{"quest":"salvage"}`)
		game.send("crew.7", "wreck.raised", `{}`)
	}
	// Output:
	// event   crew.7 party.join {"player":"1"}
	// event   crew.7 quest.accept {"quest":"salvage"}
	// command crew.7 quest.accepted {"quest":"salvage"}
	// event   crew.7 wreck.raised {}
	// command crew.7 quest.completed {"quest":"salvage"}
	// command player.1 reward.grant {"gold":50}
	// event   crew.7 quest.accept {"quest":"salvage"}
	// command crew.7 quest.accepted {"quest":"salvage"}
	// event   crew.7 wreck.raised {}
	// command crew.7 quest.completed {"quest":"salvage"}
	// command player.1 reward.grant {"gold":50}
}
