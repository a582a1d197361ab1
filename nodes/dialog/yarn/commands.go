package yarn

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

const (
	requestTimeout = 30 * time.Second
	// maxSeconds is the engine's longest timer, which is 100 years.
	maxSeconds = 100 * 365 * 24 * 60 * 60
)

// A command is a statement that is being compiled, with its first word.
type command struct {
	*compiler
	*syntax.Command
	name string
}

// builtInCommand returns nil for a name that is not built in.
func builtInCommand(name string) func(command) []nodes.Node {
	switch name {
	case "stop":
		return command.stop
	case "wait":
		return command.wait
	case "set_saliency":
		return command.setSaliency
	case "accept_quest":
		return command.acceptQuest
	case "raise":
		return command.raise
	case "request":
		return command.request
	case "reward":
		return command.reward
	}
	return nil
}

func (c *compiler) command(s *syntax.Command) []nodes.Node {
	if len(s.Words) == 0 { // The parser has reported it.
		return nil
	}
	name, _ := s.Words[0].Literal()
	cmd := command{c, s, name}
	if compile := builtInCommand(name); compile != nil {
		return compile(cmd)
	}
	if b := c.game.commands[name]; b != nil {
		return cmd.bound(b)
	}
	cmd.warnIfMisspelt()
	return cmd.sent()
}

// id names the step after the command, and after what it acts on if that is given.
func (c command) id(object ...string) string {
	return c.ids.next(strings.Join(append([]string{c.name}, object...), "."), textOf(c.Command))
}

func (c command) misuse(example string) []nodes.Node {
	c.errs.Add(c.Pos, "write %s as in <<%s %s>>", c.name, c.name, example)
	return nil
}

func expand(words []syntax.Phrase, args []value.Value) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = word.Expand(args)
	}
	return texts
}

// sent is a command that the game carries out.
func (c command) sent() []nodes.Node {
	p, s := c.program, c.Command
	return []nodes.Node{nodes.Exec(c.ids.next("command."+c.name, textOf(s)), func(ctx nodes.Context) error {
		args := p.in(ctx).values(s.Args)
		words := expand(s.Words, args)
		ctx.Emit(dialog.ScriptCommand, events.Data{
			"dialog": ctx.Tree(), "text": strings.TrimSpace(s.Text.Expand(args)), "name": words[0], "args": words[1:],
		})
		return nil
	})}
}

// bound is a command that the studio's Go code carries out.
func (c command) bound(b *binding) []nodes.Node {
	p, s, words := c.program, c.Command, c.Words[1:]
	if want := len(b.params); len(words) != want && (!b.Variadic || len(words) < want-1) {
		c.errs.Add(c.Pos, "%s takes %s, but is given %d", c.name, b.wanted(), len(words))
		return nil
	}
	for i, word := range words {
		if text, fixed := word.Literal(); fixed {
			if _, err := b.argument(i, value.OfString(text)); err != nil {
				c.errs.Add(word.Pos, "%s: %v", c.name, err)
			}
		}
	}
	return []nodes.Node{nodes.Exec(c.ids.next("command."+c.name, textOf(s)), func(ctx nodes.Context) error {
		var args []value.Value
		for _, word := range expand(words, p.in(ctx).values(s.Args)) {
			args = append(args, value.OfString(word))
		}
		if _, err := b.call(ctx, args); err != nil {
			return at(s.Pos, fmt.Errorf("%s: %w", b.name, err))
		}
		return nil
	})}
}

// wanted describes a command's parameters, as in "(string, number…)".
func (b *binding) wanted() string {
	kinds := make([]string, len(b.Params))
	for i, kind := range b.Params {
		kinds[i] = kind.String()
	}
	if b.Variadic {
		kinds[len(kinds)-1] += "…"
	}
	return "the arguments (" + strings.Join(kinds, ", ") + ")"
}

func (c command) stop() []nodes.Node {
	if len(c.Words) > 1 {
		c.errs.Add(c.Words[1].Pos, "stop takes no arguments")
	}
	return []nodes.Node{dialog.End(c.id())}
}

func (c command) wait() []nodes.Node {
	if len(c.Words) != 2 {
		return c.misuse("1.5")
	}
	p, s := c.program, c.Command
	if text, fixed := s.Words[1].Literal(); fixed {
		d, err := seconds(text)
		if err != nil {
			c.errs.Add(s.Words[1].Pos, "%v", err)
		}
		return []nodes.Node{nodes.Wait(c.id(), d)}
	}
	return []nodes.Node{nodes.WaitFor(c.id(), func(ctx nodes.Context) time.Duration {
		d, err := seconds(s.Words[1].Expand(p.in(ctx).values(s.Args)))
		if err != nil {
			ctx.Abort(at(s.Pos, err))
		}
		return d
	})}
}

