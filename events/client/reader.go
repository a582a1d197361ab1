package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// abandonedAfter is when the server removes a reader that nobody closed.
	abandonedAfter = 30 * time.Second
	// maxPlacements is how many readers are opened, in one attempt, to get one on the stream's leader.
	maxPlacements = 20
)

var errInterrupted = errors.New("the read was interrupted")

// An entry is a message of the command stream, not yet decoded.
type entry struct {
	subject string
	data    []byte
	at      Position
}

// A reader is a temporary consumer. It takes no acks, and fails if it loses a message.
type reader struct {
	jetstream.Consumer
	client    *Client
	stream    int64
	delivered uint64
}

// open starts a reader after a position. With no filter it takes every subject.
func (c *Client) open(ctx context.Context, after Position, filters ...string) (*reader, error) {
	cfg := jetstream.ConsumerConfig{
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       after.sequence + 1,
		AckPolicy:         jetstream.AckNonePolicy,
		MemoryStorage:     true,
		Replicas:          1,
		InactiveThreshold: abandonedAfter,
	}
	if len(filters) == 1 { // Only this form puts the filter in the request's subject, where permissions may want it.
		cfg.FilterSubject = filters[0]
	} else {
		cfg.FilterSubjects = filters
	}
	consumer, err := c.js.CreateConsumer(ctx, c.world.CommandStream(), cfg)
	const thresholdOverLimit = 10153
	if api, ok := errors.AsType[*jetstream.APIError](err); ok && api.ErrorCode == thresholdOverLimit {
		cfg.InactiveThreshold = 0 // The server then gives it the stream's limit.
		consumer, err = c.js.CreateConsumer(ctx, c.world.CommandStream(), cfg)
	}
	if err != nil {
		return nil, explainCap(err)
	}
	return &reader{Consumer: consumer, client: c, stream: after.stream}, nil
}

// close does not wait for an answer, since the server removes the reader anyway.
func (r *reader) close() {
	info, conn := r.CachedInfo(), r.client.conn
	_ = conn.PublishRequest(r.client.js.Options().APIPrefix+"CONSUMER.DELETE."+info.Stream+"."+info.Name, conn.NewInbox(), nil)
}

func (r *reader) entry(msg jetstream.Msg) (entry, error) {
	meta, err := msg.Metadata()
	if err != nil {
		return entry{}, err
	}
	if r.delivered++; meta.Sequence.Consumer != r.delivered {
		return entry{}, errInterrupted
	}
	return entry{msg.Subject(), msg.Data(), Position{r.stream, meta.Sequence.Stream, meta.Timestamp.UnixNano()}}, nil
}

// fetch returns up to limit of the entries that now follow a position, and
// whether there are more.
func (c *Client) fetch(ctx context.Context, after Position, limit uint64, filters ...string) (found []entry, more bool, err error) {
	r, err := c.open(ctx, after, filters...)
	if err != nil {
		return nil, false, err
	}
	defer r.close()
	return r.fetch(ctx, limit)
}

// fetchThrough is fetch for a caller that takes "no more" to mean none up to end. In a cluster the server
// puts a reader on any replica, even one that is behind, so only a reader on the stream's leader may say that.
func (c *Client) fetchThrough(ctx context.Context, after, end Position, limit uint64, filters ...string) (found []entry, more bool, err error) {
	info, err := c.streamInfo(ctx)
	if err != nil {
		return nil, false, err
	}
	if info.Config.Replicas <= 1 || info.Cluster == nil {
		return c.fetch(ctx, after, limit, filters...)
	}
	if info.State.LastSeq < end.sequence {
		return nil, false, fmt.Errorf("the stream's leader has yet to store message %d", end.sequence)
	}
	for range maxPlacements {
		r, err := c.open(ctx, after, filters...)
		if err != nil {
			return nil, false, err
		}
		if placed := r.CachedInfo(); placed.NumPending > limit || placed.Cluster != nil && placed.Cluster.Leader == info.Cluster.Leader {
			found, more, err = r.fetch(ctx, limit)
			r.close()
			return found, more, err
		}
		r.close()
	}
	return nil, false, fmt.Errorf("no reader was put on the stream's leader, %q", info.Cluster.Leader)
}

func (r *reader) fetch(ctx context.Context, limit uint64) (found []entry, more bool, err error) {
	pending, limit := r.CachedInfo().NumPending, min(limit, uint64(pullSize(r))) //nolint:gosec // it is positive
	want := int(min(pending, limit))
	if want == 0 {
		return nil, false, nil
	}
	batch, err := r.Fetch(want, jetstream.FetchContext(ctx))
	if err != nil {
		return nil, false, err
	}
	for msg := range batch.Messages() {
		e, err := r.entry(msg)
		if err != nil {
			return nil, false, err
		}
		found = append(found, e)
	}
	if len(found) < want {
		return nil, false, errors.Join(errInterrupted, batch.Error())
	}
	return found, pending > limit, nil
}
