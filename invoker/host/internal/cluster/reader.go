package cluster

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/persist/record"
)

// A Reader follows a log. It skips what has been trimmed in silence, so its user must
// check the entries' numbers.
type Reader struct {
	log      Log
	messages jetstream.MessagesContext
	// at is the sequence of the last message read, and pieces those of an unfinished entry.
	at     uint64
	pieces []byte
}

// ReadAfter returns a Reader, which must be closed. The sequence must not be within an entry.
func (l Log) ReadAfter(sequence uint64) *Reader { return &Reader{log: l, at: sequence} }

// Next returns the next whole entry, or nil once it has read the message at end.
func (r *Reader) Next(ctx context.Context, end uint64) (*record.Entry, error) {
	for r.at < end {
		msg, err := r.message(ctx)
		if err != nil {
			return nil, fmt.Errorf("read log %s: %w", r.log.Name, err)
		}
		// A writer that died may have left the first pieces of an entry.
		piece, of, _ := strings.Cut(msg.Headers().Get(pieceHeader), "/")
		if piece == "1" {
			r.pieces = r.pieces[:0]
		}
		if r.pieces = append(r.pieces, msg.Data()...); piece == "" || piece != of {
			continue
		}
		data, err := s2.Decode(nil, r.pieces)
		if err != nil {
			return nil, fmt.Errorf("read log %s at %d: %w", r.log.Name, r.at, err)
		}
		return record.DecodeEntry(data)
	}
	return nil, nil
}

func (r *Reader) message(ctx context.Context) (jetstream.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if r.messages == nil {
		c := r.log.c
		consumer, err := c.stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
			FilterSubjects: []string{c.subject(r.log.entriesKey())},
			DeliverPolicy:  jetstream.DeliverByStartSequencePolicy, OptStartSeq: r.at + 1,
			InactiveThreshold: time.Minute, MaxResetAttempts: 1,
		})
		if err != nil {
			return nil, err
		}
		if r.messages, err = consumer.Messages(jetstream.PullMaxBytes(max(8<<20, 4*int(c.conn.MaxPayload())))); err != nil {
			return nil, err
		}
	}
	msg, err := r.messages.Next(jetstream.NextContext(ctx))
	if err != nil {
		return nil, err
	}
	meta, err := msg.Metadata()
	if err != nil {
		return nil, err
	}
	r.at = meta.Sequence.Stream
	return msg, nil
}

// Close stops the reading. It may be called twice.
func (r *Reader) Close() {
	if r.messages != nil {
		r.messages.Stop()
		r.messages = nil
	}
}
