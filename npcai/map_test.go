package npcai_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

// crowdedInn has NPCs 10 apart in rows of 100, every third of them a cook, and the player p1 at -5, -5.
func crowdedInn(tb testing.TB, npcs int) *invoker.Invoker {
	inv, err := invoker.New([]nodes.Definition{greeter{"doorman"}, greeter{"cook"}}, invoker.Config{Now: time.Unix(1e9, 0)})
	require.NoError(tb, err)
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(npcs) {
		spawn := fmt.Sprintf(`{"npc":"n%05d","brain":%q,"pos":[%d,%d,0]}`, i, []string{"cook", "doorman", "doorman"}[i%3], i%100*10, i/100*10)
		require.NoError(tb, inv.HandleEvent(events.Event{Owner: "zone.inn", Name: "npc.spawn", Data: events.Body(spawn)}))
	}
	sense := `{"entities":[{"id":"p1","kind":"player","pos":[-5,-5,0]},{"id":"door","kind":"door","pos":[-90,0,0]}]}`
	require.NoError(tb, inv.HandleLive(invoker.LiveMessage{Owner: "zone.inn", Data: []byte(sense)}, time.Unix(1e9, 0)))
	return inv
}

func askInn[A any](t *testing.T, inv *invoker.Invoker, query, args string) (answer A) {
	text, err := inv.QueryWith("zone.inn", query, events.Body(args))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &answer))
	return answer
}

func TestPagesReachEveryNPCOnceAndInOrder(t *testing.T) {
	inv := crowdedInn(t, 1000)
	for filter, want := range map[string]int{``: 1000, `"brain":"cook",`: 334, `"find":"099",`: 11, `"brain":"nobody",`: 0} {
		var ids []string
		for after := ""; ; after = ids[len(ids)-1] {
			page := askInn[npcai.Listing](t, inv, npcai.PageQuery, fmt.Sprintf(`{%s"after":%q,"limit":30}`, filter, after))
			for _, n := range page.NPCs {
				ids = append(ids, n.ID)
			}
			if require.Equal(t, want-len(ids), page.Unlisted, filter); page.Unlisted == 0 {
				break
			}
		}
		require.True(t, slices.IsSorted(ids))
		require.Len(t, slices.Compact(ids), want)
	}
}

func TestAMapNamesAFewAndCountsACrowd(t *testing.T) {
	inv := crowdedInn(t, 1000)
	player := npcai.Mark{ID: "p1", Pos: npcai.Vec{X: -5, Y: -5}, Player: true}
	for _, args := range []string{"", `{"area":[-1e300,-1e300,1e300,1e300]}`} {
		whole, counted := askInn[npcai.Map](t, inv, npcai.MapQuery, args), 0
		require.Equal(t, npcai.Area{-5, -5, 990, 90}, whole.Bounds)
		require.Equal(t, []npcai.Mark{player}, whole.Marks)
		for _, c := range whole.Crowds {
			counted += c.Count
		}
		require.Equal(t, 1000, counted)
	}

	corner := askInn[npcai.Map](t, inv, npcai.MapQuery, `{"area":[-100,-100,10,0]}`)
	require.Empty(t, corner.Crowds)
	require.Equal(t, []npcai.Mark{{ID: "n00000", State: "greeted "}, {ID: "n00001", State: "greeted ", Pos: npcai.Vec{X: 10}}, player}, corner.Marks)
}

func TestTheMapAndThePagesRefuseBadArguments(t *testing.T) {
	inv := crowdedInn(t, 1)
	for query, all := range map[string][]events.Body{
		npcai.MapQuery:  {`{"area":[]}`, `{"area":[0,0,1]}`, `{"area":[1,0,0,1]}`, `{"area":"all"}`, `{"zoom":1}`},
		npcai.PageQuery: {`{"limit":-1}`, `{"limit":101}`, `{"after":1}`, `{"page":2}`},
	} {
		for _, args := range all {
			_, err := inv.QueryWith("zone.inn", query, args)
			var refusal *invoker.QueryError
			require.ErrorAs(t, err, &refusal, args)
			require.Equal(t, "bad_arguments", refusal.Code)
		}
	}
}

func TestAZonesStatusCountsByBrainAndWaitsAfterARestart(t *testing.T) {
	game := []nodes.Definition{greeter{"doorman"}, greeter{"cook"}}
	z := npctest.New(t, game)
	z.Player("p1", npcai.Vec{X: 50})
	for _, spawn := range [][2]string{{"a", "cook"}, {"b", "cook"}, {"c", "doorman"}, {"b", "doorman"}} {
		z.Spawn(spawn[0], spawn[1], npcai.Vec{})
	}
	z.Send("npc.despawn", events.Data{"npc": "a"})
	var status npcai.ZoneStatus
	z.Query(npctest.Town, npcai.StatusQuery, &status)
	require.Equal(t, npcai.ZoneStatus{NPCs: 2, Players: 1, Brains: map[string]int{"doorman": 2}}, status)

	saved, err := crowdedInn(t, 3).Snapshot()
	require.NoError(t, err)
	inv, err := invoker.New(game, invoker.Config{Now: time.Unix(1e9, 0)})
	require.NoError(t, err)
	require.NoError(t, inv.Restore(saved))
	want := npcai.ZoneStatus{Waiting: true, NPCs: 3, Brains: map[string]int{"cook": 1, "doorman": 2}}
	require.Equal(t, want, askInn[npcai.ZoneStatus](t, inv, npcai.StatusQuery, ""))
	require.NoError(t, inv.HandleLive(invoker.LiveMessage{Owner: "zone.inn", Data: []byte(`{"full":true}`)}, time.Unix(1e9, 0)))
	require.False(t, askInn[npcai.ZoneStatus](t, inv, npcai.StatusQuery, "").Waiting)
}

// BenchmarkZoneQueries measures for how long each query holds up a zone of 50,000 NPCs.
func BenchmarkZoneQueries(b *testing.B) {
	inv := crowdedInn(b, 50_000)
	for _, query := range []string{npcai.StatusQuery, npcai.PageQuery, npcai.MapQuery, "npcs"} {
		b.Run(query, func(b *testing.B) {
			for b.Loop() {
				_, err := inv.Query("zone.inn", query)
				require.NoError(b, err)
			}
		})
	}
}
