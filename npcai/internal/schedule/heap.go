package schedule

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
