package dialog

import (
	"errors"
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// An Option is one choice of a line. Its text has the key "<dialog>.<line>.<id>".
// Its methods return changed copies.
type Option struct {
	id, key     string
	speaker     Speaker
	steps       []nodes.Node
	shown       []func(nodes.Context) bool
	enabled     []requirement
	tags        tagList
	once        mark
	staysListed bool
	err         error
	source      nodes.Source
}

// A requirement disables a choice while its test is false.
type requirement struct {
	reason string
	test   func(nodes.Context) bool
}

var errNilFunction = errors.New("has a nil function")

// Choice is an answer whose steps run in order when it is chosen. Its id need
// only be unique in its line.
func Choice(id string, steps ...nodes.Node) Option {
	return Option{id: id, steps: slices.Clone(steps), source: nodes.Caller()}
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
	o.enabled = append(slices.Clone(o.enabled), requirement{test: test})
	return o.needs(test)
}

// Requires is [Option.EnabledIf] that tells the game why the choice is disabled. The text of
// the reason has the key "<key of the choice>.<reason>".
func (o Option) Requires(reason string, test func(nodes.Context) bool) Option {
	o.enabled = append(slices.Clone(o.enabled), requirement{reason, test})
	if err := events.ValidateName(reason); err != nil {
		o.err = fmt.Errorf("bad reason: %w", err)
	}
	return o.needs(test)
}

// Once hides the choice from a player who has ever chosen it, at any of the places where it is
// used. If the player leaves, its steps still run up to the next question, as those after a
// payment do.
func (o Option) Once() Option {
	o.once = newMark()
	return o
}

// OnceAs is [Option.Once] with a mark that is known by name, in all dialogs and whatever is edited.
func (o Option) OnceAs(name string) Option {
	o.once = namedMark(name)
	return o
}

// StaysListed shows a once-only choice that has been taken as disabled, in place of hiding it.
func (o Option) StaysListed() Option {
	o.staysListed = true
	return o
}

// Key replaces the key of the choice's text, so that several can share one.
func (o Option) Key(key string) Option {
	o.key = key
	return o
}

// Tags adds words that go to the game with the choice.
func (o Option) Tags(tags ...string) Option {
	o.tags = o.tags.with(tags)
	return o
}

// SaidBy tells the game who says the choice, and takes its text from that speaker's words.
func (o Option) SaidBy(s Speaker) Option {
	o.speaker = s
	return o
}

func (o Option) needs(test func(nodes.Context) bool) Option {
	if test == nil {
		o.err = errNilFunction
	}
	return o
}

func allPass(c nodes.Context, tests []func(nodes.Context) bool) bool {
	return !slices.ContainsFunc(tests, func(test func(nodes.Context) bool) bool { return !test(c) })
}
