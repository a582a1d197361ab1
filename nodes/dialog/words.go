package dialog

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// Words are where lines and choices get their texts. [Texts] is one implementation. An
// implementation is a pointer, so that registration can tell one from another.
type Words interface {
	// Say returns a text in the nearest language that has it. Queries call it too, so it may
	// only read c. A fault in a text should not stop the conversation.
	Say(c nodes.Context, p Phrase) Speech
	// Sources lists the texts as their author wrote them, for translators.
	Sources() []SourceText
}

// A captioner is [Words] whose keys mean nothing to a reader, so that drawings need its texts.
type captioner interface {
	Caption(key string) string
}

// A Phrase asks [Words] for one text.
type Phrase struct {
	// Lang is the player's language as a BCP 47 tag, or empty for the fallback.
	Lang string
	Key  string
	// Args is the object of the line's arguments, and Plural names the one that selects
	// the plural form.
	Args   events.Value
	Plural string
}

// Speech is a text as the player gets it.
type Speech struct {
	// Speaker, unless it is empty, replaces the name of the line's [Speaker].
	Speaker string
	Text    string
	Markup  []Span
}

// A Span is a stretch of a text that the game may show in a special way.
type Span struct {
	Name string `json:"name"`
	// Start and Length count Unicode code points.
	Start      int                     `json:"start"`
	Length     int                     `json:"length"`
	Properties map[string]events.Value `json:"properties,omitempty"`
}

// A SourceText is a text in the language that it was written in, with what a translator
// needs to know of it. Only Key and Text are always set.
type SourceText struct {
	Key, Text, Speaker string
	// File and Line are where it is written, and Node is the dialog that it belongs to.
	File, Node string
	Line       int
	Comment    string
	Tags       []string
}
