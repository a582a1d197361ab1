package streams

import (
	"cmp"
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// readerKey is in the metadata of the temporary consumers that orchestrators read with.
const readerKey = "throughline.reader"

// TemporaryConsumer calls create with settings that keep to the stream's limits on consumers. The
// server is to remove the consumer once it has been idle for at most the given time.
func TemporaryConsumer(
	ctx context.Context, s jetstream.Stream, idle time.Duration,
	create func(inactiveThreshold time.Duration, metadata map[string]string) (jetstream.Consumer, error),
) (jetstream.Consumer, error) {
	cfg, metadata := s.CachedInfo().Config, map[string]string{readerKey: "true"}
	idle = min(idle, cmp.Or(cfg.ConsumerLimits.InactiveThreshold, idle))
	consumer, err := create(idle, metadata)
	if !HasCode(err, jetstream.JSErrCodeMaximumConsumersLimit) {
		return consumer, err
	}
	if err := dropIdleReaders(ctx, s); err != nil {
		return nil, err
	}
	if consumer, err = create(idle, metadata); HasCode(err, jetstream.JSErrCodeMaximumConsumersLimit) {
		return nil, unusable("stream %s has no room for another consumer: raise max_consumers on the stream or the account, "+
			"or the server's default_max_consumers", cfg.Name)
	}
	return consumer, err
}

// dropIdleReaders frees the places that killed processes would hold for minutes. A live reader that
// is between two requests may go too, and then starts again from where it was.
func dropIdleReaders(ctx context.Context, s jetstream.Stream) error {
	consumers := s.ListConsumers(ctx)
	for c := range consumers.Info() {
		if c.Config.Metadata[readerKey] != "" && c.NumWaiting == 0 {
			dropConsumer(ctx, s, c.Name)
		}
	}
	return consumers.Err()
}
