package npcai

import (
	"cmp"
	"slices"
	"time"
)

// bucketLength is about 4 ms, so that the turns of one bucket fit in the processor's cache. It is a
// power of two, to be cheap to divide by.
const bucketLength time.Duration = 1 << 22

// A turn is the time at which an NPC is to think.
type turn struct {
	at  time.Duration
	npc *NPC
}

func (t turn) before(u turn) bool {
	return t.at < u.at || t.at == u.at && t.npc.body.ID < u.npc.body.ID
}

func (t turn) compare(u turn) int {
	if t.at != u.at {
		return cmp.Compare(t.at, u.at)
	}
	return byID(t.npc, u.npc)
}

// A queue gives turns in order of time and then id, at a cost for each that does not grow with their
// number. They wait unsorted in buckets of time, and a bucket is sorted when its first turn is taken. A turn
// cannot be cancelled: the caller skips a stale one when it comes up. The zero queue is empty.
type queue struct {
	// open is what is left of the bucket that ends at horizon, in order. It is the end of sorted.
	open, sorted []turn
	horizon      time.Duration
	// late holds the turns before horizon that were added after their bucket was opened.
	late heap
	// later holds the other turns by the start of their bucket, and starts orders those starts.
	later  map[time.Duration]*bucket
	starts heap
	// last is the bucket that was added to last, which the next turn most likely wants too.
	last *bucket
	// spare holds emptied buckets, and ends the counts of a sort, for reuse.
	spare []*bucket
	ends  []int32
}

type bucket struct {
	// first is the time of its earliest turn.
	start, first time.Duration
	turns        []turn
}

func (q *queue) add(t turn) {
	if t.at < q.horizon {
		q.late.add(t)
		return
	}
	if start := t.at - t.at%bucketLength; q.last == nil || q.last.start != start {
		q.last = q.bucketAt(start)
	}
	q.last.first, q.last.turns = min(q.last.first, t.at), append(q.last.turns, t)
}

func (q *queue) bucketAt(start time.Duration) *bucket {
	b := q.later[start]
	if b != nil {
		return b
	}
	if last := len(q.spare) - 1; last >= 0 {
		b, q.spare = q.spare[last], q.spare[:last]
	} else {
		b = &bucket{}
	}
	if q.later == nil {
		q.later = map[time.Duration]*bucket{}
	}
	b.start, b.first, q.later[start] = start, start+bucketLength, b
	q.starts.add(turn{at: start})
	return b
}

// next returns the time of the first turn, if there is one.
func (q *queue) next() (at time.Duration, ok bool) {
	switch {
	case q.lateIsFirst():
		return q.late[0].at, true
	case len(q.open) > 0:
		return q.open[0].at, true
	case len(q.starts) > 0:
		return q.later[q.starts[0].at].first, true
	}
	return 0, false
}

func (q *queue) lateIsFirst() bool {
	return len(q.late) > 0 && (len(q.open) == 0 || q.late[0].before(q.open[0]))
}

// take removes and returns the first turn. The queue must not be empty.
func (q *queue) take() turn {
	if q.lateIsFirst() {
		return q.late.take()
	}
	isNew := len(q.open) == 0
	if isNew {
		q.openBucket()
	}
	preload(q.open, isNew)
	first := q.open[0]
	q.open[0], q.open = turn{}, q.open[1:]
	return first
}

func (q *queue) openBucket() {
	b := q.later[q.starts.take().at]
	delete(q.later, b.start)
	q.sort(b)
	clear(b.turns)
	b.turns = b.turns[:0]
	q.open, q.horizon, q.spare, q.last = q.sorted, b.start+bucketLength, append(q.spare, b), nil
}

// sort puts a bucket's turns in q.sorted. It deals them into as many equal spans of time as there
// are turns, which leaves few to be compared with each other.
func (q *queue) sort(b *bucket) {
	size := len(b.turns)
	spanOf := func(t turn) time.Duration { return (t.at - b.start) * time.Duration(size) / bucketLength }
	q.sorted, q.ends = slices.Grow(q.sorted[:0], size)[:size], slices.Grow(q.ends[:0], size+1)[:size+1]
	clear(q.ends)
	for _, t := range b.turns {
		q.ends[spanOf(t)+1]++
	}
	for i := range size {
		q.ends[i+1] += q.ends[i]
	}
	// Each entry now holds where its span begins, and moves to its end as the span fills.
	for _, t := range b.turns {
		end := &q.ends[spanOf(t)]
		q.sorted[*end] = t
		*end++
	}
	begin := int32(0)
	for _, end := range q.ends[:size] {
		if end-begin > 1 {
			slices.SortFunc(q.sorted[begin:end], turn.compare)
		}
		begin = end
	}
}

// A heap holds turns with the first at its root. It does not use container/heap, which would
// allocate for each turn.
type heap []turn

// branching is such that the children of a turn fill one cache line.
const branching = 4

func (h *heap) add(t turn) {
	*h = append(*h, t)
	turns, i := *h, len(*h)-1
	for ; i > 0; i = (i - 1) / branching {
		parent := turns[(i-1)/branching]
		if !t.before(parent) {
			break
		}
		turns[i] = parent
	}
	turns[i] = t
}

func (h *heap) take() turn {
	turns, size := *h, len(*h)-1
	first, i := turns[0], 0
	// The last turn sinks from the root until none of the children comes before it.
	for {
		least := size
		for c := i*branching + 1; c < min((i+1)*branching+1, size); c++ {
			if turns[c].before(turns[least]) {
				least = c
			}
		}
		if turns[i], i = turns[least], least; least == size {
			break
		}
	}
	turns[size], *h = turn{}, turns[:size]
	return first
}
