package exec

import (
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/invoker/internal/trace"
)

// An Env is all that a step can reach beyond its own owner.
type Env struct {
	Catalog *catalog.Catalog
	Keys    *keyspace.Keyspace
	Patcher *patch.Patcher
	Globals state.Globals
	Tracer  trace.Tracer
	Outbox  Outbox

	Owners interface {
		// MarkDirty has an owner saved at the next flush.
		MarkDirty(o *state.Owner)
	}
	Timers interface {
		// Index is called at the end of a step that may have moved an owner's earliest timer.
		Index(o *state.Owner)
	}
	Presence interface {
		// PlayTime returns how long an owner has played, as of a time on the clock.
		PlayTime(o *state.Owner, clock int64) int64
		// Update takes an event that a player came or went, and reports whether that was news.
		Update(o *state.Owner, e events.Event) bool
	}
	// Messages takes what an owner sends to others. hops is the length of the chain of
	// messages that led to it. An error faults the sender.
	Messages interface {
		Send(e events.Event, hops uint64) error
		Broadcast(e events.Event, hops uint64) error
	}
}

// An Outbox holds what steps have sent to the game, until the caller takes it.
type Outbox struct {
	Commands []events.Command
	Live     []LiveMessage
	// Unsent are the ids of requests that have not reached the game, so their timeouts wait.
	Unsent map[string]struct{}
}

// A LiveMessage is traffic of a [nodes.Resident], such as a zone's intents. It is
// not saved, and need not wait for a commit.
type LiveMessage struct {
	Owner events.Owner
	Data  []byte
}

// issue gives an id to a command that is known to be sendable, and queues it.
func (env *Env) issue(cmd events.Command) events.Command {
	if cmd.ID = env.Globals.NextID(); cmd.At.IsZero() {
		cmd.At = env.Globals.Now()
	}
	env.Outbox.Commands = append(env.Outbox.Commands, cmd)
	return cmd
}

// cancel tells the game that a request no longer needs its reply.
func (env *Env) cancel(o events.Owner, tree, request string) {
	env.issue(events.Command{Owner: o, Name: events.RequestCancelled, Tree: tree, Data: MustBody(events.Data{"id": request})})
}

// brief makes any text short and valid enough to send.
func brief(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), 1024)], "\uFFFD")
}

// MustBody encodes the core's own data, which holds only numbers and short,
// valid strings.
func MustBody(data events.Data) events.Body {
	body, err := data.Body()
	if err != nil {
		panic(err)
	}
	return body
}
