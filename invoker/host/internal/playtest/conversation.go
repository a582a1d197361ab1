package playtest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

// maxUnasked is how many lines and waits [Session.Advance] goes through.
const maxUnasked = 500

// ErrLoop says that [Session.Advance] has stopped before it came to anything to ask.
var ErrLoop = fmt.Errorf("%d lines and waits with no choice between them: is this a loop?", maxUnasked)

func isDialog(t *catalog.Tree) bool { return len(t.Nodes) > 1 && t.Nodes[1].Kind == "conversation" }

// Talk leaves any open conversation, and starts a dialog or a Yarn node. params may be nil.
func (s *Session) Talk(name string, params events.Value) error {
	if t := s.world.Env.Catalog.ByName[name]; t == nil || !isDialog(t) {
		return fmt.Errorf("no node or dialog is titled %.64q: name one of [%s]", name, s.someDialogs())
	}
	if err := s.Leave(); err != nil {
		return err
	}
	if s.Talking() {
		return errors.New("the open conversation cannot end before the game has answered its request")
	}
	data := events.Data{"dialog": name}
	if !params.IsNil() {
		data["params"] = params
	}
	return s.send(s.player, "dialog.start", data)
}

func (s *Session) someDialogs() string {
	const most = 20
	var names []string
	for _, t := range s.world.Env.Catalog.Trees {
		if isDialog(t) {
			names = append(names, t.Name)
		}
	}
	if slices.Sort(names); len(names) > most {
		names = append(names[:most], "…")
	}
	return strings.Join(names, ", ")
}

// Leave walks away from any open conversation. One in which the player is paying stays open until
// its request has been answered.
func (s *Session) Leave() error {
	if !s.Talking() {
		return nil
	}
	if err := s.send(s.player, "dialog.end", nil); err != nil {
		return err
	}
	return s.Advance(false)
}

// Language returns the player's, as [dialog.Language] does.
func (s *Session) Language() (tag string) {
	_, _ = s.world.Ask(s.player, func(c nodes.Scope) (any, error) { // It runs no content, so it cannot fail.
		tag = dialog.Language(c)
		return nil, nil
	})
	return tag
}

// SetLanguage changes it, as the game would. An empty tag gives the texts as they were written.
func (s *Session) SetLanguage(tag string) error {
	if tag == s.Language() {
		return nil
	}
	return s.send(s.player, "dialog.language", events.Data{"lang": tag})
}

// Talking reports whether a conversation is open, with a prompt or between two.
func (s *Session) Talking() bool {
	return slices.ContainsFunc(s.active(), func(n activeNode) bool { return n.inDialog })
}

// AwaitedInTalk returns the names of the events that the open conversation waits for. It is for one
// that has no prompt and no request, whose answers are events too.
func (s *Session) AwaitedInTalk() (names []string) {
	for _, n := range s.active() {
		for _, on := range n.def.Events {
			if n.inDialog && len(n.def.ChildNodes) == 0 && !on.Broadcast && !slices.Contains(names, on.Name) {
				names = append(names, on.Name)
			}
		}
	}
	return names
}

// Prompt returns the data of the open prompt as it reads now, or nil.
func (s *Session) Prompt() events.Value {
	if !s.Talking() {
		return events.Value{}
	}
	// A line that faults here has ended its conversation already, or will when it is answered.
	answer, _ := s.Query("dialog", "")
	return events.Body(answer).Get("open")
}

// Choose answers the open prompt with the choice that has an id. An empty id goes on from a prompt
// that has no choice to take.
func (s *Session) Choose(id string) error {
	prompt := s.Prompt()
	if prompt.IsNil() {
		return errors.New("no line is waiting for an answer")
	}
	var chosen events.Value
	mustChoose := false
	for choice := range prompt.Get("choices").Items() {
		if choice.Get("enabled").Bool() {
			if mustChoose = true; choice.Get("id").Text() == id {
				chosen = choice
			}
		}
	}
	if chosen.IsNil() && (mustChoose || id != "") {
		return errors.New("that is not an option that you can take")
	}
	if s.cfg.OnAnswer != nil {
		s.cfg.OnAnswer(prompt, chosen)
	}
	return s.send(s.player, "dialog.choose", events.Data{"prompt": prompt.Get("prompt"), "choice": id})
}

// Advance skips the waits of the open conversation, until it has a prompt, needs something of the
// game, or ends. With lines, it also acknowledges each prompt that has no choices.
func (s *Session) Advance(lines bool) error {
	for range maxUnasked {
		var err error
		switch prompt, wait := s.Prompt(), s.pause(); {
		case lines && !prompt.IsNil() && prompt.Get("choices").Len() == 0:
			err = s.Choose("")
		case prompt.IsNil() && wait > 0:
			if s.cfg.OnWait != nil {
				s.cfg.OnWait(wait)
			}
			err = s.Skip(wait)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
	return ErrLoop
}
