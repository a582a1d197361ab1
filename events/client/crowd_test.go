package client_test

import (
	"context"
	"flag"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
)

var crowd = flag.Int("crowd", 200, "players that follow at once on one shard")

func limited(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// capConsumers sets the command stream's own limit, in place of the server's 1,000.
func (w *world) capConsumers(limit int) {
	cfg := w.stream().CachedInfo().Config
	cfg.MaxConsumers = limit
	must(w.admin.UpdateStream(w.ctx, cfg))
}

func TestACrowdFollowsAtOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		shards, players, consumers int
	}{
		"on one shard, under a cap of half the crowd": {shards: 1, players: *crowd, consumers: *crowd / 2},
		"on four shards, under a cap that they reach": {shards: 4, players: 80, consumers: 12},
	} {
		t.Run(name, func(t *testing.T) {
			w, db := newWorld(t), newGameDB()
			w.capConsumers(c.consumers)
			// A position that names a message takes a consumer to check, besides the one to catch up.
			w.earn(ann, 1, 1)
			w.stored(ann, 1)
			from := must(w.Latest(w.ctx))
			for n := range c.players {
				w.earn(player(n), 1, 1)
			}
			w.stored(player(c.players-1), 1)

			refused := &lineCounter{text: "maximum consumers"}
			var shards []*client.Follower
			for range c.shards {
				shard := *w
				shard.Client = must(client.New(w.dial("game"), client.Config{Logger: refused.logger()}))
				shards = append(shards, shard.shard(db.apply))
			}
			failures := make(chan error, c.players)
			var logins sync.WaitGroup
			for n := range c.players {
				logins.Go(func() {
					if err := shards[n%c.shards].Follow(w.ctx, player(n), from); err != nil {
						failures <- err
					}
				})
			}
			logins.Wait()
			if failed := len(failures); failed > 0 {
				t.Fatalf("%d failed, as with: %v", failed, <-failures)
			}
			for n := range c.players {
				paid, _ := db.read(player(n))
				require.Equal(t, []int64{1}, paid, player(n))
			}
			assert.Equal(t, c.shards > 1, refused.Load() > 0, "whether the cap was reached")
			w.earn(player(0), 2, 2)
			db.requirePaid(t, player(0), 2)
		})
	}
}

func TestFollowNamesACapThatLeavesNoRoom(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	from := must(w.Latest(w.ctx))
	w.earn(ann, 1, 1)
	w.stored(ann, 1)
	w.Client = must(client.New(w.conn, client.Config{Patience: 2 * time.Second, Logger: discard}))
	shard := w.shard(newGameDB().apply)
	must(w.stream().CreateConsumer(w.ctx, jetstream.ConsumerConfig{Durable: "bank"}))
	w.capConsumers(1)

	err := shard.Follow(w.ctx, ann, from)
	require.ErrorIs(t, err, jetstream.ErrMaximumConsumersLimit)
	assert.ErrorContains(t, err, "max_consumers")
	assert.NoError(t, w.ctx.Err(), "it gave up of its own accord")
}

func TestReadingKeepsToASmallPullLimit(t *testing.T) {
	t.Parallel()
	ctx := limited(t)
	conn := bareNATS(t, &server.Options{JetStream: true, StoreDir: t.TempDir(), JetStreamLimits: server.JSLimitOpts{MaxRequestBatch: 2}})
	js := must(jetstream.New(conn))
	must(js.CreateStream(ctx, jetstream.StreamConfig{Name: "GAME_COMMANDS", Subjects: []string{"game.command.>"}}))
	pay := func(first, last int64) {
		for n := first; n <= last; n++ {
			body := must(events.Data{"owner": ann, "name": events.RewardGrant, "data": events.Data{"n": n}}.Body())
			must(js.Publish(ctx, events.DefaultWorld.CommandSubject(ann, events.RewardGrant), []byte(body)))
		}
	}
	w := &world{t: t, ctx: ctx, Client: must(client.New(conn, client.Config{Logger: discard}))}
	from, followed, consumed := must(w.Latest(ctx)), newGameDB(), newGameDB()
	pay(1, 5)
	require.NoError(t, w.shard(followed.apply).Follow(ctx, ann, from))
	defer w.consume(consumed.take)()
	pay(6, 10)
	followed.requirePaid(t, ann, 10)
	consumed.requirePaid(t, ann, 10)
}
