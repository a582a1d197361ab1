package partition

import (
	"context"
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

// resumeCommands makes the outbox exactly what the command stream lacks. It returns the Publisher
// with a LossError too.
func resumeCommands(ctx context.Context, c Client, bus backend.Bus) (backend.Publisher, error) {
	publisher, err := bus.Publisher(ctx, c.cfg.Share.Index)
	if err != nil {
		return nil, err
	}
	// The log is checked after the position is read. A position that included a successor's
	// commands would let this former holder add to them.
	if err := c.cfg.Log.Check(ctx); err != nil {
		return nil, err
	}
	stream := commandStream{name: c.cfg.World.CommandStream()}
	stream.writer, stream.count = publisher.Position()
	_, stream.id = bus.StreamIDs()
	return publisher, c.try(ctx, stream.matchOutbox)
}

// A commandStream is what the command stream says of one partition.
type commandStream struct {
	name string
	id   int64
	// writer and count are its position; see [backend.Publisher].
	writer string
	count  uint64
}

// matchOutbox drops from the outbox what the stream has, or puts back what the stream has lost.
func (s commandStream) matchOutbox(p *Partition) error {
	head := &p.commits.head
	count, err := s.lastHeld(*head, uint64(p.outbox.len))
	if err != nil {
		return err
	}
	if count >= head.Published {
		p.published(int(count - head.Published))
		return nil
	}
	missing := head.Published - count
	kept, err := p.cfg.Store.Outbox(count)
	if errors.Is(err, backend.ErrForgotten) {
		return &backend.LossError{Cause: fmt.Errorf("%s has lost its last %d commands, more than the store keeps", s.name, missing)}
	}
	if err != nil {
		return err
	}
	p.cfg.Logger.Warn("the command stream lost commands; sending them again", "commands", missing)
	p.requeue(kept[:missing])
	head.Published = count
	return nil
}

// lastHeld returns the number of the store's last command that the stream has, or a LossError if
// they are not each other's. unsent is the length of the store's outbox.
func (s commandStream) lastHeld(head record.Head, unsent uint64) (uint64, error) {
	// A writer's name is random, so a watermark that bears it proves the stream whatever its id.
	unproven := s.writer == "" && head.CommandStream != s.id
	// A stream that has gone no further since the takeover has none of this writer's commands.
	if from := head.Takeover; s.writer == "" || s.writer == from.Writer && s.count <= from.Count {
		s.writer, s.count = head.Writer, from.Published
	}
	switch {
	case s.writer != head.Writer:
		return 0, &backend.LossError{Paid: true, Cause: fmt.Errorf("%s was written by another store than this one", s.name)}
	case head.Published > 0 && unproven:
		return 0, &backend.LossError{Cause: fmt.Errorf("%s is not the stream that this store has written", s.name)}
	case s.count > head.Published+unsent:
		return 0, &backend.LossError{Paid: true, Cause: fmt.Errorf(
			"the store is older than %s: it knows %d commands of %d", s.name, head.Issued, s.count)}
	}
	return s.count, nil
}
