package host_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/persist"
)

// keepOlderStore copies the store as it is now, and returns a function that puts that back
// and starts with the loss accepted.
func (r *rig) keepOlderStore() (putBack func()) {
	r.settle()
	r.stop()
	older := r.copyData()
	r.start()
	return func() {
		r.settle()
		r.stop()
		r.cfg.Data, r.cfg.AcceptLoss = older, true
		r.start().settle()
		r.stop()
		r.cfg.AcceptLoss = false
		r.start()
	}
}

func (r *rig) rewardKeys() (keys []string) {
	for _, c := range r.sent(events.RewardGrant) {
		keys = append(keys, c.Key)
	}
	return keys
}

func TestAnOlderStoreDoesNotPayAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.save("empty")
	putBack := r.keepOlderStore()
	r.hunt("player.1")
	r.hunt("player.erased")
	putBack()

	r.hunt("player.1")
	r.hunt("player.2")
	require.Len(t, r.sent("tree.finished"), 4)
	require.Len(t, r.rewardKeys(), 3, "only player.2 is paid")

	require.NoError(t, r.host.Erase(t.Context(), "player.erased"))
	r.hunt("player.erased")
	require.Len(t, r.rewardKeys(), 4, "an erased owner begins anew")

	r.load("empty")
	r.hunt("player.1")
	keys := r.rewardKeys()
	require.Len(t, keys, 5, "after a load, it is for the game to drop a repeated key")
	assert.Equal(t, keys[0], keys[4])
}

func TestPaidKeysGoWhenTheirCommandsDo(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	putBack := r.keepOlderStore()
	r.hunt("player.1")
	putBack()
	kept := func() int {
		r.stop()
		defer r.start()
		store, err := persist.Open(r.cfg.Data, persist.Options{})
		require.NoError(t, err)
		defer store.Close()
		keys, err := store.Scan("~paid", "~paie", 10)
		require.NoError(t, err)
		return len(keys)
	}
	require.NotZero(t, kept())

	commands := r.stream(world.CommandStream())
	require.NoError(t, commands.Purge(t.Context(), jetstream.WithPurgeKeep(2)), "all but a watermark and world.loss_accepted")
	// Each look restarts the host, and so its wait for the next trim.
	require.Eventually(t, func() bool { return kept() == 0 }, patience, 2500*time.Millisecond)
}

