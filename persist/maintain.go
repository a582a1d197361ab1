package persist

import (
	"context"
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	// foldEvery bounds the journal of a quiet world, and so its start-up time.
	foldEvery = 30 * time.Second
	// maxBacklog is how many durable layers may await a fold before Commit helps.
	maxBacklog = 2
	// A fold's transaction holds every page that it touches in memory.
	foldKeys  = 8192
	foldBytes = 8 << 20
	// The check of all records reads this many, then leaves the disk alone.
	verifyKeys  = 2048
	verifyPause = 10 * time.Millisecond
)

// Maintain folds the journal into the records and, once, checks every record
// against its checksum. It returns nil when ctx ends, or else the store's first
// storage error, whichever call met it. Let it return before calling Close.
func (s *Store) Maintain(ctx context.Context) error {
	foldTimer := time.NewTicker(foldEvery)
	defer foldTimer.Stop()
	verify := time.NewTimer(0)
	defer verify.Stop()
	unverified := ""

	for {
		if err := s.fold(ctx, 0); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-s.failed:
			return s.failure
		case <-s.foldable:
		case <-foldTimer.C:
			s.overlay.freeze()
		case <-verify.C:
			var err error
			if unverified, err = s.verify(unverified); err != nil {
				return s.fail(err)
			}
			if unverified != "" {
				verify.Reset(verifyPause)
			}
		}
	}
}

// fold writes durable layers to the records until at most backlog are left, or
// ctx ends.
func (s *Store) fold(ctx context.Context, backlog int) error {
	for ctx.Err() == nil && len(s.backlog()) > backlog {
		if err := s.foldOldest(ctx, backlog); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) backlog() []*layer { return s.overlay.durable(s.journal.newest().Index) }

// foldOldest may stop anywhere: until the records say that the layer is folded,
// it covers them, now and after a restart.
func (s *Store) foldOldest(ctx context.Context, backlog int) error {
	s.folding.Lock()
	defer s.folding.Unlock()
	layers := s.backlog()
	if err := s.Err(); err != nil || len(layers) <= backlog {
		return err
	}
	oldest := layers[0]
	for changes := oldest.sortedChanges(); ; {
		var err error
		if changes, err = s.records.Load().write(changes, oldest.last, bolt.DefaultFillPercent); err != nil {
			return s.fail(err)
		}
		if len(changes) == 0 {
			break
		}
		if ctx.Err() != nil {
			return nil //nolint:nilerr // being stopped is not a failure
		}
	}
	s.overlay.dropOldest()
	return s.fail(s.journal.dropChanges(oldest.last))
}

func (s *Store) verify(from string) (next string, err error) {
	s.folding.Lock()
	defer s.folding.Unlock()
	return s.records.Load().verify(from, verifyKeys)
}
