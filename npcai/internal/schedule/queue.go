package schedule

import (
	"time"
)

// bucketLength is short enough that the turns of one bucket fit in the processor's cache.
const bucketLength = 4 * time.Millisecond

// A Named item has a name, which orders the turns that have the same time.
type Named interface{ Name() string }

// A Turn is an entry of a [Queue].
type Turn[T Named] struct {
	At   time.Duration
	Item T
}

// A Queue gives turns in order of time and then name. One heap of a whole crowd would miss
// the cache at every level, so later turns wait unsorted in buckets of time. A turn cannot
// be cancelled: the caller skips a stale one when it comes up. The zero Queue is empty.
type Queue[T Named] struct {
	// soon holds the turns before horizon. It is empty only if the whole queue is.
	soon    heap[T]
	horizon time.Duration
	// later holds the other turns by the start of their bucket, and starts orders those starts.
	later  map[time.Duration][]Turn[T]
	starts heap[T]
	// spare holds emptied buckets for reuse.
	spare [][]Turn[T]
}

// Add queues a turn.
func (q *Queue[T]) Add(t Turn[T]) {
	start := t.At.Truncate(bucketLength)
	if len(q.soon) == 0 {
		q.horizon = start + bucketLength
	}
	if t.At < q.horizon {
		q.soon.add(t)
		return
	}
	bucket, open := q.later[start]
	if !open {
		q.starts.add(Turn[T]{At: start})
		if last := len(q.spare) - 1; last >= 0 {
			bucket, q.spare = q.spare[last], q.spare[:last]
		}
	}
	if q.later == nil {
		q.later = map[time.Duration][]Turn[T]{}
	}
	q.later[start] = append(bucket, t)
}

// Next returns the time of the first turn, if there is one.
func (q *Queue[T]) Next() (at time.Duration, ok bool) {
	if len(q.soon) == 0 {
		return 0, false
	}
	return q.soon[0].At, true
}

// Take removes and returns the first turn. The queue must not be empty.
func (q *Queue[T]) Take() Turn[T] {
	first := q.soon.take()
	if len(q.soon) > 0 || len(q.starts) == 0 {
		return first
	}
	start := q.starts.take().At
	bucket := q.later[start]
	delete(q.later, start)
	for _, t := range bucket {
		q.soon.add(t)
	}
	clear(bucket)
	q.horizon, q.spare = start+bucketLength, append(q.spare, bucket[:0])
	return first
}

// A heap holds turns with the first at its root. It does not use container/heap, which would
// allocate for each turn.
type heap[T Named] []Turn[T]

// branching is such that the children of a turn fill one cache line.
const branching = 4

// nameFirst breaks a tie of times. Its callers compare the times themselves, because a
// generic function that calls a method is too costly for the compiler to inline.
func (t Turn[T]) nameFirst(u Turn[T]) bool { return t.Item.Name() < u.Item.Name() }

func (h *heap[T]) add(t Turn[T]) {
	*h = append(*h, t)
	turns, i := *h, len(*h)-1
	for ; i > 0; i = (i - 1) / branching {
		parent := turns[(i-1)/branching]
		if t.At > parent.At || t.At == parent.At && !t.nameFirst(parent) {
			break
		}
		turns[i] = parent
	}
	turns[i] = t
}

func (h *heap[T]) take() Turn[T] {
	turns, size := *h, len(*h)-1
	first, i := turns[0], 0
	// The last turn sinks from the root until none of the children comes before it.
	for {
		least := size
		for c := i*branching + 1; c < min((i+1)*branching+1, size); c++ {
			if t, u := turns[c], turns[least]; t.At < u.At || t.At == u.At && t.nameFirst(u) {
				least = c
			}
		}
		if turns[i], i = turns[least], least; least == size {
			break
		}
	}
	turns[size], *h = Turn[T]{}, turns[:size]
	return first
}
