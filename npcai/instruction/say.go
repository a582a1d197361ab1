package instruction

import (
	"cmp"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// SayLine says a line to the subject, if there is one. Translators get it under Key.
type SayLine struct {
	Key string `role:"required"`
	// Text is a Go template in the language Lang, which is "en" by default.
	Text string `role:"required"`
	Lang string
	// Facts names the subject's facts that are the text's arguments. A missing one is empty.
	// Plural is the one that selects the plural form of a translation.
	Facts  []string
	Plural string
	// Every is for how many seconds the NPC then keeps from saying the line again.
	Every float64
}

// NewSayLine says a line at most every 10 seconds, since an action runs at every think.
func NewSayLine(key, text string) *SayLine { return &SayLine{Key: key, Text: text, Every: 10} }

func (a SayLine) CompileAction(c *Compiler) func(*Tick) bool {
	c.number("Every", a.Every, maxSeconds)
	line := npcai.Line{
		Key: a.Key, Text: a.Text, Lang: a.Lang, Args: slices.Clone(a.Facts), Plural: a.Plural,
		Every: max(seconds(a.Every), 0), Speaker: c.name, Source: c.source(),
	}
	if err := line.Validate(); err != nil && a.Key != "" && a.Text != "" {
		c.Refuse("", err)
	}
	c.lines = append(c.lines, line)
	return func(t *Tick) bool {
		subject, args := cmp.Or(t.Subject(), &npcai.Entity{}), events.Data{}
		for _, name := range line.Args {
			if args[name] = subject.Facts[name]; subject.Facts[name].IsNil() {
				args[name] = ""
			}
		}
		t.Say(line, subject.ID, args)
		return true
	}
}
