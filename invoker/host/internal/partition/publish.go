package partition

import (
	"context"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

// A publisher keeps the command stream up with the outbox. It retries within its session, so
// that a full stream does not stop the trimming that would make room.
type publisher struct {
	retrier
	// to is nil after a failure, until the stream has said how far the commands got.
	to backend.Publisher
}

func (w *publisher) advance(p *Partition, s *session) {
	if !w.free(p) {
		return
	}
	switch to, head := w.to, &p.commits.head; {
	case to == nil:
		w.start(p, s, "resume", func(ctx context.Context, c Client) (err error) {
			to, err = resumeCommands(ctx, c, s.bus)
			return err
		}, func() { w.to = to })
	case p.outbox.len > 0:
		// Nothing else takes from the outbox meanwhile, so these stay at its front.
		commands, writer, first := p.outbox.front(), head.Writer, head.Published+1
		w.start(p, s, "publish", func(ctx context.Context, c Client) error {
			if err := takeFirstPosition(ctx, c.cfg, to); err != nil {
				return err
			}
			return to.Publish(ctx, writer, first, commands)
		}, func() {
			w.warning.Clear()
			p.published(len(commands))
		})
	case !to.RenewAt().IsZero() && p.reached(p.after(to.RenewAt().Sub(p.now.Wall))):
		w.start(p, s, "renew", func(ctx context.Context, _ Client) error { return to.Renew(ctx) }, w.warning.Clear)
	}
}

func (w *publisher) start(p *Partition, s *session, name string, run func(context.Context, Client) error, succeeded func()) {
	w.busy = true
	s.start(p, name, run, func(err error) {
		switch w.busy = false; {
		case err == nil:
			succeeded()
		case backend.Final(err):
			p.connection.fail(p, err)
		default:
			w.to = nil
			w.backOff(p, "cannot publish commands; retrying", err)
		}
	})
}

// takeFirstPosition gives a cluster's partition a position before its first command. A restore
// shuts a paused holder out by changing or deleting that, which it cannot do if there is none.
func takeFirstPosition(ctx context.Context, cfg *Config, to backend.Publisher) error {
	if writer, _ := to.Position(); writer != "" || cfg.Generation == "" {
		return nil
	}
	if err := to.Renew(ctx); err != nil {
		return err
	}
	return cfg.Log.Check(ctx)
}

// published drops the first n commands of the outbox, and starts the timeouts of the requests among
// them. It asks for no commit otherwise: the stream itself says how far publishing got, and the
// next entry carries the count.
func (p *Partition) published(n int) {
	now := p.clocks.steady.at(p.now)
	// A loaded world that was halted may go on by its own clock, which must not move until that is decided.
	keepsClock := p.loaded != "" && len(p.halt.saved) > 0
	if p.loaded != "" && !keepsClock {
		p.world.Rebase(now) // or the time since the save would pass in the loaded world
	}
	p.outbox.drop(n, func(cmd *events.Command) {
		p.watches.changed(cmd.Owner)
		if cmd.Request && !keepsClock {
			p.changed(p.world.Sent(*cmd, now))
		}
	})
	p.commits.head.Published += uint64(n)
}

// requeue puts commands back at the front of the outbox, and stops the timeouts of the requests among them.
func (p *Partition) requeue(commands []events.Command) {
	for _, cmd := range commands {
		if cmd.Request {
			p.world.Unsent(cmd)
		}
	}
	p.outbox.pushFront(commands)
}

// An outbox holds the durable commands that are not yet published. It keeps each commit's in the
// slice that they came in, since under load one growing slice would copy each several times.
type outbox struct {
	batches [][]events.Command
	len     int
	// bytes is the size of their data.
	bytes int
}

func (o *outbox) count(batch []events.Command) {
	o.len += len(batch)
	for i := range batch {
		o.bytes += len(batch[i].Data)
	}
}

func (o *outbox) push(batch []events.Command) {
	if len(batch) > 0 {
		o.batches = append(o.batches, batch)
		o.count(batch)
	}
}

func (o *outbox) pushFront(batch []events.Command) {
	if len(batch) > 0 {
		o.batches = slices.Insert(o.batches, 0, batch)
		o.count(batch)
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
			o.bytes -= len(batch[i].Data)
			seen(&batch[i])
		}
		if o.batches[0], n = batch[taken:], n-taken; taken == len(batch) {
			o.batches[0], o.batches = nil, o.batches[1:]
		}
	}
}
