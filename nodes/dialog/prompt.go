package dialog

import (
	"cmp"
	"hash/fnv"
	"math/rand/v2"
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
	switch {
	case l.ownMark(f.Tree()).spent(f):
		return nodes.Success
	case l.form == bark:
		return l.bark(f)
	}
	return l.open(f)
}

func (l Line) bark(f nodes.Frame) nodes.Status {
	l.ownMark(f.Tree()).spend(f)
	args, key := l.args(f).Value(), l.textKey(f.Tree())
	data := events.Data{"speaker": l.speaker.name, "line": l.id, "key": key, "args": args}
	l.tags.addTo(data)
	if subject := f.Subject(); subject != nil {
		data["subject"] = subject.Name()
	}
	l.say(f, textUse{l.speaker, key}, args).addTo(data)
	f.Emit(barkCommand, data)
	return nodes.Success
}

// ChildDone implements [nodes.Container].
func (l Line) ChildDone(f nodes.Frame, _ int, result nodes.Status) nodes.Status {
	return l.after(f, result)
}

func (l Line) after(f nodes.Frame, result nodes.Status) nodes.Status {
	if result == nodes.Running {
		return result
	}
	if l.leaveMarks(f); l.hub {
		return l.open(f)
	}
	return result
}

func (l Line) leaveMarks(f nodes.Frame) {
	l.ownMark(f.Tree()).leave(f)
	for _, o := range l.choices {
		l.choiceMark(f.Tree(), o).leave(f)
	}
}