func TestAnOlderStoreSettlesPendingRewards(t *testing.T) {
	t.Parallel()
	const first, second = "player.1/errand/first/1", "player.1/errand/second/1"
	answer := func(r *rig, key string, ok bool) {
		offers := slices.DeleteFunc(r.sent(events.RewardGrant), func(c events.Command) bool { return c.Key != key })
		r.send("player.1", events.Reply, fmt.Sprintf(`{"to":%q,"ok":%t}`, offers[len(offers)-1].ID, ok))
	}
	earn := func(r *rig) { r.send("player.1", "quest.accept", `{"quest":"errand"}`) }
	claim := func(r *rig) { r.send("player.1", "quest.claim", "") }
	takeBoth := func(r *rig) { answer(r, first, true); answer(r, second, true) }
	refuseFirst := func(r *rig) { answer(r, first, false); answer(r, second, true) }
	trimEvents := func(r *rig) {
		r.settle()
		require.NoError(r, r.stream(world.EventStream()).Purge(r.Context(), jetstream.WithPurgeKeep(1)))
	}
	claimAndTake := func(r *rig) { claim(r); answer(r, first, true) }
	// A store counts as older only if a command has gone out since.
	sendOther := func(r *rig) { r.send("player.2", "quest.accept", `{"quest":"none"}`) }
	type steps = []func(*rig)
	for name, c := range map[string]struct {
		kept, lost, redone steps
		offers             []string
	}{
		"earned and taken":   {nil, steps{earn, takeBoth}, steps{earn}, []string{first, second}},
		"earned and refused": {nil, steps{earn, refuseFirst}, steps{earn, claimAndTake}, []string{first, second, first}},
		"earned, and refused after the loss": {
			nil, steps{earn}, steps{func(r *rig) { answer(r, first, false) }, earn, takeBoth}, []string{first, second, first},
		},
		"open, then taken":         {steps{earn}, steps{takeBoth, sendOther}, nil, []string{first, second}},
		"open, then refused":       {steps{earn}, steps{refuseFirst, sendOther}, steps{claimAndTake}, []string{first, second, first}},
		"open, and its reply gone": {steps{earn}, steps{takeBoth, sendOther, trimEvents}, nil, []string{first, second}},
		"open, and not yet answered": {
			steps{earn}, steps{sendOther}, steps{takeBoth}, []string{first, second},
		},
		"refused, open again, then taken": {steps{earn, refuseFirst, claim}, steps{
			func(r *rig) { answer(r, first, true) }, sendOther,
		}, steps{claim}, []string{first, second, first}},
		"refused before the copy": {
			steps{earn, refuseFirst}, steps{sendOther, trimEvents},
			steps{claimAndTake}, []string{first, second, first},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.cfg.Definitions = []nodes.Definition{quest.New("errand",
				quest.Reward("first", events.Data{"gold": 1}).Pending(), quest.Reward("second", events.Data{"gold": 2}).Pending())}
			play := func(steps steps) {
				for _, step := range steps {
					step(r)
				}
			}
			r.start()
			play(c.kept)
			putBack := r.keepOlderStore()
			play(c.lost)
			putBack()
			play(c.redone)
			assert.Equal(t, c.offers, r.rewardKeys())
			assert.NotContains(t, r.ask(world.QuerySubject("player.1", "journal")), `"pending"`)
			assert.Contains(t, r.ask(world.QuerySubject("player.1", "journal")), `"errand"`)
			assert.Empty(t, r.sent(events.RequestCancelled))
		})
	}
}

// The store knows of these rewards, and has let the player earn them anew on purpose.
func TestALossWithholdsNoRewardFromBeforeALoadOrAnErasure(t *testing.T) {
	t.Parallel()
	for name, forget := range map[string]func(*rig){
		"load":  func(r *rig) { r.load("empty") },
		"erase": func(r *rig) { require.NoError(r, r.host.Erase(r.Context(), "player.1")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.cfg.Definitions = []nodes.Definition{quest.New("errand", quest.Reward("pay", events.Data{"gold": 1}).Pending())}
			r.start().save("empty")
			r.send("player.1", "quest.accept", `{"quest":"errand"}`)
			r.send("player.1", events.Reply, fmt.Sprintf(`{"to":%q,"ok":true}`, r.sent(events.RewardGrant)[0].ID))
			r.settle()
			forget(r)
			putBack := r.keepOlderStore()
			r.send("player.2", "quest.accept", `{"quest":"none"}`)
			putBack()

			r.send("player.1", "quest.accept", `{"quest":"errand"}`)
			assert.Len(t, r.rewardKeys(), 2)
		})
	}
}

// The store's outbox is dropped, since its successor has published it. One that began empty has not.
func TestAnOlderStoreSendsTheRewardsThatNobodyDid(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cfg.Streams.MaxCommandBytes = 1
	r.start().hunt("player.1")
	require.Eventually(t, func() bool { return r.host.Status(t.Context()).Outbox == 2 }, patience, 2*time.Millisecond)
	r.stop()
	older := r.cfg.Data
	r.cfg.Data, r.cfg.Streams.MaxCommandBytes = t.TempDir(), 0
	require.NoError(t, r.js.DeleteStream(t.Context(), world.EventStream()))
	r.start().hunt("player.2")
	r.settle()
	r.stop()

	r.cfg.Data, r.cfg.AcceptLoss = older, true
	assert.Equal(t, []string{"player.2/wolf_hunt/pay/1", "player.1/wolf_hunt/pay/1"}, r.start().rewardKeys())
}
