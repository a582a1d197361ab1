package streams

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

func unusable(format string, args ...any) error {
	return fmt.Errorf("%w: %w", backend.ErrUnusable, fmt.Errorf(format, args...))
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
