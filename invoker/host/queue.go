package host

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
)

// A commandQueue keeps each commit's commands in the slice that they came in, since under
// load one growing slice would copy each of them several times.
type commandQueue struct {
	batches [][]events.Command
	len     int
}

func (q *commandQueue) push(batch []events.Command) {
	if len(batch) > 0 {
		q.batches, q.len = append(q.batches, batch), q.len+len(batch)
	}
}

func (q *commandQueue) pushFront(batch []events.Command) {
	if len(batch) > 0 {
		q.batches, q.len = slices.Insert(q.batches, 0, batch), q.len+len(batch)
	}
}

// front returns some commands from the front of a queue that is not empty. They stay
// valid. Small batches are joined, since each publish waits for an answer.
func (q *commandQueue) front() []events.Command {
	const enough = 1024
	n, size := 1, len(q.batches[0])
	for ; n < len(q.batches) && size+len(q.batches[n]) <= enough; n++ {
		size += len(q.batches[n])
	}
	if n == 1 {
		return q.batches[0]
	}
	return slices.Concat(q.batches[:n]...)
}

// drop removes the first n, and shows each to seen.
func (q *commandQueue) drop(n int, seen func(*events.Command)) {
	for q.len -= n; n > 0; {
		batch := q.batches[0]
		taken := min(n, len(batch))
		for i := range taken {
			seen(&batch[i])
		}
		if q.batches[0], n = batch[taken:], n-taken; taken == len(batch) {
			q.batches[0], q.batches = nil, q.batches[1:]
		}
	}
}
