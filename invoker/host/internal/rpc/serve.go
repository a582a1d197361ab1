package rpc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// maxRunning is how many requests on one subscription are answered at once. A query waits
	// for a commit, so a single goroutine would answer only one query for each commit.
	maxRunning       = 256
	progressInterval = 250 * time.Millisecond
)

// A Handler returns the answer to a request as JSON, or an error that the caller is sent.
type Handler func(context.Context, *nats.Msg) ([]byte, error)

// Serve answers requests until ctx ends, and returns once their handlers have.
func Serve(ctx context.Context, world events.World, requests <-chan *nats.Msg, handle Handler) error {
	var running errgroup.Group
	running.SetLimit(maxRunning)
	for {
		select {
		case <-ctx.Done():
			return running.Wait()
		case msg := <-requests:
			// Such a reply subject would have the host publish, with its own rights, where the caller may not.
			if msg.Reply == "" || strings.HasPrefix(msg.Reply, "$") || strings.HasPrefix(msg.Reply, string(world)+".") {
				continue
			}
			running.Go(func() error {
				respond(ctx, msg, handle)
				return nil
			})
		}
	}
}

func respond(ctx context.Context, msg *nats.Msg, handle Handler) {
	body, err := handle(ctx, msg)
	if err == nil {
		if err = msg.Respond(body); !errors.Is(err, nats.ErrMaxPayload) {
			return
		}
		err = &invoker.QueryError{Code: "too_large", Message: fmt.Sprintf("the answer is %d bytes, more than NATS carries", len(body))}
	}
	envelope{Error: Coded(err)}.send(msg)
}

func (e envelope) send(to *nats.Msg) {
	body, _ := json.Marshal(e) // Strings and integers always encode.
	_ = to.Respond(body)       // A caller that cannot be reached times out.
}

// JSON returns a handler that decodes the request, reports progress if the caller has asked for
// that, and encodes the answer. An empty body is the zero request.
func JSON[Q, A any](handle func(context.Context, Q, Progress) (A, error)) Handler {
	return func(ctx context.Context, msg *nats.Msg) ([]byte, error) {
		var request Q
		var wants struct{ Progress bool }
		if err := cmp.Or(json.Unmarshal(msg.Data, &wants), json.Unmarshal(msg.Data, &request)); err != nil && len(msg.Data) > 0 {
			return nil, BadRequest("read request: %v", err)
		}
		var p Progress
		if wants.Progress {
			var stop func()
			p, stop = reportProgress(msg)
			defer stop()
		}
		answer, err := handle(ctx, request, p)
		if err != nil {
			return nil, err
		}
		return json.Marshal(answer)
	}
}

// reportProgress sends each new stage at once. It also repeats the latest report until it is
// stopped, because work that waits for its turn or for the disk reports nothing.
func reportProgress(to *nats.Msg) (p Progress, stop func()) {
	var mu sync.Mutex
	latest, stopped := report{Stage: "waiting"}, make(chan struct{})
	go func() {
		for tick := time.Tick(progressInterval); ; {
			select {
			case <-tick:
				mu.Lock()
				envelope{Progress: &latest}.send(to)
				mu.Unlock()
			case <-stopped:
				return
			}
		}
	}()
	return func(stage string, done int) {
		mu.Lock()
		defer mu.Unlock()
		changed := stage != latest.Stage
		if latest = (report{stage, done}); changed {
			envelope{Progress: &latest}.send(to)
		}
	}, func() { stopped <- struct{}{} }
}

// BadRequest returns an error with the code "bad_request".
func BadRequest(format string, args ...any) error {
	return &invoker.QueryError{Code: "bad_request", Message: fmt.Sprintf(format, args...)}
}

// Coded gives any failure one of the protocol's error codes. It returns nil for nil.
func Coded(err error) *invoker.QueryError {
	if coded, ok := errors.AsType[*invoker.QueryError](err); ok || err == nil {
		return coded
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
