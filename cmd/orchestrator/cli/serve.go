package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/instruction"
	"github.com/throughline-engine/throughline/persist"
)

// minDedupeWindow is the shortest that NATS accepts.
const minDedupeWindow = 100 * time.Millisecond

// minMemoryBytes is the least that the host accepts.
const minMemoryBytes = 16 << 20

type serveCommand struct {
	Data       string       `default:"./data" help:"Folder for the store and the embedded streams, made if absent."`
	World      events.World `default:"game" help:"The world's name, which leads its subjects."`
	HTTP       string       `name:"http" default:"127.0.0.1:8080" help:"Address for the inspector, the game API, /metrics, /healthz and /readyz, or off."`
	HTTPToken  string       `name:"http-token" placeholder:"TEXT" help:"Token for the inspector, /metrics and pprof. Beyond loopback it is required."`
	Pprof      bool         `help:"Serve Go's profiles at /debug/pprof/."`
	AcceptLoss bool         `help:"Start although the streams and the store do not match."`
	Verbose    bool         `short:"v" help:"Log every node's start and end."`
	LogFormat  string       `default:"text" enum:"text,json" help:"text or json."`
	Content    contentFlags `embed:""`
	Watch      bool         `help:"Reload the content folders whenever their files change."`

	MetricsToken string `placeholder:"TEXT" help:"Token for /metrics alone, in place of --http-token, so that a scraper can change nothing."`
	API          string `name:"api" placeholder:"ADDR" help:"Serve the game API at this address, in place of --http. Beyond loopback it needs --game-token."`
	GameToken    string `placeholder:"TEXT" help:"Token for the game API, which opens nothing else."`

	Listen        string `group:"embedded" default:"127.0.0.1:4222" help:"Address for game servers. Beyond loopback it needs both passwords."`
	Fsync         string `group:"embedded" default:"interval" enum:"interval,always" help:"Sync the streams once a second (interval) or for each message (always)."`
	GamePassword  string `group:"embedded" placeholder:"TEXT" help:"Password of the user game, who sends events and reads commands."`
	AdminPassword string `group:"embedded" placeholder:"TEXT" help:"Password of the user admin, who may do anything."`
	ListenCert    string `group:"embedded" placeholder:"FILE" help:"Server certificate. With it, clients must use TLS."`
	ListenKey     string `group:"embedded" placeholder:"FILE" help:"The certificate's private key."`

	NATS             string           `group:"external" name:"nats" env:"THROUGHLINE_NATS,NATS_URL" placeholder:"URL" help:"Use this NATS instead of the embedded one."`
	NATSSyncInterval time.Duration    `group:"external" name:"nats-sync-interval" default:"2m" help:"That server's sync_interval, which is how much a power loss can take from it."`
	Partitions       int              `group:"external" placeholder:"N" help:"Share the world with other processes, in this many partitions (1 to 32)."`
	Release          string           `group:"external" placeholder:"TEXT" help:"With --partitions, a name for this build and its content. The default is the module's version."`
	SnapshotBytes    byteSize         `group:"external" default:"32MiB" help:"With --partitions, how far a partition's log may grow before a snapshot, at least."`
	Sizes            clusterSizeFlags `group:"external" embed:""`
	Login            loginFlags       `group:"login" embed:""`

	DedupeWindow    time.Duration `group:"limits" default:"10m" help:"How long events with one id count once."`
	Keep            time.Duration `group:"limits" default:"24h" help:"How long consumed events stay, if longer than the dedupe window."`
	KeepCommands    time.Duration `group:"limits" default:"720h" help:"How long commands stay; 0 is for ever."`
	IdleAfter       time.Duration `group:"limits" default:"1m" help:"How long an idle owner stays in memory."`
	MaxMemoryBytes  byteSize      `group:"limits" default:"512MiB" help:"Memory for owners and their unsaved work. Past it, the least recently used leave."`
	MaxEventBytes   byteSize      `group:"limits" default:"4GiB" help:"Size at which the event stream refuses more; 0 is no limit. The default shrinks to fit the embedded NATS's disk."`
	MaxCommandBytes byteSize      `group:"limits" default:"0" help:"Size at which commands wait in the store; 0 is no limit."`
	MaxStoreBytes   byteSize      `group:"limits" default:"0" help:"Size of either store file at which serving stops; 0 is no limit."`

	// fitDisk says that --max-event-bytes was left at its default.
	fitDisk bool
}

// clusterSizeFlags are for an account that requires every stream to have a size.
type clusterSizeFlags struct {
	MaxLogBytes    byteSize `placeholder:"SIZE" help:"With --partitions, a size for the log's stream, if the account requires one."`
	MaxObjectBytes byteSize `placeholder:"SIZE" help:"With --partitions, a size for the stream of snapshots and saves, likewise."`
}

func (c *serveCommand) Validate(parsed *kong.Context) error {
	c.fitDisk = !slices.ContainsFunc(parsed.Flags(), func(f *kong.Flag) bool { return f.Name == "max-event-bytes" && given(parsed, f) })
	switch {
	case c.Data == "":
		return errors.New("--data must name a folder")
	case c.Watch && len(c.Content.folders()) == 0:
		return errors.New("--watch needs a content folder, such as --texts")
	case c.HTTP == "":
		return errors.New("--http must be host:port or off")
	case c.HTTP == "off" && c.Pprof:
		return errors.New("--pprof needs an --http address")
	case c.HTTP == "off" && c.API == "" && c.GameToken != "":
		return errors.New("--game-token needs an --http or --api address")
	case c.DedupeWindow < minDedupeWindow:
		return fmt.Errorf("--dedupe-window must be at least %s", minDedupeWindow)
	case c.Keep < 0 || c.KeepCommands < 0:
		return errors.New("--keep and --keep-commands cannot be negative")
	case c.IdleAfter <= 0 || c.NATSSyncInterval <= 0:
		return errors.New("--idle-after and --nats-sync-interval must be positive")
	case c.MaxMemoryBytes < minMemoryBytes:
		return fmt.Errorf("--max-memory-bytes must be at least %dMiB", minMemoryBytes>>20)
	case c.Partitions == 0 && c.Sizes != clusterSizeFlags{}:
		return errors.New("--max-log-bytes and --max-object-bytes need --partitions")
	case (c.ListenCert == "") != (c.ListenKey == ""):
		return errors.New("give both --listen-cert and --listen-key, or neither")
	}
	return c.refuseUnusedFlags(parsed)
}

