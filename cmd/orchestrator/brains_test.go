//go:build unix

package main

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/gameserver"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// An arena is a simulated zone, whose brains run in a real orchestrator.
type arena struct {
	*gameserver.World
	t      *testing.T
	server *testServer
}

func newArena(t *testing.T, server *testServer, zone string, bodies ...gameserver.Body) arena {
	a := arena{gameserver.Start(zone, map[string]gameserver.Body{"bandit": {Brain: "bandit", MaxHP: 20, Damage: 1}}), t, server}
	t.Cleanup(func() {
		a.Close()
		assert.NoError(t, a.Err())
	})
	a.join()
	a.Add(bodies...)
	return a
}

func (a arena) join() {
	a.t.Helper()
	require.NoError(a.t, a.Connect(a.t.Context(), a.server.NATS))
}

func (a arena) until(what string, happened func() bool) {
	a.t.Helper()
	deadline := time.Now().Add(waitLimit)
	for tick := time.Tick(20 * time.Millisecond); !happened(); <-tick {
		require.NoError(a.t, a.Err())
		if time.Now().After(deadline) {
			a.t.Fatalf("never saw that %s\nbodies: %+v\nminds: %+v", what, a.Bodies(), a.minds())
		}
	}
}

func (a arena) untilDoing(id, do, target string) {
	a.t.Helper()
	a.until(id+" does "+do+" "+target, func() bool { i := a.Body(id).Intent; return i.Do == do && i.Target == target })
}

func (a arena) untilIn(id, state string) {
	a.t.Helper()
	a.until(id+" is in "+state, func() bool { return a.minds()[id].State == state })
}

func (a arena) untilNear(id string, place npcai.Vec, within float64) {
	a.t.Helper()
	a.until(id+" gets there", func() bool { return a.Body(id).Pos.Distance(place) <= within })
}

// untilWanders also shows that the zone has sensed the players, since nobody stirs
// with none near. An event sent sooner could overtake that.
func (a arena) untilWanders(id string) {
	a.t.Helper()
	spawn := a.Body(id).Pos
	a.until(id+" wanders", func() bool { return a.Body(id).Pos != spawn })
}

func (a arena) untilStrikes(id, target string) {
	a.t.Helper()
	a.untilDoing(id, "attack", target)
	blows := a.Body(id).Blows
	a.until(id+" strikes", func() bool { return a.Body(id).Blows > blows })
}

// minds lists the NPCs by id, less what depends on positions, which are not saved.
func (a arena) minds() map[string]npcai.Listed {
	a.t.Helper()
	p, err := gameserver.Dial(a.server.NATS)
	require.NoError(a.t, err)
	defer p.Close()
	var listing npcai.Listing
	require.NoError(a.t, p.Client.Query(a.t.Context(), a.Owner(), "npcs", &listing))
	minds := map[string]npcai.Listed{}
	for _, n := range listing.NPCs {
		n.Pos = npcai.Vec{}
		for i := range n.Threat {
			n.Threat[i].Effective = 0
		}
		minds[n.ID] = n
	}
	return minds
}

func xy(x, y float64) npcai.Vec { return npcai.Vec{X: x, Y: y} }

