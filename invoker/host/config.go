package host

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
)

// Config describes an orchestrator. Only Data is required.
type Config struct {
	Definitions []nodes.Definition
	// Load takes the place of Definitions for content that is read from files. It is called at the
	// start and for each [Host.Reload], never twice at once, and must change nothing that it returned before.
	Load func() (Content, error)
	// SourceFolders are where the inspector looks for a content file that definitions name by a
	// relative path, before it tries the working directory.
	SourceFolders []string
	// World defaults to [events.DefaultWorld].
	World events.World
	// Data is the folder of the store and, below it, of the embedded streams.
	Data string

	// Server is the embedded NATS server, used when NATS.URL is empty. Its World,
	// Dir and Logger are filled in.
	Server natsbus.ServerConfig
	// NATS is a studio's own server.
	NATS natsbus.ClientConfig
	// Streams has a DedupeWindow of ten minutes by default.
	Streams natsbus.Limits
	// SyncInterval is how often a studio's own server syncs to disk, and so how
	// much a power loss can take from its streams. The default is two minutes.
	SyncInterval time.Duration

	// Partitions, from 1 to 32, makes this one of the processes that share a world on a
	// studio's NATS. They must all give the same number. Data then holds only copies.
	Partitions int
	// Release names this build and its content, so that a cluster can tell a patch that changes
	// no tree's shape and no file from what it replaces. The default is the version of the main module.
	Release string
	// SnapshotBytes is how far a partition's log may grow before a snapshot bounds it, or
	// else the size of the last snapshot, if that is more. The default is 32 MiB.
	SnapshotBytes int64

	Store persist.Options
	// IdleAfter is how long an owner stays in memory with no event, at least, while there is
	// room. The default is one minute.
	IdleAfter time.Duration
	// MaxMemoryBytes is about how much memory owners, unfolded changes and unpublished commands
	// may take, in all the partitions of this process together. The default is 512 MiB, and the
	// least is 16 MiB. Go's collector, NATS and the zones that have NPCs take more.
	MaxMemoryBytes int
	// HTTP is the address of the inspector, /metrics, /healthz and /readyz, or empty for none.
	HTTP string
	// HTTPToken guards all but the last two. It is required beyond loopback. Without it,
	// the inspector is read-only if NATS has a login.
	HTTPToken string
	// MetricsToken, if set, guards /metrics in place of HTTPToken, and opens nothing else.
	MetricsToken string
	// API is an address for the game's routes under /v1/, which are otherwise served at HTTP.
	API string
	// GameToken opens those routes, and nothing else. Without it they answer only on loopback,
	// and only if there is no HTTPToken and NATS has no login.
	GameToken string
	// Pprof adds /debug/pprof/.
	Pprof bool
	// AcceptLoss starts although the store and the streams do not match.
	AcceptLoss bool
	// Logger may be nil.
	Logger *slog.Logger
}

const defaultMemoryBytes, minMemoryBytes = 512 << 20, 16 << 20

func (c Config) withDefaults() Config {
	c.World = cmp.Or(c.World, events.DefaultWorld)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	c.IdleAfter = cmp.Or(c.IdleAfter, time.Minute)
	c.MaxMemoryBytes = cmp.Or(c.MaxMemoryBytes, defaultMemoryBytes)
	// The stores get a quarter. A process may come to have one for every partition.
	c.Store.MaxUnfoldedBytes = cmp.Or(c.Store.MaxUnfoldedBytes, c.MaxMemoryBytes/4/max(c.Partitions, 1))
	c.SyncInterval = cmp.Or(c.SyncInterval, 2*time.Minute)
	c.Streams.DedupeWindow = cmp.Or(c.Streams.DedupeWindow, 10*time.Minute)
	c.SnapshotBytes = cmp.Or(c.SnapshotBytes, 32<<20)
	if build, ok := debug.ReadBuildInfo(); ok {
		c.Release = cmp.Or(c.Release, build.Main.Version)
	}
	if c.Partitions > 0 { // there are other servers to turn to
		c.NATS.PingInterval = cmp.Or(c.NATS.PingInterval, time.Second)
	}
	c.Server.World = c.World
	c.Server.Dir = filepath.Join(c.Data, "streams")
	c.Server.Logger, c.NATS.Logger = c.Logger, c.Logger
	if c.NATS.URL == "" {
		c.SyncInterval = time.Second
	}
	return c
}

func (c Config) streams() streams.Config {
	return streams.Config{World: c.World, Domain: c.NATS.Domain, Limits: c.Streams, Partitioned: c.Partitions > 0, Partitions: c.Partitions}
}

func (c Config) validate() error {
	switch {
	case c.Data == "" || c.IdleAfter < 0:
		return errors.New("want a data folder, and an idle time that is not negative")
	case c.Load != nil && len(c.Definitions) > 0:
		return errors.New("want Definitions or Load, and not both")
	case c.MaxMemoryBytes < minMemoryBytes:
		return fmt.Errorf("want a memory limit of at least %d MiB, not %d bytes", minMemoryBytes>>20, c.MaxMemoryBytes)
	case c.Partitions < 0 || c.Partitions > backend.MaxPartitions:
		return fmt.Errorf("want 1 to %d partitions, not %d", backend.MaxPartitions, c.Partitions)
	case c.GameToken != "" && (c.GameToken == c.HTTPToken || c.GameToken == c.MetricsToken):
		return errors.New("the game token must differ from the inspector's and the metrics token")
	case c.NATS.Domain != "" && c.NATS.URL == "":
		return errors.New("a JetStream domain needs a NATS of your own")
	case c.Partitions > 0 && c.NATS.URL == "":
		return errors.New("partitions need a NATS of your own")
	}
	return c.World.Validate()
}

func (c Config) natsNeedsLogin() bool {
	if n := c.NATS; n.URL != "" {
		return cmp.Or(n.User, n.Token, n.Creds, n.NKey, n.TLSCert) != "" || strings.Contains(n.URL, "@")
	}
	return c.Server.AdminPassword != ""
}

// repairWindow is how long the store keeps what the streams could still lose.
// The floor covers a disk that is slow to sync.
func (c Config) repairWindow() time.Duration { return max(2*c.SyncInterval, 30*time.Second) }
