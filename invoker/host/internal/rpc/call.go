package rpc

import (
	"context"
	"encoding/json"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/progress"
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
func Call[A any](ctx context.Context, conn *nats.Conn, subject string, request any, timeout time.Duration, p progress.Func) (answer A, _ error) {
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
