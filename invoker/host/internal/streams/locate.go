package streams

import (
	"context"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
)

// Locate finds where to resume reading a stream that may have lost its tail.
//
// marks are the recently consumed events in the order consumed, the last being
// the cursor. The first may be the zero Mark, for the start of the stream.
// resume is the newest that the stream still holds, or else the one just before
// its first event; lost are those consumed after that one.
//
// A server that notices the loss leaves a hole instead of reusing the
// sequences. Then resume is the cursor, though lost is not empty.
//
// The error matches [ErrMismatch] if no mark fits or unread events are gone.
// Whether this is the right stream at all is for [Bus.Created] to tell.
func (b *Bus) Locate(ctx context.Context, marks []events.Mark) (resume events.Mark, lost []events.Mark, err error) {
	if len(marks) == 0 {
		marks = []events.Mark{{}}
	}
	cursor := marks[len(marks)-1]
	first, last, err := b.Bounds(ctx)
	if err != nil {
		return events.Mark{}, nil, err
	}
	if cursor.Sequence+1 < first {
		return events.Mark{}, nil, &GapError{From: cursor.Sequence + 1, To: first - 1}
	}

	chain := lineage(marks, first-1)
	held, err := countPassing(len(chain), func(i int) (bool, error) {
		mark := marks[chain[i]]
		if mark.Sequence < first {
			return true, nil // trimmed, with nothing missing after it
		}
		msg, err := next(ctx, b.events, mark.Sequence)
		return msg != nil && msg.Sequence == mark.Sequence && msg.Time.UnixNano() == mark.Time, err
	})
	if err != nil {
		return events.Mark{}, nil, b.failed("locate cursor", err)
	}
	if held == 0 {
		return events.Mark{}, nil, fmt.Errorf("%w: it ends at %d and holds none of the events last consumed (%d to %d); it was replaced or rolled back too far",
			ErrMismatch, last, marks[chain[0]].Sequence, cursor.Sequence)
	}
	at := chain[held-1]
	if held == len(chain) {
		return cursor, nil, nil
	}

	resume, lost = marks[at], slices.Clone(marks[at+1:])
	following, err := next(ctx, b.events, resume.Sequence+1)
	if err != nil {
		return events.Mark{}, nil, b.failed("locate cursor", err)
	}
	if last >= cursor.Sequence && (following == nil || following.Sequence > cursor.Sequence) {
		resume = cursor
	}
	return resume, lost, nil
}

// lineage returns the indexes of the marks that lead to the last one, from the
// sequence floor on. It leaves out those that an earlier rewind abandoned.
func lineage(marks []events.Mark, floor uint64) []int {
	var chain []int
	for i, mark := range slices.Backward(marks) {
		if mark.Sequence < floor {
			break
		}
		if len(chain) == 0 || mark.Sequence < marks[chain[len(chain)-1]].Sequence {
			chain = append(chain, i)
		}
	}
	slices.Reverse(chain)
	return chain
}

// MarkAt returns the newest event that is no later than a Unix nanosecond, or
// else the place just before the stream's first.
func (b *Bus) MarkAt(ctx context.Context, at int64) (events.Mark, error) {
	first, last, err := b.Bounds(ctx)
	if err != nil {
		return events.Mark{}, err
	}
	msg, err := newest(ctx, b.events, first, last, func(msg *jetstream.RawStreamMsg) bool { return msg.Time.UnixNano() <= at })
	switch {
	case err != nil:
		return events.Mark{}, b.failed("search event stream", err)
	case msg == nil:
		return events.Mark{Sequence: first - 1}, nil
	}
	return events.Mark{Sequence: msg.Sequence, Time: msg.Time.UnixNano()}, nil
}
