package eventlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/persist/record"
)

// ErrConflict means that a compare-and-set stored nothing, because another write came first or
// is still on its way. After any other error, the write may have been stored.
var ErrConflict = errors.New("another write came first")

// Registers are replicated lists of messages, one for each key. All keys share one rising
// sequence. A log uses all of its key's messages, and for any other key the last one is its value.
type Registers interface {
	// Last returns a key's last message, or the zero Message if it has none.
	Last(ctx context.Context, key string) (Message, error)
	// Append adds a message and returns its sequence, provided that the key's last message has
	// the sequence last (0 for none). Otherwise it fails with [ErrConflict].
	Append(ctx context.Context, key string, last uint64, m Message) (uint64, error)
	// Purge removes a key's messages before a sequence, or all of them if that is 0.
	Purge(ctx context.Context, key string, before uint64) error
	// Read returns a key's messages after a sequence, in order.
	Read(key string, after uint64) Messages
	// Keys lists those that have a message and whose first dot-separated word is kind.
	Keys(ctx context.Context, kind string) ([]string, error)
	// MaxPayload returns the most Data that a message can hold.
	MaxPayload() int
}

// A Message is one item of a register.
type Message struct {
	// Sequence and Time are set when the message is stored.
	Sequence uint64
	Time     time.Time
	// ID tells a log's writer whether a message whose acknowledgement it missed was stored.
	ID string
	// Piece is "2/3" on the second of the three messages that carry one entry of a log. It is
	// empty on a writer's first message, which carries no entry.
	Piece string
	Data  []byte
}

// Messages iterates over a register, and silently skips what has been purged.
type Messages interface {
	// Next returns the next message, or fails if none comes soon.
	Next(context.Context) (Message, error)
	// Close may be called twice.
	Close()
}

// Objects stores snapshots and saves. It has no compare-and-set, so each object has a unique
// name, and a register says which one counts.
type Objects interface {
	// Put stores what a walk visits, under a new name. The walk ends before the upload begins.
	Put(context.Context, record.Walk) (Object, error)
	// Walk returns the walk of an object. Each use of it downloads the whole object first.
	Walk(context.Context, Object) record.Walk
	// Remove deletes an object if it can. It does nothing for the zero Object.
	Remove(context.Context, Object)
	// RemoveOthers deletes every object that was written before a time, except those to keep.
	RemoveOthers(ctx context.Context, keep []Object, before time.Time) error
}

// An Object identifies a stored archive.
type Object struct {
	Name string `json:"name"`
	// NUID is the name under which NATS keeps the object's chunks.
	NUID string `json:"nuid"`
	// Bytes is the size of the archive, and Stored is its size after compression.
	Bytes  int64 `json:"bytes"`
	Stored int64 `json:"stored"`
}

// read returns a register's value and sequence, or zeros if it has none.
func read[T any](ctx context.Context, r Registers, key string) (value T, sequence uint64, err error) {
	msg, err := r.Last(ctx, key)
	if err != nil || msg.Sequence == 0 {
		return value, 0, err
	}
	if err := json.Unmarshal(msg.Data, &value); err != nil {
		return value, 0, fmt.Errorf("read %s: %w", key, err)
	}
	return value, msg.Sequence, nil
}

// write sets a register, provided that it still has the sequence at which it was read.
func write[T any](ctx context.Context, r Registers, key string, readAt uint64, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	sequence, err := r.Append(ctx, key, readAt, Message{Data: data})
	if err == nil && readAt != 0 {
		_ = r.Purge(ctx, key, sequence) // If this fails, the next write removes the old values.
	}
	return err
}
