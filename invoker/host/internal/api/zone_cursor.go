package api

import (
	"cmp"
	"context"
	"strconv"
	"strings"
)

// A resumption says how a game goes on from its cursor.
type resumption struct {
	// from is the number of the first note that it is to read.
	from uint64
	// gap says that it has missed intents, and unknown that the cursor is of no use here.
	gap, unknown bool
	// pastGap says that this answer mends any gap just before the first note.
	pastGap bool
}

// resume forgets the notes before a cursor, which the game has shown that it has.
func (z *zone) resume(cursor string) resumption {
	z.all.mu.Lock()
	defer z.all.mu.Unlock()
	id, digits, _ := strings.Cut(cursor, "-")
	from, err := strconv.ParseUint(digits, 10, 64)
	if id != z.id || err != nil || from < z.first || from > z.end() {
		return resumption{from: z.end(), gap: true, unknown: true}
	}
	z.dropBefore(from)
	gap := len(z.notes) > 0 && z.notes[0].afterGap
	return resumption{from: from, gap: gap, pastGap: gap}
}

// awaitEcho waits for the batch that ends the answer to a resync. It returns where to read from, which
// is further on if the zone was loaded afresh to give that answer.
func (z *zone) awaitEcho(ctx context.Context, at resumption, echo string) resumption {
	for start, next := at, at.from; ; {
		z.all.mu.Lock()
		for next = max(next, z.first); next < z.end(); next++ {
			n := z.notes[next-z.first]
			if n.reloaded {
				start.from, start.pastGap = next, true
			}
			if n.echo == echo {
				z.all.mu.Unlock()
				return start
			}
		}
		if z.grown == nil {
			z.grown = make(chan struct{})
		}
		grown := z.grown
		z.all.mu.Unlock()
		select {
		case <-grown:
		case <-ctx.Done():
			return at
		}
	}
}

// news is what one answer tells the game.
type news struct {
	intents     [][]byte
	rejected    string
	wantsUpdate bool
	cursor      string
}

// read stops before a gap, which the next request then starts with. So a game frees its NPCs' heads
// after the last intent that came before the gap.
func (z *zone) read(at resumption) (got news) {
	z.all.mu.Lock()
	defer z.all.mu.Unlock()
	next := at.from
	for ; next >= z.first && next < z.end(); next++ { // If notes were dropped meanwhile, the cursor is unknown next time.
		n := z.notes[next-z.first]
		if n.afterGap && (next > at.from || !at.pastGap) {
			break
		}
		if len(n.intents) > 0 {
			got.intents = append(got.intents, n.intents)
		}
		got.rejected, got.wantsUpdate = cmp.Or(n.rejected, got.rejected), got.wantsUpdate || n.wantsUpdate
	}
	got.cursor = z.id + "-" + strconv.FormatUint(next, 10)
	return got
}
