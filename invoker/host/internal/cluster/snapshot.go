package cluster

import (
	"context"
	"errors"

	"github.com/throughline-engine/throughline/persist/record"
)

// A Snapshot is all the keys of a partition's store as of one entry of its log.
type Snapshot struct {
	// Object has no name if there is no snapshot yet.
	Object Object
	// Last has that entry's head, and the commands that were still to be published.
	Last record.Entry
}

type storedSnapshot struct {
	Object Object `json:"object"`
	Last   []byte `json:"last"`
}

func (l Log) snapshotKey() string { return "snapshot." + l.Name }

// Snapshot returns the latest. The log holds its entry and all later ones.
func (l Log) Snapshot(ctx context.Context) (Snapshot, error) {
	s, _, err := l.snapshot(ctx)
	return s, err
}

func (l Log) snapshot(ctx context.Context) (s Snapshot, sequence uint64, err error) {
	stored, sequence, err := read[storedSnapshot](ctx, l.c, l.snapshotKey())
	if err != nil || sequence == 0 {
		return s, 0, err
	}
	last, err := record.DecodeEntry(stored.Last)
	if err != nil {
		return s, 0, err
	}
	return Snapshot{stored.Object, *last}, sequence, nil
}

// Advance makes s the latest snapshot, unless there is a later one, and drops what that makes
// needless. It needs no fence, since a snapshot holds only what the log has taken.
func (l Log) Advance(ctx context.Context, s Snapshot) error {
	former, sequence, err := l.snapshot(ctx)
	if err != nil {
		return err
	}
	if sequence != 0 && former.Last.Head.Log.Entries >= s.Last.Head.Log.Entries {
		l.c.Remove(ctx, s.Object)
		return nil
	}
	if err := write(ctx, l.c, l.snapshotKey(), sequence, storedSnapshot{s.Object, record.EncodeEntry(&s.Last)}); err != nil {
		return err
	}
	l.c.Remove(ctx, former.Object)
	if after := s.Last.Head.Log.After; after > 0 {
		return l.c.purge(ctx, l.entriesKey(), after+1)
	}
	return nil
}

func (l Log) delete(ctx context.Context) error {
	s, err := l.Snapshot(ctx)
	l.c.Remove(ctx, s.Object)
	return errors.Join(err, l.c.purge(ctx, l.entriesKey(), 0), l.c.purge(ctx, l.snapshotKey(), 0))
}
