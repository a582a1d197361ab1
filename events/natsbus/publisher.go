package natsbus

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
)

// Commands are published as a chain. Each message has an id that no other
// Publisher will use, and the server stores it only if the stream's last message
// has the id of the link before. So a link that fails takes all later ones with
// it, another writer's message ends the chain for good, and an ack for the last
// link vouches for the rest, which need none. Expected sequences alone would not
// do: a former writer's second message fits behind a new writer's first.
//
// A chain starts with a watermark, stored only if the stream still ends where
// the Publisher read its position. More watermarks follow now and then, so that
// the stream can be trimmed up to the latest.
//
// Atomic batches give the same guarantees, but on file storage the server makes,
// syncs and deletes a staging store for each, which costs milliseconds however
// small it is (see BenchmarkPublish). The chain's price is that writers of
// different partitions break each other's chains: that is safe, but slow.

const (
	// At most this much is sent before waiting for an ack, well within the
	// queue past which the server drops messages.
	windowCommands = 1024
	windowBytes    = 4 << 20
	// ackTimeout allows for a window that is synced message by message.
	ackTimeout = 15 * time.Second
	// markEvery bounds the commands that trimming keeps as evidence.
	markEvery = 1024
)

// A watermark says that the commands after it are the writer's, from Count+1 on.
type watermark struct {
	Writer string `json:"writer"`
	Count  uint64 `json:"count"`
}

func (b *Bus) markSubject(partition string) string {
	return string(b.cfg.World) + ".internal.mark." + partition
}

// A Publisher appends one partition's commands to the stream: each once, in
// order, with no holes. Of two Publishers, the first to publish shuts the other
// out. It is not safe for concurrent use, and is spent after any error.
type Publisher struct {
	bus      *Bus
	subject  string
	position watermark
	// tail is the stream's last sequence when position was read.
	tail uint64

	chain    string // the prefix of this Publisher's ids
	links    uint64
	lastID   string
	markedAt time.Time
	marked   uint64 // the Count of the latest watermark
	msg      nats.Msg
	err      error
}

// Publisher reads a partition's position. It writes nothing.
func (b *Bus) Publisher(ctx context.Context, partition int) (*Publisher, error) {
	p := &Publisher{
		bus:     b,
		subject: b.markSubject(strconv.Itoa(partition)),
		chain:   rand.Text()[:13] + ".",
	}
	if err := p.readPosition(ctx); err != nil {
		return nil, b.failed("read command position", err)
	}
	return p, nil
}

