package dialog

import (
	"cmp"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// This file is a Line at run time. Its state is the token of its open prompt, or
// nil while the steps of a choice run.

func token(f nodes.Frame) string { return f.State().Text() }

// Init implements [nodes.Node].
func (l Line) Init(f nodes.Frame) nodes.Status {
	if child, jumping := f.Entry(); jumping {
		return l.after(f, f.Start(child))
	}
	if l.once && marked(f, lineMark) {
		return nodes.Success
	}
	return l.open(f)
}

// ChildDone implements [nodes.Container].
func (l Line) ChildDone(f nodes.Frame, _ int, result nodes.Status) nodes.Status {
	return l.after(f, result)
}

func (l Line) after(f nodes.Frame, result nodes.Status) nodes.Status {
	if l.hub && result != nodes.Running {
		return l.open(f)
	}
	return result
}

func (l Line) open(f nodes.Frame) nodes.Status {
	s, own := sessionOf(f)
	switch {
	case !own:
		return nodes.Running
	case s.Ending != "":
		return l.skip(f, s)
	}
	s.Prompt, s.Settling = f.Token(), s.Settling && len(l.choices) == 0
	s.save(f)
	f.SetState(events.String(s.Prompt))
	if limit := dialogTimeout(f); limit > 0 {
		f.Lap() // the player cannot have seen it before now
		f.After(limit)
	}
	l.send(f)
	return nodes.Running
}

// skip stands in for a prompt that nobody is left to answer. It goes on toward
// what may have been paid for, or else lets the conversation end here.
func (l Line) skip(f nodes.Frame, s session) nodes.Status {
	f.SetState(events.Value{})
	s.Prompt = ""
	s.Settling = s.Settling && len(l.choices) == 0 && !slices.Contains(s.Skipped, l.id)
	s.Skipped = append(s.Skipped, l.id)
	s.save(f)
	if s.Settling {
		return nodes.Success
	}
	return nodes.Running
}

// send is the one place from which a prompt goes to the game.
func (l Line) send(f nodes.Frame) { f.Emit(promptCommand, l.prompt(f)) }

// prompt describes the open prompt as of now. It only reads.
func (l Line) prompt(f nodes.Frame) events.Data {
	dialog, args := dialogName(f), l.args(f).Value()
	lang := Language(f)
	say := func(key string) string {
		return l.speaker.words.Say(f, Phrase{Lang: lang, Key: key, Args: args, Plural: l.plural}).Text
	}
	choices := []events.Data{}
	for _, o := range l.choices {
		if o.isShown(f) {
			choices = append(choices, events.Data{"id": o.id, "text": say(l.choiceKey(dialog, o)), "enabled": allPass(f, o.enabled)})
		}
	}
	return events.Data{
		"dialog": dialog, "prompt": token(f), "speaker": l.speaker.name, "line": l.id,
		"text": say(l.textKey(dialog)), "args": args, "choices": choices,
	}
}

// A textUse is one text that a line may show.
type textUse struct {
	speaker Speaker
	key     string
}

// uses lists the texts of the line and of its choices.
func (l Line) uses(dialog string) []textUse {
	all := []textUse{{l.speaker, l.textKey(dialog)}}
	for _, o := range l.choices {
		all = append(all, textUse{l.speaker, l.choiceKey(dialog, o)})
	}
	return all
}

func (l Line) textKey(dialog string) string { return cmp.Or(l.key, dialog+"."+l.id) }

func (l Line) choiceKey(dialog string, o Option) string {
	return cmp.Or(o.key, dialog+"."+l.id+"."+o.id)
}

// HandleEvent implements [nodes.Listener].
func (l Line) HandleEvent(f nodes.Frame, e events.Event) nodes.Status {
	switch s, _ := sessionOf(f); {
	case token(f) == "" || token(f) != s.Prompt:
	case e.Name == events.Online:
		l.send(f)
	case e.Data.Is("prompt", f.State()): // the extension has refused any other
		return l.choose(f, e.Data.Get("choice").Text())
	}
	return nodes.Running
}

func (l Line) choose(f nodes.Frame, id string) nodes.Status {
	if id == "" && !l.offersAny(f) {
		l.answered(f)
		return nodes.Success
	}
	child := 0
	for _, o := range l.choices {
		switch {
		case o.id != id:
			child += min(len(o.steps), 1)
		case !o.isShown(f):
		case !allPass(f, o.enabled):
			refuse(f, refusedDisabled)
			return nodes.Running
		default:
			return l.take(f, o, child)
		}
	}
	refuse(f, refusedUnknown)
	return nodes.Running
}

func (l Line) offersAny(f nodes.Frame) bool {
	return slices.ContainsFunc(l.choices, func(o Option) bool { return o.isShown(f) })
}

func (l Line) take(f nodes.Frame, o Option, child int) nodes.Status {
	l.answered(f)
	if o.once {
		mark(f, o.id)
	}
	if len(o.steps) == 0 {
		return l.after(f, nodes.Success)
	}
	if o.once || l.once { // the player has spent the only chance at these steps
		updateSession(f, func(s *session) { s.Settling = true })
	}
	return l.after(f, f.Start(child))
}

func (l Line) answered(f nodes.Frame) {
	if l.once {
		mark(f, lineMark)
	}
	closePrompt(f)
	f.SetState(events.Value{})
}

// closePrompt makes the line's token stale.
func closePrompt(f nodes.Frame) {
	if s, own := sessionOf(f); own && s.Prompt == token(f) {
		s.Prompt = ""
		s.save(f)
	}
}

// Patched implements [nodes.Patcher]: the open prompt goes out again as it now reads,
// under the same token.
func (l Line) Patched(f nodes.Frame) nodes.Status {
	return l.HandleEvent(f, events.Event{Name: events.Online})
}

// Exit implements [nodes.Exiter].
func (Line) Exit(f nodes.Frame, _ nodes.Status) {
	if token(f) != "" {
		closePrompt(f)
	}
}

// Update implements [nodes.Updater].
func (Line) Update(f nodes.Frame, _ time.Duration) nodes.Status {
	// The timer of an answered prompt may still come due under its choice's steps.
	if s, own := sessionOf(f); own && token(f) != "" {
		s.Ending = timedOut
		s.save(f)
	}
	return nodes.Running
}

// Changed implements [nodes.Watcher].
func (l Line) Changed(f nodes.Frame) nodes.Status {
	if token(f) == "" {
		return nodes.Running
	}
	if s, own := sessionOf(f); own && s.Ending != "" {
		return l.skip(f, s)
	}
	return nodes.Running
}

// Hints implements [nodes.Hinter]. Leaving is offered only as a last resort, since
// it would hide a loop that has no other way out.
func (l Line) Hints(f nodes.Frame) (hints []nodes.Hint) {
	// Under a choice's steps this is refused, which keeps tools from guessing.
	if token(f) == "" || !l.offersAny(f) {
		return []nodes.Hint{{Name: chooseEvent, Data: events.Data{"prompt": token(f)}}}
	}
	for _, o := range l.choices {
		if o.isShown(f) && allPass(f, o.enabled) {
			hints = append(hints, nodes.Hint{Name: chooseEvent, Data: events.Data{"prompt": token(f), "choice": o.id}})
		}
	}
	if len(hints) == 0 {
		return []nodes.Hint{{Name: endEvent}}
	}
	return hints
}
