package streams

import (
	"context"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
)

// sendBatch publishes some of cmds to a cluster or a shared stream, and returns how many. They form
// one run, sent as an atomic batch led by a compare-and-set on the watermark.
//
// A cluster must never be sent a chain. It checks the expected id only after
// replicating a message, and a mismatch there stalls the whole stream. That goes
// for a stream of one replica too, since more can be added at any moment.
func (p *Publisher) sendBatch(ctx context.Context, at watermark, cmds []events.Command) (int, error) {
	// The leader acks a batch just before it stops counting its watermark as in
	// flight, so the next can be refused, whole, for no lasting reason.
	const subjectInFlight, attempts = 10164, 5
	for attempt := 1; ; attempt++ {
		n, err := p.tryBatch(ctx, at, cmds)
		if attempt == attempts || !hasCode(err, subjectInFlight) {
			return n, err
		}
	}
}

func (p *Publisher) tryBatch(ctx context.Context, at watermark, cmds []events.Command) (int, error) {
	p.enlist(p.loadMark(at))
	p.msg.Header.Set(nats.ExpectedLastSubjSeqHdr, strconv.FormatUint(p.markSeq, 10))
	n := 0
	for size := 0; n < min(len(cmds), runCommands) && size < windowBytes; n++ {
		if err := p.bus.conn.PublishMsg(&p.msg); err != nil {
			return 0, err
		}
		p.enlist(p.loadCommand(&cmds[n]))
		size += len(p.msg.Data)
	}
	p.msg.Header.Set("Nats-Batch-Commit", "1")
	last, err := p.confirm(ctx)
	if err != nil {
		return 0, err
	}
	p.markSeq = last - uint64(n)
	return n, nil
}

// enlist gives p.msg its id and its place in the batch.
func (p *Publisher) enlist(id string) {
	p.msg.Header = nats.Header{
		nats.MsgIdHdr:         {id},
		"Nats-Batch-Id":       {p.run},
		"Nats-Batch-Sequence": {strconv.FormatUint(p.place, 10)},
	}
}
