package partition

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
)

// An outbox holds the durable commands that are not yet published. It keeps each commit's in the
// slice that they came in, since under load one growing slice would copy each several times.
type outbox struct {
	batches [][]events.Command
	len     int
}

func (o *outbox) push(batch []events.Command) {
	if len(batch) > 0 {
		o.batches, o.len = append(o.batches, batch), o.len+len(batch)
	}
}

func (o *outbox) pushFront(batch []events.Command) {
	if len(batch) > 0 {
		o.batches, o.len = slices.Insert(o.batches, 0, batch), o.len+len(batch)
	}
}

// front returns some commands from the front of an outbox that is not empty. They stay
// valid. Small batches are joined, since each publish waits for an answer.
func (o *outbox) front() []events.Command {
	const enough = 1024
	n, size := 1, len(o.batches[0])
	for ; n < len(o.batches) && size+len(o.batches[n]) <= enough; n++ {
		size += len(o.batches[n])
	}
	if n == 1 {
		return o.batches[0]
	}
	return slices.Concat(o.batches[:n]...)
}

// drop removes the first n, and shows each to seen.
func (o *outbox) drop(n int, seen func(*events.Command)) {
	for o.len -= n; n > 0; {
		batch := o.batches[0]
		taken := min(n, len(batch))
		for i := range taken {
			seen(&batch[i])
		}
		if o.batches[0], n = batch[taken:], n-taken; taken == len(batch) {
			o.batches[0], o.batches = nil, o.batches[1:]
		}
	}
}
