package persist

import (
	"errors"
	"fmt"
	"syscall"

	bolterrors "go.etcd.io/bbolt/errors"
)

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
	case is(bolterrors.ErrInvalid), is(bolterrors.ErrChecksum), is(bolterrors.ErrVersionMismatch),
		is(bolterrors.ErrIncompatibleValue), is(bolterrors.ErrBucketNotFound), is(bolterrors.ErrBucketExists):
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return err
}
