package world_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/persist/record"
)

// A store is a partition's saved keys.
type store map[string][]byte

func (s store) Get(key string) ([]byte, error) { return s[key], nil }

func (s store) Scan(from, to string, limit int) (found []record.Change, _ error) {
	for key, value := range s {
		if key >= from && key < to {
			found = append(found, record.Change{Key: key, Value: value})
		}
	}
	slices.SortFunc(found, func(a, b record.Change) int { return strings.Compare(a.Key, b.Key) })
	return found[:min(limit, len(found))], nil
}

// A cluster is a world in three partitions, whose messages and broadcasts wait until the test
// lets them go.
type cluster struct {
	t        *testing.T
	invokers [3]*world.World
	stores   [3]store
	sent     []events.Command
}

func newCluster(t *testing.T, more ...nodes.Definition) *cluster {
	r := &cluster{t: t}
	for i := range r.invokers {
		r.stores[i] = store{}
		inv, err := world.NewPartition(append(definitions.All(), more...), record.Partition{Index: i, Count: len(r.invokers)}, invoker.Config{
			Now: time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC), Epoch: uint64(i + 1),
			Source: r.stores[i],
			Trace: func(tr invoker.Trace) {
				if tr.Kind == invoker.TraceFault || tr.Kind == invoker.TraceRejected {
					t.Errorf("%s: %v", tr.Owner, tr.Err)
				}
			},
		})
		require.NoError(t, err)
		r.invokers[i] = inv
	}
	return r.pass(0).settle()
}

func (r *cluster) holder(o events.Owner) *world.World {
	return r.invokers[record.PartitionOf(o, len(r.invokers))]
}

// pass moves time on, and commits. It delivers nothing.
func (r *cluster) pass(d time.Duration) *cluster {
	for i, inv := range r.invokers {
		require.NoError(r.t, inv.Update(d))
		batch := inv.Flush()
		r.sent = append(r.sent, batch.Commands...)
		for _, c := range batch.Changes {
			if r.stores[i][c.Key] = c.Value; c.Delete {
				delete(r.stores[i], c.Key)
			}
		}
	}
	return r
}

func (r *cluster) send(o events.Owner, name string, data events.Data) *cluster {
	body, err := data.Body()
	require.NoError(r.t, err)
	require.NoError(r.t, r.holder(o).HandleEvent(events.Event{Owner: o, Name: name, Data: body}))
	return r.pass(0)
}

// hop delivers the messages that are waiting, but no answer to them, and reports whether there were any.
func (r *cluster) hop() (moved bool) {
	for sender, s := range r.stores {
		saved, _ := s.Scan(record.MessagePrefix, record.End(record.MessagePrefix), math.MaxInt)
		if len(saved) == 0 {
			continue
		}
		moved = true
		messageBatch, err := record.DecodeMessageBatch(record.EncodeMessageBatch("g", sender, saved))
		require.NoError(r.t, err)
		for _, inv := range r.invokers {
			require.NoError(r.t, inv.HandleMessageBatch(messageBatch, inv.Now().Add(time.Microsecond)))
		}
	}
	r.pass(0)
	return moved
}

func (r *cluster) settle() *cluster {
	for hops := 0; r.hop(); hops++ {
		require.Less(r.t, hops, 40)
	}
	return r
}

// expect takes the commands so far, and checks those about rewards and the course of quests.
func (r *cluster) expect(want ...string) {
	r.t.Helper()
	var got []string
	for _, c := range r.sent {
		if c.Name == events.RewardGrant || strings.HasPrefix(c.Name, "quest.") && c.Name != "quest.progress" {
			got = append(got, strings.TrimSpace(fmt.Sprint(c.Owner, " ", c.Name, " ", c.Data.Get("reason").Text())))
		}
	}
	r.sent = nil
	require.ElementsMatch(r.t, want, got)
}

func (r *cluster) query(o events.Owner, what string) events.Value {
	answer, err := r.holder(o).Query(o, what)
	require.NoError(r.t, err)
	return events.Body(answer).Value()
}

func named(quest string) events.Data { return events.Data{"quest": quest} }

func TestOgreRaidPaysOnceWhenSharesAreLate(t *testing.T) {
	r := newCluster(t)
	for party, players := range map[events.Owner][]string{"party.a": {"1", "2", "quitter"}, "party.b": {"2", "3"}} {
		r.send(party, "quest.accept", named("ogre_raid"))
		for _, id := range players {
			r.send(party, "party.join", events.Data{"player": id})
		}
		r.send(party, "party.leave", events.Data{"player": "quitter"}).send(party, "kill", events.Data{"creature": "ogre"})
		r.send(party, "party.leave", events.Data{"player": "1"})
		r.expect(string(party)+" quest.accepted", string(party)+" quest.completed")
	}
	r.pass(time.Hour).settle().expect("player.1 reward.grant", "player.2 reward.grant", "player.3 reward.grant")

	require.NoError(t, r.holder("player.2").Erase("player.2"))
	r.pass(0).settle()
	require.Equal(t, `["3"]`, r.query("party.b", "party").Get("members").String())
	for _, s := range r.stores {
		require.NotContains(t, s, record.OwnerKey("player.2"))
	}
}

