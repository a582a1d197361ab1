package streams

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// readAhead bounds the bytes fetched and not yet delivered.
	readAhead  = 16 << 20
	heartbeat  = 2500 * time.Millisecond
	pullExpiry = 30 * time.Second
)

// A puller fetches a consumer's messages. The client's own ways to do so take
// any empty message with a Status header for the server's, and drop it, though
// a game may send just that. Only the reply subject tells the two apart: every
// stored message has one, and no status does.
type puller struct {
	conn           *nats.Conn
	subject, inbox string
	arrived        chan *nats.Msg
	// owed is the bytes asked for that next has not seen, at most window.
	owed, window int
	// batch is the most messages to a request, which the server's max_request_batch may limit.
	batch int
	// delivered is the consumer's sequence of the last message returned.
	delivered uint64
	// taken counts what has been taken from arrived, statuses included.
	taken uint64
	// heartbeat is how often the server speaks while it has nothing to deliver.
	heartbeat time.Duration
	// passed is the stream's sequence up to which a heartbeat has said that all is delivered. While
	// wakeAfter is below it, next returns nil instead of waiting.
	passed, wakeAfter uint64
	// demand, unless it is nil, replaces the reading ahead.
	demand *demand
	// close deletes the consumer. It may be called twice.
	close func()
}

// pull creates a temporary consumer, and returns a puller that lasts until ctx ends.
func pull(ctx context.Context, js jetstream.JetStream, s jetstream.Stream, cfg jetstream.ConsumerConfig) (*puller, error) {
	cfg.AckPolicy, cfg.MemoryStorage, cfg.Replicas = jetstream.AckNonePolicy, true, 1
	created, err := TemporaryConsumer(ctx, s, cfg.InactiveThreshold, func(idle time.Duration, metadata map[string]string) (jetstream.Consumer, error) {
		cfg.InactiveThreshold, cfg.Metadata = idle, metadata
		return s.CreateConsumer(ctx, cfg)
	})
	if err != nil {
		return nil, err
	}
	conn, consumer := js.Conn(), created.CachedInfo()
	p := &puller{
		conn:    conn,
		subject: js.Options().APIPrefix + "CONSUMER.MSG.NEXT." + consumer.Stream + "." + consumer.Name,
		inbox:   conn.NewInbox(),
		arrived: make(chan *nats.Msg, 1024),
		// More is asked for when half is left, and that half must fit any message.
		window: max(readAhead, 3*int(conn.MaxPayload())),
		batch:  cmp.Or(consumer.Config.MaxRequestBatch, math.MaxInt32),
		close:  sync.OnceFunc(func() { dropConsumer(ctx, s, consumer.Name) }),

		heartbeat: heartbeat,
		wakeAfter: math.MaxUint64,
	}
	context.AfterFunc(ctx, p.close)
	sub, err := conn.Subscribe(p.inbox, func(msg *nats.Msg) {
		select {
		case p.arrived <- msg:
		case <-ctx.Done():
		}
	})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() }) // fails only on a closed connection
	return p, sub.SetPendingLimits(-1, -1)                   // the window is the limit
}

// next returns the next stored message. Unless it is to wait, it returns nil if none has arrived.
func (p *puller) next(ctx context.Context, wait bool) (*nats.Msg, *nats.MsgMetadata, error) {
	for {
		if err := p.ask(wait); err != nil {
			return nil, nil, err
		}
		if (!wait && !p.demand.coming() || p.wakeAfter < p.passed) && len(p.arrived) == 0 {
			return nil, nil, nil
		}
		msg, err := p.receive(ctx)
		if err != nil {
			return nil, nil, err
		}
		p.demand.note(msg)
		if p.taken++; msg.Reply != "" {
			p.owed -= msg.Size()
			return p.inOrder(msg)
		}
		const idle = "100"
		if unsent, err := strconv.Atoi(msg.Header.Get("Nats-Pending-Bytes")); err == nil {
			p.owed -= unsent // a request expired, reached its batch, or had no room for the next message
		} else if status := msg.Header.Get("Status"); status != idle {
			return nil, nil, fmt.Errorf("the server ended the read: %s %s", status, msg.Header.Get("Description"))
		} else if msg.Header.Get("Nats-Last-Consumer") == strconv.FormatUint(p.delivered, 10) {
			p.passed, _ = strconv.ParseUint(msg.Header.Get("Nats-Last-Stream"), 10, 64) // Zero passes nothing.
		}
	}
}

// ask sends a request for messages, if one is due.
func (p *puller) ask(wait bool) error {
	batch, bytes := p.batch, p.window-p.owed
	if p.demand != nil {
		batch, bytes = p.demand.next(wait, p.batch, p.window), p.window
	} else if p.owed > p.window/2 {
		batch = 0
	}
	if batch == 0 {
		return nil
	}
	p.owed = p.window
	request := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d,"idle_heartbeat":%d}`, batch, bytes, pullExpiry, p.heartbeat)
	return p.conn.PublishRequest(p.subject, p.inbox, request)
}

func (p *puller) inOrder(msg *nats.Msg) (*nats.Msg, *nats.MsgMetadata, error) {
	meta, err := msg.Metadata()
	if err != nil {
		return nil, nil, err
	}
	if p.delivered++; meta.Sequence.Consumer != p.delivered {
		return nil, nil, fmt.Errorf("a message before %d was dropped in transit", meta.Sequence.Stream)
	}
	if p.demand != nil {
		p.demand.pending = int(min(meta.NumPending, math.MaxInt32))
	}
	return msg, meta, nil
}

func (p *puller) receive(ctx context.Context) (*nats.Msg, error) {
	if len(p.arrived) > 0 {
		return <-p.arrived, nil // spares a timer
	}
	select {
	case msg := <-p.arrived:
		return msg, nil
	case <-time.After(2 * heartbeat):
		return nil, jetstream.ErrNoHeartbeat
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// dropConsumer is a courtesy: the server removes an idle consumer by itself.
func dropConsumer(ctx context.Context, s jetstream.Stream, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = s.DeleteConsumer(ctx, name)
}
