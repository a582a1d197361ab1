package definitions_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/tree"
)

// A road is the game's side of an escort.
type road struct {
	*npctest.Zone
	// body is Mira's standing intent, and to where it leads.
	body string
	to   npcai.Vec
	// bandits are the bodies asked for and not yet asked to be removed.
	bandits map[string]bool
	told    []string
}

func newRoad(t testing.TB) *road {
	// The twin registers its content at every step, so it gets only the escort's.
	content := slices.DeleteFunc(definitions.All(), func(d nodes.Definition) bool {
		q, isQuest := d.(quest.Def)
		_, isBrain := d.(tree.Def)
		return !isBrain && (!isQuest || q.Name() != "escort_mira")
	})
	r := &road{Zone: npctest.New(t, content), bandits: map[string]bool{}}
	r.Spawn("mira", "mira", npcai.Vec{})
	return r
}

// look takes in what the game has been sent.
func (r *road) look() *road {
	for _, i := range r.Intents() {
		if i.NPC == "mira" {
			r.body = i.Do
			r.to, _ = events.As[npcai.Vec](i.Fields.Get("to"))
		}
	}
	for _, c := range r.Commands() {
		switch id := c.Data.Get("npc").Text(); c.Name {
		case "npc.create":
			r.bandits[id] = true
			r.Sense(id, events.Data{"pos": c.Data.Get("pos")})
		case "npc.remove":
			delete(r.bandits, id)
		case "zone.resync":
		default:
			r.told = append(r.told, fmt.Sprint(c.Owner, " ", c.Name, " ", c.Data.Get("reason").Text()))
		}
	}
	return r
}

func (r *road) news() (told []string) {
	told, r.told = r.look().told, nil
	return told
}

func (r *road) ambushers() []string        { return slices.Sorted(maps.Keys(r.look().bandits)) }
func (r *road) accept(player events.Owner) { r.SendTo(player, "quest.accept", named("escort_mira")) }
func (r *road) kill(id string)             { r.Send("died", events.Data{"entity": id}) }

func (r *road) strike(by string) {
	r.Send("attacked", events.Data{"target": "mira", "attacker": by, "damage": 5})
}

func (r *road) walk(waypoints int) {
	for range waypoints {
		r.Arrive("mira", r.look().to)
	}
	r.look()
}

func TestEscortCarriesOnFromTheAmbushAfterARestart(t *testing.T) {
	r := newRoad(t)
	r.accept("player.1")
	r.walk(3)
	bandits := r.ambushers()
	require.Len(t, bandits, 2)
	r.strike(bandits[0])
	r.strike(bandits[1])
	r.kill(bandits[0])
	assert.Equal(t, "attack", r.look().body)

	r.body = ""
	r.Crash()
	r.Advance(time.Second)
	assert.Equal(t, "attack", r.look().body)
	assert.Equal(t, bandits[1], r.NPC("mira").Target)
	assert.Equal(t, bandits, r.ambushers())
	r.kill(bandits[1])
	assert.Equal(t, npcai.Vec{X: 800, Y: 200}, r.look().to)

	r.walk(3)
	assert.Equal(t, []string{"player.1 quest.accepted ", "player.1 quest.completed "}, r.news())
	assert.Empty(t, r.bandits)
	assert.Empty(t, r.NPC("mira").ClaimedBy)
}

func TestMiraFleesWhenHurtAndThenWalksOn(t *testing.T) {
	r := newRoad(t)
	r.accept("player.1")
	r.Sense("wolf", events.Data{"pos": npcai.Vec{Y: 900}})
	r.Sense("mira", events.Data{"health": 0.3})
	r.strike("wolf")
	assert.Equal(t, npcai.Vec{Y: -300}, r.look().to)
	r.walk(1)
	assert.Equal(t, npcai.Vec{X: 200}, r.to, "the end of her flight is no waypoint")
}

func TestEveryEndingOfTheEscortFreesMira(t *testing.T) {
	endings := map[string]func(*road){
		"abandoned": func(r *road) { r.SendTo("player.1", "quest.abandon", named("escort_mira")) },
		"died":      func(r *road) { r.SendTo("player.1", "died") },
		"offline":   func(r *road) { r.SendTo("player.1", "offline") },
		"timeout":   func(r *road) { r.Advance(10 * time.Minute) },
	}
	for reason, end := range endings {
		for _, waypoints := range []int{1, 3} {
			t.Run(fmt.Sprint(reason, waypoints), func(t *testing.T) {
				r := newRoad(t)
				r.accept("player.1")
				r.walk(waypoints)
				if reason == "timeout" {
					r.Crash() // drops the twin, for which ten minutes are long
				}
				end(r)
				assert.Equal(t, []string{"player.1 quest.accepted ", "player.1 quest.failed " + reason}, r.news())
				assert.True(t, r.body == "stop" || waypoints == 3, "the move is cancelled")
				assert.Empty(t, r.bandits)
				r.accept("player.2")
				assert.Equal(t, []string{"player.2 quest.accepted "}, r.news())
				assert.Equal(t, npcai.Vec{X: 200}, r.to)
			})
		}
	}
}

