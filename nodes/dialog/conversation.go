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
	// Dialog is the one that has the player's attention.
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
	// Deadline is when settling must be over, on the owner's clock. It is kept here so that a
	// jump does not start it again.
	Deadline time.Duration `json:"deadline,omitempty"`
	// Dice seeds the random numbers of the open prompt.
	Dice int64 `json:"dice,omitempty"`
	route
}

// over reports whether the conversation is to end now.
func (s session) over() bool { return s.Ending != "" && !s.Settling }

const sessionName = "$dialog"

// settleLimit is the least time that an ending conversation gets to give what was paid for.
const settleLimit = time.Minute

var (
	sessionVar = nodes.StateVar(sessionName, session{})
	// A line may stand in any dialog, so the root's blackboard tells it of its own.
	nameVar    = nodes.TreeVar("$name", "")
	timeoutVar = nodes.TreeVar("$timeout", time.Duration(0))
	// enteredVar marks a run that a jump or a detour began, of which the game knows nothing.
	enteredVar = nodes.TreeVar("$entered", false)
)

func dialogName(f nodes.Context) string {
	return f.Load(nodes.RootBlackboard, nameVar.Spec().Name).Text()
}

func dialogTimeout(f nodes.Context) time.Duration {
	return time.Duration(f.Load(nodes.RootBlackboard, timeoutVar.Spec().Name).Int())
}

// sessionOf also reports whether the session is that of f's dialog. It is not for a dialog that
// waits at a detour, nor for a save that was set aside and has come back after another dialog began.
func sessionOf(f nodes.Context) (s session, own bool) {
	s = sessionVar.Get(f)
	return s, s.Dialog != "" && !s.Starting && s.Dialog == dialogName(f)
}

func (s session) save(c nodes.Context) { sessionVar.Set(c, s) }

// updateSession changes the session, if it is that of f's dialog.
func updateSession(f nodes.Context, change func(*session)) {
	if s, own := sessionOf(f); own {
		change(&s)
		s.save(f)
	}
}

// conversation is the node around a dialog's steps. Every ending, jump and return passes
// through its Exit, which is how dialog.ended is sent exactly once. Its state says that the
// deadline for settling is running.
type conversation struct{ dialog *script }

const conversationID = "dialog"

func (c conversation) Spec() nodes.Spec {
	return nodes.Spec{
		Kind: "conversation", ID: conversationID, Keeps: true, Effect: true, Shell: true, Err: c.dialog.err,
		Children: []nodes.Node{nodes.Sequence(c.dialog.steps...)},
	}
}

func (c conversation) Init(f nodes.Frame) nodes.Status {
	s := sessionVar.Get(f)
	c.setBlackboard(f, s.Timeout)
	if s.First != "" {
		enteredVar.Set(f, true)
	}
	return f.Start(0)
}

// Patched follows a change of the dialog's name or timeout, and the removal of the detour at
// which it waits, since a removed node gets no Exit.
func (c conversation) Patched(f nodes.Frame) nodes.Status {
	s := sessionVar.Get(f)
	if s.Dialog != "" {
		s.rename(dialogName(f), c.dialog.name)
		if at := s.waiting(c.dialog.name); at >= 0 && !c.dialog.isDetour(s.Callers[at].Node) {
			s.cutShort(f, at)
		}
		s.save(f)
	}
	c.setBlackboard(f, s.inheritedTimeout(c.dialog.name))
	return nodes.Running
}

func (c conversation) setBlackboard(f nodes.Frame, inherited time.Duration) {
	nameVar.Set(f, c.dialog.name)
	timeoutVar.Set(f, cmp.Or(c.dialog.timeout, inherited))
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
	case !own && s.waiting(dialogName(f)) >= 0:
		return nodes.Running
	case !own, s.over() && s.Ending != finished:
		return nodes.Failure
	case s.leaving():
		return nodes.Success
	case s.Ending != "":
		settle(f, s)
	}
	return nodes.Running
}

// settle runs the deadline for settling while no request is open.
func settle(f nodes.Frame, s session) {
	switch counting := f.State().Bool(); {
	case s.Paying && counting:
		f.SetState(events.Value{})
		s.Deadline = 0
		s.save(f)
	case !s.Paying && !counting:
		s.Deadline = cmp.Or(s.Deadline, f.Clock()+max(settleLimit, dialogTimeout(f)))
		s.save(f)
		f.SetState(events.Bool(true))
		f.After(max(s.Deadline-f.Clock(), 1))
	}
}

func (conversation) Update(f nodes.Frame, _ time.Duration) nodes.Status {
	if !f.State().Bool() {
		return nodes.Running
	}
	updateSession(f, func(s *session) { s.Settling = false })
	if _, own := sessionOf(f); !own { // the dialog that it waits for has the same deadline
		f.SetState(events.Value{})
		return nodes.Running
	}
	return nodes.Failure
}

func (c conversation) Exit(f nodes.Frame, why nodes.Status) {
	switch s, own := sessionOf(f); {
	case own:
		if why == nodes.Success {
			c.dialog.countVisit(f)
		}
		s.leave(f, why)
	case s.Restarted && attempt(f) > 0 && !s.isCaller(c.dialog.name) && enteredVar.Get(f):
		s.Dropped = s.Dropped.With(c.dialog.name, f.(invokerContext).NextAttempt())
		s.save(f)
	case !enteredVar.Get(f) && !s.isCaller(c.dialog.name):
		f.Emit(endedCommand, events.Data{"dialog": c.dialog.name, "reason": interrupted})
	}
}
