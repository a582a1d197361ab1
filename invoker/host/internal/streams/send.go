package streams

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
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
	if HasCode(err, wrongLastID) {
		err = fmt.Errorf("the stream is full or has another writer: %w", err)
	}
	return 0, err
}

// link gives p.msg its id and ties it to the message before.
func (p *Publisher) link(id string) {
	p.msg.Header[nats.MsgIdHdr][0], p.msg.Header[nats.ExpectedLastMsgIdHdr][0] = id, p.lastID
	p.lastID = id
}

// sendBatch publishes some of cmds to a cluster or a shared stream, and returns how many. They form
// one run, sent as an atomic batch led by a compare-and-set on the watermark.
//
// A cluster must never be sent a chain. It checks the expected id only after
// replicating a message, and a mismatch there stalls the whole stream. That goes
// for a stream of one replica too, since more can be added at any moment.
func (p *Publisher) sendBatch(ctx context.Context, at watermark, cmds []events.Command) (int, error) {
	// The server tells its limits on batches only by refusing one, of which it then stores nothing.
	const incomplete, tooLarge, tooManyInFlight, subjectInFlight = 10176, 10199, 10210, 10164
	cmds = cmds[:min(len(cmds), p.batchCommands)]
	for pause, giveUp := time.Millisecond, time.Now().Add(batchPatience); ; {
		n, err := p.tryBatch(ctx, at, cmds)
		switch {
		case HasCode(err, tooLarge) && len(cmds) <= 1:
			return 0, unusable("a command and its watermark need the server's jetstream.limits.batch.max_msgs to be 2 or more: %w", err)
		case HasCode(err, tooLarge):
			p.batchCommands = len(cmds) / 2
			cmds = cmds[:p.batchCommands]
			continue
		case HasCode(err, incomplete, tooManyInFlight):
			// Too many were in flight, or this one took too long. A smaller one helps with both.
			cmds = cmds[:(len(cmds)+1)/2]
			err = fmt.Errorf("see max_inflight_per_stream, max_inflight_total and timeout in the server's jetstream.limits.batch: %w", err)
		case HasCode(err, subjectInFlight):
			// The leader acks a batch just before it stops counting its watermark as in flight.
		default:
			return n, err
		}
		if time.Now().After(giveUp) || !(backend.SystemClock{}).Sleep(ctx, rand.N(pause)) {
			return 0, err
		}
		pause = min(2*pause, 50*time.Millisecond)
	}
}

func (p *Publisher) tryBatch(ctx context.Context, at watermark, cmds []events.Command) (int, error) {
	p.enlist(p.loadMark(at))
	p.msg.Header.Set(nats.ExpectedLastSubjSeqHdr, strconv.FormatUint(p.markSeq, 10))
	n := 0
	for size := 0; n < len(cmds) && size < windowBytes; n++ {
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

// appendEnvelope writes the JSON of a command without reflection. Its data is
// copied as it stands, having been checked before it was committed.
func appendEnvelope(b []byte, c *events.Command) []byte {
	b = gjson.AppendJSONString(append(b, `{"id":`...), c.ID)
	b = gjson.AppendJSONString(append(b, `,"owner":`...), string(c.Owner))
	b = gjson.AppendJSONString(append(b, `,"name":`...), c.Name)
	b = gjson.AppendJSONString(append(b, `,"tree":`...), c.Tree)
	b = append(c.At.AppendFormat(append(b, `,"at":"`...), time.RFC3339Nano), '"')
	if c.Key != "" {
		b = gjson.AppendJSONString(append(b, `,"key":`...), c.Key)
	}
	if c.Request {
		b = append(b, `,"request":true`...)
	}
	data := strings.TrimSpace(string(c.Data))
	if data == "" {
		data = "{}"
	}
	return append(append(append(b, `,"data":`...), data...), '}')
}
