package client

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
)

const (
	attemptTimeout = 5 * time.Second
	firstPause     = 20 * time.Millisecond
	longestPause   = 2 * time.Second

	// maxCatchingUp bounds the temporary consumers that a Client's owners hold at once. A
	// stream may have 1,000 consumers by default, and all shards share them.
	maxCatchingUp = 8

	// errCodeAccountFull is the server's code for an account at its storage limit. It has no name in nats.go.
	errCodeAccountFull jetstream.ErrorCode = 10002
)

// A finalError is one that trying again cannot fix.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

func (c *Client) isFinal(err error) bool {
	if _, final := errors.AsType[finalError](err); final || c.conn.IsClosed() || errors.Is(err, nats.ErrMaxPayload) {
		return true
	}
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && !mayPass(refusal)
}

// mayPass reports whether the server could accept later what it has refused.
func mayPass(refusal *jetstream.APIError) bool {
	switch refusal.ErrorCode {
	case errCodeAccountFull, jetstream.JSErrCodeMaximumConsumersLimit:
		return true // trimming, or the end of another reader, makes room
	case jetstream.JSErrCodeConsumerNotFound, jetstream.JSErrCodeConsumerDoesNotExist, jetstream.JSErrCodeConsumerNameExists:
		return true // the consumer was being made or deleted meanwhile
	case jetstream.JSErrCodeConsumerCreate:
		// Only the text tells a setting that an existing consumer cannot change from a passing failure.
		return !strings.Contains(refusal.Description, "can not")
	default:
		// A conflict is an event whose id is still being stored.
		return refusal.Code == http.StatusConflict || refusal.Code == http.StatusTooManyRequests ||
			refusal.Code >= http.StatusInternalServerError
	}
}

// call retries one exchange with the server for as long as the Client's patience.
func (c *Client) call(ctx context.Context, what string, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	return c.callUntilDone(ctx, what, attempt)
}

// callUntilDone is call with no limit but ctx.
func (c *Client) callUntilDone(ctx context.Context, what string, attempt func(context.Context) error) error {
	return c.retry(ctx, what, c.isFinal, func() error {
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		return attempt(ctx)
	})
}

// A caller is [Client.call] or [Client.callUntilDone].
type caller func(ctx context.Context, what string, attempt func(context.Context) error) error

// inTurn makes a call that uses a temporary consumer. The wait for a turn takes none of
// its patience, and it keeps the turn while it retries, so a crowd does not retry at once.
func (c *Client) inTurn(ctx context.Context, call caller, what string, attempt func(context.Context) error) error {
	select {
	case c.catchingUp <- struct{}{}:
		defer func() { <-c.catchingUp }()
		return call(ctx, what, attempt)
	case <-ctx.Done():
		return fmt.Errorf("%s: %w", what, context.Cause(ctx))
	}
}

// retry repeats attempt until it succeeds, its error is final, or ctx ends.
func (c *Client) retry(ctx context.Context, what string, final func(error) bool, attempt func() error) error {
	var last error
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		err := attempt()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			if !errors.Is(err, ctx.Err()) { // or the end of ctx would hide why the others failed
				last = err
			}
			break
		}
		if last = err; final(last) {
			return fmt.Errorf("%s: %w", what, last)
		}
		c.log.WarnContext(ctx, "trying again", "to", what, "error", last)
		select {
		case <-time.After(pause/2 + rand.N(pause/2)): // so that shards do not return in step
		case <-ctx.Done():
		}
	}
	if last == nil || errors.Is(last, ctx.Err()) {
		return fmt.Errorf("%s: %w", what, context.Cause(ctx))
	}
	return fmt.Errorf("%s: %w, after: %w", what, context.Cause(ctx), last)
}

// apply repeats a game's handler until it succeeds or ctx ends.
func (c *Client) apply(ctx context.Context, cmd events.Command, handle func() error) error {
	return c.retry(ctx, "handle command "+cmd.ID, func(error) bool { return false }, handle)
}
