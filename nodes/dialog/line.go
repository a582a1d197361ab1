package dialog

import (
	"errors"
	"fmt"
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

// A Line is a node that prompts the player. Its text has the key
// "<dialog>.<id>". Its methods return changed copies.
type Line struct {
	id, key   string
	speaker   Speaker
	choices   []Option
	hub, once bool
	source    nodes.Source

	args     func(nodes.Context) events.Body
	argNames []string
	argsErr  error
	plural   string
}

// Args gives arguments to the texts of the line and its choices. As in
// [nodes.Emit], a member may be a variable or a func(nodes.Context) any.
func (l Line) Args(args events.Data) Line {
	l.args, l.argsErr = nodes.Computed(args)
	l.argNames = slices.Sorted(maps.Keys(args))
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

// Once makes the line succeed unspoken for a player who has ever answered it.
func (l Line) Once() Line {
	l.once = true
	return l
}

// Spec implements [nodes.Node].
func (l Line) Spec() nodes.Spec {
	spec := nodes.Spec{
		Kind: "line", ID: l.id, Keeps: true, Exclusive: true, Err: l.validate(), Source: l.source,
		Events: []nodes.Subscription{{Name: chooseEvent}, {Name: events.Online}},
	}
	for _, o := range l.choices {
		spec.Detail += o.id + " "
		if len(o.steps) > 0 {
			spec.Children = append(spec.Children, nodes.Sequence(o.steps...))
		}
	}
	return spec
}

func (l Line) validate() error {
	errs := []error{l.argsErr}
	if l.speaker.words == nil {
		errs = append(errs, errors.New("has no texts: get its speaker from Texts.Speaker"))
	}
	if l.plural != "" && !slices.Contains(l.argNames, l.plural) {
		errs = append(errs, fmt.Errorf("counts by %q, which is not among its Args", l.plural))
	}
	seen := map[string]bool{}
	for _, o := range l.choices {
		if seen[o.id] {
			errs = append(errs, fmt.Errorf("duplicate choice %q", o.id))
		}
		seen[o.id] = true
		if err := errors.Join(o.err, events.ValidateName(o.id)); err != nil {
			errs = append(errs, fmt.Errorf("choice %q: %w", o.id, err))
		}
	}
	return errors.Join(errs...)
}

// An Option is one choice of a line. Its text has the key "<dialog>.<line>.<id>".
// Its methods return changed copies.
type Option struct {
	id, key        string
	steps          []nodes.Node
	shown, enabled []func(nodes.Context) bool
	once           bool
	err            error
}

// Choice is an answer whose steps run in order when it is chosen. Its id need
// only be unique in its line.
func Choice(id string, steps ...nodes.Node) Option {
	return Option{id: id, steps: slices.Clone(steps)}
}

// ShownIf hides the choice while test is false. Queries run the test too, so it
// may only read.
func (o Option) ShownIf(test func(nodes.Context) bool) Option {
	o.shown = append(slices.Clone(o.shown), test)
	return o.needs(test)
}

// EnabledIf shows the choice as disabled while test is false. Queries run the test
// too, so it may only read.
func (o Option) EnabledIf(test func(nodes.Context) bool) Option {
	o.enabled = append(slices.Clone(o.enabled), test)
	return o.needs(test)
}

// Once hides the choice from a player who has ever chosen it. If the player leaves,
// its steps still run up to the next question, as those after a payment do.
func (o Option) Once() Option {
	o.once = true
	return o
}

// Key replaces the key of the choice's text, so that several can share one.
func (o Option) Key(key string) Option {
	o.key = key
	return o
}

func (o Option) needs(test func(nodes.Context) bool) Option {
	if test == nil {
		o.err = errors.New("has a nil function")
	}
	return o
}

func (o Option) isShown(f nodes.Frame) bool {
	return (!o.once || !marked(f, o.id)) && allPass(f, o.shown)
}

func allPass(c nodes.Context, tests []func(nodes.Context) bool) bool {
	return !slices.ContainsFunc(tests, func(test func(nodes.Context) bool) bool { return !test(c) })
}

// A line's memory is the set of its once-only choices that were taken, and holds
// lineMark, which no choice can be called, for the line itself.
const lineMark = ""

func marked(f nodes.Frame, id string) bool { return f.Memory().Get(id).Bool() }

func mark(f nodes.Frame, id string) { f.SetMemory(f.Memory().With(id, events.Bool(true))) }

// Remembers implements [nodes.Rememberer].
func (l Line) Remembers() (whole bool, marks []string) {
	for _, o := range l.choices {
		if o.once {
			marks = append(marks, o.id)
		}
	}
	return l.once, marks
}

// RenameChoice follows a change of the id of a once-only choice, so that it stays hidden
// from those who have taken it. [nodes.MoveMark] follows one to another line.
func RenameChoice(line, from, to string) nodes.MigrationStep {
	return nodes.MoveMark(line, from, line, to)
}
