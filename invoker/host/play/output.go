package play

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
)

func (p *terminalGame) say(format string, args ...any) {
	_, err := fmt.Fprintln(p.cfg.Out, fmt.Sprintf(format, args...))
	p.unwritten = cmp.Or(p.unwritten, err)
}

// note ignores a failure to write, since there is nowhere left to report it.
func (p *terminalGame) note(format string, args ...any) {
	_, _ = fmt.Fprintln(p.cfg.Err, fmt.Sprintf(format, args...))
}

// fail reports err on one line, however many errors it joins.
func (p *terminalGame) fail(err error) {
	p.note("error: %s", strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n", "; "))
}

// listFaults gives each mistake in the content a line, and returns their count as an error.
func (p *terminalGame) listFaults(err error) error {
	faults := strings.Split(err.Error(), "\n")
	for _, fault := range faults {
		p.note("%s", fault)
	}
	return errors.New("load content: " + english.Plural(len(faults), "fault", ""))
}

func (p *terminalGame) ask() {
	switch requests := p.session.Requests(); {
	case len(requests) > 0:
		p.say("[request %s %s: does the game agree? y or n]", requests[0].Name, rpc.AsTyped(string(requests[0].Data)))
	case !p.session.Talking():
		p.say("[press Enter to talk again, or type help or quit]")
	case p.session.Prompt().IsNil():
		p.say("[%s]", p.waitingFor())
	case !mustChoose(p.session.Prompt()):
		p.say("[press Enter to go on]")
	}
	_, err := io.WriteString(p.cfg.Out, "> ")
	p.unwritten = cmp.Or(p.unwritten, err)
}

// waitingFor says what would move a conversation that has no prompt and no request.
func (p *terminalGame) waitingFor() string {
	text := "waiting for a variable to be set, or an event to be sent"
	if names := p.session.AwaitedInTalk(); len(names) > 0 {
		text = "waiting for you to send " + strings.Join(names, " or ")
	}
	if !p.session.NextDue().IsZero() {
		text += "; Enter skips to the next timer"
	}
	return text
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
		p.say("[%s %s]", c.Name, rpc.AsTyped(string(c.Data)))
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
