package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/playtest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/instruction"
)

type playCommand struct {
	Dialog string            `arg:"" optional:"" default:"Start" help:"Title of the Yarn node, or name of the dialog, to begin at."`
	Set    map[string]string `placeholder:"NAME=VALUE" help:"Set a variable first, as the game would."`
	Lang   string            `placeholder:"TAG" help:"The player's language, such as de."`
	Seed   uint64            `placeholder:"N" help:"Seed of the dice. Without it, they differ each time."`

	Content contentFlags `embed:""`
}

func (c *playCommand) Run(ctx context.Context, con console, in io.Reader, definitions []nodes.Definition, types *instruction.Types) error {
	p := terminalGame{con: con, dialog: c.Dialog}
	p.load = func() (*playtest.Content, error) {
		loaded, err := c.Content.load(definitions, types)
		if err != nil {
			return nil, listFaults(con, err)
		}
		for _, warning := range loaded.warnings {
			con.note("warning: %s", warning)
		}
		registered, err := playtest.Register(loaded.definitions)
		if err != nil {
			return nil, listFaults(con, err)
		}
		return registered, nil
	}
	if err := p.start(cmp.Or(c.Seed, rand.Uint64()), c.Lang); err != nil { //nolint:gosec // They are a game's dice.
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(c.Set)) {
		if err := p.set(name, c.Set[name]); err != nil {
			return fmt.Errorf("--set: %w", err)
		}
	}
	if err := p.talk(c.Dialog); err != nil {
		return err
	}
	for typed := readLines(ctx, in); ; {
		p.advance()
		p.ask()
		select {
		case <-ctx.Done():
			return nil
		case line, more := <-typed:
			if line = strings.TrimSpace(line); !more || line == "quit" {
				return p.verdict()
			}
			if err := p.obey(line); err != nil {
				con.fail(err)
			}
		}
	}
}

// readLines reads on a goroutine of its own, so that an interrupt does not wait for Enter.
func readLines(ctx context.Context, in io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(in); scanner.Scan(); {
			select {
			case lines <- scanner.Text():
			case <-ctx.Done():
				return
			}
		}
	}()
	return lines
}

const playtestHelp = `a number          takes that option
y or n [DATA]     answers a request, as the game would
Enter             goes on, or talks again after the end
talk TITLE        leaves the conversation and starts another
set NAME VALUE    sets a variable
send EVENT [DATA] sends an event, such as: send kill {"creature":"rat"}
reload            reads the files again, and keeps your place
quit              ends`

// A terminalGame lets the person at the terminal play a session, and stand in for the game as well.
type terminalGame struct {
	con     console
	load    func() (*playtest.Content, error)
	dialog  string
	session *playtest.Session

	// shown is the prompt that was printed last, or nil if the open one is to be printed again.
	shown  events.Value
	faults int
	// unwritten is the first failure to write to the terminal.
	unwritten error
}

func (p *terminalGame) start(seed uint64, lang string) error {
	loaded, err := p.load()
	if err != nil {
		return err
	}
	p.session, err = playtest.New(loaded, playtest.Config{
		Now: time.Now(), Seed: seed, OnCommand: p.showCommand,
		OnAnswer: func(prompt, _ events.Value) { p.showPrompt(prompt) },
		OnWait:   func(wait time.Duration) { p.say("[wait %s]", wait.Round(time.Millisecond)) },
		OnFault: func(fault error) {
			p.faults++
			p.con.note("fault: %v", fault)
		},
	})
	if err != nil {
		return err
	}
	return p.session.SetLanguage(lang)
}

func (p *terminalGame) say(format string, args ...any) {
	p.unwritten = cmp.Or(p.unwritten, p.con.printf(format, args...))
}

func (p *terminalGame) verdict() error {
	if p.faults > 0 {
		return errors.New("play: " + counted(p.faults, "fault"))
	}
	return p.unwritten
}

func (p *terminalGame) obey(line string) error {
	word, rest, _ := strings.Cut(line, " ")
	rest = strings.TrimSpace(rest)
	name, data, _ := strings.Cut(rest, " ")
	switch number, notNumber := strconv.Atoi(word); {
	case notNumber == nil:
		return p.choose(number)
	case (word == "y" || word == "n") && len(p.session.Requests()) > 0:
		return p.reply(word == "y", rest)
	case word == "" && !p.session.Talking(), word == "talk":
		return p.talk(cmp.Or(rest, p.dialog))
	case word == "":
		return p.goOn()
	case word == "set" && data != "":
		return p.set(name, strings.TrimSpace(data))
	case word == "send" && name != "":
		_, err := p.session.Send(name, events.Body(strings.TrimSpace(data)))
		return err
	case word == "reload":
		return p.reload()
	}
	return p.con.lines(strings.Split(playtestHelp, "\n"))
}

