package persist

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Store is a saved world. Its methods are safe for concurrent use, though
// entries must be committed in the order in which they were staged.
type Store struct {
	dir     string
	options Options
	journal *journal
	// records are swapped by Replace.
	records atomic.Pointer[records]
	overlay *overlay

	// folding admits one fold, check or replacement of the records at a time.
	folding sync.Mutex
	// foldable tells Maintain that a frozen layer has become durable.
	foldable chan struct{}

	// savesInUse keeps a save from being replaced or deleted while it is read, which Windows refuses.
	savesInUse sync.RWMutex
	saveChecks *saveChecks

	failOnce sync.Once
	failure  error // set before failed is closed
	failed   chan struct{}
}

// Head returns the head of the last durable entry.
func (s *Store) Head() record.Head { return s.journal.newest().Head }

// Get returns the value of key as of the last staged entry: nil if it has none,
// and not nil if it is empty. The result stays valid, and must not be changed.
func (s *Store) Get(key string) ([]byte, error) {
	if err := s.Err(); err != nil {
		return nil, err
	}
	if value, ok := s.overlay.get(key); ok {
		return value, nil
	}
	value, err := s.records.Load().get(key)
	return value, s.fail(err)
}

// Scan returns, in order, the first limit keys in [from, to) that have a value
// as of the last staged entry. An empty to means no upper bound. The values
// stay valid, and must not be changed.
//
// Deleted keys cost a step each until they are folded, so a reader that
// consumes a range should move from forward as it goes.
func (s *Store) Scan(from, to string, limit int) ([]record.Change, error) {
	if err := s.Err(); err != nil || limit <= 0 {
		return nil, err
	}
	var found []record.Change
	err := s.overlay.walk(from, to, func(layers []source) error {
		return s.records.Load().walk(from, func(folded source) error {
			return merge(append(layers, folded), to, func(c record.Change) bool {
				found = append(found, c)
				return len(found) < limit
			})
		})
	})
	return found, s.fail(err)
}

// Stage gives e its Index and shows its changes to Get and Scan. It does no
// I/O. The changes must stay as they are from here on.
func (s *Store) Stage(e *record.Entry) { e.Index = s.overlay.stage(e.Changes) }

// Commit makes e, the oldest staged entry, durable. Later entries may be staged
// meanwhile. If folding has fallen behind, Commit first does some of it, which
// keeps memory bounded.
func (s *Store) Commit(e *record.Entry) error {
	if err := s.Err(); err != nil {
		return err
	}
	if err := s.fold(context.Background(), maxBacklog); err != nil {
		return err
	}
	if err := s.journal.append(e); err != nil {
		return s.fail(err)
	}
	if len(s.overlay.durable(e.Index)) > 0 {
		select {
		case s.foldable <- struct{}{}:
		default:
		}
	}
	return nil
}

// Outbox returns the durable commands numbered from after+1 to Head().Issued,
// or [ErrForgotten] if some of them are no longer kept.
func (s *Store) Outbox(after uint64) ([]events.Command, error) {
	if err := s.Err(); err != nil {
		return nil, err
	}
	commands, err := s.journal.outbox(after)
	if errors.Is(err, ErrForgotten) {
		return nil, err
	}
	return commands, s.fail(err)
}

// Marks returns the kept marks of consumed events as they were written, oldest
// first. They are led by the cursor that stood before them, which is the zero
// Mark until something is forgotten, so the result is never empty.
func (s *Store) Marks() ([]events.Mark, error) {
	if err := s.Err(); err != nil {
		return nil, err
	}
	marks, err := s.journal.marks()
	return marks, s.fail(err)
}

// Forget drops the commands and marks that the streams can no longer lose. It
// takes the newest entry written before the given time, and drops those of the
// entries up to it, stopping at the first command that it had not seen published.
func (s *Store) Forget(before time.Time) error {
	if err := s.Err(); err != nil {
		return err
	}
	return s.fail(s.journal.forget(before))
}

// Close releases the files. Entries staged but not committed are lost.
func (s *Store) Close() error {
	_ = s.fail(fmt.Errorf("use %s: %w", s.journal.path, errClosed))
	return errors.Join(s.records.Load().close(), s.journal.close())
}

// fail makes the first error final, and returns that one in place of any later.
func (s *Store) fail(err error) error {
	if err == nil {
		return nil
	}
	s.failOnce.Do(func() {
		s.failure = err
		close(s.failed)
	})
	return s.failure
}

// Err returns the storage error that has ended the store, if one has.
func (s *Store) Err() error {
	select {
	case <-s.failed:
		return s.failure
	default:
		return nil
	}
}

// Causes of failure, to be matched with [errors.Is].
var (
	// ErrLocked means that the store is open elsewhere.
	ErrLocked = errors.New("store is in use by another process")
	// ErrDamaged means that a file is missing, foreign or not as it was written.
	ErrDamaged = errors.New("store is damaged")
	// ErrFull means that the disk, or [Options.MaxSize], has no room left.
	ErrFull = errors.New("store is full")
	// ErrForgotten means that [Store.Forget] has dropped what was asked for. It
	// is not a storage error, and the store goes on working.
	ErrForgotten = errors.New("commands are no longer kept")
)

var (
	errClosed      = errors.New("store is closed")
	errNewerFormat = errors.New("store has a newer format")
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// classify wraps an error of bbolt or the system in the matching error of this package.
func classify(err error) error {
	is := func(target error) bool { return errors.Is(err, target) }
	switch {
	case is(bolterrors.ErrTimeout):
		return ErrLocked
	case is(bolterrors.ErrMaxSizeReached), is(syscall.ENOSPC), is(syscall.EDQUOT):
		return fmt.Errorf("%w: %w", ErrFull, err)
	case is(syscall.ENOMEM):
		return fmt.Errorf("the process needs more address space (ulimit -v): %w", err)
	case is(bolterrors.ErrInvalid), is(bolterrors.ErrChecksum), is(bolterrors.ErrVersionMismatch),
		is(bolterrors.ErrIncompatibleValue), is(bolterrors.ErrBucketNotFound), is(bolterrors.ErrBucketExists):
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return err
}
