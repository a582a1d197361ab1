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
	Lang   string `json:"lang,omitempty"`
	// Prompt is the token that dialog.choose must carry, or empty between prompts.
	Prompt string `json:"prompt,omitempty"`
	// Ending is why the conversation is to end, which it does once it is not Settling.
	Ending string `json:"ending,omitempty"`
	// Settling holds from a request until the next question: the stretch in which
	// the player may have paid for something that has yet to be given.
	Settling bool `json:"settling,omitempty"`
	// Skipped are the lines passed over while both hold, so that a loop of them ends.
	Skipped []string `json:"skipped,omitempty"`
}

const sessionName = "$dialog"

var (
	sessionVar = nodes.StateVar(sessionName, session{})
	// A line may stand in any dialog, so the root's blackboard tells it of its own.
	nameVar    = nodes.TreeVar("$name", "")
	timeoutVar = nodes.TreeVar("$timeout", time.Duration(0))
)

func dialogName(f nodes.Frame) string {
	return f.Load(nodes.RootBlackboard, nameVar.Spec().Name).Text()
}

func dialogTimeout(f nodes.Frame) time.Duration {
	return time.Duration(f.Load(nodes.RootBlackboard, timeoutVar.Spec().Name).Int())
}

// sessionOf also reports whether the session is that of f's dialog. It is not for
// a save that was set aside, and has come back after another dialog began.
func sessionOf(f nodes.Frame) (s session, mine bool) {
	s = sessionVar.Get(f)
	return s, s.Dialog != "" && s.Dialog == dialogName(f)
}

func (s session) save(c nodes.Context) { sessionVar.Set(c, s) }

// conversation is the node around a dialog's steps. Every ending passes through
// its Exit, which is how dialog.ended is sent exactly once.
type conversation struct{ dialog Dialog }

func (c conversation) Spec() nodes.Spec {
	return nodes.Spec{
		Kind: "conversation", ID: "dialog", Effect: true, Err: c.dialog.err,
		Children: []nodes.Node{nodes.Sequence(c.dialog.steps...)},
	}
}

func (c conversation) Init(f nodes.Frame) nodes.Status {
	nameVar.Set(f, c.dialog.name)
	timeoutVar.Set(f, c.dialog.timeout)
	return f.Start(0)
}

func (conversation) ChildDone(_ nodes.Frame, _ int, result nodes.Status) nodes.Status { return result }

func (conversation) Changed(f nodes.Frame) nodes.Status {
	switch s, mine := sessionOf(f); {
	case mine && (s.Ending == "" || s.Settling):
		return nodes.Running
	case mine && s.Ending == finished:
		return nodes.Success
	}
	return nodes.Failure
}

func (c conversation) Exit(f nodes.Frame, why nodes.Status) {
	reason := interrupted
	if s := sessionVar.Get(f); s.Dialog == c.dialog.name {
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
