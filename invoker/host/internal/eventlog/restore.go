package eventlog

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

// ErrPositionsKept means that a [Restore] has taken effect, and only its last step failed.
var ErrPositionsKept = errors.New("the world is restored, but a paused holder of a former partition could still publish")

// MarkRestoring keeps Join from creating an empty world in place of one that is being restored.
// undo removes the mark, unless an earlier restore had set it.
func (c *Cluster) MarkRestoring(ctx context.Context) (undo func() error, _ error) {
	if mark, err := c.Registers.Last(ctx, restoringKey); err != nil || mark.Sequence != 0 {
		return func() error { return nil }, err
	}
	return func() error { return c.Registers.Purge(ctx, restoringKey, 0) }, write(ctx, c.Registers, restoringKey, 0, true)
}

// A Restore is a world that has been uploaded, and has yet to replace the cluster's.
type Restore struct {
	c  *Cluster
	at time.Time
	// halts is empty unless the world reads on from where it was halted.
	halts backend.Halts
	// objects holds each partition's keys.
	objects []Object
}

// PrepareRestore splits a world into partitions and uploads each. It calls world once for each
// partition, and that walk must visit all of the world. If it is given the world's halts, which
// must be resumable, play goes on from there as after an outage.
func (c *Cluster) PrepareRestore(ctx context.Context, partitions int, world func(partition int) record.Walk, halts ...record.Halt) (_ *Restore, err error) {
	r := &Restore{c: c, at: c.Clock.Now().Wall, halts: halts, objects: make([]Object, partitions)}
	placed := c.NewGeneration(partitions)
	for i := range r.objects {
		share := placed.Share(i).Split(r.resumed(world(i)))
		if r.objects[i], err = c.Objects.Put(ctx, share); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// resumed leaves out a world's halts. Unless it reads on from those, its clock is shifted so that
// each timer has, from the restore, the time that it had left.
func (r *Restore) resumed(world record.Walk) record.Walk {
	return func(visit record.Visit) error {
		err := world(func(key string, value []byte) error {
			if strings.HasPrefix(key, record.HaltPrefix) {
				return nil
			}
			if key != record.WorldKey || len(r.halts) > 0 {
				return visit(key, value)
			}
			w, err := record.DecodeWorld(value)
			if err != nil {
				return err
			}
			w.Offset = r.at.UnixNano() - w.Clock
			return visit(key, record.EncodeWorld(w))
		})
		if err != nil || len(r.halts) == 0 || r.halts[0].Repeats == "" {
			return err
		}
		return visit(record.RepeatsKey, []byte(r.halts[0].Repeats))
	}
}

// Commit replaces the generation was in one step, or leaves it in place. Every partition starts at
// the halt or the event stream's end, and the one that holds the world's owner first sends the notice.
func (r *Restore) Commit(ctx context.Context, bus backend.Bus, was Generation, notice events.Command) (err error) {
	// A former holder that is only paused must fail its check of the log before the positions are
	// read, or it could publish after them. Deleting the logs comes too late for that, and may fail.
	for partition := range was.Partitions {
		if _, err := r.c.Log(was, partition).Fence(ctx); err != nil {
			return err
		}
	}
	next := r.c.NewGeneration(len(r.objects))
	head := record.Head{World: r.c.World, Epoch: uint64(r.at.UnixMilli())}
	if head.Cursor, err = r.firstCursor(ctx, bus, was); err != nil {
		return err
	}
	next.After = head.Cursor.Sequence
	head.EventStream, head.CommandStream = bus.StreamIDs()
	for i, object := range r.objects {
		s := Snapshot{object, record.Entry{Head: head, At: r.c.Clock.Now().Wall.UnixNano()}}
		if next.Share(i).Holds(events.MainWorld) {
			s.Last.Outbox = []events.Command{notice}
		}
		if err := r.c.Log(next, i).startFrom(ctx, bus, s); err != nil {
			return err
		}
	}
	if err := r.c.ReplaceGeneration(ctx, was, next); err != nil {
		return err
	}
	if err := bus.ForgetPositions(ctx, next.Partitions, backend.MaxPartitions); err != nil {
		return fmt.Errorf("%w: %w", ErrPositionsKept, err)
	}
	return nil
}

func (r *Restore) firstCursor(ctx context.Context, bus backend.Bus, was Generation) (events.Mark, error) {
	if len(r.halts) == 0 {
		return bus.MarkAt(ctx, math.MaxInt64)
	}
	resumable, _, err := r.halts.Resumable(ctx, bus, was.After)
	if err == nil && !resumable {
		err = errors.New("the halted world has played on during the restore: stop every process, and run it again")
	}
	return r.halts[0].Event, err
}

// startFrom gives a new log its first snapshot, whose commands are numbered on from the
// partition's position in the command stream.
func (l Log) startFrom(ctx context.Context, bus backend.Bus, s Snapshot) error {
	publisher, err := bus.Publisher(ctx, l.Partition)
	if err != nil {
		return err
	}
	head := &s.Last.Head
	head.Writer, head.Published = publisher.Position()
	// Renewing the position shuts out a former holder that is only paused.
	if err := publisher.Renew(ctx); err != nil {
		return err
	}
	head.Log.Name, head.Issued = l.Name, head.Published+uint64(len(s.Last.Outbox))
	return l.SetSnapshot(ctx, s)
}
