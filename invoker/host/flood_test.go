package host_test

import (
	"flag"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/npcai"
)

var floodFlag = flag.Int("flood", 100_000, "how many queries to send at once")

func TestEveryQueryOfAFloodIsAnswered(t *testing.T) {
	r := newRig(t).start()
	asker, err := natsbus.Connect(r.cfg.NATS)
	require.NoError(t, err)
	defer asker.Close()
	var served, shed atomic.Int64
	answers, err := asker.Subscribe(asker.NewInbox(), func(msg *nats.Msg) {
		if code := gjson.GetBytes(msg.Data, "error.code").Str; code == "" {
			served.Add(1)
		} else if assert.Equal(t, "unavailable", code) {
			shed.Add(1)
		}
	})
	require.NoError(t, err)
	require.NoError(t, answers.SetPendingLimits(-1, -1))
	for i := range *floodFlag {
		owner := events.Owner("player." + strconv.Itoa(i))
		require.NoError(t, asker.PublishRequest(world.QuerySubject(owner, "state"), answers.Subject, nil))
	}

	assert.True(t, gjson.Get(r.ask(world.AdminSubject("status")), "ready").Bool())
	r.hunt("player.1")
	r.settle()
	assert.Equal(t, 1, r.count(events.RewardGrant))

	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.EqualValues(t, *floodFlag, served.Load()+shed.Load())
	}, patience, 10*time.Millisecond)
	assert.Positive(t, served.Load())
	assert.Contains(t, r.ask(world.QuerySubject("player.1", "state")), "wolf_hunt")
	t.Logf("served %d and shed %d", served.Load(), shed.Load())
}

func TestSenseForEmptyZonesDoesNotCrowdOutOneWithNPCs(t *testing.T) {
	r := newZoneRig(t)
	for i := range *floodFlag {
		require.NoError(t, r.conn.Publish(world.SenseSubject("empty"+strconv.Itoa(i%12_000)), []byte(`{"full":true}`)))
	}
	r.lead(1)

	// A zone whose first NPC comes after the flood must be served too.
	const late events.Owner = "zone.late"
	intents, err := r.conn.SubscribeSync(world.IntentSubject(late.ID()))
	require.NoError(t, err)
	r.send(late, npcai.Spawned, `{"npc":"s2","brain":"test_shadow","pos":[0,0,0]}`)
	assert.Equal(t, "zone.resync", r.commands(1)[0].Name)
	require.NoError(t, r.conn.Publish(world.SenseSubject(late.ID()), []byte(`{"full":true,"entities":[{"id":"p1","kind":"player","pos":[9,0,0]}]}`)))
	msg, err := intents.NextMsg(patience)
	require.NoError(t, err)
	assert.Contains(t, string(msg.Data), `"do":"move","to":[9,0,0]`)
}
