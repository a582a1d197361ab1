package client_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestFollowKeepsToTheStreamsLimitsOnConsumers(t *testing.T) {
	t.Parallel()
	w, db := newWorld(t), newGameDB()
	cfg := w.stream().CachedInfo().Config
	cfg.ConsumerLimits.InactiveThreshold, cfg.ConsumerLimits.MaxAckPending = 10*time.Second, 1
	must(w.admin.UpdateStream(w.ctx, cfg))

	from := must(w.Latest(w.ctx))
	w.earn(ann, 1, 3)
	w.stored(ann, 3)
	require.NoError(t, w.shard(db.apply).Follow(w.ctx, ann, from))
	w.earn(ann, 4, 5)
	db.requirePaid(t, ann, 5)
}
