package main

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var withLuanti = flag.Bool("luanti", false, "play on a real Luanti server, with a real client connected")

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
	if !*withLuanti {
		t.Skip("needs -luanti")
	}
	g := newGame(t)

	g.step("text stays text in a form")
	g.awaitHUD("Maren has work")
	g.talk()
	g.awaitItems(pick, 1)
	g.run("send", "player.ada", "state.set", `{"name":"]button[0,0;1,1;x;\u001b(c@red)"}`)
	g.press("Continue")
	g.await("the escaped name", func(v view) bool { return strings.Contains(v.Form, `\]button\[0\,0\;1\,1\;x\;(c@red)?]`) })
	g.press("The well looks")
	g.press("Continue")

	g.step("digging counts once through a kill of the orchestrator")
	g.do("dig", "default:stone", 2)
	g.awaitHUD("2/5")
	g.orchestrator.kill()
	g.do("dig", "default:stone", 1)
	g.awaitItems("default:cobble", 3)

	g.step("and through a kill of the game, which has that event in its outbox")
	g.await("the save", func(view) bool { return g.saved("default:cobble") == 3 })
	g.killGame()
	g.startOrchestrator()
	g.startGame()
	g.awaitHUD("3/5")
	g.do("dig", "default:stone", 1)
	g.awaitHUD("4/5")
	g.do("dig", "default:stone", 1)
	g.awaitHUD("Tell Maren")

	g.step("a reward that was given but not saved is given again")
	g.do("hang_at", sword, 1)
	g.talk()
	g.press("About the stone")
	g.killHungGame()
	require.Zero(t, g.saved(sword))
	g.startGame()
	g.awaitItems(sword, 1)
	g.awaitHUD("Stone for the well (done)")
	g.press("Continue")

	g.step("items come back if the hand-in is cancelled while the game is down")
	g.ask("Is something baking")
	g.do("dig", apple, 5)
	g.awaitHUD("4/4")
	g.do("hang_at", apple, 1)
	g.talk()
	g.press("Here are your apples")
	g.killHungGame()
	g.run("send", "player.ada", "quest.abandon", `{"quest":"pie"}`)
	g.startGame()
	g.press("Continue")
	g.await("the quest to end", func(v view) bool { return !strings.Contains(v.HUD, "Apple pie") })
	g.awaitItems(apple, 5)

	g.step("items that were taken but not saved are taken again")
	g.ask("Is something baking")
	g.awaitHUD("4/4")
	g.do("fill", sand, 0)
	g.do("hang_at", apple, 1)
	g.talk()
	g.press("Here are your apples")
	g.killHungGame()
	require.Equal(t, 5, g.saved(apple))
	require.Contains(t, g.run("inspect", "player.ada", "quest.log", `{"quest":"pie"}`), `"active"`, "the reply must wait for the save")
	g.startGame()
	g.awaitHUD("Apple pie (done)")

	g.step("a reward waits for room in the inventory, and a conversation for its answer, through a kill")
	require.Zero(t, g.look().Bag[bread])
	g.killGame()
	g.startGame()
	g.do("discard", sand, 3*99)
	g.awaitItems(bread, 3)
	g.press("Continue")

	g.step("the sheep walks, and the strays come for her, through a kill of the orchestrator")
	g.awaitZone()
	g.ask("Your sheep")
	g.orchestrator.kill()
	g.startOrchestrator()
	g.await("strays to come up the road", func(v view) bool { return v.Near["stray"] > 0 && v.Near["stray"] < 22 })
	g.do("strike", "stray", 0)
	g.do("strike", "stray", 0)

	g.step("wolves attack, and count when they are killed")
	g.ask("What was that howling")
	g.do("approach", "wolf", 0)
	g.await("a bite", func(v view) bool { return v.HP < 20 })
	for range 3 {
		g.do("strike", "wolf", 0)
	}
	g.awaitHUD("Tell Maren")
	g.ask("About the wolves")
	g.awaitItems(gold, 5)
	g.awaitItems(wool, 8)

	g.step("Luanti's database has each reward once")
	g.await("the save", func(view) bool { return g.saved(wool) > 0 })
	g.killGame()
	for item, count := range map[string]int{pick: 1, sword: 1, apple: 1, bread: 3, gold: 5, wool: 8} {
		require.Equal(t, count, g.saved(item), item)
	}
}
