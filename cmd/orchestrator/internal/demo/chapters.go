package demo

import (
	"fmt"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/gameserver"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

func wolfHunt() []step {
	const (
		elder = `{"npc":"elder"}`
		wolf  = `{"creature":"wolf"}`
	)
	ada := player{"player.ada"}
	return []step{
		narrate("Ada meets the elder, who wants ten wolves dead. She kills six."),
		ada.send(events.TreeStart, `{"tree":"wolf_hunt"}`, "start"),
		ada.send("talk", elder, "meet"),
		ada.send("kill", wolf, wolves(1, 6)...),
		ada.expectAt("hunt"),

		narrate("The orchestrator dies in mid-quest, with no chance to save."),
		crash,
		ada.expectAt("hunt"),

		narrate("The game cannot tell what got through, so it sends those six again, and three more."),
		ada.send("kill", wolf, wolves(1, 9)...),
		ada.expectAt("hunt"),

		narrate("Nine are not ten. One more is, and she goes back to the elder."),
		ada.send("kill", wolf, wolves(10, 10)...),
		ada.expectAt("report"),
		ada.send("talk", elder, "report"),

		narrate("It dies again, just as the reward falls due."),
		crash,

		narrate("The command stream, read from its start:"),
		ada.expectOneReward(),
	}
}

// wolves returns the ids of the kills numbered first to last.
func wolves(first, last int) []string {
	var ids []string
	for n := first; n <= last; n++ {
		ids = append(ids, fmt.Sprint("wolf-", n))
	}
	return ids
}

func pack() []step {
	// Ada stands at the origin throughout, outside the wolves' range of 500.
	cast := []gameserver.Body{
		{ID: "ada", MaxHP: 500, Damage: 35, Reach: 40},
		{ID: "rex", Brain: "hound", Master: "ada", Pos: npcai.Vec{X: -40}, Damage: 4, Speed: 500},
		{ID: "tom", Brain: "utility_guard", Pos: npcai.Vec{Y: -100}},
		{ID: "hop", Brain: "rabbit", Pos: npcai.Vec{Y: 150}, MaxHP: 5, Speed: 600},
		{ID: "grey", Brain: "wolf", Group: "pack", Pos: npcai.Vec{X: 550}, MaxHP: 120, Damage: 3, Speed: 700},
		{ID: "fang", Brain: "wolf", Group: "pack", Pos: npcai.Vec{X: 700, Y: 200}, MaxHP: 70, Damage: 3, Speed: 700},
	}
	bites := func(b gameserver.Body) bool { return b.Blows > 0 }
	dead := func(b gameserver.Body) bool { return !b.Alive() }
	return []step{
		narrate("A small simulated world now moves bodies and lands blows. What each NPC does is up to its brain."),
		join,

		narrate("Ada stops at the forest's edge with Rex, her hound. A rabbit takes fright, and she calls the guard over."),
		act(func(w *gameserver.World) { w.Add(cast...) }),
		expectBody("hop", "has bolted", func(b gameserver.Body) bool { return b.Pos.Y > 400 }),
		expectBrain("tom", "idle", ""),
		act(func(w *gameserver.World) { w.Send("speech", events.Data{"speaker": "ada", "text": "Tom! Wolves!"}) }),
		expectBrain("tom", "follow", ""),
		expectBody("tom", "has come to her side", func(b gameserver.Body) bool { return b.Pos.Len() < 10 }),

		narrate("Two wolves have not noticed her. She puts an arrow in one, and it brings its friend."),
		expectBrain("grey", "IDLE", ""),
		expectBrain("fang", "IDLE", ""),
		act(func(w *gameserver.World) { w.Shoot("ada", "grey", 60) }),
		expectBrain("grey", "AGGRO", "ada"),
		expectBrain("fang", "AGGRO", "ada"),
		expectBody("grey", "bites her", bites),
		expectBody("fang", "bites her", bites),

		narrate("She sets Rex on the wounded one."),
		act(func(w *gameserver.World) { w.Send("pet.order", events.Data{"npc": "rex", "target": "grey"}) }),
		expectBody("rex", "has his teeth in grey", func(b gameserver.Body) bool { return bites(b) && b.Intent.Target == "grey" }),
		expectBrain("rex", "AGGRO", "grey"),

		narrate("The orchestrator dies in mid-fight. Before the game has said a word to the next, every grudge is back."),
		crashAmong("grey", "fang", "rex", "tom"),

		narrate("The game reconnects, and Ada draws her sword. When one wolf falls, Rex turns on the other."),
		join,
		act(func(w *gameserver.World) { w.Steer("ada", gameserver.Intent{Do: "attack", Target: "grey"}) }),
		expectBody("grey", "falls", dead),
		expectBrain("rex", "AGGRO", "fang"),
		act(func(w *gameserver.World) { w.Steer("ada", gameserver.Intent{Do: "attack", Target: "fang"}) }),
		expectBody("fang", "falls", dead),
		expectBody("rex", "is back at heel", func(b gameserver.Body) bool { return b.Intent.Do == "follow" }),
		expectBody("ada", "is still standing", gameserver.Body.Alive),
	}
}
