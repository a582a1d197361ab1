package dialog

import (
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Speaker makes lines. Get one from [Texts.Speaker] or [NewSpeaker].
type Speaker struct {
	name  string
	words Words
}

// NewSpeaker returns a maker of lines whose texts come from words. The game is told name
// wherever the words name no speaker themselves.
func NewSpeaker(name string, words Words) Speaker { return Speaker{name: name, words: words} }

// Says is a line with no choices. It succeeds when the player acknowledges it.
func (s Speaker) Says(id string) Line { return s.Asks(id) }

// Asks is a line that ends as the steps of the player's choice do. If every
// choice is hidden, it is acknowledged like one that has none.
func (s Speaker) Asks(id string, choices ...Option) Line {
	return Line{id: id, speaker: s, choices: slices.Clone(choices), source: nodes.Caller()}.Args(nil)
}

// Hub is [Speaker.Asks] that asks again whenever a choice's steps have ended, in
// success or failure. The ways out are [End], [nodes.Goto] and hiding every choice.
func (s Speaker) Hub(id string, choices ...Option) Line {
	l := s.Asks(id, choices...)
	l.hub = true
	return l
}

// Offers is a prompt of choices alone, with no text of its own. If none is enabled, an answer
// with no choice goes on. If none is shown, it succeeds without a prompt.
func (s Speaker) Offers(id string, choices ...Option) Line {
	l := s.Asks(id, choices...)
	l.form = offer
	return l
}

// Barks is a line that sends dialog.bark and succeeds at once. It needs no answer and no
// conversation, so it may stand in any tree, whose name then begins the key of its text.
func (s Speaker) Barks(id string) Line {
	l := s.Asks(id)
	l.form = bark
	return l
}

// A delivery is how a line reaches the player.
type delivery uint8

const (
	spoken delivery = iota
	offer
	bark
)

// A Line is a node that prompts the player. Its text has the key
// "<dialog>.<id>". Its methods return changed copies.
type Line struct {
	id, key    string
	speaker    Speaker
	choices    []Option
	form       delivery
	hub, rolls bool
	once       mark
	tags       tagList
	source     nodes.Source

	args        func(nodes.Context) events.Body
	writtenArgs events.Data
	argNames    []string
	argsErr     error
	plural      string
}

// Args gives arguments to the texts of the line and its choices. As in
// [nodes.Emit], a member may be a variable or a func(nodes.Context) any.
func (l Line) Args(args events.Data) Line {
	l.args, l.argsErr = nodes.Computed(args)
	l.writtenArgs, l.argNames = maps.Clone(args), slices.Sorted(maps.Keys(args))
	return l
}

// Plural names the argument whose number selects the texts' plural forms.
func (l Line) Plural(arg string) Line {
	l.plural = arg
	return l
}

// Key replaces the key of the line's text.
func (l Line) Key(key string) Line {
	l.key = key
	return l
}

// Once makes the line succeed unspoken for a player who has ever answered it, at any of the
// places where it is used.
func (l Line) Once() Line {
	l.once = newMark()
	return l
}

// OnceAs is [Line.Once] with a mark that is known by name, in all dialogs and whatever is edited.
func (l Line) OnceAs(name string) Line {
	l.once = namedMark(name)
	return l
}

// Tags adds words that go to the game with the line, such as a mood or the name of a recording.
func (l Line) Tags(tags ...string) Line {
	l.tags = l.tags.with(tags)
	return l
}

// RollsDice draws from the tree's random source each time the line prompts, for [Dice] to use.
func (l Line) RollsDice() Line {
	l.rolls = true
	return l
}

// RenameChoice follows a change of the id of a once-only choice, so that it stays hidden
// from those who have taken it. [nodes.MoveMark] follows one to another line.
func RenameChoice(line, from, to string) nodes.MigrationStep {
	return nodes.MoveMark(line, from, line, to)
}
