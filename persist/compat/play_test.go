package compat_test

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// owed is the key of each reward that a fixture's players have yet to earn.
var owed = []string{
	"player.busy/cellar/pay/1",
	"player.dead/cellar/pay/1",
	"player.runner/errand/pay/2",
	"player.online/patrol/pay/1",
	"player.offline/vigil/pay/1",
	"player.sleeper/nap/pay/1",
	"player.guest/festival/pay/1",
	"player.bard/lost_tale/pay/1",
	"player.buyer/purchase/pay/1",
	"player.talker/smith/coin/1",
	"player.knight/defence/pay/1",
	"player.a/raid/pay/0",
	"player.b/raid/pay/0",
}

// playOn finishes all that a fixture has under way. The commands after the first so many must
// then pay each owed reward and each of more exactly once, and nothing else.
func (r *testHost) playOn(a answers, skip int, more ...string) {
	r.start(lostTale)
	r.send("player.busy", "kill", `{"creature":"rat","amount":2}`)
	r.send("player.busy", "search", `{"crate":76561198000000000}`) // as floats, this and its first are one
	for _, o := range []events.Owner{"player.done", "player.dead"} {
		r.accept(o, "cellar")
		r.send(o, "kill", `{"creature":"rat","amount":5}`)
		r.send(o, "search", `{"crate":"a"}`)
		r.send(o, "search", `{"crate":"b"}`)
	}
	r.accept("player.runner", "errand")
	r.send("player.runner", "run", "")
	r.send("player.online", "round", "")
	r.send("player.offline", "online", "")
	r.send("player.bard", "listen", "")
	r.send("player.buyer", "reply", events.Body(`{"ok":true,"to":"`+a.Request+`"}`))
	r.choose("player.talker", "gift") // it has been used
	r.choose("player.talker", "tip")
	r.send("party.early", "ogre", "")
	r.send("player.knight", "hit", `{"damage":40}`)
	require.NoError(r, r.client.Broadcast(r.Context(), events.Event{Name: "festival.opened"}))
	r.confirmPendingReward()
	r.repeatDaily(a, skip)
	r.wakeNPCs()

	want := slices.Concat(owed, more)
	paid := func() (keys []string) {
		for _, c := range r.commands()[skip:] {
			if c.Name == events.RewardGrant && c.Owner != "player.owed" && c.Owner != "player.daily" {
				keys = append(keys, c.Key)
			}
		}
		return keys
	}
	assert.Eventually(r, func() bool { return len(paid()) >= len(want) }, patience/2, 100*time.Millisecond)
	r.start(lostTale) // a restart repeats nothing
	assert.ElementsMatch(r, want, paid())
	assert.Empty(r, r.commands(events.EventRejected))

	for _, c := range r.commands(events.RewardGrant) {
		if c.Owner == "player.buyer" {
			assert.Equal(r, r.decode([]byte(`{"from":76561198000000001,"to":9223372036854775807,
				"sheet":{"Guild":-9223372036854775807,"Titles":["Zoë"],"Scores":{"aim":0.1}}}`)), r.decode([]byte(c.Data)))
		}
	}
}

func (r *testHost) confirmPendingReward() {
	pending := func() []quest.PendingReward {
		r.settle()
		var journal quest.Journal
		require.NoError(r, json.Unmarshal([]byte(r.query("player.owed", "journal")), &journal))
		return journal.Pending
	}
	r.send("player.owed", "quest.claim", "")
	held := pending()
	require.Len(r, held, 1)
	assert.Equal(r, "player.owed/parcel/pay/1", held[0].Key)
	r.send("player.owed", "reply", events.Body(`{"ok":true,"to":"`+held[0].Offer+`"}`))
	assert.Empty(r, pending())
}

// repeatDaily does the daily twice more. It pays once if the fixture's period is over, and not at all within it.
func (r *testHost) repeatDaily(a answers, skip int) {
	isDaily := func(c events.Command) bool { return c.Owner == "player.daily" && c.Name == events.RewardGrant }
	key := a.Published[slices.IndexFunc(a.Published, isDaily)].Key
	var periodEnd int64
	require.NoError(r, json.Unmarshal([]byte(key[strings.LastIndex(key, "/")+1:]), &periodEnd))

	began := time.Now()
	for range 2 {
		r.accept("player.daily", "daily")
		r.send("player.daily", "chore", "")
	}
	r.settle()
	keys := map[string]bool{key: true}
	for _, c := range r.commands()[skip:] {
		if isDaily(c) {
			assert.False(r, keys[c.Key], "%s was paid twice", c.Key)
			keys[c.Key] = true
		}
	}
	if began.Unix() > periodEnd {
		assert.Greater(r, len(keys), 1, "a new period pays")
	} else if began.After(a.At) && time.Now().Unix() < periodEnd {
		assert.Len(r, keys, 1, "the period has been paid")
	}
}

// wakeNPCs requires each brain to go on from where it was.
func (r *testHost) wakeNPCs() {
	intents, err := r.conn.SubscribeSync("game.intent.town")
	require.NoError(r, err)
	r.send("zone.town", "npc.event", `{"npc":"doorman","name":"knock"}`)
	r.settle()
	r.sense(`"2 [76561198000000002 76561198000000003]"`, `"state":"Alert`)
	for missing := []string{"wolf attack p1", "squire attack p1", "guard follow p1"}; len(missing) > 0; {
		msg, err := intents.NextMsg(patience / 4)
		require.NoError(r, err, "waiting for %q", missing)
		var batch struct {
			Intents []struct{ NPC, Do, Target string }
		}
		require.NoError(r, json.Unmarshal(msg.Data, &batch))
		for _, i := range batch.Intents {
			missing = slices.DeleteFunc(missing, func(want string) bool { return want == i.NPC+" "+i.Do+" "+i.Target })
		}
	}
}
