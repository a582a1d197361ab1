package client

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// abandonedAfter is when the server removes a reader that nobody closed.
const abandonedAfter = 30 * time.Second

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

// open starts a reader after a position. An empty filter takes every subject.
func (c *Client) open(ctx context.Context, after Position, filter string) (*reader, error) {
	consumer, err := c.js.CreateConsumer(ctx, c.world.CommandStream(), jetstream.ConsumerConfig{
		FilterSubject:     filter,
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       after.sequence + 1,
		AckPolicy:         jetstream.AckNonePolicy,
		MemoryStorage:     true,
		Replicas:          1,
		InactiveThreshold: abandonedAfter,
	})
	if err != nil {
		return nil, err
	}
	return &reader{Consumer: consumer, client: c, stream: after.stream}, nil
}

// close does not wait for an answer, since the server removes the reader anyway.
func (r *reader) close() {
	info, conn := r.CachedInfo(), r.client.conn
	_ = conn.PublishRequest(jetstream.DefaultAPIPrefix+"CONSUMER.DELETE."+info.Stream+"."+info.Name, conn.NewInbox(), nil)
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
func (c *Client) fetch(ctx context.Context, after Position, filter string, limit uint64) (found []entry, more bool, err error) {
	r, err := c.open(ctx, after, filter)
	if err != nil {
		return nil, false, err
	}
	defer r.close()
	pending := r.CachedInfo().NumPending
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
