package npcai

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

// A Line is something that NPCs can say with [NPC.Say]. It is a definition: list it with the
// others, and it is exported to translators, checked and reloaded as the lines of dialogs are.
type Line struct {
	// Key names its text in the whole game.
	Key string
	// Text is a Go template in the language Lang, which is "en" by default.
	Text, Lang string
	// Texts hold its text under Key, in place of Text and Lang.
	Texts *dialog.Texts
	// Args names the arguments that the text may use, and Plural the one that selects its plural form.
	Args   []string
	Plural string
	// Every is how long an NPC that has said the line keeps from saying it again.
	Every time.Duration
	// Speaker tells translators who says it, and Source, if set, where it is written.
	Speaker string
	Source  nodes.Source
}

// A knownLine is a [Line] that has been registered.
type knownLine struct {
	Line
	label dialog.Label
}

// Define implements [nodes.Definition]. A line may be listed more than once.
func (l Line) Define(r nodes.Registry) {
	x := extensionOf(r)
	known, again := x.lines[l.Key]
	err := l.Validate()
	if again && !l.sameText(known.Line) {
		err = errors.New("another line has this key, with another text or other arguments")
	}
	if err != nil {
		r.Refuse(l.Source.Wrap(fmt.Errorf("line %.64q: %w", l.Key, err)))
	}
	if err != nil || again {
		return
	}
	texts := l.Texts
	if texts == nil {
		file, line := l.Source.Position()
		texts = dialog.NewTexts(cmp.Or(l.Lang, "en"), dialog.SourceText{Key: l.Key, Text: l.Text, File: cmp.Or(file, "npcai.Line"), Line: line})
	}
	l.Args = slices.Clone(l.Args)
	x.lines[l.Key] = knownLine{l, texts.Label(r, dialog.LabelSpec{
		Key: l.Key, Args: l.Args, Plural: l.Plural, Tree: "NPC lines", Role: "An NPC says it aloud.", Speaker: l.Speaker, Source: l.Source,
	})}
}

// Validate returns what Define would refuse the line for, apart from its texts and other lines.
func (l Line) Validate() error {
	switch err := events.ValidateName(l.Key); {
	case err != nil:
		return fmt.Errorf("its key: %w", err)
	case (l.Text == "") == (l.Texts == nil):
		return errors.New("needs either a Text or Texts")
	case l.Plural != "" && !slices.Contains(l.Args, l.Plural):
		return fmt.Errorf("its Plural %.64q is not among its Args", l.Plural)
	case l.Every < 0:
		return errors.New("its Every is negative")
	}
	return nil
}

func (l Line) sameText(other Line) bool {
	return l.Text == other.Text && cmp.Or(l.Lang, "en") == cmp.Or(other.Lang, "en") && l.Texts == other.Texts &&
		l.Plural == other.Plural && slices.Equal(l.Args, other.Args)
}

// quietUntil begins the name on the blackboard of when a line may next be said.
const quietUntil = "$say."

// Say sends the intent "say", with the line in every language of the game. The target, which may be
// empty, is whom it addresses. It returns false, and sends nothing, if [Line.Every] has yet to pass.
// A line that is not listed, or a missing argument, is a fault.
func (n *NPC) Say(l Line, target string, args events.Data) bool {
	if l.Every > 0 {
		if until := time.Duration(n.Load(quietUntil+l.Key).Int()) * time.Millisecond; n.Now() < until {
			n.zone.minds.inputs.expire(until)
			return false
		}
		n.Store(quietUntil+l.Key, events.Int((n.Now() + l.Every).Milliseconds()))
	}
	with, text, err := n.zone.spoken(l.Key, args)
	if err != nil {
		n.Scope().Abort(fmt.Errorf("say line %.64q: %w", l.Key, err))
	}
	n.Do(Intent{Do: "say", Target: target, With: with})
	if d := n.Acted("say", l.Key); d != nil {
		d.Reason = text
		d.File, d.Line = l.Source.Position()
	}
	return true
}

// spoken returns the fields of the intent, and the text in the language that it was written in.
func (x *extension) spoken(key string, args events.Data) (with events.Body, text string, err error) {
	l, listed := x.lines[key]
	if !listed {
		return "", "", errors.New("it is not listed among the definitions")
	}
	given := make(map[string]events.Value, len(l.Args))
	for _, name := range l.Args {
		if given[name], err = events.ValueOf(args[name]); err != nil || given[name].IsNil() {
			return "", "", fmt.Errorf("argument %q: %w", name, cmp.Or(err, errors.New("it is missing")))
		}
	}
	text, texts := l.label.Translations(events.Map(given))
	fields := events.Data{"key": key, "text": text, "texts": texts}
	if len(given) > 0 {
		fields["args"] = given
	}
	with, err = fields.Body()
	return with, text, err
}
