package host

import (
	"context"
	"time"
)

// every calls do at an interval, until it fails or ctx ends.
func every(ctx context.Context, interval time.Duration, do func() error) error {
	for pause(ctx, interval) {
		if err := do(); err != nil {
			return err
		}
	}
	return nil
}

// pause reports whether d passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// unlessEnded drops an error that comes of being stopped.
func unlessEnded(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// take waits for the one place in turn.
func take(ctx context.Context, turn chan struct{}) (release func(), _ error) {
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// signal leaves a token in a channel with room for one, unless one is there.
func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}
