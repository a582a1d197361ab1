package streams

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

var (
	// ErrUnusable marks a failure that retrying cannot mend, such as an old
	// server, a stream that would lose data or a missing permission.
	ErrUnusable = errors.New("unusable NATS setup")
	// ErrMismatch means that the event stream does not continue from what the
	// store has consumed.
	ErrMismatch = errors.New("event stream does not match the store")

	errInterrupted = errors.New("connection to NATS was lost")
)

// A GapError reports that the events From to To, both included, left the stream
// before they were read. It matches [ErrMismatch].
type GapError struct{ From, To uint64 }

func (e *GapError) Error() string {
	return fmt.Sprintf("%v: events %d to %d are gone unread", ErrMismatch, e.From, e.To)
}

// Unwrap returns [ErrMismatch].
func (e *GapError) Unwrap() error { return ErrMismatch }

func unusable(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrUnusable, fmt.Errorf(format, args...))
}

// failed wraps the error of a request. The server does not answer a request
// that it forbids, so a silence is put down to the refusal that the connection
// heard, if it heard one.
func (b *Bus) failed(action string, err error) error {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, jetstream.ErrNoHeartbeat) {
		if refusal := b.conn.LastError(); errors.Is(refusal, nats.ErrPermissionViolation) {
			return unusable("%s: %w", action, refusal)
		}
	}
	return fmt.Errorf("%s: %w", action, err)
}
