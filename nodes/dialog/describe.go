package dialog

import (
	"cmp"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// This file says what dialogs and their steps do, for drawings.

// A writer is [Words] that can give a text as its author wrote it.
type writer interface {
	Written(in nodes.Surroundings, key string) string
}

// Written returns a text in the fallback language with its arguments not filled in, or "" if there
// is none. Of a text with plural forms it gives the form "other".
func (t *Texts) Written(in nodes.Surroundings, key string) string {
	x, _ := in.Extensions[textsExtension].(*textIndex)
	return t.written(x, key)
}

func (t *Texts) written(x *textIndex, key string) string {
	if e := t.library(x).first(key, t.lastResort...); e != nil {
		return e.forms[other]
	}
	return ""
}

// Written is [Texts.Written] for the label's text.
func (l Label) Written() string {
	if l.texts == nil {
		return ""
	}
	return l.texts.written(l.index, l.spec.Key)
}

// written falls back on the key, as the player's text does.
func (u textUse) written(in nodes.Surroundings) string {
	if words, ok := u.speaker.words.(writer); ok {
		return cmp.Or(words.Written(in, u.key), u.key)
	}
	return u.key
}

func (c conversation) Describe(nodes.Surroundings) nodes.Description {
	d := nodes.Description{Title: "Conversation"}
	if limit := c.dialog.timeout; limit > 0 {
		d.Details = []string{"Ends if a prompt goes unanswered for " + nodes.Plain(limit)}
	}
	return d
}

// Describe implements [nodes.Describer].
func (l Line) Describe(in nodes.Surroundings) nodes.Description {
	d := withData("", l.writtenArgs)
	verb := "says"
	switch {
	case l.form == bark:
		verb = "calls out"
	case len(l.choices) > 0:
		verb = "asks"
	}
	if d.Title = "The player chooses"; l.form != offer {
		d.Title, d.Text = cmp.Or(l.speaker.name, "The speaker")+" "+verb, textUse{l.speaker, l.textKey(in.Tree)}.written(in)
	}
	if l.hub {
		d.Details = append(d.Details, "Asks again after each choice")
	}
	d.Details = append(d.Details, l.once.describe()...)
	for _, o := range l.choices {
		d.Branches = append(d.Branches, o.describe(in, l.choiceUse(in.Tree, o)))
	}
	return d
}

func (o Option) describe(in nodes.Surroundings, text textUse) nodes.Branch {
	d := nodes.Description{Title: "Choice " + o.id, Text: text.written(in), Code: nodes.CodeOf(o.shown)}
	for _, test := range o.shown {
		d.Details = append(d.Details, "Shown only if "+nodes.Plain(test))
	}
	for _, need := range o.enabled {
		line := "Can be chosen only if " + nodes.Plain(need.test)
		if need.reason != "" {
			line += ", or else reads: " + text.reason(need.reason).written(in)
		}
		d.Details, d.Code = append(d.Details, line), append(d.Code, nodes.CodeOf(need.test)...)
	}
	d.Details = append(d.Details, o.once.describe()...)
	return nodes.Branch{Description: d, Empty: len(o.steps) == 0, Source: o.source}
}

func (m mark) describe() []string {
	if !m.wanted() {
		return nil
	}
	return []string{"Only once for each player"}
}

func withData(title string, data events.Data) nodes.Description {
	d := nodes.Description{Title: title, Code: nodes.CodeOf(data)}
	if len(data) > 0 {
		d.Details = []string{"With " + nodes.Plain(data)}
	}
	return d
}

var strategyTitles = [...]string{
	RandomBestLeastRecentlyViewed: "One of these: the least heard, then the most specific, then at random",
	BestLeastRecentlyViewed:       "One of these: the least heard, then the most specific",
	Best:                          "The most specific of these that is available",
	First:                         "The first of these that is available",
	InTurn:                        "The next of these each time",
	AtRandom:                      "One of these at random",
}

// Describe implements [nodes.Describer].
func (g Group) Describe(nodes.Surroundings) nodes.Description {
	d := nodes.Description{Title: "One of these", Code: nodes.CodeOf(g.strategy)}
	if g.fixed != nil && g.fixed.validate() == nil {
		d.Title = strategyTitles[*g.fixed]
	}
	if len(g.items) == 1 && g.items[0].once.wanted() && len(g.items[0].tests) == 0 {
		return nodes.Description{Title: "Only once for each player"}
	}
	for _, it := range g.items {
		variant := nodes.Description{Title: "Variant " + it.id, Code: nodes.CodeOf(it.tests)}
		for _, test := range it.tests {
			variant.Details = append(variant.Details, "Only if "+nodes.Plain(test))
		}
		variant.Details = append(variant.Details, it.once.describe()...)
		d.Branches = append(d.Branches, nodes.Branch{Description: variant, Empty: len(it.steps) == 0, Source: it.source})
	}
	return d
}

// Describe implements [nodes.Describer].
func (t Transfer) Describe(nodes.Surroundings) nodes.Description {
	to := t.to
	if t.pick != nil {
		to = nodes.Plain(t.pick)
	}
	d := withData("Jump to "+to, t.written)
	if t.detour {
		d.Title = "Go through " + to + ", and come back"
	}
	d.Code = append(d.Code, nodes.CodeOf(t.pick)...)
	return d
}

func (end) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: "End the conversation"}
}

func (goBack) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: "Leave this dialog, and go back to the one that led here"}
}

func (q startQuest) Describe(nodes.Surroundings) nodes.Description {
	return withData("Start the quest "+q.quest, q.written)
}

func (r reward) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{
		Title: "Reward " + nodes.Plain(r.written), Details: []string{"Paid once for each player, as " + r.name}, Code: nodes.CodeOf(r.written),
	}
}

func (c counted) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: "Counts as a visit to " + c.name}
}

func (unlessSpent) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: "Unless the player has had it", Hidden: true}
}
