package cli_test

import (
	"context"
	"fmt"
	"io"

	"github.com/throughline-engine/throughline/cmd/orchestrator/cli"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// This is the whole main function of a studio's orchestrator. The program then
// has serve, check, why and every other command, for these definitions.
func ExampleMain() {
	angling := nodes.Tree("angling",
		nodes.Await("cast", "catch", nodes.Where("fish", "pike")),
		nodes.Emit("prize", events.RewardGrant, events.Data{"item": "silver rod"}),
	)
	cli.Main([]nodes.Definition{angling})
}

// seasonCommand takes one argument and one flag, as in "mygame season winter --year 3".
type seasonCommand struct {
	Name string `arg:"" help:"The season's name."`
	Year int    `default:"1" help:"The year of the game."`
}

func (c *seasonCommand) Run(_ context.Context, stdout io.Writer) error {
	_, err := fmt.Fprintf(stdout, "%s of year %d\n", c.Name, c.Year)
	return err
}

// This adds a command of the studio's own beside the built-in ones.
func ExampleCommand() {
	greeting := nodes.Tree("greeting", nodes.Await("meet", "talk"))
	cli.Main([]nodes.Definition{greeting}, cli.Command("season", "Name a season of the game.", &seasonCommand{}))
}
