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

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// An envelope has the fields that tell a failure or a progress report from an answer.
type envelope struct {
	Error    *invoker.QueryError `json:"error,omitzero"`
	Progress *report             `json:"progress,omitzero"`
}

type report struct {
	Stage string `json:"stage"`
	Done  int    `json:"done"`
}

// NoHolder begins the refusal that another process sends in place of a partition's holder. That
// process cannot know whether the holder had begun the work.
const NoHolder = "no process is answering for partition"

// Call sends a request, which must encode as a JSON object, and waits for its answer. The server's
// own failure is an [invoker.QueryError]. If the server is silent for as long as timeout, the
// error is [context.DeadlineExceeded].
func Call[A any](ctx context.Context, conn *nats.Conn, subject string, request any, timeout time.Duration, p Progress) (answer A, _ error) {
	body, err := askingForProgress(request)
	if err != nil {
		return answer, BadRequest("%v", err)
	}
	replies, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return answer, err
	}
	defer func() { _ = replies.Unsubscribe() }() // It fails only on a closed connection.
	if err := conn.PublishRequest(subject, replies.Subject, body); err != nil {
		return answer, err
	}
	for begun := false; ; {
		wait, cancel := context.WithTimeout(ctx, timeout)
		msg, err := replies.NextMsgWithContext(wait)
		cancel()
		if err != nil {
			return answer, err
		}
		var e envelope
		if err := json.Unmarshal(msg.Data, &e); err != nil {
			return answer, err
		}
		if e.Progress != nil {
			p.Report(e.Progress.Stage, e.Progress.Done)
			begun = true
			continue
		}
		if begun && e.Error != nil && strings.HasPrefix(e.Error.Message, NoHolder) {
			e.Error.Message = "the process that had begun it has stopped answering, and may or may not have finished it"
		}
		// A failure may come with part of an answer, so both are returned.
		if err = json.Unmarshal(msg.Data, &answer); e.Error != nil {
			return answer, e.Error
		}
		return answer, err
	}
}

func askingForProgress(request any) ([]byte, error) {
	fields := map[string]json.RawMessage{"progress": json.RawMessage("true")}
	body, err := json.Marshal(request)
	if err == nil {
		err = json.Unmarshal(body, &fields)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// Progress is told the stage of some work, and how many keys or owners that stage has passed.
// It may be nil.
type Progress func(stage string, done int)

// Report calls p, unless it is nil.
func (p Progress) Report(stage string, done int) {
	if p != nil {
		p(stage, done)
	}
}

// Watch returns a walk that reports its progress, and stops when ctx ends.
func (p Progress) Watch(ctx context.Context, stage string, walk record.Walk) record.Walk {
	return func(visit record.Visit) error {
		done := 0
		return walk(func(key string, value []byte) error {
			if done++; done%4096 == 1 {
				if err := ctx.Err(); err != nil {
					return err
				}
				p.Report(stage, done-1)
			}
			return visit(key, value)
		})
	}
}

// AsTyped undoes the escapes that encoders add to JSON for the sake of HTML. Its first pair
// keeps an escaped backslash whole.
var AsTyped = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace

const progressInterval = 250 * time.Millisecond

// A Handler returns the answer to a request as JSON, or an error that the caller is sent.
type Handler func(context.Context, *nats.Msg) ([]byte, error)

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
