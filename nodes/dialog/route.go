package dialog

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A route is the part of a session that takes it from one dialog to another. A tree cannot start
// another, so nodes write here what is to happen, and the extension does it in the same step.
type route struct {
	// First is the dialog that the game started. It is set from the first jump or detour on.
	First string `json:"first,omitempty"`
	// Callers are the dialogs that wait at detours, the outermost first.
	Callers []caller `json:"callers,omitempty"`
	// Timeout is that of the dialog which led here, for one that has none of its own.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Restarted says that a patch has started a caller again. Dropped then holds, by name, the
	// blackboards of the dialogs that it was waiting for, so that they too repeat no effect.
	Restarted bool         `json:"restarted,omitempty"`
	Dropped   events.Value `json:"dropped,omitzero"`

	// The remaining fields are set only within a step.

	// Jump is the dialog to start when the present one and its callers have ended.
	Jump string `json:"jump,omitempty"`
	// Returning says that a Return has been reached.
	Returning bool `json:"returning,omitempty"`
	// Starting says that the session's dialog has yet to be started, with Params.
	Starting bool         `json:"starting,omitempty"`
	Params   events.Value `json:"params,omitzero"`
	// Resume is set in place of Params if the dialog is to go on from a suspended run.
	Resume slot `json:"resume,omitempty"`
	// Result is how a detour has ended.
	Result nodes.Status `json:"result,omitempty"`
	// Abandoned are the suspended callers that the conversation will not come back to.
	Abandoned []caller `json:"abandoned,omitempty"`
	// Hops counts the jumps and detours since the conversation last waited.
	Hops int `json:"hops,omitempty"`
}

// A caller is a dialog that waits at a detour. Its tree keeps running, unless the conversation
// enters that dialog again: an owner has only one run of a tree, so the earlier one is suspended
// until the conversation comes back.
type caller struct {
	Dialog string `json:"dialog"`
	// Node is the id of the detour.
	Node string `json:"node,omitempty"`
	// Timeout is what the route's was when this dialog left.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Suspended is where its run is kept, or zero while that is running.
	Suspended slot `json:"suspended,omitempty"`
}

func (c caller) running() bool { return c.Suspended == 0 }

// waiting returns the index of the caller that is a dialog's running tree, or -1.
func (r *route) waiting(dialog string) int {
	return slices.IndexFunc(r.Callers, func(c caller) bool { return c.Dialog == dialog && c.running() })
}

// inheritedTimeout is the timeout of the dialog that led to one which is running.
func (r *route) inheritedTimeout(dialog string) time.Duration {
	if at := r.waiting(dialog); at >= 0 {
		return r.Callers[at].Timeout
	}
	return r.Timeout
}

func (r *route) isCaller(dialog string) bool {
	return slices.ContainsFunc(r.Callers, func(c caller) bool { return c.Dialog == dialog })
}

// leaving reports whether the present dialog is to end now, as its author meant it to.
func (s session) leaving() bool {
	return s.Jump != "" || s.Returning || s.over() && s.Ending == finished
}

// placeOf tells a line from those of other dialogs, and from itself under other detours.
func (s session) placeOf(line string) string {
	if s.First == "" {
		return line
	}
	sum := fnv.New64a()
	for _, c := range s.Callers {
		_, _ = fmt.Fprintln(sum, c.Dialog, c.Node) // a hash does not fail
	}
	return fmt.Sprintf("%x %s %s", sum.Sum64(), s.Dialog, line)
}

// depart begins a jump or a detour.
func (s *session) depart(to string, params events.Value, timeout time.Duration, detour bool) {
	from := caller{Dialog: s.Dialog, Timeout: s.Timeout}
	s.First, s.Params, s.Timeout = cmp.Or(s.First, s.Dialog), params, timeout
	s.Result = nodes.Running
	s.Hops++
	if detour {
		s.Callers, s.Dialog, s.Starting = append(s.Callers, from), to, true
	} else {
		s.Jump = to
	}
}

// cutShort gives the conversation back to a caller. The running dialogs after it find that they
// are no part of it any more, and end.
func (s *session) cutShort(f nodes.Frame, at int) {
	back, suspended := s.Callers[at], slices.DeleteFunc(slices.Clone(s.Callers[at:]), caller.running)
	s.Dialog, s.Prompt = back.Dialog, ""
	s.route = route{
		First: s.First, Callers: s.Callers[:at], Timeout: back.Timeout, Restarted: attempt(f) > 1, Dropped: s.Dropped,
		Abandoned: append(suspended, s.Abandoned...), Hops: s.Hops,
	}
}

