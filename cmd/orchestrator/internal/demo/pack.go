package demo

import (
	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/sim"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

func pack() []step {
	// Ada stands at the origin throughout, outside the wolves' range of 500.
	cast := []sim.Body{
		{ID: "ada", MaxHP: 500, Damage: 35, Reach: 40},
		{ID: "rex", Brain: "hound", Master: "ada", Pos: npcai.Vec{X: -40}, Damage: 4, Speed: 500},
		{ID: "tom", Brain: "utility_guard", Pos: npcai.Vec{Y: -100}},
		{ID: "hop", Brain: "rabbit", Pos: npcai.Vec{Y: 150}, MaxHP: 5, Speed: 600},
		{ID: "grey", Brain: "wolf", Group: "pack", Pos: npcai.Vec{X: 550}, MaxHP: 120, Damage: 3, Speed: 700},
		{ID: "fang", Brain: "wolf", Group: "pack", Pos: npcai.Vec{X: 700, Y: 200}, MaxHP: 70, Damage: 3, Speed: 700},
	}
	bites := func(b sim.Body) bool { return b.Blows > 0 }
	dead := func(b sim.Body) bool { return !b.Alive() }
	return []step{
		narrate("A small simulated world now moves bodies and lands blows. What each NPC does is up to its brain."),
		join,

		narrate("Ada stops at the forest's edge with Rex, her hound. A rabbit takes fright, and she calls the guard over."),
		act(func(w *sim.World) { w.Add(cast...) }),
		expectBody("hop", "has bolted", func(b sim.Body) bool { return b.Pos.Y > 400 }),
		expectMind("tom", "idle", ""),
		act(func(w *sim.World) { w.Send("speech", events.Data{"speaker": "ada", "text": "Tom! Wolves!"}) }),
		expectMind("tom", "follow", ""),
		expectBody("tom", "has come to her side", func(b sim.Body) bool { return b.Pos.Len() < 10 }),

		narrate("Two wolves have not noticed her. She puts an arrow in one, and it brings its friend."),
		expectMind("grey", "IDLE", ""),
		expectMind("fang", "IDLE", ""),
		act(func(w *sim.World) { w.Shoot("ada", "grey", 60) }),
		expectMind("grey", "AGGRO", "ada"),
		expectMind("fang", "AGGRO", "ada"),
		expectBody("grey", "bites her", bites),
		expectBody("fang", "bites her", bites),

		narrate("She sets Rex on the wounded one."),
		act(func(w *sim.World) { w.Send("pet.order", events.Data{"npc": "rex", "target": "grey"}) }),
		expectBody("rex", "has his teeth in grey", func(b sim.Body) bool { return bites(b) && b.Intent.Target == "grey" }),
		expectMind("rex", "AGGRO", "grey"),

		narrate("The orchestrator dies in mid-fight. Before the game has said a word to the next, every grudge is back."),
		crashAmong("grey", "fang", "rex", "tom"),

		narrate("The game reconnects, and Ada draws her sword. When one wolf falls, Rex turns on the other."),
		join,
		act(func(w *sim.World) { w.Steer("ada", sim.Intent{Do: "attack", Target: "grey"}) }),
		expectBody("grey", "falls", dead),
		expectMind("rex", "AGGRO", "fang"),
		act(func(w *sim.World) { w.Steer("ada", sim.Intent{Do: "attack", Target: "fang"}) }),
		expectBody("fang", "falls", dead),
		expectBody("rex", "is back at heel", func(b sim.Body) bool { return b.Intent.Do == "follow" }),
		expectBody("ada", "is still standing", sim.Body.Alive),
	}
}