func (p *terminalGame) reload() error {
	loaded, err := p.load()
	if err != nil {
		return err
	}
	if err := p.session.Reload(loaded); err != nil {
		return listFaults(p.con, err)
	}
	p.say("[reloaded]")
	p.shown = events.Value{}
	return nil
}

func (p *terminalGame) talk(dialog string) error {
	err := p.session.Talk(dialog, events.Value{})
	if err == nil {
		p.dialog = dialog
	}
	return err
}

// set takes a value that is not JSON for a string, so that a name needs no quotes.
func (p *terminalGame) set(name, text string) error {
	v, err := parseValue(text)
	if err != nil {
		v = events.String(text)
	}
	body, err := events.Data{strings.TrimPrefix(name, "$"): v}.Body()
	if err == nil {
		_, err = p.session.Send(events.StateSet, body)
	}
	return err
}

func parseValue(text string) (v events.Value, err error) {
	err = events.Unmarshal([]byte(text), &v)
	return v, err
}

func (p *terminalGame) choose(number int) error {
	choices := p.session.Prompt().Get("choices")
	if number < 1 || number > choices.Len() || !choices.Index(number-1).Get("enabled").Bool() {
		return fmt.Errorf("%d is not an option that you can take", number)
	}
	return p.session.Choose(choices.Index(number - 1).Get("id").Text())
}

func mustChoose(prompt events.Value) bool {
	return slices.ContainsFunc(slices.Collect(prompt.Get("choices").Items()), func(c events.Value) bool { return c.Get("enabled").Bool() })
}

// goOn passes a prompt that has nothing to choose. A conversation that awaits an event is taken to
// the next timer, which may be its own time limit.
func (p *terminalGame) goOn() error {
	switch prompt, due := p.session.Prompt(), p.session.NextDue(); {
	case !prompt.IsNil() && !mustChoose(prompt):
		return p.session.Choose("")
	case prompt.IsNil() && len(p.session.Requests()) == 0 && !due.IsZero():
		wait := due.Sub(p.session.Now())
		p.say("[wait %s]", wait.Round(time.Millisecond))
		return p.session.Skip(wait)
	}
	return nil
}

func (p *terminalGame) reply(ok bool, data string) error {
	v, err := parseValue(cmp.Or(data, "{}"))
	if err != nil {
		return fmt.Errorf("the data of a reply is JSON: %w", err)
	}
	return p.session.Reply(p.session.Requests()[0].ID, ok, v)
}

// advance acknowledges lines and skips waits, until there is something to ask.
func (p *terminalGame) advance() {
	err := p.session.Advance(true)
	p.showPrompt(p.session.Prompt())
	if errors.Is(err, playtest.ErrLoop) {
		p.say("[%v]", err)
	} else if err != nil {
		p.con.fail(err)
	}
}

func (p *terminalGame) ask() {
	switch requests := p.session.Requests(); {
	case len(requests) > 0:
		p.say("[request %s %s: does the game agree? y or n]", requests[0].Name, asTyped(string(requests[0].Data)))
	case !p.session.Talking():
		p.say("[press Enter to talk again, or type help or quit]")
	case !mustChoose(p.session.Prompt()):
		p.say("[press Enter to go on]")
	}
	_, err := io.WriteString(p.con.out, "> ")
	p.unwritten = cmp.Or(p.unwritten, err)
}

// showCommand leaves prompts and requests to be shown when they are asked.
func (p *terminalGame) showCommand(c events.Command) {
	switch {
	case c.Request, c.Name == events.RequestCancelled, c.Name == "dialog.prompt":
	case c.Name == "dialog.ended":
		p.say("[%s]", c.Data.Get("reason").Text())
	case c.Name == "dialog.command":
		p.say("[%s]", c.Data.Get("text").Text())
	default:
		p.say("[%s %s]", c.Name, asTyped(string(c.Data)))
	}
}

// showPrompt prints a prompt, unless it was the last to be printed and reads the same.
func (p *terminalGame) showPrompt(prompt events.Value) {
	if prompt.Equal(p.shown) {
		return
	}
	if p.shown = prompt; prompt.Get("text").Text() != "" {
		p.say("%s", spoken(prompt))
	}
	for i, choice := range slices.Collect(prompt.Get("choices").Items()) {
		if choice.Get("enabled").Bool() {
			p.say("  %d. %s", i+1, spoken(choice))
		} else {
			p.say("  -  %s (not available)", spoken(choice))
		}
	}
}

func spoken(line events.Value) string {
	if speaker := line.Get("speaker").Text(); speaker != "" {
		return speaker + ": " + line.Get("text").Text()
	}
	return line.Get("text").Text()
}
