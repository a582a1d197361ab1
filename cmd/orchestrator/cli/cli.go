package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/instruction"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	envPrefix = "THROUGHLINE"

	exitFailure = 1
	exitUsage   = 2
)

// commands describes the command line to kong, which fills the parameters of each Run method, by
// their types, from the values that [run] binds.
type commands struct {
	Serve     serveCommand     `cmd:"" help:"Run the orchestrator."`
	Send      sendCommand      `cmd:"" help:"Send an event to one owner."`
	Broadcast broadcastCommand `cmd:"" help:"Send an event to every node that listens for it."`
	Watch     watchCommand     `cmd:"" help:"Follow the commands sent to the game."`
	Inspect   inspectCommand   `cmd:"" help:"Show an owner's committed state."`
	Status    statusCommand    `cmd:"" help:"Show how far the world has got, and who holds each partition."`
	Why       whyCommand       `cmd:"" help:"Explain what an owner's recent events advanced, or why not, or an NPC's decisions."`
	Repair    repairCommand    `cmd:"" help:"Complete, fail, move or restart a node or tree, grant or reset a quest, or set a variable."`
	Check     checkCommand     `cmd:"" help:"Validate the definitions, and play them to find soft-locks."`
	Graph     graphCommand     `cmd:"" help:"Draw a tree, in Mermaid or DOT."`
	Version   versionCommand   `cmd:"" help:"Show the version."`

	Saving   savingCommands   `embed:"" group:"Saves:"`
	Patching patchingCommands `embed:"" group:"Patches:"`
}

// An Option extends the command line.
type Option struct {
	name string
	kong kong.Option
}

// A Runner is a command of the program's own. Its context ends on SIGINT or
// SIGTERM.
type Runner interface {
	Run(ctx context.Context, stdout io.Writer) error
}

// Command adds a command. The runner points to a struct, whose exported fields
// become flags and arguments by the tags of [github.com/alecthomas/kong].
func Command(name, help string, runner Runner) Option {
	return Option{name, kong.DynamicCommand(name, help, "", runner)}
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
		kong.BindFor[io.Reader](os.Stdin),
		kong.Bind(con, definitions, instruction.Builtin()),
	}
	// A program may have commands of its own by these names, which then stay.
	for _, own := range []struct {
		name, help string
		command    any
	}{
		{"health", "Exit with 0 if the orchestrator on this machine is ready.", &healthCommand{}},
		{"funnel", "Show how many attempts at a quest reached each step, and how they ended.", &funnelCommand{}},
		{"owners", "List the owners in a quest, by step, status and time waited.", &ownersCommand{}},
		{"repair-all", "Make one repair to all the owners who are in a tree, or at a node.", &repairAllCommand{}},
		{"schema", "Write the JSON Schema of the declared events and commands.", &schemaCommand{}},
		{"texts", "Make sheets for translators, and report on their work.", &textsCommands{}},
		{"pause", "Stop a quest for everyone, with its clocks.", &pauseCommand{send: admin.Pause, done: "paused"}},
		{"resume", "Let a paused quest go on.", &pauseCommand{send: admin.Resume, done: "resumed"}},
		{"withdraw", "End a quest for everyone, for good.", &pauseCommand{send: admin.Withdraw, done: "withdrawn"}},
		{"world", "Show the paused quests and the world variables, or set a variable.", &worldCommand{}},
		{"play", "Play a dialog in the terminal, with no server.", &playCommand{}},
		{"tag", "Add the missing #line: tags to .yarn files.", &tagCommand{}},
	} {
		if !slices.ContainsFunc(options, func(o Option) bool { return o.name == own.name }) {
			settings = append(settings, kong.DynamicCommand(own.name, own.help, "", own.command))
		}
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
	emptied := unsetEmptyVariables(parser.Model)
	command, err := parser.Parse(args)
	switch {
	case helped:
		return 0
	case err != nil:
		con.fail(err)
		return exitUsage
	}
	if err := command.Run(emptied); err != nil && !stopped(ctx, err) {
		con.fail(err)
		return exitFailure
	}
	return 0
}

