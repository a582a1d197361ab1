package nodes

import (
	"errors"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
)

// Request sends a command, with data as in [Emit], and waits for the game's reply.
// It succeeds if the reply is ok, and fails if not or when timeout has passed
// since the command was really sent. When it times out or is interrupted, the
// game is sent request.cancelled.
//
// Each onReply is called with the reply's data before the node ends.
func Request(id, command string, data events.Data, timeout time.Duration, onReply ...func(c Context, ok bool, data events.Value)) Node {
	m := newMessage(command, data)
	missing := slices.ContainsFunc(onReply, func(h func(Context, bool, events.Value)) bool { return h == nil })
	spec := &Spec{
		Kind: "request", ID: id, Effect: true, Commands: m.hints(),
		Err: errors.Join(m.err, positive(timeout), needFunc(missing)), Source: Caller(),
	}
	return &request{described{spec}, m, timeout, slices.Clone(onReply)}
}

type request struct {
	described
	message
	timeout time.Duration
	onReply []func(Context, bool, events.Value)
}

func (r *request) Init(f Frame) Status {
	f.Request(r.command(f), r.timeout)
	return Running
}

func (r *request) HandleEvent(f Frame, reply events.Event) Status {
	ok := reply.Data.Get("ok").Bool()
	for _, handle := range r.onReply {
		handle(f, ok, reply.Data.Get("data"))
	}
	return either(ok, Success, Failure)
}

func (*request) Update(Frame, time.Duration) Status { return Failure }

// Hints gives both replies, unless a lambda may want data in them.
func (r *request) Hints(Frame) []Hint {
	if len(r.onReply) > 0 {
		return nil
	}
	return []Hint{
		{Name: events.Reply, Data: events.Data{"ok": true}},
		{Name: events.Reply, Data: events.Data{"ok": false}},
	}
}
