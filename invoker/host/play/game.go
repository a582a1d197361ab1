package play

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/playtest"
)

const help = `a number          takes that option
y or n [DATA]     answers a request, as the game would
Enter             goes on, or talks again after the end
talk TITLE        leaves the conversation and starts another
set NAME VALUE    sets a variable
send EVENT [DATA] sends an event, such as: send kill {"creature":"rat"}
reload            reads the files again, and keeps your place
quit              ends`

// A terminalGame lets the person at the terminal play a session, and stand in for the game as well.
type terminalGame struct {
	cfg     Config
	dialog  string
	session *playtest.Session

	// shown is the prompt that was printed last, or nil if the open one is to be printed again.
	shown  events.Value
	faults int
	// unwritten is the first failure to write to the terminal.
	unwritten error
}

func (p *terminalGame) start() error {
	loaded, err := p.load()
	if err != nil {
		return err
	}
	p.session, err = playtest.New(loaded, playtest.Config{
		Now: time.Now(), Seed: p.cfg.Seed, OnCommand: p.showCommand,
		OnAnswer: func(prompt, _ events.Value) { p.showPrompt(prompt) },
		OnWait:   func(wait time.Duration) { p.say("[wait %s]", wait.Round(time.Millisecond)) },
		OnFault: func(fault error) {
			p.faults++
			p.note("fault: %v", fault)
		},
	})
	if err != nil {
		return err
	}
	return p.session.SetLanguage(p.cfg.Lang)
}

func (p *terminalGame) load() (*playtest.Content, error) {
	definitions, err := p.cfg.Load()
	if err != nil {
		return nil, p.listFaults(err)
	}
	registered, err := playtest.Register(definitions)
	if err != nil {
		return nil, p.listFaults(err)
	}
	return registered, nil
}

func (p *terminalGame) verdict() error {
	if p.faults > 0 {
		return errors.New("play: " + english.Plural(p.faults, "fault", ""))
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
	for line := range strings.SplitSeq(help, "\n") {
		p.say("%s", line)
	}
	return nil
}

func (p *terminalGame) reload() error {
	loaded, err := p.load()
	if err != nil {
		return err
	}
	if err := p.session.Reload(loaded); err != nil {
		return p.listFaults(err)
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
		p.fail(err)
	}
}
