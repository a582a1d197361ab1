package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

// replayBytes is how much of the log goes into one commit of a replica, to spare it most syncs.
const replayBytes = 8 << 20

// ErrForked means that a replica has entries that its log lacks. Only NATS can cause that, by
// losing writes on a majority of its servers.
var ErrForked = errors.New("the partition's log has lost commits that this process has")

// A Replica keeps a local store up to date with a log, until it takes the log over. A failure
// of the store is a [backend.LocalError]. After any error the Replica can only be closed.
type Replica struct {
	store    backend.Store
	log      Log
	snapshot Snapshot
	reader   *Reader
	// matched says that the log has been seen to contain the store's last entry.
	matched bool
}

// OpenReplica carries on from a store, if the log continues from there. Otherwise it calls
// reset, which must delete that store and return an empty one, and fills that from the snapshot.
func (l Log) OpenReplica(ctx context.Context, store backend.Store, reset func() (backend.Store, error)) (*Replica, error) {
	snapshot, err := l.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if place := store.Head().Log; place.Name != l.Name || place.Entries < snapshot.Last.Head.Log.Entries {
		if store, err = reset(); err != nil {
			return nil, backend.LocalError{Err: err}
		}
		if snapshot.Object.Name != "" {
			if err := store.Seed(l.c.Objects.Walk(ctx, snapshot.Object), snapshot.Last); err != nil {
				return nil, err
			}
		}
	}
	place := store.Head().Log
	return &Replica{store: store, log: l, snapshot: snapshot, reader: l.ReadAfter(place.After), matched: place.Entries == 0}, nil
}

// CatchUp copies the entries that the log has at the time of the call.
func (r *Replica) CatchUp(ctx context.Context) error {
	end, err := r.log.End(ctx)
	if err != nil {
		return err
	}
	return r.follow(ctx, end)
}

// TakeOver fences the log and copies everything before the fence. From then on the store is the
// caller's to commit to, through the Writer first.
func (r *Replica) TakeOver(ctx context.Context) (*Writer, error) {
	defer r.Close()
	w, err := r.log.Fence(ctx)
	if err != nil {
		return nil, err
	}
	// A restore empties the logs of the former generation, so a fence succeeds there too.
	if current, err := r.log.c.Generation(ctx); err != nil || current != r.log.Generation {
		return nil, cmp.Or(err, errors.New("a restore has replaced the world"))
	}
	if err := r.follow(ctx, w.Start); err != nil {
		return nil, err
	}
	if !r.matched {
		return nil, ErrForked
	}
	w.snapshot = r.snapshot
	return w, nil
}

// Close stops reading the log, and leaves the store open. It may be called twice.
func (r *Replica) Close() { r.reader.Close() }

// follow copies the entries up to the log's message at end.
func (r *Replica) follow(ctx context.Context, end uint64) error {
	for {
		batch, err := r.nextBatch(ctx, end)
		if batch == nil || err != nil {
			return err
		}
		r.store.Stage(batch)
		if err := r.store.Commit(batch); err != nil {
			return backend.LocalError{Err: err}
		}
	}
}

// nextBatch merges some of the entries that the store lacks into one. It returns nil if there are none.
func (r *Replica) nextBatch(ctx context.Context, end uint64) (batch *record.Entry, _ error) {
	head := r.store.Head()
	for from := head.Log.Bytes; head.Log.Bytes-from < replayBytes; {
		e, err := r.reader.Next(ctx, end)
		if e == nil {
			return batch, err
		}
		switch number, have := e.Head.Log.Entries, head.Log.Entries; {
		case number > have+1:
			return nil, fmt.Errorf("the log goes from entry %d to %d, as it does after a new snapshot", have, number)
		case number == have && e.Head.Epoch != head.Epoch:
			return nil, ErrForked
		case number <= have:
			r.matched = r.matched || number == have
			continue
		case e.Head.Issued != head.Issued+uint64(len(e.Outbox)):
			// The store would refuse the entry, which would stop the process as if its disk had failed.
			return nil, fmt.Errorf("entry %d does not follow from the snapshot, as when a restore has deleted that", number)
		case batch != nil:
			e.Changes, e.Outbox = append(batch.Changes, e.Changes...), append(batch.Outbox, e.Outbox...)
			e.Read = append(batch.Read, e.Read...)
		}
		// A snapshot waits until its commands are published, and keeps none of them. An entry that
		// was written during that wait still counts them as unpublished.
		e.Head.Published = max(e.Head.Published, r.snapshot.Last.Head.Published)
		batch, head, r.matched = e, e.Head, true
	}
	return batch, nil
}
