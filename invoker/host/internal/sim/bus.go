package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

// A bus is a fake [backend.Bus]: one process's connection to the server.
type bus struct {
	process *process
	server  *server
	// restarts is the server's count when the connection was made.
	restarts int
}

func (s *server) connect(ctx context.Context, p *process) (backend.Bus, error) {
	b := &bus{process: p, server: s}
	return b, p.read(ctx, "connect", func() error {
		b.restarts = s.restarts
		return s.reachable()
	})
}

func (b *bus) broken() bool { return b.restarts != b.server.restarts }

func (b *bus) ifIntact(op func() error) func() error {
	return func() error {
		if b.broken() {
			return backend.ErrBroken
		}
		return op()
	}
}

func (b *bus) read(ctx context.Context, name string, op func()) error {
	return b.process.read(ctx, name, b.ifIntact(func() error { op(); return nil }))
}

func (b *bus) write(ctx context.Context, name string, op func() error) error {
	return b.process.write(ctx, name, b.ifIntact(op))
}

func (b *bus) StreamIDs() (eventStream, commandStream int64) { return 1, 2 }

func (b *bus) Trim(ctx context.Context, now time.Time, cursor uint64) error {
	return b.write(ctx, "trim the streams", func() error { b.server.trim(now, cursor); return nil })
}

func (b *bus) Bounds(ctx context.Context) (first, last uint64, err error) {
	err = b.read(ctx, "read the bounds", func() { first, last = b.server.events.trimmed+1, b.server.events.last() })
	return first, last, err
}

func (b *bus) CommandBounds(ctx context.Context) (first, last uint64, err error) {
	err = b.read(ctx, "read the commands' bounds", func() { first, last = b.server.commands.trimmed+1, b.server.commands.last() })
	return first, last, err
}

func markOf(e events.Event) events.Mark {
	return events.Mark{Sequence: e.Sequence, Time: e.Time.UnixNano()}
}

func (b *bus) MarkFrom(ctx context.Context, sequence uint64) (mark events.Mark, err error) {
	err = b.read(ctx, "find an event by sequence", func() {
		if found := b.server.events.after(max(sequence, 1) - 1); len(found) > 0 {
			mark = markOf(found[0].value)
		}
	})
	return mark, err
}

func (b *bus) MarkAt(ctx context.Context, at int64) (mark events.Mark, err error) {
	err = b.read(ctx, "find an event by time", func() {
		mark.Sequence = b.server.events.trimmed
		for _, m := range slices.Backward(b.server.events.messages) {
			if m.stamp.UnixNano() <= at {
				mark = markOf(m.value)
				break
			}
		}
	})
	return mark, err
}

func (b *bus) EachEvent(ctx context.Context, name string, visit func(events.Event) error) error {
	var all []stored[events.Event]
	err := b.read(ctx, "scan the events", func() { all = slices.Clone(b.server.events.messages) })
	for _, m := range all {
		if err == nil && m.value.Name == name && !m.value.Broadcast {
			err = visit(m.value)
		}
	}
	return err
}

func (b *bus) EachCommand(ctx context.Context, name string, visit func(events.Command, uint64) error) error {
	var all stream[position]
	err := b.read(ctx, "scan the commands", func() {
		all.trimmed, all.messages = b.server.commands.trimmed, slices.Clone(b.server.commands.messages)
	})
	for i, m := range all.messages {
		if cmd := m.value.command; err == nil && cmd != nil && cmd.Name == name {
			err = visit(*cmd, all.trimmed+uint64(i)+1)
		}
	}
	return err
}

func (b *bus) PublishReserved(ctx context.Context, name string, owner events.Owner, data []byte) (uint64, error) {
	var sequence uint64
	event := events.Event{Owner: owner, Name: name, Data: events.Body(data)}
	err := b.write(ctx, "publish "+name, func() error {
		_, err := b.server.addEvent(event)
		sequence = b.server.events.last()
		return err
	})
	return sequence, err
}

func (b *bus) ForgetPositions(ctx context.Context, from, to int) error {
	return b.write(ctx, "forget positions", func() error { clear(b.server.positions[from:to]); return nil })
}

// quietHeartbeat is how often the server tells a reader with a filter how far it has got.
const quietHeartbeat = 100 * time.Millisecond

// A reader is a fake [backend.Reader].
type reader struct {
	bus   *bus
	ctx   context.Context
	share record.Partition
	after uint64
	batch []events.Event
}

func (b *bus) Read(ctx context.Context, after uint64) (backend.Reader, error) {
	return b.ReadPartition(ctx, record.Partition{}, after)
}

