package host

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/throughline-engine/throughline/invoker/host/internal/cluster"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// replayBytes of the log go into one commit of the copy, which spares it most of the syncs.
const replayBytes = 8 << 20

// errForked means that a copy has entries that its log has not. Only NATS can cause that, by
// losing writes on a majority of its servers.
var errForked = errors.New("the partition's log has lost commits that this process has")

// A replica is a local copy of a partition, which follows its log until it takes that over.
type replica struct {
	*persist.Store
	snapshot cluster.Snapshot
	reader   *cluster.Reader
	// met says that the log has been seen to reach the copy's last entry.
	met bool
}

// openReplica uses what is in dir if the log goes on from there, and otherwise the snapshot.
func openReplica(ctx context.Context, c *cluster.Cluster, log cluster.Log, dir string, options persist.Options) (*replica, error) {
	snapshot, err := log.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	store, err := persist.Open(dir, options)
	if err != nil && !errors.Is(err, persist.ErrDamaged) {
		return nil, fatal{err}
	}
	if err != nil || store.Head().Log.Name != log.Name || store.Head().Log.Entries < snapshot.Last.Head.Log.Entries {
		if err == nil {
			_ = store.Close() // it is deleted next
		}
		if err = os.RemoveAll(dir); err == nil {
			store, err = persist.Open(dir, options)
		}
		if err != nil {
			return nil, fatal{err}
		}
		if snapshot.Object.Name != "" {
			if err := store.Seed(c.Walk(ctx, snapshot.Object), snapshot.Last); err != nil {
				return nil, errors.Join(err, store.Close())
			}
		}
	}
	place := store.Head().Log
	return &replica{Store: store, snapshot: snapshot, reader: log.ReadAfter(place.After), met: place.Entries == 0}, nil
}

// follow copies the entries up to the log's message at end.
func (r *replica) follow(ctx context.Context, end uint64) error {
	for {
		batch, err := r.nextBatch(ctx, end)
		if batch == nil || err != nil {
			return err
		}
		r.Stage(batch)
		if err := r.Commit(batch); err != nil {
			return fatal{err}
		}
	}
}

// nextBatch returns some of the entries that the copy lacks as one, or nil if there are none.
func (r *replica) nextBatch(ctx context.Context, end uint64) (batch *record.Entry, _ error) {
	head := r.Head()
	for from := head.Log.Bytes; head.Log.Bytes-from < replayBytes; {
		e, err := r.reader.Next(ctx, end)
		if e == nil {
			return batch, err
		}
		switch number, have := e.Head.Log.Entries, head.Log.Entries; {
		case number > have+1:
			return nil, fmt.Errorf("the log goes from entry %d to %d, as it does after a new snapshot", have, number)
		case number == have && e.Head.Epoch != head.Epoch:
			return nil, errForked
		case number <= have:
			r.met = r.met || number == have
			continue
		case batch != nil:
			e.Changes, e.Outbox = append(batch.Changes, e.Changes...), append(batch.Outbox, e.Outbox...)
			e.Read = append(batch.Read, e.Read...)
		}
		// A snapshot waits for its commands to be published, and keeps none. Entries that were
		// written meanwhile do not know that.
		e.Head.Published = max(e.Head.Published, r.snapshot.Last.Head.Published)
		batch, head, r.met = e, e.Head, true
	}
	return batch, nil
}

func (r *replica) close() error {
	r.reader.Close()
	return r.Close()
}