func (l Line) open(f nodes.Frame) nodes.Status {
	s, own := sessionOf(f)
	switch {
	case !own:
		return nodes.Running
	case s.Ending != "":
		return l.skip(f, s)
	}
	if s.Dice = 0; l.rolls {
		s.Dice = 1 + f.Rand().Int64N(1<<52)
		s.save(f)
	}
	if l.form == offer && !l.showsAny(f) {
		return nodes.Success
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
	s.Settling = s.Settling && len(l.choices) == 0 && !slices.Contains(s.Skipped, s.placeOf(l.id))
	s.Skipped = append(s.Skipped, s.placeOf(l.id))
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
	choices := []events.Data{}
	for _, o := range l.choices {
		if l.shows(f, o) {
			choices = append(choices, l.describe(f, o, args))
		}
	}
	data := events.Data{
		"dialog": dialog, "prompt": token(f), "speaker": l.speaker.name, "line": l.id,
		"text": "", "args": args, "choices": choices,
	}
	l.tags.addTo(data)
	if l.form != offer {
		l.say(f, textUse{l.speaker, l.textKey(dialog)}, args).addTo(data)
	}
	return data
}

func (l Line) describe(f nodes.Frame, o Option, args events.Value) events.Data {
	use := l.choiceUse(dialogName(f), o)
	reason, enabled := l.enables(f, o)
	data := events.Data{"id": o.id, "enabled": enabled}
	o.tags.addTo(data)
	if o.speaker.name != "" {
		data["speaker"] = o.speaker.name
	}
	l.say(f, use, args).addTo(data)
	if reason != "" {
		data["reason"], data["reason_text"] = reason, l.say(f, use.reason(reason), args).Text
	}
	return data
}

func (l Line) say(c nodes.Context, use textUse, args events.Value) Speech {
	return use.speaker.words.Say(c, Phrase{Lang: Language(c), Key: use.key, Args: args, Plural: l.plural})
}

func (s Speech) addTo(data events.Data) {
	data["text"] = s.Text
	if s.Speaker != "" {
		data["speaker"] = s.Speaker
	}
	if len(s.Markup) > 0 {
		data["markup"] = s.Markup
	}
}

// A tagList is nil until Tags is called, so that the prompts of content that never does have no such field.
type tagList []string

func (t tagList) with(tags []string) tagList { return append(append(tagList{}, t...), tags...) }

func (t tagList) addTo(data events.Data) {
	if t != nil {
		data["tags"] = []string(t)
	}
}

// Dice returns random numbers for the text or the condition that key names. They are the same
// each time that the open prompt is described, and getting them changes nothing, so a query may.
// The line needs [Line.RollsDice], or they are the same for all its prompts too.
func Dice(c nodes.Context, key string) *rand.Rand {
	stream := fnv.New64a()
	stream.Write([]byte(key))
	seed := c.Load(nodes.OwnerState, sessionName).Get("dice").Int()
	return rand.New(rand.NewPCG(uint64(seed), stream.Sum64())) //nolint:gosec // play must repeat
}

// A textUse is one text that a line may show.
type textUse struct {
	speaker Speaker
	key     string
}

// reason returns the text of a reason for which a choice is disabled.
func (u textUse) reason(id string) textUse { return textUse{u.speaker, u.key + "." + id} }

// uses lists the texts of the line and of its choices.
func (l Line) uses(dialog string) (all []textUse) {
	if l.form != offer {
		all = append(all, textUse{l.speaker, l.textKey(dialog)})
	}
	for _, o := range l.choices {
		use := l.choiceUse(dialog, o)
		all = append(all, use)
		for _, need := range o.enabled {
			if need.reason != "" {
				all = append(all, use.reason(need.reason))
			}
		}
	}
	return all
}

func (l Line) choiceUse(dialog string, o Option) textUse {
	if o.speaker.words != nil {
		return textUse{o.speaker, l.choiceKey(dialog, o)}
	}
	return textUse{l.speaker, l.choiceKey(dialog, o)}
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
	if id == "" && l.needsNoChoice(f) {
		l.answered(f)
		return nodes.Success
	}
	child := 0
	for _, o := range l.choices {
		switch {
		case o.id != id:
			child += min(len(o.steps), 1)
		case !l.shows(f, o):
		case !l.isOpen(f, o):
			refuse(f, refusedDisabled)
			return nodes.Running
		default:
			return l.take(f, o, child)
		}
	}
	refuse(f, refusedUnknown)
	return nodes.Running
}

func (l Line) shows(f nodes.Frame, o Option) bool {
	return (o.staysListed || !l.choiceMark(f.Tree(), o).spent(f)) && allPass(f, o.shown)
}

// enables also returns the reason of the first test that fails, if it has one.
func (l Line) enables(f nodes.Frame, o Option) (reason string, enabled bool) {
	if l.choiceMark(f.Tree(), o).spent(f) {
		return "", false
	}
	for _, need := range o.enabled {
		if !need.test(f) {
			return need.reason, false
		}
	}
	return "", true
}

// isOpen reports whether a choice can be taken now.
func (l Line) isOpen(f nodes.Frame, o Option) bool {
	if !l.shows(f, o) {
		return false
	}
	_, enabled := l.enables(f, o)
	return enabled
}

func (l Line) showsAny(f nodes.Frame) bool {
	return slices.ContainsFunc(l.choices, func(o Option) bool { return l.shows(f, o) })
}

func (l Line) needsNoChoice(f nodes.Frame) bool {
	if l.form == offer {
		return !slices.ContainsFunc(l.choices, func(o Option) bool { return l.isOpen(f, o) })
	}
	return !l.showsAny(f)
}

func (l Line) take(f nodes.Frame, o Option, child int) nodes.Status {
	l.answered(f)
	l.choiceMark(f.Tree(), o).spend(f)
	if len(o.steps) == 0 {
		return l.after(f, nodes.Success)
	}
	// The player has spent the only chance at these steps, or may have paid for them before
	// a patch started the dialog again.
	if o.once.wanted() || l.once.wanted() || attempt(f) > 1 {
		updateSession(f, func(s *session) { s.Settling = true })
	}
	l.ownMark(f.Tree()).enter(f)
	l.choiceMark(f.Tree(), o).enter(f)
	return l.after(f, f.Start(child))
}

func (l Line) answered(f nodes.Frame) {
	l.ownMark(f.Tree()).spend(f)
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

// Refresh implements [nodes.Refresher].
func (l Line) Refresh(f nodes.Frame) { l.Patched(f) }

// Exit implements [nodes.Exiter].
func (l Line) Exit(f nodes.Frame, _ nodes.Status) {
	if l.leaveMarks(f); token(f) != "" {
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
	if token(f) == "" || l.needsNoChoice(f) {
		return []nodes.Hint{{Name: chooseEvent, Data: events.Data{"prompt": token(f)}}}
	}
	for _, o := range l.choices {
		if l.isOpen(f, o) {
			hints = append(hints, nodes.Hint{Name: chooseEvent, Data: events.Data{"prompt": token(f), "choice": o.id}})
		}
	}
	if len(hints) == 0 {
		return []nodes.Hint{{Name: endEvent}}
	}
	return hints
}