func (b *bus) ReadPartition(ctx context.Context, share record.Partition, after uint64) (backend.Reader, error) {
	r := &reader{bus: b, ctx: ctx, share: share, after: after}
	if err := b.process.read(ctx, "open a reader", b.ifIntact(r.check)); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *reader) check() error {
	switch stream := &r.bus.server.events; {
	case r.after > stream.last():
		return fmt.Errorf("%w: it ends at %d, before the cursor at %d", backend.ErrMismatch, stream.last(), r.after)
	case r.after < stream.trimmed:
		return &backend.GapError{From: r.after + 1, To: stream.trimmed}
	}
	return nil
}

// wants reports whether an event gets through the reader's filter.
func (r *reader) wants(m stored[events.Event]) bool {
	return !r.share.Routed || m.routedAmong != r.share.Count || r.share.Holds(m.value.Owner)
}

func (r *reader) waiting() (n uint64) {
	for _, m := range r.bus.server.events.after(r.after) {
		if r.wants(m) {
			n++
		}
	}
	return n
}

func (r *reader) Next() (batch []events.Event, waiting uint64, err error) {
	p, stream := r.bus.process, &r.bus.server.events
	p.await(func() bool { return stream.last() > r.after || r.bus.broken() || r.ctx.Err() != nil })
	// Only a heartbeat tells of the events that the server has passed over.
	p.wait(p.upTo(2*quietHeartbeat), func() bool { return r.waiting() > 0 || r.bus.broken() || r.ctx.Err() != nil })
	err = p.read(r.ctx, "read events", r.bus.ifIntact(func() error {
		if err := r.check(); err != nil {
			return err
		}
		unread, most := stream.after(r.after), 1+p.random.IntN(16)
		r.batch = r.batch[:0]
		for _, m := range unread {
			if len(r.batch) < most && r.wants(m) {
				r.batch = append(r.batch, m.value)
			}
		}
		if len(r.batch) == 0 {
			r.batch = append(r.batch, backend.Passed(markOf(unread[len(unread)-1].value)))
			p.count(passedOver)
		}
		r.after = r.batch[len(r.batch)-1].Sequence
		waiting = r.waiting()
		return nil
	}))
	if err != nil {
		return nil, 0, err
	}
	return r.batch, waiting, nil
}

// A publisher is a fake [backend.Publisher].
type publisher struct {
	bus *bus
	// at is the partition's position, which has this sequence and stamp in the stream.
	at       position
	sequence uint64
	stamp    time.Time
	err      error
}

func (b *bus) Publisher(ctx context.Context, partition int) (backend.Publisher, error) {
	p := &publisher{bus: b, at: position{partition: partition}}
	if err := b.read(ctx, "read the position", p.readPosition); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *publisher) readPosition() {
	s := p.bus.server
	if p.sequence = s.positions[p.at.partition]; p.sequence != 0 {
		last := s.commands.after(p.sequence - 1)[0]
		p.at, p.stamp = last.value, last.stamp
	}
}

func (p *publisher) Position() (writer string, count uint64) { return p.at.writer, p.at.count }

func (p *publisher) Publish(ctx context.Context, writer string, first uint64, commands []events.Command) error {
	if p.err != nil || len(commands) == 0 {
		return p.err
	}
	if first == 0 || writer == p.at.writer && first <= p.at.count {
		p.err = fmt.Errorf("number %d does not follow the stream's %d", first, p.at.count)
		return p.err
	}
	messages := make([]position, len(commands))
	for i, cmd := range commands {
		messages[i] = position{p.at.partition, writer, first + uint64(i), &cmd}
	}
	return p.append(ctx, "publish commands", messages)
}

func (p *publisher) RenewAt() time.Time {
	if s := p.bus.server; s.partitioned && p.sequence != 0 {
		return p.stamp.Add(s.keepCommands / 2)
	}
	return time.Time{}
}

func (p *publisher) Renew(ctx context.Context) error {
	if p.err != nil {
		return p.err
	}
	return p.append(ctx, "renew the position", []position{{p.at.partition, p.at.writer, p.at.count, nil}})
}

// append is a compare-and-set on the position. A single server takes as many messages as fit,
// and a cluster all or none.
func (p *publisher) append(ctx context.Context, name string, messages []position) error {
	s := p.bus.server
	p.err = p.bus.write(ctx, name, func() error {
		if s.positions[p.at.partition] != p.sequence {
			return errors.New("the position has moved")
		}
		for i, m := range messages {
			needed := 1
			if s.partitioned {
				needed = len(messages) - i
			}
			if err := s.commands.admit(needed); err != nil {
				return err
			}
			s.addPosition(m)
		}
		p.readPosition()
		return nil
	})
	return p.err
}

func (p *publisher) SequenceOf(ctx context.Context, writer string, number uint64) (sequence uint64, err error) {
	err = p.bus.read(ctx, "find a command", func() {
		commands := &p.bus.server.commands
		for i, m := range commands.messages {
			if at := m.value; at.partition == p.at.partition && at.writer == writer && at.count <= number {
				sequence = commands.trimmed + uint64(i) + 1
			}
		}
	})
	return sequence, err
}
