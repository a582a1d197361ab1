package dialog

import (
	"cmp"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// The reasons of dialog.ended.
const (
	finished    = "finished"
	left        = "left"
	timedOut    = "timeout"
	failed      = "failed"
	interrupted = "interrupted"
)

// A session is the owner's open conversation. The extension, the conversation
// node and the lines all share it, and learn of each other's changes as watchers.
type session struct {
	Dialog string `json:"dialog"`
	// Lang is set only in a save from before the owner had a [Language].
	Lang string `json:"lang,omitempty"`
	// Prompt is the token that dialog.choose must carry, or empty between prompts.
	Prompt string `json:"prompt,omitempty"`
	// Ending is why the conversation is to end, which it does once it is not Settling.
	Ending string `json:"ending,omitempty"`
	// Settling holds from a request or a once-only answer until the next question: the
	// stretch in which the player may have paid for something that has yet to be given.
	Settling bool `json:"settling,omitempty"`
	// Paying says that a request is in flight.
	Paying bool `json:"paying,omitempty"`
	// Skipped are the lines passed over while Ending and Settling, so that a loop of them ends.
	Skipped []string `json:"skipped,omitempty"`
}

const sessionName = "$dialog"

// settleLimit is the least time that an ending conversation gets to give what was paid for.
const settleLimit = time.Minute

var (
	sessionVar = nodes.StateVar(sessionName, session{})
	// A line may stand in any dialog, so the root's blackboard tells it of its own.
	nameVar    = nodes.TreeVar("$name", "")
	timeoutVar = nodes.TreeVar("$timeout", time.Duration(0))
)

func dialogName(f nodes.Context) string {
	return f.Load(nodes.RootBlackboard, nameVar.Spec().Name).Text()
}

func dialogTimeout(f nodes.Context) time.Duration {
	return time.Duration(f.Load(nodes.RootBlackboard, timeoutVar.Spec().Name).Int())
}

// sessionOf also reports whether the session is that of f's dialog. It is not for
// a save that was set aside, and has come back after another dialog began.
func sessionOf(f nodes.Context) (s session, own bool) {
	s = sessionVar.Get(f)
	return s, s.Dialog != "" && s.Dialog == dialogName(f)
}

func (s session) save(c nodes.Context) { sessionVar.Set(c, s) }

// updateSession changes the session, if it is that of f's dialog.
func updateSession(f nodes.Context, change func(*session)) {
	if s, own := sessionOf(f); own {
		change(&s)
		s.save(f)
	}
}

// conversation is the node around a dialog's steps. Every ending passes through
// its Exit, which is how dialog.ended is sent exactly once. Its state says that the
// deadline for settling is running.
type conversation struct{ dialog Dialog }

func (c conversation) Spec() nodes.Spec {
	return nodes.Spec{
		Kind: "conversation", ID: "dialog", Keeps: true, Effect: true, Shell: true, Err: c.dialog.err,
		Children: []nodes.Node{nodes.Sequence(c.dialog.steps...)},
	}
}

func (c conversation) Init(f nodes.Frame) nodes.Status {
	c.setBlackboard(f)
	return f.Start(0)
}

// Patched follows a change of the dialog's name or timeout.
func (c conversation) Patched(f nodes.Frame) nodes.Status {
	updateSession(f, func(s *session) { s.Dialog = c.dialog.name })
	c.setBlackboard(f)
	return nodes.Running
}

func (c conversation) setBlackboard(f nodes.Frame) {
	nameVar.Set(f, c.dialog.name)
	timeoutVar.Set(f, c.dialog.timeout)
}

// MayRequest never asks payment of a player who has left. The conversation ends there instead.
func (conversation) MayRequest(c nodes.Context) (may bool) {
	updateSession(c, func(s *session) {
		may = s.Ending == ""
		s.Settling, s.Paying = may, may
	})
	return may
}

func (conversation) RequestEnded(c nodes.Context) {
	updateSession(c, func(s *session) { s.Paying = false })
}

func (conversation) ChildDone(_ nodes.Frame, _ int, result nodes.Status) nodes.Status { return result }

func (c conversation) Changed(f nodes.Frame) nodes.Status {
	switch s, own := sessionOf(f); {
	case own && s.Ending == "":
		return nodes.Running
	case own && s.Settling:
		if counting := f.State().Bool(); s.Paying && counting {
			f.SetState(events.Value{})
		} else if !s.Paying && !counting {
			f.SetState(events.Bool(true))
			f.After(max(settleLimit, c.dialog.timeout))
		}
		return nodes.Running
	case own && s.Ending == finished:
		return nodes.Success
	}
	return nodes.Failure
}

func (conversation) Update(f nodes.Frame, _ time.Duration) nodes.Status {
	if f.State().Bool() {
		return nodes.Failure
	}
	return nodes.Running
}

func (c conversation) Exit(f nodes.Frame, why nodes.Status) {
	reason := interrupted
	if s := sessionVar.Get(f); s.Dialog == dialogName(f) {
		f.Store(nodes.OwnerState, sessionName, events.Value{})
		switch why {
		case nodes.Success:
			reason = cmp.Or(s.Ending, finished)
		case nodes.Failure:
			reason = cmp.Or(s.Ending, failed)
		default:
		}
	}
	f.Emit(endedCommand, events.Data{"dialog": c.dialog.name, "reason": reason})
}
