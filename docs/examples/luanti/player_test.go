package main

import (
	"cmp"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A view is what the player sees, as the mod in testdata/puppet reports it.
type view struct {
	Bag             map[string]float64 // Luanti writes 1 as 1.0.
	HUD, Form, Chat string
	HP              float64
	// Near has the distance to the nearest entity of each model.
	Near map[string]float64
}

// A player is a real client, for which the puppet acts.
type player struct {
	t      *testing.T
	game   *game
	name   string
	client *process
}

func (g *game) join(name string) *player {
	p := &player{t: g.t, game: g, name: name}
	g.online = append(g.online, p)
	p.connect()
	return p
}

// connect starts the client, and waits for Maren's body, which is made once the village's map is loaded.
func (p *player) connect() {
	p.t.Helper()
	start := func() { p.client = p.game.start("client", "VILLAGE_PLAYER="+p.name) }
	start()
	p.await("Maren", func(v view) bool {
		// Luanti frees a name some steps after its player has left, and tells no mod when.
		if strings.Contains(p.client.output(), "Another client is connected with this name") {
			p.client.kill()
			start()
		}
		return v.Near["elder"] > 0
	})
}

func (p *player) leave() {
	p.t.Helper()
	p.do("leave", "", 0)
	p.await("the server to drop them", func(v view) bool { return v.Bag == nil })
	p.client.kill()
	p.game.online = slices.DeleteFunc(p.game.online, func(other *player) bool { return other == p })
}

// send sends an event for the player, as an operator would.
func (p *player) send(event, data string) { p.game.run("send", "player."+p.name, event, data) }

// logged returns the orchestrator's entry for a quest in the player's log.
func (p *player) logged(quest string) string {
	return p.game.run("inspect", "player."+p.name, "quest.log", fmt.Sprintf(`{"quest":%q}`, quest))
}

func (p *player) awaitStatus(quest, status string) {
	p.t.Helper()
	p.await(quest+" to be "+status, func(view) bool { return strings.Contains(p.logged(quest), `"`+status+`"`) })
}

// saved counts an item in the player's inventory as Luanti has it on disk.
func (p *player) saved(item string) (count int) {
	output, err := exec.Command("sqlite3", "-cmd", ".timeout 10000", filepath.Join(p.game.data, "world/players.sqlite"),
		"SELECT item FROM player_inventory_items WHERE player = '"+p.name+"'").CombinedOutput()
	require.NoError(p.t, err, "%s", output)
	for stack := range strings.Lines(string(output)) {
		name, n := "", 1
		_, _ = fmt.Sscan(stack, &name, &n) // A single item has no count, and an empty slot no name.
		if name == item {
			count += n
		}
	}
	return count
}

// do has the player act, and returns what they saw just before. One who is offline sees nothing.
func (p *player) do(verb, what string, count int) view {
	p.t.Helper()
	next := p.game.nextTurn()
	next.answer <- action{p.name, verb, what, count}
	return next.views[p.name]
}

func (p *player) look() view { return p.do("", "", 0) }

func (p *player) await(what string, seen func(view) bool) {
	p.t.Helper()
	for began := time.Now(); ; {
		v := p.look()
		if seen(v) {
			return
		}
		require.Less(p.t, time.Since(began), patience, "waiting for %s, %s sees %+v", what, p.name, v)
	}
}

// repeat has the player act until they see something. It is for what NPCs may thwart, as a wolf does
// that walks out of range, or cannot be hurt on its way home.
func (p *player) repeat(verb, what string, seen func(view) bool) {
	p.t.Helper()
	p.await(fmt.Sprintf("%s %s to work", verb, what), func(v view) bool {
		if seen(v) {
			return true
		}
		p.do(verb, what, 0)
		return false
	})
}

func (p *player) awaitHUD(text string) {
	p.t.Helper()
	p.await(text, func(v view) bool { return strings.Contains(v.HUD, text) })
}

func (p *player) awaitForm(text string) {
	p.t.Helper()
	p.await(text, func(v view) bool { return strings.Contains(v.Form, text) })
}

func (p *player) awaitChat(text string) {
	p.t.Helper()
	p.await(text, func(v view) bool { return strings.Contains(v.Chat, text) })
}

func (p *player) awaitItems(item string, count int) {
	p.t.Helper()
	p.await(item, func(v view) bool { return v.Bag[item] == float64(count) })
}

// awaitZone waits until a wolf roams, which shows that the zone has its NPCs.
func (p *player) awaitZone() {
	p.t.Helper()
	var first float64
	p.await("a wolf to move", func(v view) bool {
		first = cmp.Or(first, v.Near["wolf"])
		return math.Abs(v.Near["wolf"]-first) > 0.3
	})
}

func (p *player) talk() { p.do("talk", "elder", 0) }

func (p *player) press(label string) {
	p.t.Helper()
	p.awaitForm(";" + label)
	p.do("press", label, 0)
}

// ask has a whole conversation with Maren.
func (p *player) ask(option string) {
	p.t.Helper()
	p.talk()
	p.press(option)
	p.press("Continue")
}
