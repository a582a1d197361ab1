package dialog

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// An activeLine is a [Line] as one player's tree runs it. Its frame's state is the token of its
// open prompt, or nil while the steps of a choice run.
type activeLine struct {
	Line
	f nodes.Frame
}

func (l activeLine) token() string { return l.f.State().Text() }

func (l activeLine) mark() boundMark { return l.ownMark(l.f.Tree()) }

func (l activeLine) markOf(o Option) boundMark { return l.choiceMark(l.f.Tree(), o) }

func (l activeLine) start() nodes.Status {
	if child, jumping := l.f.Entry(); jumping {
		return l.after(l.f.Start(child))
	}
	switch {
	case l.mark().spent(l.f):
		return nodes.Success
	case l.form == bark:
		return l.bark()
	}
	return l.open()
}

func (l activeLine) bark() nodes.Status {
	l.mark().spend(l.f)
	args, key := l.args(l.f).Value(), l.textKey(l.f.Tree())
	data := events.Data{"speaker": l.speaker.name, "line": l.id, "key": key, "args": args}
	l.tags.addTo(data)
	if subject := l.f.Subject(); subject != nil {
		data["subject"] = subject.Name()
	}
	l.say(textUse{l.speaker, key}, args).addTo(data)
	l.f.Emit(barkCommand, data)
	return nodes.Success
}

func (l activeLine) open() nodes.Status {
	s, own := sessionOf(l.f)
	if !own {
		return nodes.Running
	}
	s.Dice = 0
	if l.rolls {
		s.Dice = 1 + l.f.Rand().Int64N(1<<52)
		s.save(l.f)
	}
	switch {
	case l.form == offer && !s.over() && !l.showsAny(): // it asks nothing, so settling goes on past it
		return nodes.Success
	case s.Ending != "":
		return l.skip(s)
	}
	s.Prompt, s.Settling = l.f.Token(), s.Settling && len(l.choices) == 0
	s.save(l.f)
	l.f.SetState(events.String(s.Prompt))
	if limit := dialogTimeout(l.f); limit > 0 {
		l.f.Lap() // the player cannot have seen it before now
		l.f.After(limit)
	}
	l.send()
	return nodes.Running
}

// skip stands in for a prompt that nobody is left to answer. It goes on toward
// what may have been paid for, or else lets the conversation end here.
func (l activeLine) skip(s session) nodes.Status {
	l.f.SetState(events.Value{})
	place := s.placeOf(l.fullID())
	s.Prompt = ""
	s.Settling = s.Settling && len(l.choices) == 0 && !slices.Contains(s.Skipped, place)
	s.Skipped = append(s.Skipped, place)
	s.save(l.f)
	if s.Settling {
		return nodes.Success
	}
	return nodes.Running
}

// fullID is the line's id under the subtrees around it, which tells it from other uses of one subtree.
func (l activeLine) fullID() string {
	if s := extensionOf(l.f).scripts[l.f.Tree()]; s != nil {
		for _, p := range slices.Backward(s.lines) { // a line around this one may have the same id
			if p.ID == l.id && active(l.f.(nodes.Scope), s.name, p.id) {
				return p.id
			}
		}
	}
	return l.id
}

// send is the one place from which a prompt goes to the game.
func (l activeLine) send() { l.f.Emit(promptCommand, l.prompt()) }

func (l activeLine) hear(e events.Event) nodes.Status {
	switch s, _ := sessionOf(l.f); {
	case l.token() == "" || l.token() != s.Prompt:
	case e.Name == events.Online:
		l.send()
	case e.Data.Is("prompt", l.f.State()): // the extension has refused any other
		return l.choose(e.Data.Get("choice").Text())
	}
	return nodes.Running
}

func (l activeLine) choose(id string) nodes.Status {
	if id == "" && l.needsNoChoice() {
		l.answered()
		return nodes.Success
	}
	child := 0
	for _, o := range l.choices {
		switch {
		case o.id != id:
			child += min(len(o.steps), 1)
		case !l.shows(o):
		case !l.isOpen(o):
			refuse(l.f, refusedDisabled)
			return nodes.Running
		default:
			return l.take(o, child)
		}
	}
	refuse(l.f, refusedUnknown)
	return nodes.Running
}

func (l activeLine) take(o Option, child int) nodes.Status {
	l.answered()
	l.markOf(o).spend(l.f)
	if len(o.steps) == 0 {
		return l.after(nodes.Success)
	}
	// The player has spent the only chance at these steps, or may have paid for them before
	// a patch started the dialog again.
	if o.once.wanted() || l.once.wanted() || attempt(l.f) > 1 {
		updateSession(l.f, func(s *session) { s.Settling = true })
	}
	l.mark().enter(l.f)
	l.markOf(o).enter(l.f)
	return l.after(l.f.Start(child))
}

func (l activeLine) answered() {
	l.mark().spend(l.f)
	l.closePrompt()
	l.f.SetState(events.Value{})
}

// after takes the result of a choice's steps, and returns the line's own.
func (l activeLine) after(result nodes.Status) nodes.Status {
	if result == nodes.Running {
		return result
	}
	l.leaveMarks()
	if l.hub {
		return l.open()
	}
	return result
}

func (l activeLine) leaveMarks() {
	l.mark().leave(l.f)
	for _, o := range l.choices {
		l.markOf(o).leave(l.f)
	}
}

// closePrompt makes the line's token stale.
func (l activeLine) closePrompt() {
	if s, own := sessionOf(l.f); own && s.Prompt == l.token() {
		s.Prompt = ""
		s.save(l.f)
	}
}

func (l activeLine) exit() {
	l.leaveMarks()
	if l.token() != "" {
		l.closePrompt()
	}
}

func (l activeLine) timeOut() nodes.Status {
	// The timer of an answered prompt may still come due under its choice's steps.
	if s, own := sessionOf(l.f); own && l.token() != "" {
		s.Ending = timedOut
		s.save(l.f)
	}
	return nodes.Running
}

func (l activeLine) followSession() nodes.Status {
	if l.token() == "" {
		return nodes.Running
	}
	if s, own := sessionOf(l.f); own && s.Ending != "" {
		return l.skip(s)
	}
	return nodes.Running
}

// hints offers leaving only as a last resort, since that would hide a loop with no other way out.
func (l activeLine) hints() (hints []nodes.Hint) {
	// Under a choice's steps this is refused, which keeps tools from guessing.
	if l.token() == "" || l.needsNoChoice() {
		return []nodes.Hint{{Name: chooseEvent, Data: events.Data{"prompt": l.token()}}}
	}
	for _, o := range l.choices {
		if l.isOpen(o) {
			hints = append(hints, nodes.Hint{Name: chooseEvent, Data: events.Data{"prompt": l.token(), "choice": o.id}})
		}
	}
	if len(hints) == 0 {
		return []nodes.Hint{{Name: endEvent}}
	}
	return hints
}
