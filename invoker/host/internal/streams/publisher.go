package streams

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

// Commands go out in runs. A run is a watermark and the commands after it, each
// with the id <run>.<place>, so that they can be counted wherever a power loss
// cut them. A Publisher's first watermark is stored only if the partition's
// latest is still the one that it read. What keeps a run whole and a former
// writer out depends on the server: see sendChain and sendBatch.

const (
	// runCommands makes a run fit the server's default limit on an atomic batch. It also
	// bounds what trimming keeps as evidence.
	runCommands = 999
	// windowBytes is sent before waiting for an ack, well within the queue past
	// which the server drops messages.
	windowBytes = 4 << 20
	// ackTimeout allows for a run that is synced message by message.
	ackTimeout = 15 * time.Second
	// batchPatience is how long a batch waits for its turn at the server.
	batchPatience = 5 * time.Second
)

// A watermark says that the commands after it are the writer's, from Count+1 on.
type watermark struct {
	Writer string `json:"writer"`
	Count  uint64 `json:"count"`
}

// A Publisher is a [backend.Publisher] on JetStream.
type Publisher struct {
	bus      *Bus
	subject  string
	position watermark
	// markSeq and tail are the sequences of the partition's latest watermark and
	// of the stream's last message, as the next compare-and-set expects them.
	markSeq, tail uint64
	// batches says that a chain will not do.
	batches bool
	// batchCommands is the most to put in a batch. It falls until the server takes them.
	batchCommands int

	run      string
	place    uint64 // of the last message in the run, the watermark being 1
	markedAt time.Time
	lastID   string
	msg      nats.Msg // the next to send, reused
	err      error
}

func (b *Bus) Publisher(ctx context.Context, partition int) (backend.Publisher, error) {
	p := &Publisher{bus: b, subject: b.cfg.markSubject(strconv.Itoa(partition)), batchCommands: runCommands}
	if err := p.readPosition(ctx); err != nil {
		return nil, b.failed("read command position", err)
	}
	return p, nil
}

func (p *Publisher) readPosition(ctx context.Context) error {
	// The watermark is read before the tail, so that the tail covers the whole
	// of an atomic batch that it leads.
	mark, err := orNone(p.bus.commands.GetLastMsgForSubject(ctx, p.subject))
	if err != nil {
		return err
	}
	info, err := p.bus.info(ctx, p.bus.commands)
	if err != nil {
		return err
	}
	if err := checkLeader(info); err != nil { // The leader may have changed since Open.
		return err
	}
	p.tail = info.State.LastSeq
	p.batches = p.bus.cfg.Partitioned || info.Config.Replicas > 1 || info.Cluster != nil && info.Cluster.Name != ""
	if mark == nil {
		return nil
	}
	p.markSeq, p.markedAt = mark.Sequence, mark.Time
	run, place := placeOf(mark)
	if err := json.Unmarshal(mark.Data, &p.position); err != nil || place != 1 {
		return unusable("message %d on %s is not a watermark", mark.Sequence, p.subject)
	}
	end, err := newest(ctx, p.bus.commands, ">", mark.Sequence+1, min(p.tail, mark.Sequence+runCommands), func(msg *jetstream.RawStreamMsg) bool {
		r, _ := placeOf(msg)
		return r == run
	})
	if end != nil {
		_, place = placeOf(end)
		p.position.Count += place - 1
	}
	return err
}

// placeOf returns a message's run and its place in it, or 0 if it has none.
func placeOf(msg *jetstream.RawStreamMsg) (run string, place uint64) {
	run, number, _ := strings.Cut(msg.Header.Get(nats.MsgIdHdr), ".")
	place, _ = strconv.ParseUint(number, 10, 64)
	return run, place
}

func (p *Publisher) Position() (writer string, count uint64) {
	return p.position.Writer, p.position.Count
}

func (p *Publisher) Publish(ctx context.Context, writer string, first uint64, cmds []events.Command) error {
	if p.err == nil && len(cmds) > 0 {
		p.err = p.bus.try(ctx, "publish commands", func(ctx context.Context) error { return p.publish(ctx, writer, first, cmds) })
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
	send := p.sendChain
	if p.batches {
		send = p.sendBatch
	}
	for at := (watermark{Writer: writer, Count: first - 1}); len(cmds) > 0; {
		n, err := send(ctx, at, cmds)
		if err != nil {
			return err
		}
		at.Count += uint64(n)
		p.position, cmds = at, cmds[n:]
	}
	return nil
}

// RenewAt matters only among partitions: trimming stops at the watermark of the idlest.
func (p *Publisher) RenewAt() time.Time {
	if keep := p.bus.cfg.KeepCommands; p.bus.cfg.Partitioned && keep > 0 && p.markSeq != 0 {
		return p.markedAt.Add(keep / 2)
	}
	return time.Time{}
}

func (p *Publisher) Renew(ctx context.Context) error {
	if p.err == nil {
		p.err = p.bus.try(ctx, "renew watermark", func(ctx context.Context) error {
			_, err := p.sendBatch(ctx, p.position, nil)
			return err
		})
	}
	return p.err
}

// loadMark starts a run with its watermark as p.msg, and returns that one's id.
func (p *Publisher) loadMark(at watermark) string {
	p.run, p.place, p.markedAt = rand.Text()[:13], 1, time.Now()
	p.msg.Subject = p.subject
	p.msg.Data, _ = json.Marshal(at) // a string and a number always encode
	return p.run + ".1"
}

// loadCommand makes cmd the run's next message and p.msg, and returns its id.
func (p *Publisher) loadCommand(cmd *events.Command) string {
	p.place++
	p.msg.Subject = p.bus.cfg.World.CommandSubject(cmd.Owner, cmd.Name)
	p.msg.Data = appendEnvelope(p.msg.Data[:0], cmd)
	return p.run + "." + strconv.FormatUint(p.place, 10)
}

// confirm sends p.msg and returns its sequence once it is stored.
func (p *Publisher) confirm(ctx context.Context) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	ack, err := p.bus.js.PublishMsg(ctx, &p.msg, jetstream.WithRetryAttempts(0))
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

func (p *Publisher) SequenceOf(ctx context.Context, writer string, number uint64) (last uint64, err error) {
	err = p.bus.scan(ctx, p.bus.commands, []string{p.subject}, func(msg *nats.Msg, sequence uint64) error {
		var mark watermark
		if json.Unmarshal(msg.Data, &mark) == nil && mark.Writer == writer && mark.Count <= number {
			last = sequence + number - mark.Count // a run has no other message inside it
		} else {
			last = min(last, sequence-1)
		}
		return nil
	})
	return last, err
}
