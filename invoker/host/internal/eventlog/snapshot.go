package eventlog

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	compactionCheck = time.Second
	sweepEvery      = 10 * time.Minute
	// orphanAge is long enough that no live process can still be about to use what is swept.
	orphanAge = time.Hour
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

// Snapshot returns the latest one. The log holds its entry and all later ones.
func (l Log) Snapshot(ctx context.Context) (Snapshot, error) {
	s, _, err := l.readSnapshot(ctx)
	return s, err
}

func (l Log) readSnapshot(ctx context.Context) (s Snapshot, sequence uint64, err error) {
	stored, sequence, err := read[storedSnapshot](ctx, l.c.Registers, l.snapshotKey())
	if err != nil || sequence == 0 {
		return s, 0, err
	}
	last, err := record.DecodeEntry(stored.Last)
	if err != nil {
		return s, 0, err
	}
	return Snapshot{stored.Object, *last}, sequence, nil
}

// SetSnapshot makes s the latest snapshot, unless there is a later one, and deletes what it
// replaces. It needs no fence, since a snapshot holds only what the log has accepted.
func (l Log) SetSnapshot(ctx context.Context, s Snapshot) error {
	former, sequence, err := l.readSnapshot(ctx)
	if err != nil {
		return err
	}
	if sequence != 0 && former.Last.Head.Log.Entries >= s.Last.Head.Log.Entries {
		l.c.Objects.Remove(ctx, s.Object)
		return nil
	}
	if err := write(ctx, l.c.Registers, l.snapshotKey(), sequence, storedSnapshot{s.Object, record.EncodeEntry(&s.Last)}); err != nil {
		return err
	}
	l.c.Objects.Remove(ctx, former.Object)
	if after := s.Last.Head.Log.After; after > 0 {
		return l.c.Registers.Purge(ctx, l.entriesKey(), after+1)
	}
	return nil
}

func (l Log) delete(ctx context.Context) error {
	s, err := l.Snapshot(ctx)
	l.c.Objects.Remove(ctx, s.Object)
	return errors.Join(err, l.c.Registers.Purge(ctx, l.entriesKey(), 0), l.c.Registers.Purge(ctx, l.snapshotKey(), 0))
}

// A SnapshotFunc visits all of a partition's keys as of one entry. It returns that entry's head
// once the entry is in the log and its commands are published.
type SnapshotFunc func(context.Context, record.Visit) (record.Head, error)

// Compact stores a snapshot, and removes the entries before it from the log.
func (l Log) Compact(ctx context.Context, take SnapshotFunc) (s Snapshot, err error) {
	s.Object, err = l.c.Objects.Put(ctx, func(visit record.Visit) (err error) {
		s.Last.Head, err = take(ctx, visit)
		return err
	})
	if err != nil {
		return s, err
	}
	s.Last.At = l.c.Clock.Now().Wall.UnixNano()
	return s, l.SetSnapshot(ctx, s)
}

// Maintain compacts the log from time to time, until ctx ends. It lets the log grow to minBytes
// or to the size of the last snapshot, so that snapshots cost no more than commits do. The writer
// of partition 0 also sweeps the cluster. Maintain may run concurrently with the other methods.
func (w *Writer) Maintain(ctx context.Context, store backend.Store, minBytes int64, take SnapshotFunc) {
	var warning backend.RepeatedWarning
	clock := w.c.Clock
	for swept := clock.Now(); clock.Sleep(ctx, compactionCheck); {
		var err error
		now, grown := clock.Now(), store.Head().Log.Bytes-w.snapshot.Last.Head.Log.Bytes
		switch {
		case grown > uint64(max(minBytes, w.snapshot.Object.Bytes)):
			var next Snapshot
			if next, err = w.Compact(ctx, take); err == nil {
				w.snapshot = next
				warning.Clear()
			}
		case w.Partition == backend.Coordinator && now.Uptime-swept.Uptime > sweepEvery:
			swept = now
			err = w.c.Sweep(ctx, now.Wall.Add(-orphanAge))
		}
		if err != nil && clock.Sleep(ctx, 5*compactionCheck) {
			warning.Log(w.c.Logger.With("partition", w.Partition), "cannot bound the log; retrying", err)
		}
	}
}

// Sweep deletes what killed processes have left behind, if it was last written before a time:
// the logs of other generations, and objects that no register names.
func (c *Cluster) Sweep(ctx context.Context, before time.Time) error {
	// The caller's own generation may have been replaced long ago. What a restore writes after
	// this read is too recent to be swept.
	current, err := c.Generation(ctx)
	if err != nil {
		return err
	}
	var keep []Object
	for _, kind := range []string{"entries", "snapshot", "save"} {
		keys, err := c.Registers.Keys(ctx, kind)
		if err != nil {
			return err
		}
		for _, key := range keys {
			wanted := kind == "save" || strings.HasPrefix(key, kind+"."+current.Name+".")
			named, err := c.sweepKey(ctx, key, wanted, before)
			if err != nil {
				return err
			}
			keep = append(keep, named)
		}
	}
	return c.Objects.RemoveOthers(ctx, keep, before)
}

// sweepKey deletes a key that is neither wanted nor recent. For any other key, it returns the
// object that the key names, if there is one.
func (c *Cluster) sweepKey(ctx context.Context, key string, wanted bool, before time.Time) (Object, error) {
	if !wanted {
		last, err := c.Registers.Last(ctx, key)
		if err != nil {
			return Object{}, err
		}
		if last.Time.Before(before) {
			return Object{}, c.Registers.Purge(ctx, key, 0)
		}
	}
	if strings.HasPrefix(key, "entries.") {
		return Object{}, nil
	}
	named, _, err := read[struct{ Object Object }](ctx, c.Registers, key)
	return named.Object, err
}