func seconds(word string) (time.Duration, error) {
	v := parseWord(word)
	if v.Kind != value.Number || v.Num < 0 {
		return 0, fmt.Errorf("want a number of seconds that is not negative, such as 1.5, not %.40q", word)
	}
	return time.Duration(min(v.Num, maxSeconds) * float64(time.Second)), nil
}

func (c command) setSaliency() []nodes.Node {
	name, _ := c.Words[len(c.Words)-1].Literal()
	if _, known := strategies[name]; !known || len(c.Words) != 2 {
		c.errs.Add(c.Pos, "set_saliency takes one of %s", strings.Join(slices.Sorted(maps.Keys(strategies)), ", "))
	}
	return []nodes.Node{nodes.Set(c.id(), nodes.StateVar(strategyVar, ""), name)}
}

func (c command) acceptQuest() []nodes.Node {
	name, ok := c.object("rat_cellar")
	if !ok {
		return nil
	}
	c.needQuest(c.Words[1].Pos, name)
	return c.thenYield(dialog.StartQuest(c.id(name), name, c.fields(c.Words[2:])))
}

func (c command) raise() []nodes.Node {
	name, ok := c.object("talk npc=innkeeper")
	if !ok {
		return nil
	}
	return c.thenYield(nodes.Raise(c.id(name), name, c.fields(c.Words[2:])))
}

func (c command) thenYield(step nodes.Node) []nodes.Node {
	return []nodes.Node{step, yield{c.ids.next("yield", textOf(c.Command))}}
}

func (c command) reward() []nodes.Node {
	name, ok := c.object("inn_welcome gold=5")
	if !ok {
		return nil
	}
	return []nodes.Node{dialog.Reward(c.id(name), name, c.fields(c.Words[2:]))}
}

func (c command) request() []nodes.Node {
	name, ok := c.object("gold.take amount=5")
	if !ok {
		return nil
	}
	words, timeout := c.Words[2:], requestTimeout
	if len(words) > 0 {
		text, _ := words[0].Literal()
		if d, err := seconds(text); err == nil && d > 0 {
			words, timeout = words[1:], d
		}
	}
	// The explorer must guess at a reply whose data is read, so it is kept only if a script reads it.
	var onReply []func(nodes.Context, bool, events.Value)
	if c.readsReplies {
		onReply = append(onReply, func(ctx nodes.Context, _ bool, data events.Value) { ctx.Store(nodes.OwnerState, replyVar, data) })
	}
	return []nodes.Node{request{c.explained(c.Command, nodes.Request(c.id(name), name, c.fields(words), timeout, onReply...))}}
}

// object returns the word after the command's name. It must be written out, so that it can be checked.
func (c command) object(example string) (name string, ok bool) {
	if len(c.Words) > 1 {
		name, ok = c.Words[1].Literal()
	}
	if !ok || strings.Contains(name, "=") {
		c.errs.Add(c.Pos, "%s needs a name that is written out, as in <<%[1]s %s>>", c.name, example)
		return "", false
	}
	if err := events.ValidateName(name); err != nil {
		c.errs.Add(c.Words[1].Pos, "%v", err)
		return "", false
	}
	return name, true
}

// fields reads words of the form name=value.
func (c command) fields(words []syntax.Phrase) events.Data {
	data := events.Data{}
	for _, word := range words {
		var name, rest string
		ok := len(word.Parts) > 0
		if ok {
			name, rest, ok = strings.Cut(word.Parts[0].Text, "=")
		}
		switch _, again := data[name]; {
		case !ok || name == "":
			c.errs.Add(word.Pos, "want a field such as gold=5, with no space around the =")
		case again:
			c.errs.Add(word.Pos, "the field %.40q is given twice", name)
		default:
			data[name] = c.field(rest, word.Parts[1:])
		}
	}
	return data
}

// field returns a member of [events.Data] for what follows an =. A quote or a brace ends a part,
// so a value that is all in the first part has neither.
func (c command) field(first string, more []syntax.Part) any {
	p, exprs := c.program, c.Args
	switch {
	case len(more) == 0:
		// A number that would not read back as written, such as 007 or a long id, is meant as text.
		if v := parseWord(first); v.Kind != value.Number || isExact(first) {
			return toSaved(v)
		}
		return first
	case first == "" && len(more) == 1 && more[0].Text == "":
		return func(ctx nodes.Context) any { return toSent(p.in(ctx).value(exprs[more[0].Arg])) }
	}
	if text, fixed := (syntax.Phrase{Parts: more}).Literal(); fixed {
		return first + text
	}
	return func(ctx nodes.Context) any {
		text := first
		for _, part := range more {
			if text += part.Text; part.Text == "" {
				text += p.in(ctx).value(exprs[part.Arg]).String()
			}
		}
		return text
	}
}

func isExact(number string) bool {
	whole, _, _ := strings.Cut(strings.TrimLeft(number, "+-"), ".")
	return len(whole) <= 15 && (len(whole) <= 1 || whole[0] != '0')
}
