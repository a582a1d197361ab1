package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
)

const (
	// maxInFlight bounds the events of one batch that await their acknowledgements.
	maxInFlight = 1000
	// errCodeTooLarge is the server's code for a message over the stream's max_msg_size. It has no name in nats.go.
	errCodeTooLarge jetstream.ErrorCode = 10054
)

// A Receipt says that the stream has an event.
type Receipt struct {
	ID       string `json:"id"`
	Sequence uint64 `json:"sequence"`
	// Duplicate says that the stream already had an event with this id, which is the one at Sequence.
	Duplicate bool `json:"duplicate"`
}

// A BatchError names an event of a batch that can never be stored. The others may be sent again without it.
type BatchError struct {
	// Index counts from 0.
	Index int
	Err   error
}

func (e *BatchError) Error() string { return fmt.Sprintf("event %d: %v", e.Index, e.Err) }

func (e *BatchError) Unwrap() error { return e.Err }

// PublishBatch is [Client.Publish] for many events, and returns a Receipt for each once the stream has them all.
// They are stored in the order given. If one has to be retried, other owners' events may pass it, but no later
// event of its own owner does, and nothing passes a broadcast or is passed by one.
//
// Neighbors with different owners share a round trip, and the Client's patience starts afresh with each round trip.
// A malformed event is a [*BatchError], and nothing is sent. So is one that is too large for the server, but then,
// as after any other error, some of the events may have been stored.
func (c *Client) PublishBatch(ctx context.Context, batch []events.Event) ([]Receipt, error) {
	receipts := make([]Receipt, len(batch))
	for i, e := range batch {
		if err := validate(e); err != nil {
			return nil, fmt.Errorf("publish events: %w", &BatchError{i, err})
		}
		if receipts[i].ID = e.ID; e.ID == "" {
			receipts[i].ID = rand.Text()
		}
	}
	for start := 0; start < len(batch); {
		end := start + independent(batch[start:])
		err := c.call(ctx, "publish events", func(ctx context.Context) error {
			return c.publishTogether(ctx, batch[start:end], receipts[start:end], start)
		})
		if err != nil {
			return nil, err
		}
		start = end
	}
	return receipts, nil
}

// independent counts the leading events that may be in flight together. The server can refuse one event and
// store the next, as a nearly full stream does, so two whose order matters never are.
func independent(batch []events.Event) int {
	if batch[0].Broadcast {
		return 1
	}
	owners := map[events.Owner]bool{}
	for _, e := range batch {
		if e.Broadcast || owners[e.Owner] || len(owners) == maxInFlight {
			break
		}
		owners[e.Owner] = true
	}
	return len(owners)
}

// publishTogether sends the events whose receipts have no sequence yet, and fills those in. Offset is the
// index of the first event in its batch.
func (c *Client) publishTogether(ctx context.Context, batch []events.Event, receipts []Receipt, offset int) (failed error) {
	acks := make([]jetstream.PubAckFuture, len(batch))
	for i, e := range batch {
		if receipts[i].Sequence != 0 {
			continue
		}
		var err error
		acks[i], err = c.js.PublishAsync(c.subjectOf(e), []byte(e.Data), jetstream.WithMsgID(receipts[i].ID), jetstream.WithRetryAttempts(0))
		if err != nil {
			failed = blame(offset+i, err)
			break
		}
	}
	for i, ack := range acks {
		if ack == nil {
			continue
		}
		select {
		case stored := <-ack.Ok():
			receipts[i].Sequence, receipts[i].Duplicate = stored.Sequence, stored.Duplicate
		case err := <-ack.Err():
			failed = cmp.Or(failed, blame(offset+i, err))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return failed
}

// blame makes a BatchError of a failure that is the event's own fault.
func blame(index int, err error) error {
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	if errors.Is(err, nats.ErrMaxPayload) || refused && refusal.ErrorCode == errCodeTooLarge {
		return finalError{&BatchError{index, err}}
	}
	return err
}
