package client_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
)

func TestPlayerMovesWhileARewardIsOnItsWay(t *testing.T) {
	t.Parallel()
	for _, lands := range []bool{false, true} {
		t.Run(fmt.Sprint("the old shard's write lands: ", lands), func(t *testing.T) {
			w, bank, arrived := newWorld(t), newGameDB(), make(chan struct{})
			east := w.shard(func(ctx context.Context, cmd events.Command, at client.Position) error {
				close(arrived)
				if <-ctx.Done(); lands {
					return bank.apply(ctx, cmd, at)
				}
				return ctx.Err()
			})
			require.NoError(t, east.Follow(w.ctx, ann, must(w.Latest(w.ctx))))
			w.earn(ann, 1, 1)
			<-arrived
			_, idle := east.Checkpoint(ann)
			assert.False(t, idle)
			at, followed := east.Unfollow(ann)
			require.True(t, followed)

			require.NoError(t, w.shard(bank.apply).Follow(w.ctx, ann, at))
			w.earn(ann, 2, 2)
			bank.requirePaid(t, ann, 2)
		})
	}
}

func TestPlayerHopsUnderAStreamOfRewards(t *testing.T) {
	t.Parallel()
	const hops, each = 60, 20
	w, bank := newWorld(t), newGameDB()
	shards := []*client.Follower{w.shard(bank.apply), w.shard(bank.apply)}
	at := must(w.Latest(w.ctx))
	for hop := range int64(hops) {
		shard, earned := shards[hop%2], make(chan struct{})
		go func() { defer close(earned); w.earn(ann, hop*each+1, hop*each+each) }()
		require.NoError(t, shard.Follow(w.ctx, ann, at))
		w.earn(bob, 1, 2)
		at, _ = shard.Unfollow(ann)
		// After a crash, all there is is the position stored with the last effect.
		if _, stored := bank.read(ann); hop%3 == 0 && stored != (client.Position{}) {
			require.NoError(t, at.UnmarshalText([]byte(stored.String())))
		}
		<-earned
	}
	require.NoError(t, shards[0].Follow(w.ctx, ann, at))
	bank.requirePaid(t, ann, hops*each)
	paid, _ := bank.read(bob)
	assert.Empty(t, paid)
}

func TestOneReaderAndNoWaitingForASlowPlayer(t *testing.T) {
	t.Parallel()
	w, bank, free := newWorld(t), newGameDB(), make(chan struct{})
	shard := w.shard(func(ctx context.Context, cmd events.Command, at client.Position) error {
		select {
		case <-free:
		default:
			if cmd.Owner == ann {
				return os.ErrDeadlineExceeded
			}
		}
		return bank.apply(ctx, cmd, at)
	})
	start := must(w.Latest(w.ctx))
	w.earn("player.other", 1, 1)
	w.stored("player.other", 1)
	for _, owner := range []events.Owner{ann, bob, "player.3", "player.4"} {
		require.NoError(t, shard.Follow(w.ctx, owner, start))
	}
	assert.ErrorContains(t, shard.Follow(w.ctx, ann, start), "already followed")
	require.Eventually(t, func() bool { return w.stream().CachedInfo().State.Consumers == 1 }, patience, poll)

	w.earn(ann, 1, 400) // more than is held for her
	w.earn(bob, 1, 3)
	bank.requirePaid(t, bob, 3)
	close(free)
	w.earn(ann, 401, 420)
	bank.requirePaid(t, ann, 420)
}

func TestFollowerOutlastsARestart(t *testing.T) {
	t.Parallel()
	w, bank := newWorld(t), newGameDB()
	shard := w.shard(bank.apply)
	require.NoError(t, shard.Follow(w.ctx, ann, must(w.Latest(w.ctx))))
	w.earn(ann, 1, 5)
	bank.requirePaid(t, ann, 5)
	w.restart(func() {})
	w.earn(ann, 6, 10)
	bank.requirePaid(t, ann, 10)
	w.conn.Close()
	assert.ErrorIs(t, shard.Wait(), nats.ErrConnectionClosed)
}

func (w *world) restart(meanwhile func()) {
	back := w.conn.StatusChanged(nats.CONNECTED)
	w.stop()
	meanwhile()
	w.start()
	<-back
}

func TestTrimmedPosition(t *testing.T) {
	t.Parallel()
	w, bank := newWorld(t), newGameDB()
	shard, start := w.shard(bank.apply), must(w.Latest(w.ctx))
	require.NoError(t, shard.Follow(w.ctx, bob, start))
	w.earn(ann, 100, 102)
	w.stored(ann, 3)
	end := must(w.Latest(w.ctx))
	require.Eventually(t, func() bool { at, _ := shard.Checkpoint(bob); return at == end }, patience, poll,
		"a quiet player's position keeps up")
	require.NoError(t, w.stream().Purge(w.ctx, jetstream.WithPurgeKeep(1)))
	w.earn(ann, 1, 2)

	require.ErrorIs(t, shard.Follow(w.ctx, ann, start), client.ErrTrimmed)
	require.NoError(t, shard.Follow(w.ctx, ann, must(w.Oldest(w.ctx))))
	bank.requirePaid(t, ann, 2)
	assert.NoError(t, w.shard(bank.apply).Follow(w.ctx, bob, end))
}

func TestTrimDuringCatchUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	start := must(w.Latest(w.ctx))
	w.earn(ann, 1, 200)
	w.stored(ann, 200)
	shard := w.shard(func(ctx context.Context, _ events.Command, _ client.Position) error {
		return w.stream().Purge(ctx, jetstream.WithPurgeKeep(10))
	})
	assert.ErrorIs(t, shard.Follow(w.ctx, ann, start), client.ErrTrimmed)
}

func TestPositionsOfAnotherHistory(t *testing.T) {
	t.Parallel()
	w, bank, backup := newWorld(t), newGameDB(), filepath.Join(t.TempDir(), "backup")
	w.restart(func() { require.NoError(t, os.CopyFS(backup, os.DirFS(w.data))) })
	w.earn(ann, 1, 3)
	w.stored(ann, 3)
	lost, old := must(w.Latest(w.ctx)), w.shard(bank.apply)
	w.restart(func() { w.data = backup })

	shard := w.shard(bank.apply)
	assert.ErrorContains(t, shard.Follow(w.ctx, ann, lost), "the stream ends at 0")
	w.earn(ann, 1, 9)
	require.Eventually(t, w.admin.Conn().IsConnected, patience, poll)
	w.stored(ann, 9)
	assert.ErrorContains(t, shard.Follow(w.ctx, ann, lost), "has been replaced")
	assert.ErrorIs(t, old.Wait(), client.ErrForeign)

	assert.ErrorIs(t, shard.Follow(w.ctx, ann, must(newWorld(t).Latest(w.ctx))), client.ErrForeign)
	assert.ErrorContains(t, shard.Follow(w.ctx, ann, client.Position{}), "no position")
	for _, text := range []string{"", "12", "1-2-3x", "1--2-3"} {
		assert.Error(t, lost.UnmarshalText([]byte(text)), text)
	}
	paid, _ := bank.read(ann)
	assert.Empty(t, paid)
}
