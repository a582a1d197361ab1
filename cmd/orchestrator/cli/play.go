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
	"github.com/throughline-engine/throughline/invoker"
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
	p := playtest{con: con, dialog: c.Dialog, lang: c.Lang, seed: cmp.Or(c.Seed, rand.Uint64())} //nolint:gosec // They are a game's dice.
	p.load = func() ([]nodes.Definition, error) {
		loaded, err := c.Content.load(definitions, types)
		if err != nil {
			return nil, listFaults(con, err)
		}
		for _, warning := range loaded.warnings {
			con.note("warning: %s", warning)
		}
		return loaded.definitions, nil
	}
	if err := p.reload(); err != nil {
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

const (
	playtester events.Owner = "player.1"
	// maxUnasked is how many lines and waits a playtest goes through before it stops to ask.
	maxUnasked = 500

	playtestHelp = `a number          takes that option
y or n [DATA]     answers a request, as the game would
Enter             goes on, or talks again after the end
talk TITLE        leaves the conversation and starts another
set NAME VALUE    sets a variable
send EVENT [DATA] sends an event, such as: send kill {"creature":"rat"}
reload            reads the files again, and keeps your place
quit              ends`
)

// A playtest is one player in a world that is only in memory. The person at the terminal stands
// in for the game as well.
type playtest struct {
	con          console
	load         func() ([]nodes.Definition, error)
	dialog, lang string
	seed         uint64

	world *invoker.Invoker
	// talking says that a conversation is open, and prompt is the data of its open prompt, or nil.
	talking  bool
	prompt   events.Value
	requests []events.Command
	faults   int
	// unwritten is the first failure to write to the terminal.
	unwritten error
}

func (p *playtest) say(format string, args ...any) {
	p.unwritten = cmp.Or(p.unwritten, p.con.printf(format, args...))
}

func (p *playtest) verdict() error {
	if p.faults > 0 {
		return errors.New("play: " + counted(p.faults, "fault"))
	}
	return p.unwritten
}

func (p *playtest) obey(line string) error {
	word, rest, _ := strings.Cut(line, " ")
	rest = strings.TrimSpace(rest)
	name, data, _ := strings.Cut(rest, " ")
	switch number, notNumber := strconv.Atoi(word); {
	case notNumber == nil:
		return p.choose(number)
	case (word == "y" || word == "n") && len(p.requests) > 0:
		return p.reply(word == "y", rest)
	case word == "" && !p.talking, word == "talk":
		return p.talk(cmp.Or(rest, p.dialog))
	case word == "" && !p.prompt.IsNil() && !p.mustChoose():
		return p.answer(events.Data{})
	case word == "":
		return nil
	case word == "set" && data != "":
		return p.set(name, strings.TrimSpace(data))
	case word == "send" && name != "":
		return p.handle(name, events.Body(strings.TrimSpace(data)))
	case word == "reload":
		return p.reload()
	}
	return p.con.lines(strings.Split(playtestHelp, "\n"))
}

// reload is a patch, as it is for a server. After an error the earlier content stays.
func (p *playtest) reload() error {
	definitions, err := p.load()
	if err != nil {
		return err
	}
	config := invoker.Config{Now: time.Now(), Seed: p.seed, Trace: func(t invoker.Trace) {
		if t.Kind == invoker.TraceFault || t.Kind == invoker.TraceSetAside {
			p.faults++
			p.con.note("fault: %s: %v", cmp.Or(t.Path, t.Tree), t.Err)
		}
	}}
	if p.world != nil {
		config.Now = p.world.Now().Add(time.Millisecond) // so that its command ids are new ones
	}
	world, err := invoker.New(definitions, config)
	if err != nil {
		return listFaults(p.con, err)
	}
	if p.world == nil {
		p.world = world
		return p.send(events.Online, nil)
	}
	saved, err := p.world.Snapshot()
	if err == nil {
		err = world.Restore(saved)
	}
	if err != nil {
		return err
	}
	p.world, p.prompt = world, events.Value{}
	p.say("[reloaded]")
	return p.send(events.Online, nil)
}

// needDialog lists the dialogs if name is none of them, since a writer's first node may not be titled Start.
func (p *playtest) needDialog(name string) error {
	const most = 20
	var names []string
	for _, o := range p.world.Outlines() {
		if len(o.Nodes) > 1 && o.Nodes[1].Kind == "conversation" {
			names = append(names, o.Name)
		}
	}
	if slices.Contains(names, name) {
		return nil
	}
	if slices.Sort(names); len(names) > most {
		names = append(names[:most], "…")
	}
	return fmt.Errorf("no node or dialog is titled %.64q: name one of [%s]", name, strings.Join(names, ", "))
}

func (p *playtest) talk(dialog string) error {
	if err := p.needDialog(dialog); err != nil {
		return err
	}
	if p.talking {
		if err := p.send("dialog.end", nil); err != nil {
			return err
		}
	}
	// A dialog may begin with a wait, and then sends nothing to show that it is open.
	was := p.talking
	p.talking = true
	if err := p.send("dialog.start", events.Data{"dialog": dialog, "lang": p.lang}); err != nil {
		p.talking = was
		return err
	}
	p.dialog = dialog
	return nil
}

// set takes a value that is not JSON for a string, so that a name needs no quotes.
func (p *playtest) set(name, text string) error {
	v, err := parseValue(text)
	if err != nil {
		v = events.String(text)
	}
	return p.send(events.StateSet, events.Data{strings.TrimPrefix(name, "$"): v})
}

func parseValue(text string) (v events.Value, err error) {
	err = events.Unmarshal([]byte(text), &v)
	return v, err
}

func (p *playtest) choose(number int) error {
	choices := p.prompt.Get("choices")
	if number < 1 || number > choices.Len() || !choices.Index(number-1).Get("enabled").Bool() {
		return fmt.Errorf("%d is not an option that you can take", number)
	}
	return p.answer(events.Data{"choice": choices.Index(number - 1).Get("id")})
}

func (p *playtest) mustChoose() bool {
	return slices.ContainsFunc(slices.Collect(p.prompt.Get("choices").Items()), func(c events.Value) bool { return c.Get("enabled").Bool() })
}

func (p *playtest) answer(data events.Data) error {
	data["prompt"], p.prompt = p.prompt.Get("prompt"), events.Value{}
	return p.send("dialog.choose", data)
}

func (p *playtest) reply(ok bool, data string) error {
	v, err := parseValue(cmp.Or(data, "{}"))
	if err != nil {
		return fmt.Errorf("the data of a reply is JSON: %w", err)
	}
	to := p.requests[0].ID
	p.requests = p.requests[1:]
	return p.send(events.Reply, events.Data{"to": to, "ok": ok, "data": v})
}

// advance acknowledges lines and skips waits, until there is something to ask.
func (p *playtest) advance() {
	for range maxUnasked {
		if !p.talking || len(p.requests) > 0 || p.prompt.Get("choices").Len() > 0 {
			return
		}
		var err error
		if !p.prompt.IsNil() {
			err = p.answer(events.Data{})
		} else if due, _ := p.world.NextDue(); due.IsZero() { // A world in memory can always be read.
			return
		} else {
			wait := due.Sub(p.world.Now())
			p.say("[wait %s]", wait.Round(time.Millisecond))
			err = errors.Join(p.world.Update(wait), p.show())
		}
		if err != nil {
			p.con.fail(err)
			return
		}
	}
	p.say("[%d lines and waits with no choice between them: is this a loop?]", maxUnasked)
}

func (p *playtest) ask() {
	switch {
	case len(p.requests) > 0:
		p.say("[request %s %s: does the game agree? y or n]", p.requests[0].Name, asTyped(string(p.requests[0].Data)))
	case !p.talking:
		p.say("[press Enter to talk again, or type help or quit]")
	case !p.mustChoose():
		p.say("[press Enter to go on]")
	}
	_, err := io.WriteString(p.con.out, "> ")
	p.unwritten = cmp.Or(p.unwritten, err)
}

func (p *playtest) send(name string, data events.Data) error {
	body, err := data.Body()
	if err != nil {
		return err
	}
	return p.handle(name, body)
}

func (p *playtest) handle(name string, data events.Body) error {
	asked := p.prompt
	if err := p.world.HandleEvent(events.Event{Owner: playtester, Name: name, Data: data}); err != nil {
		return err
	}
	if rejected := p.show(); rejected != nil {
		return rejected
	}
	// A variable or a quest may have opened an option, and the game is not told of that by itself.
	if asked.Get("choices").Len() > 0 && asked.Equal(p.prompt) && name != events.Online {
		return p.send(events.Online, nil)
	}
	return nil
}

// show prints what the game has been sent, and returns the reason if an event was rejected.
func (p *playtest) show() (rejected error) {
	commands := p.world.Commands()
	for i, c := range commands {
		switch data := c.Data.Value(); {
		case c.Request:
			p.requests = append(p.requests, c)
		case c.Name == events.RequestCancelled:
			p.requests = slices.DeleteFunc(p.requests, func(r events.Command) bool { return r.ID == data.Get("id").Text() })
		case c.Name == events.EventRejected:
			rejected = errors.New(data.Get("reason").Text())
		case c.Name == "dialog.prompt":
			// A reload sends the prompt twice.
			if p.talking, p.prompt = true, data; !slices.ContainsFunc(commands[i+1:], func(next events.Command) bool { return next.Name == c.Name }) {
				p.showPrompt()
			}
		case c.Name == "dialog.ended":
			p.talking, p.prompt = false, events.Value{}
			p.say("[%s]", data.Get("reason").Text())
		case c.Name == "dialog.command":
			p.say("[%s]", data.Get("text").Text())
		default:
			p.say("[%s %s]", c.Name, asTyped(string(c.Data)))
		}
	}
	return rejected
}

func (p *playtest) showPrompt() {
	if p.prompt.Get("text").Text() != "" {
		p.say("%s", spoken(p.prompt))
	}
	for i, choice := range slices.Collect(p.prompt.Get("choices").Items()) {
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