var (
	dragon  = quest.Goal{Name: "dragon", Host: events.MainWorld, Target: 10, By: "damage"}
	siege   = quest.New("siege", dragon.Collect("wounds")).For("world").Within(time.Hour)
	defence = quest.New("defence", dragon.Contribute("fight", "hit"), quest.Reward("pay", events.Data{"item": "scale"}))
)

func TestGoalPaysThoseWhoseContributionsCameInTime(t *testing.T) {
	r := newCluster(t, siege, defence)
	hit := func(player events.Owner, damage int) { r.send(player, "hit", events.Data{"damage": damage}) }
	for _, player := range []events.Owner{"player.1", "player.2", "player.3", "player.4"} {
		r.send(player, "quest.accept", named("defence")).expect(string(player) + " quest.accepted")
	}
	r.send(events.MainWorld, "quest.accept", named("siege"))
	hit("player.1", 3)
	hit("player.1", 3) // before its credit
	hit("player.2", 4)
	r.pass(2 * time.Second)
	hit("player.3", 5) // after the end, and before the news of it
	r.settle().expect("world.main quest.accepted", "world.main quest.completed",
		"player.1 reward.grant", "player.1 quest.completed", "player.2 reward.grant", "player.2 quest.completed")
}

func TestGoalThatIsMissedFailsOnlyThoseItCounted(t *testing.T) {
	r := newCluster(t, siege, defence.Auto())
	r.send(events.MainWorld, "quest.accept", named("siege")).send("player.1", "hit", events.Data{"damage": 1}).hop()
	r.send("player.2", "hit", events.Data{"damage": 5}).pass(time.Hour+time.Minute).send(events.MainWorld, "quest.accept", named("siege"))
	r.pass(time.Minute).send("player.3", "hit", events.Data{"damage": 10})
	r.settle().expect("world.main quest.accepted", "player.1 quest.accepted", "player.2 quest.accepted",
		"world.main quest.failed timeout", "player.1 quest.failed goal_failed", "player.2 quest.failed goal_failed",
		"world.main quest.accepted", "player.3 quest.accepted", "world.main quest.completed", "player.3 reward.grant", "player.3 quest.completed")
}

func withMira(t *testing.T) *cluster {
	return newCluster(t).send(npctest.Town, npcai.Spawned, events.Data{"npc": "mira", "brain": "mira", "pos": npcai.Vec{}})
}

func (r *cluster) accept(player events.Owner) *cluster {
	return r.send(player, "quest.accept", named("escort_mira"))
}

func (r *cluster) miraIsWith() string {
	listing, err := events.As[npcai.Listing](r.query(npctest.Town, "npcs"))
	require.NoError(r.t, err)
	require.Len(r.t, listing.NPCs, 1)
	return listing.NPCs[0].ClaimedBy
}

func (r *cluster) walk(waypoints int) *cluster {
	for range waypoints {
		r.settle().pass(time.Second).send(npctest.Town, npcai.Arrived, events.Data{"npc": "mira"}).pass(time.Second)
	}
	return r.settle()
}

func TestEscortIsPlayedThroughWhenNewsIsLate(t *testing.T) {
	r := withMira(t).accept("player.1")
	r.expect()
	r.hop()
	r.accept("player.2").settle().expect("player.1 quest.accepted", "player.2 quest.refused busy")
	bandits := 0
	for _, c := range slices.Clone(r.walk(3).sent) {
		if c.Name == "npc.create" {
			bandits++
			r.send(npctest.Town, npcai.Died, events.Data{"entity": c.Data.Get("npc")})
		}
	}
	require.Equal(t, 2, bandits)
	r.walk(3).expect("player.1 quest.completed")
	require.Empty(t, r.miraIsWith())
}

func TestEscortThatEndsBeforeItsClaimIsAnsweredFreesMira(t *testing.T) {
	endings := map[string]func(*cluster){
		"abandoned": func(r *cluster) { r.send("player.1", "quest.abandon", named("escort_mira")) },
		"offline":   func(r *cluster) { r.send("player.1", events.Offline, nil) },
		"timeout":   func(r *cluster) { r.pass(10 * time.Minute) },
	}
	for reason, end := range endings {
		for hops := range 2 {
			t.Run(fmt.Sprint(reason, hops), func(t *testing.T) {
				r := withMira(t).accept("player.1")
				for range hops {
					r.hop()
				}
				end(r)
				r.settle().expect("player.1 quest.accepted", "player.1 quest.failed "+reason)
				require.Empty(t, r.miraIsWith())
				r.accept("player.2").settle().expect("player.2 quest.accepted")
			})
		}
	}
}

func TestEscortTakenAgainIgnoresTheNewsOfTheLast(t *testing.T) {
	r := withMira(t).accept("player.1").settle()
	r.send(npctest.Town, npcai.MoveFailed, events.Data{"npc": "mira"})
	r.send("player.1", "quest.abandon", named("escort_mira")).accept("player.1").accept("player.1").settle()
	r.expect("player.1 quest.accepted", "player.1 quest.failed abandoned", "player.1 quest.refused active", "player.1 quest.accepted")
	require.Equal(t, "player.1", r.miraIsWith())
}

func TestEscortFailsIfMiraDiesBeforeTheGrantArrives(t *testing.T) {
	r := withMira(t).accept("player.1")
	r.hop()
	r.send(npctest.Town, npcai.Died, events.Data{"entity": "mira"}).settle()
	r.expect("player.1 quest.accepted", "player.1 quest.failed npc_died")
}
