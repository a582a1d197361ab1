package rpc

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/invoker"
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
	for {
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
			continue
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
