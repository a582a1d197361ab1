package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/instruction"
)

const (
	envPrefix = "THROUGHLINE"

	exitFailure = 1
	exitUsage   = 2
)

// commands is the grammar. Each Run method asks by type for what run binds.
type commands struct {
	Serve     serveCommand     `cmd:"" help:"Run the orchestrator."`
	Send      sendCommand      `cmd:"" help:"Send an event to one owner."`
	Broadcast broadcastCommand `cmd:"" help:"Send an event to every node that listens for it."`
	Watch     watchCommand     `cmd:"" help:"Follow the commands sent to the game."`
	Inspect   inspectCommand   `cmd:"" help:"Show an owner's committed state."`
	Status    statusCommand    `cmd:"" help:"Show how far the world has got, and who holds each partition."`
	Why       whyCommand       `cmd:"" help:"Explain what an owner's recent events advanced, or why not."`
	Repair    repairCommand    `cmd:"" help:"Complete, fail, move or restart a node or tree, or set a variable."`
	Check     checkCommand     `cmd:"" help:"Validate the definitions, and play them to find soft-locks."`
	Graph     graphCommand     `cmd:"" help:"Draw a tree, in Mermaid or DOT."`
	Version   versionCommand   `cmd:"" help:"Show the version."`

	Saving   savingCommands   `embed:"" group:"Saves:"`
	Patching patchingCommands `embed:"" group:"Patches:"`
}

// An Option extends the command line.
type Option struct{ kong kong.Option }

// A Runner is a command of the program's own. Its context ends on SIGINT or
// SIGTERM.
type Runner interface {
	Run(ctx context.Context, stdout io.Writer) error
}

// Command adds a command. The runner points to a struct, whose exported fields
// become flags and arguments by the tags of [github.com/alecthomas/kong].
func Command(name, help string, runner Runner) Option {
	return Option{kong.DynamicCommand(name, help, "", runner)}
}

// Main runs the command that the process's arguments name, and exits. SIGINT or
// SIGTERM stops it cleanly, and a second one at once.
func Main(definitions []nodes.Definition, options ...Option) {
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, restore)
	os.Exit(run(ctx, os.Args[1:], console{os.Stdout, os.Stderr}, definitions, options...))
}

// run returns the exit status.
func run(ctx context.Context, args []string, con console, definitions []nodes.Definition, options ...Option) int {
	helped := false
	settings := []kong.Option{
		kong.Description("Throughline runs a game's quests, dialogs and NPC brains, and never loses or repeats a step."),
		kong.DefaultEnvars(envPrefix),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.ExplicitGroups(flagGroups),
		kong.Writers(con.out, con.err),
		kong.Exit(func(int) { helped = true }),
		kong.BindFor(ctx),
		kong.BindFor(con.out),
		kong.Bind(con, definitions, instruction.Builtin()),
	}
	for _, option := range options {
		settings = append(settings, option.kong)
	}
	parser, err := kong.New(&commands{}, settings...)
	if err != nil {
		con.fail(err)
		return exitFailure
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	switch {
	case helped:
		return 0
	case err != nil:
		con.fail(err)
		return exitUsage
	}
	if err := command.Run(); err != nil && !stopped(ctx, err) {
		con.fail(err)
		return exitFailure
	}
	return 0
}

// stopped reports whether err only says that the user asked to stop.
func stopped(ctx context.Context, err error) bool {
	return ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)))
}
