package streams

import (
	"context"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// quietHeartbeat is how soon a partition with no events of its own hears how far the stream has got.
	quietHeartbeat = 100 * time.Millisecond
	// holeEvents are read without the filter before the stream is asked again about a hole, which
	// may be behind the cursor and stays until it is trimmed.
	holeEvents = 1 << 16
)

// A filteredReader reads one partition's events of a routed stream.
//
// A filter hides the gaps that a plain [reader] sees in the sequences. So before it returns a batch,
// this one asks whether the stream still has every event from the cursor on. If not, it reads the
// same stretch without the filter, which finds the gap. It does that too while the filter is slow.
type filteredReader struct {
	bus     *Bus
	ctx     context.Context
	filters []string
	// from is nil while it has to be opened again, after the sequence in after.
	from  *reader
	after uint64
	// wholeUntil is the sequence up to which the stream is read without the filter.
	wholeUntil uint64
	// proven counts the messages that had come from the consumer when the stream was last found whole.
	proven uint64
}

func (b *Bus) ReadPartition(ctx context.Context, share record.Partition, after uint64) (backend.Reader, error) {
	if !share.Routed || share.Count < 2 {
		return b.Read(ctx, after)
	}
	r := &filteredReader{bus: b, ctx: ctx, filters: b.cfg.filtersFor(share), after: after}
	if err := r.open(); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *filteredReader) open() (err error) {
	filters := r.filters
	if r.after < r.wholeUntil {
		filters = nil
	}
	r.from, err = r.bus.read(r.ctx, r.after, filters)
	r.proven = 0
	return err
}

func (r *filteredReader) Next() (batch []events.Event, waiting uint64, err error) {
	for len(batch) == 0 {
		if r.from == nil {
			if err := r.open(); err != nil {
				return nil, 0, err
			}
		}
		if batch, waiting, err = r.from.Next(); err != nil {
			return nil, 0, err
		}
		if r.from.filters == nil {
			if r.after = r.from.after; r.after >= r.wholeUntil {
				r.close()
			}
			break
		}
		if batch, err = r.checked(batch); err != nil {
			return nil, 0, r.from.fail(err)
		}
		if len(batch) == 0 {
			r.close()
		} else {
			r.after, waiting = r.from.after, waiting+uint64(len(r.from.messages.arrived))
		}
	}
	return batch, waiting, nil
}

// checked takes a batch that has come through the filter, which is empty if the server has only passed
// over events. It returns what to give the partition, or nothing once it has set wholeUntil.
func (r *filteredReader) checked(batch []events.Event) ([]events.Event, error) {
	ctx, messages, doubted := r.from.ctx, r.from.messages, r.from.pace.slow()
	if len(batch) == 0 {
		last, err := r.bus.MarkFrom(ctx, r.from.after)
		if err != nil {
			return nil, err
		}
		batch, doubted = append(batch, backend.Passed(last)), last.Sequence != r.from.after
	}
	// One answer from the server covers all that had arrived before the request.
	if messages.taken <= r.proven && !doubted {
		return batch, nil
	}
	r.proven = messages.taken + uint64(len(messages.arrived))
	info, err := r.bus.info(ctx, r.bus.events)
	if err != nil {
		return nil, err
	}
	switch end := max(info.State.LastSeq, r.from.after); {
	case info.State.NumDeleted > 0:
		r.wholeUntil = end + holeEvents
	case doubted || info.State.FirstSeq > r.after+1:
		r.wholeUntil = end
	default:
		return batch, nil
	}
	return nil, nil
}

func (r *filteredReader) close() {
	r.from.close()
	r.from = nil
}

const (
	// A filter is slow once it has fallen maxFilterDelay behind the pace of filterPace for each event
	// of the stream, which is several times what reading them all would take.
	filterPace, maxFilterDelay = 20 * time.Microsecond, 250 * time.Millisecond
	// minBacklog is the fewest pending messages at which a wait is put down to the filter.
	minBacklog = 256
)

// A pace tells when the server is slow to filter a backlog. For each message, it may go through every
// matching subject in a block of the stream, which takes milliseconds if many owners have several events there.
type pace struct{ delay time.Duration }

// note takes how long a message was waited for, how many the one before it had said were pending,
// and how far apart the two are in the stream.
func (p *pace) note(waited time.Duration, pending, advanced uint64) {
	if pending < minBacklog {
		p.delay = 0
		return
	}
	p.delay = max(0, p.delay+waited-time.Duration(advanced)*filterPace) //nolint:gosec // No stream is that long.
}

func (p *pace) slow() bool { return p.delay > maxFilterDelay }
