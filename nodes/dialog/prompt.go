package dialog

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// This file describes an open prompt. Queries run it too, so it only reads.

// prompt describes the open prompt as of now.
func (l activeLine) prompt() events.Data {
	dialog, args := dialogName(l.f), l.args(l.f).Value()
	choices := []events.Data{}
	for _, o := range l.choices {
		if l.shows(o) {
			choices = append(choices, l.describe(o, args))
		}
	}
	data := events.Data{
		"dialog": dialog, "prompt": l.token(), "speaker": l.speaker.name, "line": l.id,
		"text": "", "args": args, "choices": choices,
	}
	l.tags.addTo(data)
	if l.form != offer {
		l.say(textUse{l.speaker, l.textKey(dialog)}, args).addTo(data)
	}
	return data
}

func (l activeLine) describe(o Option, args events.Value) events.Data {
	use := l.choiceUse(dialogName(l.f), o)
	reason, enabled := l.enables(o)
	data := events.Data{"id": o.id, "enabled": enabled}
	o.tags.addTo(data)
	if o.speaker.name != "" {
		data["speaker"] = o.speaker.name
	}
	l.say(use, args).addTo(data)
	if reason != "" {
		data["reason"], data["reason_text"] = reason, l.say(use.reason(reason), args).Text
	}
	return data
}

func (l activeLine) shows(o Option) bool {
	return (o.staysListed || !l.markOf(o).spent(l.f)) && allPass(l.f, o.shown)
}

// enables also returns the first reason among the tests that fail.
func (l activeLine) enables(o Option) (reason string, enabled bool) {
	if l.markOf(o).spent(l.f) {
		return "", false
	}
	enabled = true
	for _, need := range o.enabled {
		if need.test(l.f) {
			continue
		}
		if need.reason != "" {
			return need.reason, false
		}
		enabled = false
	}
	return "", enabled
}

// isOpen reports whether a choice can be taken now.
func (l activeLine) isOpen(o Option) bool {
	if !l.shows(o) {
		return false
	}
	_, enabled := l.enables(o)
	return enabled
}

func (l activeLine) showsAny() bool {
	return slices.ContainsFunc(l.choices, func(o Option) bool { return l.shows(o) })
}

func (l activeLine) needsNoChoice() bool {
	if l.form == offer {
		return !slices.ContainsFunc(l.choices, func(o Option) bool { return l.isOpen(o) })
	}
	return !l.showsAny()
}

func (l activeLine) say(use textUse, args events.Value) Speech {
	return use.speaker.words.Say(l.f, Phrase{Lang: Language(l.f), Key: use.key, Args: args, Plural: l.plural})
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
