package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"

	"github.com/throughline-engine/throughline/invoker/host/play"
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
	return play.Run(ctx, play.Config{
		Load: func() ([]nodes.Definition, error) {
			loaded, err := c.Content.load(definitions, types)
			if err != nil {
				return nil, err
			}
			for _, warning := range loaded.warnings {
				con.warn(warning)
			}
			return loaded.definitions, nil
		},
		Dialog: c.Dialog, Lang: c.Lang, Set: c.Set,
		Seed: cmp.Or(c.Seed, rand.Uint64()), //nolint:gosec // They are a game's dice.
		In:   in, Out: printableWriter{con.out}, Err: printableWriter{con.err},
	})
}

// A printableWriter makes each write printable, but for the line break that ends it.
type printableWriter struct{ to io.Writer }

func (w printableWriter) Write(text []byte) (int, error) {
	line := strings.TrimSuffix(string(text), "\n")
	_, err := fmt.Fprintf(w.to, "%s%s", printable(line), text[len(line):])
	return len(text), err
}
