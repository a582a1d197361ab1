package streams

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
)

// sendChain publishes some of cmds to a single server, and returns how many.
//
// The server stores each message only if the stream's last has the id of the one
// sent before. So a link that fails takes all later ones with it, another
// writer's message ends the chain for good, and an ack for the last link vouches
// for the rest, which need none. Expected sequences would not do: a former
// writer's second message fits behind a new writer's first.
//
// Atomic batches give the same guarantees, but a single server makes, syncs and
// deletes a staging store for each, which costs milliseconds however small it is
// (see BenchmarkPublish). The chain's price is that it takes a single writer.
func (p *Publisher) sendChain(ctx context.Context, at watermark, cmds []events.Command) (int, error) {
	opening, keep := p.lastID == "", p.bus.cfg.KeepCommands
	var err error
	switch {
	case opening:
		p.lastID = p.loadMark(at)
		p.msg.Header = nats.Header{
			nats.MsgIdHdr:               {p.lastID},
			nats.ExpectedLastSeqHdr:     {strconv.FormatUint(p.tail, 10)},
			nats.ExpectedLastSubjSeqHdr: {strconv.FormatUint(p.markSeq, 10)},
		}
		_, err = p.confirm(ctx)
		p.msg.Header = nats.Header{nats.MsgIdHdr: {""}, nats.ExpectedLastMsgIdHdr: {""}}
		// A later ack can only say that the chain broke. The first command, which
		// is the one that stopped the Publisher before, goes alone to learn why.
		cmds = cmds[:1]
	case at != p.position || p.place > runCommands || keep > 0 && time.Since(p.markedAt) > keep/2:
		p.link(p.loadMark(at)) // in the last case, so that the old run can be trimmed
		err = p.bus.conn.PublishMsg(&p.msg)
	}

	for n, size := 1, 0; err == nil; n++ {
		p.link(p.loadCommand(&cmds[n-1]))
		size += len(p.msg.Data)
		if n < len(cmds) && p.place <= runCommands && size < windowBytes {
			err = p.bus.conn.PublishMsg(&p.msg)
		} else if _, err = p.confirm(ctx); err == nil {
			return n, nil
		}
	}
	const wrongLastID = 10070
	if hasCode(err, wrongLastID) {
		err = fmt.Errorf("the stream is full or has another writer: %w", err)
	}
	return 0, err
}

// link gives p.msg its id and ties it to the message before.
func (p *Publisher) link(id string) {
	p.msg.Header[nats.MsgIdHdr][0], p.msg.Header[nats.ExpectedLastMsgIdHdr][0] = id, p.lastID
	p.lastID = id
}