func (p *Publisher) readPosition(ctx context.Context) error {
	// The tail is read before the watermark. The other way round, a chain still
	// in flight could add a watermark in between, to be counted as a command.
	info, err := p.bus.info(ctx, p.bus.commands)
	if err != nil {
		return err
	}
	p.tail = info.State.LastSeq
	mark, err := p.bus.commands.GetLastMsgForSubject(ctx, p.subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	chain, start := linkOf(mark)
	if err := json.Unmarshal(mark.Data, &p.position); err != nil || start == 0 {
		return unusable("message %d on %s is not a watermark", mark.Sequence, p.subject)
	}
	end, err := newest(ctx, p.bus.commands, mark.Sequence+1, p.tail, func(msg *jetstream.RawStreamMsg) bool {
		c, _ := linkOf(msg)
		return c == chain
	})
	if end != nil {
		_, link := linkOf(end)
		p.position.Count += link - start
	}
	return err
}

// linkOf returns a message's chain and its place in it, or 0 if it has none.
func linkOf(msg *jetstream.RawStreamMsg) (chain string, link uint64) {
	chain, number, _ := strings.Cut(msg.Header.Get(nats.MsgIdHdr), ".")
	link, _ = strconv.ParseUint(number, 10, 64)
	return chain, link
}

// Position returns the partition's latest writer and the number of its last
// command in the stream: "" and 0 if there has been none. It advances with each
// Publish that succeeds. If a former Publisher adds more after this one was
// made, this one's Publish fails.
func (p *Publisher) Position() (writer string, count uint64) {
	return p.position.Writer, p.position.Count
}

// Publish appends a writer's commands, numbered from first, and returns once the
// stream has them all. The writer may be new and its numbers may jump ahead, but
// not back. After an error some may have landed: a new Publisher tells how many.
func (p *Publisher) Publish(ctx context.Context, writer string, first uint64, cmds []events.Command) error {
	if p.err != nil || len(cmds) == 0 {
		return p.err
	}
	ctx, cancel := p.bus.whileIntact(ctx)
	defer cancel()
	if err := p.publish(ctx, writer, first, cmds); err != nil {
		p.err = p.bus.failed("publish commands", cmp.Or(context.Cause(ctx), err))
	}
	return p.err
}

func (p *Publisher) publish(ctx context.Context, writer string, first uint64, cmds []events.Command) error {
	if first == 0 || writer == p.position.Writer && first <= p.position.Count {
		return fmt.Errorf("number %d does not follow the stream's %d", first, p.position.Count)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	at := watermark{Writer: writer, Count: first - 1}
	// A link that is not acked fails in silence, and the next ack can only say
	// that the chain broke. So a new Publisher asks about its first command,
	// which is the one that stopped its predecessor.
	opening := p.links == 0
	keep := p.bus.cfg.KeepCommands
	mark := opening || at != p.position || keep > 0 && time.Since(p.markedAt) > keep/2
	unacked, size := 0, 0
	for i := range cmds {
		if mark || at.Count-p.marked >= markEvery {
			if err := p.sendMark(ctx, at); err != nil {
				return err
			}
		}
		cmd := &cmds[i]
		p.msg.Subject = p.bus.cfg.World.CommandSubject(cmd.Owner, cmd.Name)
		p.msg.Data = appendEnvelope(p.msg.Data[:0], cmd)
		unacked, size = unacked+1, size+len(p.msg.Data)
		ack := opening || i == len(cmds)-1 || unacked == windowCommands || size >= windowBytes
		if err := p.send(ctx, ack); err != nil {
			return err
		}
		if ack {
			unacked, size = 0, 0
		}
		at.Count++
		opening, mark = false, false
	}
	p.position = at
	return nil
}

func (p *Publisher) sendMark(ctx context.Context, at watermark) error {
	body, err := json.Marshal(at)
	if err != nil {
		return err
	}
	p.marked, p.markedAt = at.Count, time.Now()
	p.msg.Subject, p.msg.Data = p.subject, append(p.msg.Data[:0], body...)
	return p.send(ctx, p.links == 0)
}

// send makes p.msg the next link, and with ack waits until it is stored.
func (p *Publisher) send(ctx context.Context, ack bool) error {
	p.links++
	id := p.chain + strconv.FormatUint(p.links, 10)
	switch p.links {
	case 1:
		p.msg.Header = nats.Header{nats.MsgIdHdr: {id}, nats.ExpectedLastSeqHdr: {strconv.FormatUint(p.tail, 10)}}
	case 2:
		p.msg.Header = nats.Header{nats.MsgIdHdr: {id}, nats.ExpectedLastMsgIdHdr: {p.lastID}}
	default: // the same headers, without allocating them
		p.msg.Header[nats.MsgIdHdr][0], p.msg.Header[nats.ExpectedLastMsgIdHdr][0] = id, p.lastID
	}
	p.lastID = id
	if !ack {
		return p.bus.conn.PublishMsg(&p.msg)
	}

	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	_, err := p.bus.js.PublishMsg(ctx, &p.msg, jetstream.WithRetryAttempts(0))
	const wrongLastID = 10070
	if api, ok := errors.AsType[*jetstream.APIError](err); ok && api.ErrorCode == wrongLastID {
		return fmt.Errorf("the stream is full or has another writer: %w", err)
	}
	return err
}
