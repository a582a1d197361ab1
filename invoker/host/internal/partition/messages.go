package partition

import (
	"context"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

// maxBatchMessages bounds what each partition does for one event.
const maxBatchMessages = 512

// roundGap spaces the batches while owners wait for a clock that is behind. The partitions would
// otherwise exchange reports as fast as they could until it had caught up.
const roundGap = 50 * time.Millisecond

// A messenger puts the durable messages between owners in the event stream, beginning with all
// that the partition has not read back. Each batch waits for the acknowledgement of the last, so
// the stream may repeat messages but never has a hole in them.
type messenger struct {
	retrier
	// sent is the number of the last message that the stream has acknowledged.
	sent uint64
}

func (m *messenger) advance(p *Partition, s *session) {
	readBack, _ := p.world.MessageNumbers()
	after := max(m.sent, readBack)
	if after >= p.commits.durableMessage || !m.free(p) {
		return
	}
	messages, err := loadMessages(p.cfg.Store, after, p.commits.durableMessage)
	if err != nil {
		p.changed(err)
		return
	}
	m.busy = true
	s.start(p, "send messages", func(ctx context.Context, c Client) error {
		batch := record.EncodeMessageBatch(c.cfg.Generation, c.cfg.Share.Index, messages)
		_, err := s.bus.PublishReserved(ctx, backend.MessageBatch, "", batch)
		return err
	}, func(err error) {
		if m.finish(p, "cannot send messages between owners; retrying", err) {
			m.sent = after + uint64(len(messages))
			if p.world.AwaitsClocks() {
				m.retryAt = p.after(roundGap)
			}
		}
	})
}

// loadMessages returns as many as fit a batch of the messages after one number and up to another.
func loadMessages(store backend.Store, after, last uint64) (messages []record.Change, _ error) {
	size := 0
	for number := after + 1; number <= last && len(messages) < maxBatchMessages; number++ {
		key := record.MessageKey(number)
		value, err := store.Get(key)
		if err != nil {
			return nil, err
		}
		if size += len(value); size > events.MaxBodyBytes && len(messages) > 0 {
			break
		}
		messages = append(messages, record.Change{Key: key, Value: value})
	}
	return messages, nil
}

// AwaitMessages waits until the stream has all the messages that the partition has sent so far.
func (c Client) AwaitMessages(ctx context.Context) error {
	var written uint64
	if err := c.do(ctx, func(p *Partition) { _, written = p.world.MessageNumbers() }); err != nil {
		return err
	}
	return c.call(ctx, unlessHalted(Request{ready: func(p *Partition) bool {
		readBack, _ := p.world.MessageNumbers()
		return readBack >= written
	}}))
}

// AwaitErasure waits until an owner's erasure is finished, and the stream has the messages that it sent.
func (c Client) AwaitErasure(ctx context.Context, owner events.Owner) error {
	if err := c.durably(ctx, unlessHalted(Request{ready: func(p *Partition) bool { return !p.world.Erasing(owner) }})); err != nil {
		return err
	}
	return c.AwaitMessages(ctx)
}