// refuseUnusedFlags refuses a setting for the kind of NATS that is not in use,
// since whoever gave it believes that it holds. A login in the environment is
// allowed, because it may be there for the other commands.
func (c *serveCommand) refuseUnusedFlags(parsed *kong.Context) error {
	for _, flag := range parsed.Flags() {
		if flag.Group == nil || flag.Name == "nats" {
			continue
		}
		switch group := flag.Group.Key; {
		case c.NATS != "" && group == embeddedGroup && given(parsed, flag):
			return fmt.Errorf("--%s is for the embedded NATS, which --nats (or NATS_URL) replaces", flag.Name)
		case c.NATS == "" && (group == externalGroup && given(parsed, flag) || group == loginGroup && typed(parsed, flag)):
			return fmt.Errorf("--%s is for your own NATS, and needs --nats", flag.Name)
		}
	}
	return nil
}

func (c *serveCommand) Run(ctx context.Context, con console, definitions []nodes.Definition, types *instruction.Types, parsed *kong.Context, emptied emptyVariables) error {
	log := c.logger(con)
	cfg, folders := c.config(definitions, log), c.Content.folders()
	if len(folders) > 0 {
		cfg.Definitions, cfg.Load = nil, c.Content.loader(definitions, types)
		cfg.SourceFolders = folders
	}
	// The files are listed before they are loaded, so that no change falls between the two.
	changes := newWatcher(listContent(folders))
	defer paceCollector(cfg.MaxMemoryBytes)()
	h, err := host.Start(ctx, cfg)
	if errors.As(err, new(loadError)) {
		return listFaults(con, err)
	} else if err != nil {
		return c.explain(err)
	}
	if c.Watch {
		watching, stop := context.WithCancel(ctx)
		defer stop()
		go changes.run(watching, folders, func() error { _, err := h.Reload(watching, nil); return err })
	}
	warnOfEmptySettings(log, parsed, emptied)
	defer notifySystemd(ctx, log, h.Stuck)()
	web := "off"
	if h.HTTPAddr() != "" {
		web = "http://" + h.HTTPAddr()
	}
	if c.API != "" {
		web += " api=http://" + h.APIAddr()
	}
	// Scripts wait for this line, but a closed output is no reason to stop a game.
	_ = con.printf("ready world=%s nats=%s http=%s", c.World, h.NATSURL(), web)
	return c.explain(h.Wait())
}

// explain adds the flag to an error that the store reports without knowing it.
func (c *serveCommand) explain(err error) error {
	if errors.Is(err, persist.ErrFull) && c.MaxStoreBytes > 0 {
		return fmt.Errorf("%w: free some disk, or raise --max-store-bytes", err)
	}
	return err
}

func (c *serveCommand) config(definitions []nodes.Definition, log *slog.Logger) host.Config {
	cfg := host.Config{
		Definitions: definitions,
		World:       c.World,
		Data:        c.Data,
		Streams: natsbus.Limits{
			DedupeWindow:    c.DedupeWindow,
			Keep:            c.Keep,
			KeepCommands:    c.KeepCommands,
			MaxEventBytes:   int64(c.MaxEventBytes),
			MaxCommandBytes: int64(c.MaxCommandBytes),
			MaxLogBytes:     int64(c.Sizes.MaxLogBytes),
			MaxObjectBytes:  int64(c.Sizes.MaxObjectBytes),
			FitDisk:         c.fitDisk,
		},
		Store:          persist.Options{MaxSize: int(min(c.MaxStoreBytes, math.MaxInt))},
		IdleAfter:      c.IdleAfter,
		MaxMemoryBytes: int(min(c.MaxMemoryBytes, math.MaxInt)),
		AcceptLoss:     c.AcceptLoss,
		Logger:         log,
		HTTPToken:      c.HTTPToken,
		API:            c.API,
		GameToken:      c.GameToken,
	}
	if c.HTTP != "off" {
		cfg.HTTP, cfg.MetricsToken, cfg.Pprof = c.HTTP, c.MetricsToken, c.Pprof
	}
	if c.NATS != "" {
		cfg.NATS, cfg.SyncInterval = c.Login.clientConfig(c.NATS), c.NATSSyncInterval
		cfg.NATS.Logger = log
		cfg.Partitions, cfg.Release, cfg.SnapshotBytes = c.Partitions, c.Release, int64(c.SnapshotBytes)
		return cfg
	}
	cfg.Server = natsbus.ServerConfig{
		Listen:        c.Listen,
		SyncAlways:    c.Fsync == "always",
		GamePassword:  c.GamePassword,
		AdminPassword: c.AdminPassword,
		TLSCert:       c.ListenCert,
		TLSKey:        c.ListenKey,
	}
	return cfg
}

func (c *serveCommand) logger(con console) *slog.Logger {
	options := &slog.HandlerOptions{}
	if c.Verbose {
		options.Level = slog.LevelDebug
	}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(logWriter{con.err}, options))
	}
	return slog.New(slog.NewTextHandler(logWriter{con.err}, options))
}
