package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/throughline-engine/throughline/events/client"
)

// writeWait is how long a game may take to read an answer.
const writeWait = 30 * time.Second

// answer writes JSON that is given in parts, so that what many answers share is not copied for each.
// It returns nil, since a game that has gone cannot be told of an error.
func answer(w http.ResponseWriter, status int, parts ...[]byte) error {
	// The server's own deadline counts from the request, and may have passed during a wait.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeWait))
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(size))
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	for _, part := range parts {
		_, _ = w.Write(part)
	}
	return nil
}

// newline ends each answer, for those who read it in a terminal.
var newline = []byte("\n")

func answerJSON(w http.ResponseWriter, status int, v any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // People read these messages in a terminal.
	if err := encoder.Encode(v); err != nil {
		return refuse(http.StatusInternalServerError, "failed", "encode the answer: %v", err)
	}
	return answer(w, status, text.Bytes())
}

// A refusal is an error as the game sees it.
type refusal struct {
	status  int
	Code    string `json:"code"`
	Message string `json:"message"`
	// Index is that of the event at fault in a batch.
	Index *int `json:"index,omitempty"`
}

func (r *refusal) Error() string { return r.Message }

func refuse(status int, code, format string, args ...any) *refusal {
	return &refusal{status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) *refusal {
	return refuse(http.StatusBadRequest, "bad_request", format, args...)
}

func badOwner(err error) *refusal { return refuse(http.StatusBadRequest, "bad_owner", "%v", err) }

func tooLarge(format string, args ...any) *refusal {
	return refuse(http.StatusRequestEntityTooLarge, "too_large", format, args...)
}

func unavailable(format string, args ...any) *refusal {
	return refuse(http.StatusServiceUnavailable, "unavailable", format, args...)
}

var queryStatus = map[string]int{
	"bad_owner": http.StatusBadRequest, "bad_arguments": http.StatusBadRequest, "unknown_query": http.StatusNotFound,
	"too_large": http.StatusRequestEntityTooLarge, "unavailable": http.StatusServiceUnavailable,
}

// refusalOf takes any error that it does not know for an outage, since the routes have checked their input.
func refusalOf(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	if bad, ok := errors.AsType[*client.BatchError](err); ok {
		return &refusal{http.StatusBadRequest, "bad_event", bad.Error(), &bad.Index}
	}
	if failed, ok := errors.AsType[*client.QueryError](err); ok {
		return refuse(cmp.Or(queryStatus[failed.Code], http.StatusInternalServerError), failed.Code, "%s", failed.Message)
	}
	switch {
	case errors.Is(err, context.Canceled): // If instead the game has hung up, nobody reads this.
		return unavailable("the orchestrator is stopping")
	case errors.Is(err, client.ErrTrimmed):
		return refuse(http.StatusGone, "trimmed", "%v; to accept the loss, go on with after=oldest", err)
	case errors.Is(err, client.ErrForeign):
		return refuse(http.StatusGone, "foreign", "%v; go on with after=oldest, and skip the commands that you have applied", err)
	}
	return unavailable("%v", err)
}

func (r *refusal) write(w http.ResponseWriter) {
	switch r.status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="Throughline"`)
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	_ = answerJSON(w, r.status, map[string]*refusal{"error": r}) // Strings and numbers always encode.
}
