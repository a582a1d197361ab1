package host

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog/natslog"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/saves"
	"github.com/throughline-engine/throughline/persist"
)

// Restore is [FolderRestore.Run] with no warnings.
func Restore(ctx context.Context, backup, data string, p Progress) (replaced persist.Save, err error) {
	return FolderRestore{Backup: backup, Data: data, Progress: p}.Run(ctx)
}

// A FolderRestore puts a world in a data folder that nothing serves from.
type FolderRestore struct {
	// Backup is a file, and Data the folder.
	Backup, Data string
	// World is the one that a new folder is meant for. A store that has been served knows its own.
	World    events.World
	Progress Progress
	// Warn, which may be nil, is told if the backup was of another world.
	Warn func(warning string)
}

// Run replaces the folder's world with the backup, or refuses it and changes nothing. It makes
// the store if there is none, and otherwise returns the automatic save of what it replaced. The
// next start carries on as after a Load. If Run is cut off, that start finds the former world,
// or is refused if there was none.
func (r FolderRestore) Run(ctx context.Context) (replaced persist.Save, err error) {
	return saves.Restore{Backup: r.Backup, Data: r.Data, World: r.World, Progress: rpc.Progress(r.Progress), Warn: r.Warn}.IntoFolder(ctx)
}

// A ClusterRestore puts a world in a cluster that no process is serving.
type ClusterRestore struct {
	NATS natsbus.ClientConfig
	// World defaults to [events.DefaultWorld].
	World events.World
	// Partitions need not be the count that the world had.
	Partitions int
	// Streams has the sizes of the streams that Run must make, for an account that requires them.
	Streams natsbus.Limits
	// Backup is a file. If it is empty, Save names one of the cluster's own.
	Backup, Save string
	// Replace allows it in a cluster that holds a world, which is first kept as an automatic save.
	Replace bool
	// NoCopy replaces that world without saving it, for when it cannot be read.
	NoCopy bool
	// Kept, which may be nil, is told of the automatic save.
	Kept     func(persist.Save)
	Progress Progress
	// Warn, which may be nil, is told if the backup was of another world, if the events after its
	// halt are skipped, and of anything that the automatic save lacks.
	Warn func(warning string)
}

// Run replaces the world in one step, or leaves it as it was. Play goes on from the backup's halt
// (see [Host.Halt]) or else from the event stream's end, and the game is sent world.loaded.
// If it is cut off in a cluster that holds no
// world, no process joins until a restore has finished.
func (r ClusterRestore) Run(ctx context.Context) error {
	scratch, err := os.MkdirTemp("", "throughline-restore-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }() // What is left is in the temporary folder.
	cfg := Config{World: r.World, Data: scratch, NATS: r.NATS, Streams: r.Streams, Partitions: r.Partitions}.withDefaults()
	if err := cfg.validate(); err != nil || r.Partitions == 0 {
		return cmp.Or(err, errors.New("want a count of partitions"))
	}
	conn, err := natsbus.Connect(cfg.NATS)
	if err != nil {
		return err
	}
	defer conn.Close()
	var c *natslog.Cluster
	err = awaitJetStream(ctx, cfg.Logger, func() (err error) {
		c, err = natslog.Open(ctx, conn, cfg.streams(), scratch, cfg.Logger)
		return err
	})
	if err != nil {
		return err
	}
	restore := saves.Restore{Backup: r.Backup, Data: scratch, World: cfg.World, Progress: rpc.Progress(r.Progress), Warn: r.Warn}
	restore.NoCopy, restore.Kept = r.NoCopy, r.Kept
	return restore.IntoCluster(ctx, c, cfg.streams(), r.Save, r.Replace)
}
