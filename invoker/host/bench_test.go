package host_test

import (
	"encoding/json"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

// flood sends each event to every player before the next, so that no player's
// events fall in one commit.
func (r *rig) flood(players int, story ...events.Event) {
	for _, e := range story {
		for p := range players {
			_, err := r.js.PublishAsync(world.EventSubject(events.Owner("player."+strconv.Itoa(p)), e.Name), []byte(e.Data),
				jetstream.WithStallWait(patience))
			require.NoError(r, err)
		}
	}
	<-r.js.PublishAsyncComplete()
}

// BenchmarkDrain has a host and a stateless relay each drain the same backlog of
// 100,000 wolf hunts from the same server, and reports the ratio of their rates.
func BenchmarkDrain(b *testing.B) {
	const players = 100_000
	story := wolfHunt()
	var durable, relayed time.Duration
	for b.Loop() {
		r := newRig(b).start()
		r.stop()
		r.flood(players, story...)

		relayed += r.relay(players*len(story), players)
		began := time.Now()
		r.start().settle()
		durable += time.Since(began)
		require.Equal(b, players, r.count("reward.grant"))
		r.stop()
	}
	total := float64(b.N * players * len(story))
	b.ReportMetric(total/durable.Seconds(), "events/s")
	b.ReportMetric(total/relayed.Seconds(), "relay-events/s")
	b.ReportMetric(relayed.Seconds()/durable.Seconds(), "x-relay")
}

// relay decodes every event, and answers each of the last ones with the commands
// that end a hunt, on a stream of its own.
func (r *rig) relay(total, last int) time.Duration {
	const elsewhere events.World = "relay"
	_, err := r.js.CreateStream(r.Context(), jetstream.StreamConfig{Name: "RELAY", Subjects: []string{"relay.>"}})
	require.NoError(r, err)
	defer func() { require.NoError(r, r.js.DeleteStream(r.Context(), "RELAY")) }()

	began := time.Now()
	consumer, err := r.stream(world.EventStream()).OrderedConsumer(r.Context(), jetstream.OrderedConsumerConfig{})
	require.NoError(r, err)
	messages, err := consumer.Messages(jetstream.PullMaxBytes(4 << 20))
	require.NoError(r, err)
	defer messages.Stop()
	for i := range total {
		msg, err := messages.Next()
		if err == nil {
			var data map[string]any
			err = json.Unmarshal(msg.Data(), &data)
		}
		if err != nil {
			r.Fatal(err)
		}
		if i < total-last {
			continue
		}
		owner, _ := events.ParseSubject(msg.Subject())
		for _, cmd := range []events.Command{
			{Name: "reward.grant", Key: string(owner) + "/wolf_hunt/pay/1", Data: `{"gold":100}`},
			{Name: "tree.finished", Data: `{"result":"success","tree":"wolf_hunt"}`},
		} {
			cmd.ID, cmd.Owner, cmd.Tree, cmd.At = strconv.Itoa(i), owner, "wolf_hunt", time.Now()
			body, err := json.Marshal(cmd)
			if err == nil {
				_, err = r.js.PublishAsync(elsewhere.CommandSubject(owner, cmd.Name), body, jetstream.WithStallWait(patience))
			}
			if err != nil {
				r.Fatal(err)
			}
		}
	}
	<-r.js.PublishAsyncComplete()
	return time.Since(began)
}
