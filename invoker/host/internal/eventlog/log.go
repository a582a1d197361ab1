package eventlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

// entryCost is added to an entry's bytes when the log is measured, since each takes time to replay.
const entryCost = 512

// A Log holds a partition's entries since its snapshot.
type Log struct {
	Generation Generation
	Partition  int
	// Name joins those two.
	Name string

	c *Cluster
}

func (c *Cluster) Log(g Generation, partition int) Log {
	return Log{Generation: g, Partition: partition, Name: g.Name + "." + strconv.Itoa(partition), c: c}
}

func (l Log) entriesKey() string { return "entries." + l.Name }

// End returns the sequence of the log's last message.
func (l Log) End(ctx context.Context) (uint64, error) {
	last, err := l.c.Registers.Last(ctx, l.entriesKey())
	return last.Sequence, err
}

// A Writer appends to a log until another Writer fences it. It implements [backend.Log].
// Stamp and Append must not run concurrently, but Check may be called at any time.
type Writer struct {
	Log
	// Start is where the log ended before the fence.
	Start uint64

	// Each message's ID is idPrefix followed by the number of messages sent.
	idPrefix string
	sent     int
	// last is the sequence of the last message stored.
	last uint64
	// lastCost is what the last entry added to the size of the log.
	lastCost uint64
	buf      []byte
	// snapshot is the latest that this process knows of.
	snapshot Snapshot
}

// Fence shuts out every earlier Writer by appending an empty message. It fails with
// [backend.ErrFenced] if one of them appends first.
func (l Log) Fence(ctx context.Context) (*Writer, error) {
	end, err := l.End(ctx)
	if err != nil {
		return nil, err
	}
	w := &Writer{Log: l, Start: end, idPrefix: l.c.NewID() + ".", last: end}
	return w, w.send(ctx, Message{})
}

// Stamp sets a head's place to that of the entry that will be appended next.
func (w *Writer) Stamp(h *record.Head) {
	h.Log = record.LogPlace{Name: w.Name, Entries: h.Log.Entries + 1, Bytes: h.Log.Bytes + w.lastCost, After: w.last}
}

// Append returns once an entry is replicated. It fails only with [backend.ErrFenced] or when
// ctx ends, and then the entry may or may not count.
func (w *Writer) Append(ctx context.Context, e *record.Entry) error {
	w.buf = record.AppendEntry(w.buf[:0], e)
	w.lastCost = uint64(len(w.buf)) + entryCost
	pieces := slices.Collect(slices.Chunk(s2.Encode(nil, w.buf), w.c.Registers.MaxPayload()))
	for i, piece := range pieces {
		if err := w.send(ctx, Message{Piece: fmt.Sprintf("%d/%d", i+1, len(pieces)), Data: piece}); err != nil {
			return err
		}
	}
	return nil
}

// send retries until it knows that the message is stored, or that another writer has the log.
func (w *Writer) send(ctx context.Context, m Message) error {
	const longestWait = 250 * time.Millisecond
	w.sent++
	m.ID = w.idPrefix + strconv.Itoa(w.sent)
	for wait, warned := time.Millisecond, false; ; wait = min(2*wait, longestWait) {
		sequence, err := w.c.Registers.Append(ctx, w.entriesKey(), w.last, m)
		if err == nil {
			w.last = sequence
			return nil
		}
		// Even a conflict may be with an earlier try at this same message.
		switch last, readErr := w.c.Registers.Last(ctx, w.entriesKey()); {
		case readErr != nil:
		case last.ID == m.ID:
			w.last = last.Sequence
			return nil
		case last.Sequence != w.last:
			return backend.ErrFenced
		}
		if !warned && ctx.Err() == nil && !errors.Is(err, ErrConflict) {
			warned = true
			w.c.Logger.Warn("cannot commit; retrying", "error", err)
		}
		if !w.c.Clock.Sleep(ctx, wait) {
			return ctx.Err()
		}
	}
}

// Check returns nil if no other Writer had fenced the log when it was called.
func (w *Writer) Check(ctx context.Context) error {
	last, err := w.c.Registers.Last(ctx, w.entriesKey())
	if err == nil && !strings.HasPrefix(last.ID, w.idPrefix) {
		return backend.ErrFenced
	}
	return err
}

// A Reader yields a log's entries. It silently skips those that a snapshot has replaced, so its
// user must check their numbers.
type Reader struct {
	name     string
	messages Messages
	// at is the sequence of the last message read.
	at uint64
	// pieces holds what has been read of an unfinished entry.
	pieces []byte
}

// ReadAfter returns a Reader, which must be closed. The sequence must not be within an entry.
func (l Log) ReadAfter(sequence uint64) *Reader {
	return &Reader{name: l.Name, messages: l.c.Registers.Read(l.entriesKey(), sequence), at: sequence}
}

// Next returns the next whole entry, or nil once it has read the message at end.
func (r *Reader) Next(ctx context.Context, end uint64) (*record.Entry, error) {
	for r.at < end {
		msg, err := r.messages.Next(ctx)
		if err != nil {
			return nil, fmt.Errorf("read log %s: %w", r.name, err)
		}
		r.at = msg.Sequence
		piece, of, _ := strings.Cut(msg.Piece, "/")
		if piece == "1" { // A writer that died may have left the first pieces of an earlier entry.
			r.pieces = r.pieces[:0]
		}
		if r.pieces = append(r.pieces, msg.Data...); piece == "" || piece != of {
			continue
		}
		data, err := s2.Decode(nil, r.pieces)
		if err != nil {
			return nil, fmt.Errorf("read log %s at %d: %w", r.name, r.at, err)
		}
		return record.DecodeEntry(data)
	}
	return nil, nil
}

// Close stops the reading. It may be called twice.
func (r *Reader) Close() { r.messages.Close() }
