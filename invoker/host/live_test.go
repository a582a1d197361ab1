package host_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

const glade events.Owner = "zone.glade"

// A shadow is a brain that walks to the nearest player, and remembers nothing.
type shadow struct{}

func (shadow) Define(r nodes.Registry) {
	npcai.Register(r, npcai.Brain{Name: "test_shadow", Style: "shadow", NewMind: func() npcai.Mind { return &shadow{} }})
}

func (shadow) Think(n *npcai.NPC) time.Duration {
	if near := n.Near(1000, npcai.Players); len(near) > 0 {
		n.SetBody(npcai.Move(near[0].Pos, 1))
	}
	return 10 * time.Millisecond
}

func (shadow) Handle(*npcai.NPC, npcai.Event) {}
func (shadow) State() string                  { return "" }

// A zoneRig has one shadow in the glade, and hears its intents.
type zoneRig struct {
	*rig
	intents *nats.Subscription
}

func newZoneRig(t *testing.T) zoneRig {
	r := newRig(t)
	r.cfg.Definitions = append(r.cfg.Definitions, shadow{})
	intents, err := r.conn.SubscribeSync(world.IntentSubject(glade.ID()))
	require.NoError(t, err)
	r.start().send(glade, npcai.Spawned, `{"npc":"s1","brain":"test_shadow","pos":[0,0,0]}`)
	r.settle()
	return zoneRig{r, intents}
}

func (r zoneRig) sense(message string) {
	require.NoError(r, r.conn.Publish(world.SenseSubject(glade.ID()), []byte(message)))
}

func (r zoneRig) next() events.Body {
	msg, err := r.intents.NextMsg(patience)
	require.NoError(r, err)
	return events.Body(msg.Data)
}

// lead shows a player in a whole picture, and waits for the shadow to follow.
func (r zoneRig) lead(x int) {
	r.sense(fmt.Sprintf(`{"full":true,"entities":[{"id":"p1","kind":"player","pos":[%d,0,0]}]}`, x))
	require.Contains(r, r.next(), fmt.Sprintf(`"do":"move","to":[%d,0,0]`, x))
}

func TestAWorldAtPeaceWritesNothing(t *testing.T) {
	t.Parallel()
	r := newZoneRig(t)
	disk := func() map[string]string {
		r.ask(world.QuerySubject(glade, "npcs")) // answered once all before it is durable
		paths, err := filepath.Glob(filepath.Join(r.cfg.Data, "*"))
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		files := map[string]string{}
		for _, path := range paths {
			info, err := os.Stat(path)
			require.NoError(t, err)
			files[path] = fmt.Sprint(info.Size(), info.ModTime())
		}
		return files
	}
	r.lead(1)
	before := disk()
	for x := 2; x < 50; x++ {
		r.lead(x)
	}
	assert.Equal(t, before, disk())
	assert.EqualValues(t, 1, r.stream(world.EventStream()).CachedInfo().State.LastSeq)
}

func TestAZoneAsksForAPictureAfterARestart(t *testing.T) {
	t.Parallel()
	r := newZoneRig(t)
	r.stop()
	r.start()
	assert.Equal(t, []string{"zone.resync"}, names(r.commands(1)))
	r.sense(`{"full":true}`)
	assert.JSONEq(t, `{"seq":1,"intents":[{"npc":"s1","do":"stop"}]}`, string(r.next()))
	r.lead(7)
}

func TestBadInputToAZoneIsRejected(t *testing.T) {
	t.Parallel()
	r := newZoneRig(t)
	bad := [][3]string{
		{npcai.Spawned, `{"npc":"s2","brain":"nope","pos":[0,0,0]}`, `unknown brain "nope"`},
		{npcai.Spawned, `{"npc":"s2","brain":"test_shadow","pos":[1e300,0,0]}`, "is beyond"},
		{npcai.Provoked, `{"npc":"s9","source":"p1","amount":1}`, `unknown npc "s9"`},
		{"brain.push", `{"npc":"s1","brain":"test_shadow","seconds":1e300}`, `"seconds" is 1e+300`},
	}
	for _, e := range bad {
		r.send(glade, e[0], e[1])
	}
	for i, c := range r.commands(len(bad)) {
		assert.Equal(t, events.EventRejected, c.Name)
		assert.Contains(t, c.Data.Get("reason").Text(), bad[i][2])
	}
	for message, reason := range map[string]string{
		"":                  "not a JSON object",
		"{\xff":             "invalid character",
		`{"entities":"p1"}`: `field "entities" cannot be string`,
		`{"entities":[{"id":"p1","pos":[0,-1e300,0]}]}`: "is beyond",
	} {
		r.sense(message)
		assert.Contains(t, r.next().Get("rejected").Text(), reason)
	}
	r.lead(1)
}

func TestQuestsGoOnDuringAFloodOfSense(t *testing.T) {
	r := newZoneRig(t)
	require.NoError(t, r.intents.Unsubscribe())
	flooder, err := natsbus.Connect(r.cfg.NATS)
	require.NoError(t, err)
	defer flooder.Close()

	// Each message is far quicker to send than to read, and every other one is bad.
	crowd := `{"entities":[` + strings.Repeat(`{"id":"p1","kind":"player","pos":[1,2,3]},`, 500)
	messages := []string{crowd + `{"id":"p1"}]}`, crowd + `{"id":""}]}`}
	burst := func() {
		for i := range 100 {
			assert.NoError(t, flooder.Publish(world.SenseSubject(glade.ID()), []byte(messages[i%2])))
		}
		assert.NoError(t, flooder.FlushTimeout(patience))
	}
	for range 10 { // more than may wait
		burst()
	}
	ctx, stop := context.WithTimeout(t.Context(), 2*patience)
	var flood sync.WaitGroup
	defer flood.Wait()
	defer stop()
	flood.Go(func() {
		for ctx.Err() == nil {
			burst()
		}
	})

	const players = 5
	for i := range players {
		r.hunt(events.Owner(fmt.Sprint("player.", i)))
	}
	require.Eventually(t, func() bool { return r.count("reward.grant") == players }, patience, 20*time.Millisecond)
	assert.Contains(t, r.ask(world.QuerySubject(glade, "npcs")), `"id":"s1"`)
	assert.NoError(t, ctx.Err(), "the flood outlasted the quests")
}
