//go:build unix

package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/gameserver"
)

func TestKilledInMidBossFight(t *testing.T) {
	t.Parallel()
	wight := gameserver.Body{Brain: "barrow_wight", Speed: 2000}
	a := arena{gameserver.Start("barrow", map[string]gameserver.Body{"barrow_wight": wight}), t, newOrchestrator(t).Start()}
	t.Cleanup(a.Close)
	a.join()
	party := []string{"tank", "healer", "rogue", "archer", "mage"}
	for _, id := range party {
		a.Add(gameserver.Body{ID: id, Pos: xy(50, 0)})
	}
	a.Add(gameserver.Body{ID: "king", Brain: "barrow_king", MaxHP: 1000})
	for _, id := range party {
		a.Shoot(id, "king", 10)
	}
	a.untilIn("king", "duel")
	a.Shoot("tank", "king", 300)
	a.untilIn("king", "wights")
	// The game stays connected, so the kill may come before or after the wights have spawned.
	a.server.Restart()
	a.join()

	a.until("two wights fight the tank", func() bool {
		fighting := 0
		for _, n := range a.minds() {
			if n.Brain == "barrow_wight" && n.Target == "tank" {
				fighting++
			}
		}
		return fighting == 2
	})
	king := a.minds()["king"]
	require.Equal(t, "wights", king.State)
	assert.Len(t, king.Threat, len(party))
	a.untilStrikes("king", "tank")

	a.Shoot("rogue", "king", 400)
	a.untilIn("king", "collapse")
	a.Shoot("mage", "king", 1000)
	a.until("the wights are removed", func() bool { return len(a.Bodies()) == len(party)+1 })
	created := map[string]bool{}
	for _, c := range a.server.Commands() {
		if c.Name == "npc.create" {
			created[c.ID] = true
		}
	}
	assert.Len(t, created, 2, "the wights were summoned once")
	assert.NoError(t, a.Err())
}
