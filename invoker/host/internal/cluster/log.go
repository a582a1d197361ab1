package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// idHeader tells a writer whether a message whose ack it missed was stored.
	idHeader = "Throughline-Id"
	// pieceHeader is "2/3" on the second of the three messages that carry an entry. A
	// writer's first message has none, and no entry.
	pieceHeader = "Throughline-Piece"
	headerRoom  = 1 << 10
	// entryCost is what an entry counts for beyond its bytes, since each takes time to replay.
	entryCost = 512
)

// A Log holds a partition's entries since its snapshot.
type Log struct {
	c *Cluster
	// Name is that of the generation and the partition.
	Name string
}

// Log returns a partition's log.
func (c *Cluster) Log(g Generation, partition int) Log {
	return Log{c, g.Name + "." + strconv.Itoa(partition)}
}

func (l Log) entriesKey() string { return "entries." + l.Name }

// End returns the sequence of the log's last message.
func (l Log) End(ctx context.Context) (uint64, error) {
	last, err := l.c.last(ctx, l.entriesKey())
	if err != nil {
		return 0, err
	}
	return last.Sequence, nil
}

// A Writer appends to a log, for one goroutine, until another has been made.
type Writer struct {
	Log
	// Start is the end of the log as it found it.
	Start uint64

	id      string
	written int
	last    uint64
	// cost is that of the last entry.
	cost uint64
	buf  []byte
}

// Fence shuts out every earlier Writer. It fails with [backend.ErrFenced] if one is still writing.
func (l Log) Fence(ctx context.Context) (*Writer, error) {
	end, err := l.End(ctx)
	if err != nil {
		return nil, err
	}
	w := &Writer{Log: l, Start: end, id: rand.Text()[:12] + ".", last: end}
	return w, w.send(ctx, nats.Header{}, nil)
}

// Stamp moves a head on to the entry that will be appended next.
func (w *Writer) Stamp(h *record.Head) {
	h.Log = record.LogPlace{Name: w.Name, Entries: h.Log.Entries + 1, Bytes: h.Log.Bytes + w.cost, After: w.last}
}

// Append returns once the stream has replicated an entry. It fails only with [backend.ErrFenced] or
// when ctx ends, and then the entry may or may not count.
func (w *Writer) Append(ctx context.Context, e *record.Entry) error {
	w.buf = record.AppendEntry(w.buf[:0], e)
	w.cost = uint64(len(w.buf)) + entryCost
	pieces := slices.Collect(slices.Chunk(s2.Encode(nil, w.buf), int(w.c.conn.MaxPayload())-headerRoom))
	for i, piece := range pieces {
		if err := w.send(ctx, nats.Header{pieceHeader: {fmt.Sprintf("%d/%d", i+1, len(pieces))}}, piece); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) send(ctx context.Context, header nats.Header, data []byte) error {
	const longestWait = 250 * time.Millisecond
	w.written++
	id := w.id + strconv.Itoa(w.written)
	header.Set(idHeader, id)
	for wait, told := time.Millisecond, false; ; wait = min(2*wait, longestWait) {
		sequence, err := w.c.swap(ctx, w.entriesKey(), w.last, header, data)
		if err == nil {
			w.last = sequence
			return nil
		}
		// Even a conflict may be with an earlier try at this same message.
		switch last, unread := w.c.last(ctx, w.entriesKey()); {
		case unread != nil:
		case last.Header.Get(idHeader) == id:
			w.last = last.Sequence
			return nil
		case last.Sequence != w.last:
			return backend.ErrFenced
		}
		if !told && ctx.Err() == nil && !errors.Is(err, errConflict) {
			told = true
			w.c.logger.Warn("cannot commit; retrying", "error", err)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Check returns nil if no other Writer had been made when it was called. Any goroutine may.
func (w *Writer) Check(ctx context.Context) error {
	last, err := w.c.last(ctx, w.entriesKey())
	if err == nil && !strings.HasPrefix(last.Header.Get(idHeader), w.id) {
		return backend.ErrFenced
	}
	return err
}
