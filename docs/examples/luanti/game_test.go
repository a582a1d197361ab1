package main

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var withLuanti = flag.Bool("luanti", false, "play on a real Luanti server, with real clients connected")

const (
	pick  = "default:pick_stone"
	sword = "default:sword_steel"
	apple = "default:apple"
	bread = "farming:bread"
	gold  = "default:gold_ingot"
	wool  = "wool:white"
	sand  = "default:sand"
)

// TestTheVillage plays every quest in one world, since each start of the game takes seconds.
func TestTheVillage(t *testing.T) {
	g := newGame(t)
	ada := g.join("ada")

	g.step("text stays text in a form")
	ada.awaitHUD("Maren has work")
	ada.talk()
	ada.awaitItems(pick, 1)
	ada.send("state.set", `{"name":"]button[0,0;1,1;x;\u001b(c@red)"}`)
	ada.press("Continue")
	ada.awaitForm(`\]button\[0\,0\;1\,1\;x\;(c@red)?]`)
	ada.press("The well looks")
	ada.press("Continue")

	g.step("digging counts once through a kill of the orchestrator")
	ada.do("dig", "default:stone", 2)
	ada.awaitHUD("2/5")
	g.orchestrator.kill()
	ada.do("dig", "default:stone", 1)
	ada.awaitItems("default:cobble", 3)

	g.step("and through a kill of the game, which has that event in its outbox")
	ada.await("the save", func(view) bool { return ada.saved("default:cobble") == 3 })
	g.killGame()
	g.startOrchestrator()
	g.startGame()
	ada.awaitHUD("3/5")
	ada.do("dig", "default:stone", 1)
	ada.awaitHUD("4/5")
	ada.do("dig", "default:stone", 1)
	ada.awaitHUD("Tell Maren")

	g.step("a reward that was given but not saved is given again")
	ada.do("hang_at", sword, 1)
	ada.talk()
	ada.press("About the stone")
	g.killHungGame()
	require.Zero(t, ada.saved(sword))
	g.startGame()
	ada.awaitItems(sword, 1)
	ada.awaitHUD("Stone for the well (done)")
	ada.press("Continue")

	g.step("items come back if the hand-in is cancelled while the game is down")
	ada.ask("Is something baking")
	ada.do("dig", apple, 5)
	ada.awaitHUD("4/4")
	ada.do("hang_at", apple, 1)
	ada.talk()
	ada.press("Here are your apples")
	g.killHungGame()
	ada.send("quest.abandon", `{"quest":"pie"}`)
	g.startGame()
	ada.press("Continue")
	ada.await("the quest to end", func(v view) bool { return !strings.Contains(v.HUD, "Apple pie") })
	ada.awaitItems(apple, 5)

	g.step("items that were taken but not saved are taken again")
	ada.ask("Is something baking")
	ada.awaitHUD("4/4")
	ada.do("fill", sand, 0)
	ada.do("hang_at", apple, 1)
	ada.talk()
	ada.press("Here are your apples")
	g.killHungGame()
	require.Equal(t, 5, ada.saved(apple))
	require.Contains(t, ada.logged("pie"), `"active"`, "the reply must wait for the save")
	g.startGame()
	ada.awaitHUD("Apple pie (done)")

	g.step("a reward waits for room in the inventory, and a conversation for its answer, through a kill")
	require.Zero(t, ada.look().Bag[bread])
	g.killGame()
	g.startGame()
	ada.awaitChat("Your inventory is full")
	ada.do("discard", sand, 3*99)
	ada.awaitItems(bread, 3)
	ada.press("Continue")

	g.step("the sheep walks, and the strays come for her, through a kill of the orchestrator")
	ada.awaitZone()
	ada.ask("Your sheep")
	g.orchestrator.kill()
	g.startOrchestrator()
	ada.await("strays to come up the road", func(v view) bool { return v.Near["stray"] > 0 && v.Near["stray"] < 22 })
	ada.repeat("strike", "stray", func(v view) bool { return v.Near["stray"] == 0 })

	g.step("wolves attack, and count when they are killed")
	ada.ask("What was that howling")
	ada.repeat("approach", "wolf", func(v view) bool { return v.HP < 20 })
	ada.repeat("strike", "wolf", func(v view) bool { return strings.Contains(v.HUD, "Tell Maren") })
	ada.ask("About the wolves")
	ada.awaitItems(gold, 5)
	ada.awaitItems(wool, 8)

	g.step("Luanti's database has each reward once")
	ada.await("the save", func(view) bool { return ada.saved(wool) > 0 })
	g.killGame()
	for item, count := range map[string]int{pick: 1, sword: 1, apple: 1, bread: 3, gold: 5, wool: 8} {
		require.Equal(t, count, ada.saved(item), item)
	}
}