// stopped reports whether err only says that the user asked to stop.
func stopped(ctx context.Context, err error) bool {
	return ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)))
}

// unfinished turns an interruption into a failure, so that a script does not go on as if the
// work were done. Only for serve and watch is an interruption a clean stop.
func unfinished(ctx context.Context, err error) error {
	if stopped(ctx, err) {
		return errors.New("interrupted")
	}
	return err
}

// The group of a flag also tells serve which kind of NATS it belongs to.
const (
	embeddedGroup = "embedded"
	externalGroup = "external"
	loginGroup    = "login"
)

var flagGroups = []kong.Group{
	{Key: embeddedGroup, Title: "Embedded NATS:"},
	{Key: externalGroup, Title: "Your own NATS:"},
	{Key: "cluster", Title: "Into a cluster:"},
	{Key: loginGroup, Title: "Logging in to NATS:"},
	{Key: "limits", Title: "Limits:"},
}

// jsonFlag is embedded by the commands that can print JSON.
type jsonFlag struct {
	JSON bool `help:"Print JSON."`
}

// loginFlags have the names and variables that the NATS tools give them.
type loginFlags struct {
	User     string `env:"NATS_USER" placeholder:"NAME" help:"User name."`
	Password string `env:"NATS_PASSWORD" placeholder:"TEXT" help:"The user's password."`
	Token    string `env:"NATS_TOKEN" placeholder:"TEXT" help:"Token."`
	Creds    string `env:"NATS_CREDS" placeholder:"FILE" help:"User credentials."`
	NKey     string `name:"nkey" env:"NATS_NKEY" placeholder:"FILE" help:"NKey seed."`
	TLSCert  string `name:"tlscert" env:"NATS_CERT" placeholder:"FILE" help:"Client certificate."`
	TLSKey   string `name:"tlskey" env:"NATS_KEY" placeholder:"FILE" help:"The certificate's private key."`
	TLSCA    string `name:"tlsca" env:"NATS_CA" placeholder:"FILE" help:"Certificate authorities to trust."`
	TLSFirst bool   `name:"tlsfirst" env:"NATS_TLSFIRST" help:"Shake hands before the server's greeting."`
	Domain   string `name:"js-domain" env:"THROUGHLINE_JS_DOMAIN" placeholder:"NAME" help:"JetStream domain of the streams, if --nats is a leaf node outside it."`
}

func (f loginFlags) clientConfig(url string) natsbus.ClientConfig {
	return natsbus.ClientConfig{
		URL: url, Domain: f.Domain,
		User: f.User, Password: f.Password, Token: f.Token,
		Creds: f.Creds, NKey: f.NKey,
		TLSCert: f.TLSCert, TLSKey: f.TLSKey, TLSCA: f.TLSCA, TLSFirst: f.TLSFirst,
	}
}

// A byteSize is a flag such as 4GiB, 500MB or 1048576.
type byteSize int64

func (s *byteSize) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n > math.MaxInt64 {
		return fmt.Errorf("want a size such as 512MiB, not %q", text)
	}
	*s = byteSize(n)
	return nil
}

const modulePath = "github.com/throughline-engine/throughline"

type versionCommand struct {
	Output jsonFlag `embed:""`
}

func (c *versionCommand) Run(con console) error {
	v := struct {
		Version     string `json:"version"`
		StoreFormat uint64 `json:"store_format"`
		Go          string `json:"go"`
	}{cmp.Or(engineVersion(), "(devel)"), record.FormatVersion, runtime.Version()}
	if c.Output.JSON {
		return con.json(v)
	}
	return con.printf("throughline %s, store format %d, %s", v.Version, v.StoreFormat, v.Go)
}

// engineVersion returns the version of this module, which a studio's program has as a
// dependency.
func engineVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == modulePath {
				return module.Version
			}
		}
	}
	return ""
}