func TestEscortFailsWithWhatBefellMira(t *testing.T) {
	for event, reason := range map[string]string{"died": "npc_died", "npc.despawn": "npc_removed", "reset": "zone_reset", "move.failed": "npc_stuck"} {
		r := newRoad(t)
		r.accept("player.1")
		r.Send(event, events.Data{"entity": "mira", "npc": "mira"})
		assert.Equal(t, []string{"player.1 quest.accepted ", "player.1 quest.failed " + reason}, r.news())
		assert.Empty(t, r.NPC("mira").ClaimedBy)
	}
}

func TestEscortIsRefusedWithoutMira(t *testing.T) {
	r := newRoad(t)
	for _, zone := range []string{"elsewhere", "not a zone"} {
		r.SendTo("player.2", "quest.accept", named("escort_mira"), events.Data{"params": events.Data{"zone": zone}})
		assert.Equal(t, []string{"player.2 quest.refused busy"}, r.news())
	}
	r.accept("player.1")
	r.accept("player.2")
	assert.Equal(t, []string{"player.1 quest.accepted ", "player.2 quest.refused busy"}, r.news())
	assert.Equal(t, "player.1", r.NPC("mira").ClaimedBy)
	assert.Equal(t, "move", r.body)
}

func TestEachAmbushHasItsOwnBodiesAndEndsIfTheyAreDespawned(t *testing.T) {
	r := newRoad(t)
	r.accept("player.1")
	r.walk(3)
	first := r.ambushers()
	r.SendTo("player.1", "died")
	r.accept("player.1")
	r.walk(3)
	for _, id := range r.ambushers() {
		assert.NotContains(t, first, id)
		r.Send("npc.despawn", events.Data{"npc": id})
	}
	assert.Equal(t, npcai.Vec{X: 800, Y: 200}, r.look().to)
}

// rapidTB lets a property fail through a kit that takes a testing.TB.
type rapidTB struct {
	testing.TB
	property *rapid.T
}

func (t rapidTB) Fatal(args ...any)                 { t.property.Fatal(args...) }
func (t rapidTB) Fatalf(format string, args ...any) { t.property.Fatalf(format, args...) }

func TestMiraIsClaimedExactlyWhileAnEscortIsActive(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "10", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			require.NoError(t, f.Value.Set(value))
		}
	}
	players := []events.Owner{"player.1", "player.2"}
	rapid.Check(t, func(rt *rapid.T) {
		r := newRoad(rapidTB{t, rt})
		for range 40 {
			player := rapid.SampledFrom(players).Draw(rt, "player")
			foes := r.ambushers()
			switch move := rapid.IntRange(0, 15).Draw(rt, "move"); {
			case move < 2:
				r.accept(player)
			case move < 7 && r.body == "move":
				r.body = ""
				r.walk(1)
			case move < 9 && len(foes) > 0:
				r.strike(rapid.SampledFrom(foes).Draw(rt, "foe"))
			case move < 11 && len(foes) > 0:
				r.kill(rapid.SampledFrom(foes).Draw(rt, "foe"))
			case move == 11:
				r.Sense("mira", events.Data{"health": rapid.SampledFrom([]float64{0.2, 1}).Draw(rt, "health")})
			case move == 12:
				r.SendTo(player, rapid.SampledFrom([]string{"died", "offline", "quest.abandon"}).Draw(rt, "end"), named("escort_mira"))
			case move == 13:
				r.Send(rapid.SampledFrom([]string{"died", "npc.despawn"}).Draw(rt, "fate"), events.Data{"entity": "mira", "npc": "mira"})
				r.Spawn("mira", "mira", npcai.Vec{})
			default:
				r.Advance(300 * time.Millisecond)
			}
			var escorts string
			for _, p := range players {
				var j quest.Journal
				if r.Query(p, "journal", &j); len(j.Quests) > 0 && j.Quests[0].Status == quest.Active {
					escorts += string(p)
				}
			}
			require.Equal(rt, escorts, r.NPC("mira").ClaimedBy)
			if escorts == "" {
				require.Empty(rt, r.ambushers())
			}
		}
	})
}
