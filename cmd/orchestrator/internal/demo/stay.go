package demo

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/gameserver"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

const (
	// A round is one outing of the town's players, in turns.
	turnLength = time.Second
	roundTurns = 24
)

// templates are the bodies that the sample's quests create.
var templates = map[string]gameserver.Body{"bandit": {Brain: "bandit", MaxHP: 20, Damage: 1}}

func xy(x, y float64) npcai.Vec { return npcai.Vec{X: x, Y: y} }

// townsfolk come back, healed, in the round after they fall or leave.
var townsfolk = []gameserver.Body{
	{ID: "ada", MaxHP: 500, Damage: 12, Reach: 40, Speed: 120},
	{ID: "outlaw", Pos: outlawCamp, Attitude: npcai.Hostile, MaxHP: 60, Speed: 60},
	{ID: "rex", Brain: "hound", Master: "ada", Pos: xy(-40, 0), Damage: 4, Speed: 200},
	{ID: "tom", Brain: "utility_guard", Pos: xy(0, -100), Speed: 100},
	{ID: "hop", Brain: "rabbit", Pos: xy(150, 250), MaxHP: 5, Speed: 150},
	{ID: "grey", Brain: "wolf", Group: "pack", Pos: xy(650, 0), MaxHP: 120, Damage: 3, Speed: 150},
	{ID: "fang", Brain: "wolf", Group: "pack", Pos: xy(750, 200), MaxHP: 70, Damage: 3, Speed: 150},
	{ID: "robin", Brain: "archer", Pos: xy(-500, 300), Damage: 20},
	{ID: "olaf", Brain: "shopkeeper", Pos: xy(-200, -200)},
	{ID: "mira", Brain: "mira", Pos: xy(-100, 150), Damage: 20, Speed: 100},
	{
		ID: "watch", Brain: "city_guard", Pos: xy(300, -500), Damage: 5, Speed: 80,
		Path: []npcai.Vec{xy(300, -500), xy(600, -500), xy(600, -700), xy(300, -700)},
	},
}

var outlawCamp, archersPost = xy(-800, 450), xy(-515, 305)

// underWay leaves some players part-way through their stories. Nothing moves them on but
// the person at the inspector.
func underWay() []step {
	const elder = `{"npc":"elder"}`
	bo, cy, dee, eli := player{"player.bo"}, player{"player.cy"}, player{"player.dee"}, player{"player.eli"}
	return []step{
		narrate("Bo is four wolves into the hunt, and wonders why his boar did not count."),
		bo.send(events.TreeStart, `{"tree":"wolf_hunt"}`, "bo-start"),
		bo.send("talk", elder, "bo-meet"),
		bo.send("kill", `{"creature":"wolf"}`, "bo-1", "bo-2", "bo-3", "bo-4"),
		bo.send("kill", `{"creature":"boar"}`, "bo-boar"),
		bo.expectAt("hunt"),

		narrate("Cy is in the rat cellar, Dee in the tutorial, and Eli at the merchant's with gold to spend."),
		cy.send("quest.accept", `{"quest":"rat_cellar"}`, "cy-cellar"),
		cy.send("quest.accept", `{"quest":"daily_bounty"}`, "cy-bounty"),
		cy.send("kill", `{"creature":"rat","amount":3}`, "cy-rats"),
		cy.send("search", `{"crate":"north"}`, "cy-crate"),
		cy.expectAt("rats"),
		dee.send(events.TreeStart, `{"tree":"tutorial"}`, "dee-start"),
		dee.send("dialogClosed", `{}`, "dee-read"),
		dee.expectAt("play"),
		eli.send(events.StateSet, `{"gold":150}`, "eli-gold"),
		eli.send("dialog.start", `{"dialog":"merchant"}`, "eli-shop"),
		eli.expectAt("greeting"),
	}
}

// stay keeps the town busy until ctx ends, or the server does. It does not stop for the
// world's faults, since anyone at the inspector may send the zone an event that is refused.
func (s *session) stay(ctx context.Context) error {
	s.say("\n== The town stays open ==")
	if err := s.play(ctx, underWay()); err != nil {
		return err
	}
	s.world.Add(townsfolk...)
	s.say("\nThe inspector is at %s", s.web)
	s.say("Other commands reach this world with --nats %s. Ctrl-C ends it and deletes its folder.", s.game.ConnectedUrl())
	for n := 0; ; n++ {
		playTurn(s.world, n%roundTurns)
		pause, cancel := context.WithTimeout(ctx, turnLength)
		status, err := s.server.Wait(pause)
		cancel()
		switch {
		case ctx.Err() != nil, err == nil && status == 0: // Ctrl-C may reach the server first
			return nil
		case err == nil:
			return fmt.Errorf("the server ended with status %d: %s", status, strings.TrimSpace(s.server.Stderr()))
		case !errors.Is(err, context.DeadlineExceeded):
			return err
		}
	}
}

// playTurn plays the players' parts for one turn. The NPCs answer as their brains see fit.
func playTurn(w *gameserver.World, turn int) {
	steer := func(id string, i gameserver.Intent) {
		if w.Body(id).Alive() {
			w.Steer(id, i)
		}
	}
	switch {
	case turn == 0:
		for _, b := range townsfolk {
			if !w.Body(b.ID).Alive() {
				w.Add(b)
			}
		}
		steer("outlaw", gameserver.Intent{Do: "move", To: archersPost})
		steer("ada", gameserver.Intent{Do: "move", To: xy(100, 150)})
	case turn >= 4 && turn < 18:
		for _, wolf := range []string{"fang", "grey"} {
			if w.Body(wolf).Alive() {
				steer("ada", gameserver.Intent{Do: "attack", Target: wolf})
			}
		}
	case turn == 18:
		steer("outlaw", gameserver.Intent{Do: "move", To: outlawCamp})
		steer("ada", gameserver.Intent{Do: "move"})
	case turn == roundTurns-1:
		for _, b := range townsfolk {
			if !w.Body(b.ID).Alive() {
				w.Remove(b.ID)
			}
		}
	}
}
