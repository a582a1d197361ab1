package backend

import (
	"context"
	"fmt"
	"slices"
	"sort"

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
// Whether this is the right stream at all is for [Bus.StreamIDs] and [HoldsAny] to tell.
func Locate(ctx context.Context, b Bus, marks []events.Mark) (resume events.Mark, lost []events.Mark, err error) {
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
	held, err := CountPassing(len(chain), func(i int) (bool, error) {
		mark := marks[chain[i]]
		if mark.Sequence < first {
			return true, nil // trimmed, with nothing missing after it
		}
		found, err := b.MarkFrom(ctx, mark.Sequence)
		return found.Sequence == mark.Sequence && found.Time == mark.Time, err
	})
	if err != nil {
		return events.Mark{}, nil, err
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
	following, err := b.MarkFrom(ctx, resume.Sequence+1)
	if err != nil {
		return events.Mark{}, nil, err
	}
	if last >= cursor.Sequence && (following.Sequence == 0 || following.Sequence > cursor.Sequence) {
		resume = cursor
	}
	return resume, lost, nil
}

// HoldsAny reports whether the stream still has one of the marked events, stored at the same
// nanosecond. That proves it to be the stream from which they were read.
func HoldsAny(ctx context.Context, b Bus, marks []events.Mark) (bool, error) {
	first, _, err := b.Bounds(ctx)
	if err != nil {
		return false, err
	}
	// A stream loses its events from the end, so the oldest is the likeliest to be there.
	chain := lineage(marks, first)
	if len(chain) == 0 {
		return false, nil
	}
	oldest := marks[chain[0]]
	found, err := b.MarkFrom(ctx, oldest.Sequence)
	return found.Sequence == oldest.Sequence && found.Time == oldest.Time, err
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

// CountPassing returns how many of n items pass, given that those come first.
// It tries the last item before it bisects, since most often all do.
func CountPassing(n int, passes func(i int) (bool, error)) (int, error) {
	var err error
	fails := func(i int) bool {
		ok := false
		if err == nil {
			ok, err = passes(i)
		}
		return !ok
	}
	if n > 0 && fails(n-1) {
		n = sort.Search(n-1, fails)
	}
	return n, err
}
