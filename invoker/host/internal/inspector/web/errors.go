package web

import (
	"errors"
	"net/http"

	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
)

// A clientError is the fault of the request.
type clientError struct {
	error
	status int
}

func (e clientError) Unwrap() error { return e.error }

// ErrReadOnly is the refusal of a site that is read-only.
var ErrReadOnly error = clientError{errors.New("read-only: NATS needs a login, so changes need serve --http-token"), http.StatusForbidden}

// BadRequest marks an error as that of a malformed request.
func BadRequest(err error) error { return clientError{err, http.StatusBadRequest} }

// NotFound marks an error as that of a name which nothing has.
func NotFound(err error) error { return clientError{err, http.StatusNotFound} }

// Refused marks an error as that of a change which the world's state does not allow.
func Refused(err error) error { return clientError{err, http.StatusConflict} }

// statusOf takes an error for the world's fault, unless it is marked or its code says otherwise.
func statusOf(err error) int {
	if marked, ok := errors.AsType[clientError](err); ok {
		return marked.status
	}
	switch rpc.Coded(err).Code {
	case "bad_request", "bad_arguments", "bad_owner", "bad_name", "bad_export":
		return http.StatusBadRequest
	case "no_save", "unknown_query":
		return http.StatusNotFound
	case "refused", "exists", "unsupported", "bad_save":
		return http.StatusConflict
	}
	return http.StatusServiceUnavailable
}

// Fail answers with an error's status, and its text.
func Fail(w http.ResponseWriter, err error) { answer(w, statusOf(err), "text/plain", err.Error()+"\n") }
