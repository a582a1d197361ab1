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

// subscribe has messages on core NATS gather until they are served.
func (h *Host) subscribe() (err error) {
	if h.queries, err = h.gather(string(h.cfg.World) + ".query.>"); err == nil {
		h.orders, err = h.gather(h.cfg.World.AdminSubject(">"))
	}
	if err == nil {
		h.senses, err = h.gather(h.cfg.World.SenseSubject("*"))
	}
	return err
}

// gather subscribes for the life of the host, reconnects included. It uses a
// callback because the client's NextMsg takes a game's Status header for an error.
func (h *Host) gather(subject string) (<-chan *nats.Msg, error) {
	arrived := make(chan *nats.Msg)
	sub, err := h.conn.Subscribe(subject, func(msg *nats.Msg) {
		select {
		case arrived <- msg:
		case <-h.done:
		}
	})
	if err != nil {
		return nil, fmt.Errorf("subscribe to %s: %w", subject, err)
	}
	return arrived, sub.SetPendingLimits(maxWaiting, maxWaitingBytes)
}

// serveRequests answers requests until ctx ends.
func (h *Host) serveRequests(ctx context.Context, requests <-chan *nats.Msg, handle handler) error {
	var running errgroup.Group
	running.SetLimit(maxRequests)
	for {
		select {
		case <-ctx.Done():
			return running.Wait()
		case msg := <-requests:
			if h.answerable(msg) {
				running.Go(func() error {
					h.answer(ctx, msg, handle)
					return nil
				})
			}
		}
	}
}

// answerable refuses a reply subject that would have the host publish, with its
// own rights, where the asker may not.
func (h *Host) answerable(msg *nats.Msg) bool {
	return msg.Reply != "" && !strings.HasPrefix(msg.Reply, "$") && !strings.HasPrefix(msg.Reply, string(h.cfg.World)+".")
}

func (h *Host) answer(ctx context.Context, msg *nats.Msg, handle handler) {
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

func (h *Host) query(ctx context.Context, msg *nats.Msg) ([]byte, error) {
	owner, what := events.ParseSubject(msg.Subject)
	return h.Query(ctx, owner, what)
}

// explain gives any failure a code of the protocol.
func explain(err error) *invoker.QueryError {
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
