// Package play is the command of that name: it plays a dialog in a terminal, for one player in a
// world that is only in memory. The person at the terminal stands in for the game as well.
package play

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/nodes"
)

// Config says what to play, and where.
type Config struct {
	// Load is called at the start, and whenever the person types "reload".
	Load func() ([]nodes.Definition, error)
	// Dialog is the one to begin at. Lang is the player's language, or empty for the texts as written.
	Dialog, Lang string
	// Set has variables to set first, as the game would. A value that is not JSON is taken for a string.
	Set map[string]string
	// Seed decides the random numbers.
	Seed uint64

	In io.Reader
	// Out gets the conversation, and Err what goes wrong. Each write is one line or the prompt, and
	// any control characters of the content are still in it.
	Out, Err io.Writer
}

// Run plays until the person quits, In ends or ctx does. Faults in the content are reported as they
// happen, and counted in the error at the end.
func Run(ctx context.Context, cfg Config) error {
	p := terminalGame{cfg: cfg, dialog: cfg.Dialog}
	if err := p.start(); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Set)) {
		if err := p.set(name, cfg.Set[name]); err != nil {
			return fmt.Errorf("--set: %w", err)
		}
	}
	if err := p.talk(cfg.Dialog); err != nil {
		return err
	}
	for typed := readLines(ctx, cfg.In); ; {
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
				p.fail(err)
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
