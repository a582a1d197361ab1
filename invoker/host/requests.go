package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// maxRequests is how many requests of one kind are answered at once. Queries
// wait for a commit, so a single goroutine would answer one for each.
const maxRequests = 256

// Past these, messages that wait on one subscription are shed.
const maxWaiting, maxWaitingBytes = 1 << 16, 16 << 20

// A handler returns JSON, or an error that the asker is told.
type handler func(context.Context, *nats.Msg) ([]byte, error)

// gather subscribes until done closes, reconnects included, and passes on the messages that
// are wanted. It uses a callback because the client's NextMsg takes a game's Status header
// for an error.
func gather(conn *nats.Conn, subject string, done <-chan struct{}, wanted func(*nats.Msg) bool) (<-chan *nats.Msg, error) {
	arrived := make(chan *nats.Msg)
	sub, err := conn.Subscribe(subject, func(msg *nats.Msg) {
		if wanted(msg) {
			select {
			case arrived <- msg:
			case <-done:
			}
		}
	})
	if err != nil {
		return nil, fmt.Errorf("subscribe to %s: %w", subject, err)
	}
	go func() {
		<-done
		_ = sub.Unsubscribe() // fails only on a closed connection
	}()
	return arrived, sub.SetPendingLimits(maxWaiting, maxWaitingBytes)
}

// serveRequests answers requests until ctx ends.
func serveRequests(ctx context.Context, world events.World, requests <-chan *nats.Msg, handle handler) error {
	var running errgroup.Group
	running.SetLimit(maxRequests)
	for {
		select {
		case <-ctx.Done():
			return running.Wait()
		case msg := <-requests:
			if answerable(world, msg) {
				running.Go(func() error {
					answer(ctx, msg, handle)
					return nil
				})
			}
		}
	}
}

// answerable refuses a reply subject that would have the host publish, with its
// own rights, where the asker may not.
func answerable(world events.World, msg *nats.Msg) bool {
	return msg.Reply != "" && !strings.HasPrefix(msg.Reply, "$") && !strings.HasPrefix(msg.Reply, string(world)+".")
}

func answer(ctx context.Context, msg *nats.Msg, handle handler) {
	body, err := handle(ctx, msg)
	if err == nil {
		if err = msg.Respond(body); !errors.Is(err, nats.ErrMaxPayload) {
			return
		}
		err = &invoker.QueryError{Code: "too_large", Message: fmt.Sprintf("the answer is %d bytes, more than NATS carries", len(body))}
	}
	body, _ = json.Marshal(map[string]*invoker.QueryError{"error": explain(err)}) // two strings always encode
	_ = msg.Respond(body)                                                         // an asker that cannot be reached times out
}

// answersQuery leaves a query to the owner's holder. Every process hears it, since in a queue
// group one that had hung would swallow its share of everyone's.
func (h *Host) answersQuery(msg *nats.Msg) bool {
	owner, _ := events.ParseSubject(msg.Subject)
	return h.local(h.home(owner)) != nil
}

func (h *Host) query(ctx context.Context, msg *nats.Msg) ([]byte, error) {
	owner, what := events.ParseSubject(msg.Subject)
	return h.Query(ctx, owner, what)
}

// explain gives any failure a code of the protocol.
func explain(err error) *invoker.QueryError {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*invoker.QueryError](err); ok {
		return failure
	}
	code := "unavailable"
	switch {
	case errors.Is(err, persist.ErrBadName):
		code = "bad_name"
	case errors.Is(err, persist.ErrNoSave):
		code = "no_save"
	case errors.Is(err, record.ErrBadArchive):
		code = "bad_save"
	}
	return &invoker.QueryError{Code: code, Message: err.Error()}
}