func TestTwoPlayers(t *testing.T) {
	const odd = "-Bo_2-"
	g := newGame(t)
	ada, bo := g.join("ada"), g.join(odd)

	g.step("each has a conversation of their own, at the same time")
	ada.talk()
	bo.talk()
	ada.awaitForm("Thornfield\\, ada.")
	bo.awaitForm("Thornfield\\, " + odd + ".")
	bo.press("Continue")
	ada.press("Continue")
	ada.press("The well looks")
	ada.press("Continue")

	g.step("one who leaves in a conversation comes back to it")
	bo.awaitForm("The well looks")
	bo.leave()
	bo = g.join(odd)
	bo.awaitForm("What will it be\\, " + odd)
	bo.press("The well looks")
	bo.awaitForm("So it is")
	bo.do("escape", "", 0)

	g.step("each digs for their own quest")
	bo.do("dig", "default:stone", 5)
	bo.awaitHUD("Tell Maren")
	ada.do("dig", "default:stone", 1)
	ada.awaitHUD("1/5")

	g.step("one who is paid while offline, with no room, is paid once through kills of both sides")
	bo.do("fill", sand, 0)
	bo.leave()
	bo.send("report", `{"quest":"stone"}`)
	bo.awaitStatus("stone", "completed")
	ada.do("dig", "default:stone", 4)
	ada.awaitHUD("Tell Maren")
	ada.ask("About the stone")
	ada.await("the conversation to end", func(view) bool {
		return !strings.Contains(g.run("inspect", "player.ada", "dialog"), "prompt")
	})
	g.orchestrator.kill()
	g.killGame()
	g.startGame()
	bo = g.join(odd)
	g.startOrchestrator()
	bo.awaitChat("Your inventory is full")
	bo.do("discard", sand, 3*99)
	bo.awaitItems(sword, 1)

	g.step("an option that has closed since the form was shown leaves the player able to go on")
	bo.ask("Is something baking")
	bo.do("dig", apple, 4)
	bo.awaitHUD("4/4")
	bo.talk()
	bo.awaitForm("Here are your apples")
	bo.do("discard", apple, 1)
	bo.awaitHUD("3/4")
	bo.press("Here are your apples")
	bo.press("Goodbye")

	g.step("the sheep goes with one at a time, and is free when that one leaves")
	ada.awaitZone()
	bo.ask("Your sheep")
	bo.awaitHUD("Clover's walk")
	ada.ask("Your sheep")
	ada.awaitChat("Clover's walk cannot be started")
	bo.await("the strays", func(v view) bool { return v.Near["stray"] > 0 })
	bo.leave()
	bo.awaitStatus("pasture", "failed")
	ada.await("the strays to go", func(v view) bool { return v.Near["stray"] == 0 })
	ada.ask("Your sheep")
	ada.awaitHUD("Clover's walk")

	g.step("Luanti's database has each reward once for each")
	g.killGame()
	for _, p := range []*player{ada, bo} {
		require.Equal(t, []int{1, 1, 5}, []int{p.saved(pick), p.saved(sword), p.saved("default:cobble")}, p.name)
	}
}