var brainScenes = map[string]func(t *testing.T, a arena){
	"wolf": func(t *testing.T, a arena) {
		// The watcher keeps them awake once their prey has gone.
		a.Add(gameserver.Body{ID: "p"}, gameserver.Body{ID: "watcher", Pos: xy(0, 3000)},
			gameserver.Body{ID: "friend", Brain: "wolf", Group: "pack", Pos: xy(650, 0), Speed: 900},
			gameserver.Body{ID: "near", Brain: "wolf", Group: "pack", Pos: xy(450, 0), Speed: 900},
			gameserver.Body{ID: "stranger", Brain: "wolf", Group: "other", Pos: xy(650, 50)})
		a.untilStrikes("near", "p")
		a.untilStrikes("friend", "p")
		assert.Equal(t, "IDLE", a.minds()["stranger"].State)
		a.Remove("p")
		a.untilNear("near", xy(450, 0), 25)
		a.untilIn("near", "IDLE")
	},
	"gnoll": func(t *testing.T, a arena) {
		a.Add(gameserver.Body{ID: "p", Pos: xy(5000, 0)}, gameserver.Body{ID: "g", Brain: "gnoll", Speed: 2000})
		a.until("it has spawned", func() bool { return a.minds()["g"].ID != "" })
		a.Shoot("p", "g", 50)
		a.until("it is healed at home", func() bool { g := a.Body("g"); return g.HP == g.MaxHP && g.Pos.Len() <= 25 })
		assert.Zero(t, a.Body("g").Blows)
	},
	"city_guard": func(t *testing.T, a arena) {
		a.Add(gameserver.Body{ID: "citizen", Pos: xy(50, 0)}, gameserver.Body{ID: "outlaw", Pos: xy(700, 0), Attitude: npcai.Hostile},
			gameserver.Body{ID: "g", Brain: "city_guard", Speed: 2000})
		a.untilStrikes("g", "outlaw")
		assert.Len(t, a.minds()["g"].Threat, 1)
	},
	"keep_guard": func(t *testing.T, a arena) {
		a.Add(gameserver.Body{ID: "covered", Pos: xy(100, 0), Faction: "red", Covered: true},
			gameserver.Body{ID: "exposed", Pos: xy(950, 0), Faction: "red", Level: 50},
			gameserver.Body{ID: "g", Brain: "keep_guard", Faction: "blue", Speed: 2000})
		a.untilStrikes("g", "exposed")
		assert.Len(t, a.minds()["g"].Threat, 1)
	},
	"shopkeeper": func(t *testing.T, a arena) {
		// The wolf's blows show that first thinks are over.
		a.Add(gameserver.Body{ID: "thief", Pos: xy(100, 0), Attitude: npcai.Hostile},
			gameserver.Body{ID: "s", Brain: "shopkeeper"}, gameserver.Body{ID: "w", Brain: "wolf"})
		a.until("the wolf has bitten thrice", func() bool { return a.Body("w").Blows >= 3 })
		assert.Equal(t, "IDLE", a.minds()["s"].State)
		a.Shoot("thief", "s", 1)
		a.untilStrikes("s", "thief")
	},
	"rabbit": func(_ *testing.T, a arena) {
		a.Add(gameserver.Body{ID: "p", Pos: xy(0, 100)}, gameserver.Body{ID: "r", Brain: "rabbit", Speed: 900})
		a.untilNear("r", xy(0, -300), 1)
	},
	"hound": func(_ *testing.T, a arena) {
		a.Add(gameserver.Body{ID: "p"}, gameserver.Body{ID: "foe", Pos: xy(200, 0), MaxHP: 20},
			gameserver.Body{ID: "h", Brain: "hound", Master: "p", Pos: xy(-300, 0), Damage: 10, Speed: 900})
		a.untilNear("h", xy(0, 0), 51)
		a.Shoot("foe", "p", 1)
		a.until("the foe is dead", func() bool { return !a.Body("foe").Alive() })
		a.untilDoing("h", "follow", "p")
		a.Remove("p")
		a.until("it is released", func() bool { return a.Body("h").ID == "" })
	},
	"utility_guard": func(_ *testing.T, a arena) {
		a.Add(gameserver.Body{ID: "p", Pos: xy(50, 0)}, gameserver.Body{ID: "g", Brain: "utility_guard"})
		a.untilWanders("g")
		a.Send("speech", events.Data{"speaker": "p", "text": "Here."})
		a.untilNear("g", xy(50, 0), 1.01)
		a.Shoot("p", "g", 70)
		a.untilIn("g", "evade")
		a.until("it keeps away", func() bool { return a.Body("g").Pos.Distance(xy(50, 0)) >= 7 })
	},
	"mira": func(_ *testing.T, a arena) {
		a.Add(gameserver.Body{ID: "p", Pos: xy(100, 0)}, gameserver.Body{ID: "m", Brain: "mira", Speed: 900})
		a.Shoot("p", "m", 10)
		a.untilStrikes("m", "p")
		a.Shoot("p", "m", 60)
		a.until("she flees", func() bool { return a.Body("m").Pos.X < -100 })
	},
	"escort_mira": func(t *testing.T, a arena) {
		a.Add(gameserver.Body{ID: "p"}, gameserver.Body{ID: "mira", Brain: "mira", Damage: 20, Speed: 2000})
		a.until("she has spawned", func() bool { return a.minds()["mira"].ID != "" })
		a.server.Send(events.Event{Owner: "player.p", Name: "quest.accept", Data: `{"quest":"escort_mira","params":{"zone":"escort_mira"}}`})
		a.until("bandits come", func() bool { return len(a.Bodies()) == 4 })
		a.untilNear("mira", xy(1200, 300), 1)
		a.until("the bandits are removed", func() bool { return len(a.Bodies()) == 2 })
		a.until("the quest is completed", func() bool {
			return slices.ContainsFunc(a.server.Commands(), func(c events.Command) bool {
				return c.Owner == "player.p" && c.Name == "quest.completed"
			})
		})
		assert.Equal(t, 2, a.Body("mira").Blows)
		assert.Empty(t, a.minds()["mira"].ClaimedBy)
	},
}