// leave takes the session past the end of its present dialog: back to a caller, on to the target
// of a jump, or to the end of the conversation.
func (s session) leave(c nodes.Context, why nodes.Status) {
	if why == nodes.Interrupted {
		s.Ending, s.Settling = interrupted, false
	}
	if why != nodes.Success || s.over() {
		s.Jump = ""
	}
	s.Prompt, s.Paying = "", false
	s.Returning, s.Starting, s.Result, s.Resume = false, false, nodes.Running, 0
	switch last := len(s.Callers) - 1; {
	case last >= 0: // even if the conversation is over, since the caller's nodes must exit
		back := s.Callers[last]
		s.Callers, s.Dialog, s.Result = s.Callers[:last], back.Dialog, why
		s.Starting, s.Resume = !back.running(), back.Suspended
		if s.Jump == "" { // the target of a jump inherits from the dialog that jumped
			s.Timeout = back.Timeout
		}
		s.save(c)
	case s.Jump != "":
		s.Dialog, s.Jump, s.Starting = s.Jump, "", true
		s.save(c)
	default:
		s.close(c, why)
	}
}

// close ends the conversation, and tells the game.
func (s session) close(c nodes.Context, why nodes.Status) {
	reason := finished
	if why == nodes.Failure {
		reason = failed
	}
	if len(s.Abandoned) > 0 { // the extension has yet to stop them
		session{route: route{Abandoned: s.Abandoned}}.save(c)
	} else {
		c.Store(nodes.OwnerState, sessionName, events.Value{})
	}
	c.Emit(endedCommand, events.Data{"dialog": cmp.Or(s.First, s.Dialog), "reason": cmp.Or(s.Ending, reason)})
}

// transfer does what the nodes have asked for.
func (x *extension) transfer(sc nodes.Scope) {
	switch s := sessionVar.Get(sc); {
	case s.Starting:
		if sc.Try(func() error { return x.enter(sc, s) }) != nil {
			sessionVar.Get(sc).leave(sc, nodes.Failure)
		}
	case s.Result != nodes.Running && !active(sc, s.Dialog, ""):
		// The caller has been set aside or retired, so the conversation cannot go on.
		s.leave(sc, nodes.Interrupted)
	case s.Hops > 0 && s.Result == nodes.Running && !s.leaving():
		s.Hops = 0
		s.save(sc)
	}
}

// enter starts or resumes the session's dialog, or reports and returns why it cannot.
func (x *extension) enter(sc nodes.Scope, s session) (err error) {
	defer func() {
		if err != nil {
			sc.Report(fmt.Errorf("enter the dialog %s: %w", s.Dialog, err))
		}
	}()
	suspended := s.Resume.take(sc) // first, so that no failure leaves it behind
	if last := len(s.Callers) - 1; last >= 0 && s.Callers[last].Node == "" {
		s.Callers[last].Node = x.scripts[s.Callers[last].Dialog].activeDetour(sc)
	}
	switch at := s.waiting(s.Dialog); {
	case x.scripts[s.Dialog] == nil:
		return errors.New("no dialog has this name any more")
	case isSetAside(sc, s.Dialog):
		return errors.New("the player's save of it is set aside")
	case at >= 0:
		s.Callers[at].Suspended = suspend(sc, s.Dialog, at)
	}
	// A run that has been cut short may not have noticed yet. Its Exit writes to the session.
	s.save(sc)
	sc.StopTree(s.Dialog)
	s = sessionVar.Get(sc)
	params := s.Params
	s.Starting, s.Params, s.Resume = false, events.Value{}, 0
	if suspended != nil {
		s.save(sc)
		return sc.(invokerContext).ResumeTree(suspended)
	}
	if board := s.Dropped.Get(s.Dialog); !board.IsNil() {
		for name, v := range params.Fields() {
			board = board.With(name, v)
		}
		params, s.Dropped = board, s.Dropped.With(s.Dialog, events.Value{})
	}
	s.save(sc)
	return sc.StartTree(s.Dialog, params)
}

func (s *script) activeDetour(sc nodes.Scope) string {
	for _, p := range s.transfers {
		if p.transfer.detour && active(sc, s.name, p.id) {
			return p.id
		}
	}
	return ""
}

func (s *script) isDetour(id string) bool { return s.byID[id] != nil && s.byID[id].transfer.detour }

// rename follows a change of a dialog's name.
func (s *session) rename(from, to string) {
	if s.Dialog == from {
		s.Dialog = to
	}
	for i := range s.Callers {
		if s.Callers[i].Dialog == from {
			s.Callers[i].Dialog = to
		}
	}
}

// followDetour follows a migration's renaming of a detour at which a dialog waits.
func followDetour(save nodes.Save, from, to string) {
	s, err := events.As[session](save.Load(nodes.OwnerState, sessionName))
	if err != nil || len(s.Callers) == 0 {
		return
	}
	dialog := save.Load(nodes.RootBlackboard, nameVar.Spec().Name).Text()
	for i, c := range s.Callers {
		if c.Dialog == dialog && c.Node == from {
			s.Callers[i].Node = to
		}
	}
	if v, err := events.ValueOf(s); err == nil {
		save.Store(nodes.OwnerState, sessionName, v)
	}
}
