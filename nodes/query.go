package nodes

import (
	"errors"

	"github.com/throughline-engine/throughline/events"
)

// An Answerer is an [Extension] with queries that take arguments. Those in its [Hooks] take none.
type Answerer interface {
	Extension
	// Answers is called once, after Hooks, and returns the queries by name.
	Answers() map[string]Answer
}

// An Answer answers a query with something that marshals to JSON. It may only read. The
// arguments are a JSON object, or empty.
type Answer func(s Scope, args events.Body) (any, error)

// ErrBadArguments is wrapped in the error of an [Answer] that cannot use its arguments. The game
// then gets the code "bad_arguments" instead of "failed".
var ErrBadArguments = errors.New("bad arguments")