func TestSampleBrains(t *testing.T) {
	t.Parallel()
	server := newOrchestrator(t).Start()
	// The scenes mostly wait, so they all run at once, whatever -parallel allows.
	var scenes sync.WaitGroup
	for name, play := range brainScenes {
		scenes.Go(func() { t.Run(name, func(t *testing.T) { play(t, newArena(t, server, name)) }) })
	}
	scenes.Wait()
	assert.Empty(t, server.Stderr())
}

func TestKilledInMidFight(t *testing.T) {
	t.Parallel()
	const far = 3000
	route := []npcai.Vec{xy(0, far), xy(50, far), xy(1e5, far), xy(0, far+50)}
	a := newArena(t, newOrchestrator(t).Start(), "town",
		gameserver.Body{ID: "tank"}, gameserver.Body{ID: "archer", Pos: xy(-100, 0)},
		gameserver.Body{ID: "wolf", Brain: "wolf", Pos: xy(100, 0), MaxHP: 1e6},
		gameserver.Body{ID: "biter", Brain: "hound", Master: "archer", Damage: 1},
		gameserver.Body{ID: "sitter", Brain: "hound", Master: "archer", Pos: xy(-100, 0)},
		gameserver.Body{ID: "follower", Brain: "utility_guard", Pos: xy(-50, 0)},
		gameserver.Body{ID: "patrol", Brain: "city_guard", Pos: route[0], Path: route})
	a.untilWanders("follower")
	a.Shoot("tank", "wolf", 5000)
	a.Shoot("archer", "wolf", 1000)
	a.Send("pet.order", events.Data{"npc": "biter", "target": "wolf"})
	a.Send("pet.order", events.Data{"npc": "sitter", "stance": "passive", "walk": "stay"})
	a.Send("speech", events.Data{"speaker": "archer", "text": "With me."})
	a.untilStrikes("wolf", "tank")
	a.untilStrikes("biter", "wolf")
	a.untilIn("follower", "follow")
	a.until("the patrol is on its third leg", func() bool { return a.Body("patrol").Intent.To == route[2] })

	// With the game cut off first, what must come back is known exactly.
	a.Disconnect()
	a.server.Settle(0)
	before := a.minds()
	require.Len(t, before["wolf"].Threat, 3)
	a.server.Restart()
	require.Equal(t, before, a.minds())

	// Bodies forget their intents, so whatever they do next the brains have said again.
	for _, b := range a.Bodies() {
		a.Steer(b.ID, gameserver.Intent{})
	}
	a.Steer("archer", gameserver.Intent{Do: "move", To: xy(-400, 0)})
	a.join()
	a.untilStrikes("wolf", "tank")
	a.untilDoing("patrol", "move", "")
	assert.Equal(t, route[2], a.Body("patrol").Intent.To, "the patrol goes on from where it was")
	a.untilNear("follower", xy(-400, 0), 1.01)

	// An order outranks the threat list, and a passive pet that stays does nothing.
	a.Shoot("tank", "archer", 50)
	a.until("the pet resents it", func() bool { return len(a.minds()["biter"].Threat) == 2 })
	a.untilStrikes("biter", "wolf")
	after := a.minds()
	assert.Equal(t, "wolf", after["biter"].Target)
	assert.Equal(t, before["sitter"], after["sitter"])
	assert.Equal(t, "PASSIVE", after["sitter"].State)
	assert.Equal(t, xy(-100, 0), a.Body("sitter").Pos)
}
