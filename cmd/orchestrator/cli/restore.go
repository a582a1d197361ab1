package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host"
)

type restoreCommand struct {
	File  string       `arg:"" optional:"" help:"A backup, or a file from a store's folder of saves."`
	Data  string       `placeholder:"DIR" help:"The folder to restore into, made if absent."`
	World events.World `default:"game" help:"The world's name. A backup of another gets a warning."`

	Partitions int        `group:"cluster" placeholder:"N" help:"Restore into a cluster instead, in this many partitions."`
	NATS       string     `group:"cluster" name:"nats" env:"THROUGHLINE_NATS,NATS_URL" placeholder:"URL" help:"The cluster's NATS."`
	Save       string     `group:"cluster" placeholder:"NAME" help:"Restore this save of the cluster's own, instead of a file."`
	Replace    bool       `group:"cluster" env:"-" help:"Replace the world that the cluster holds. No copy of it is kept."`
	Login      loginFlags `group:"login" embed:""`
}

func (c *restoreCommand) Validate() error {
	switch {
	case (c.File == "") == (c.Save == ""):
		return errors.New("give a file, or else a cluster's --save")
	case c.Partitions != 0 && c.NATS == "":
		return errors.New("--partitions needs --nats")
	case c.Partitions != 0:
		return nil
	case c.Save != "" || c.Replace:
		return errors.New("--save and --replace are for a cluster, and need --partitions")
	}
	return needFolder(c.Data)
}

func (c *restoreCommand) Run(ctx context.Context, con console) error {
	if c.Partitions != 0 {
		return c.intoCluster(ctx, con)
	}
	restore := host.FolderRestore{Backup: c.File, Data: c.Data, World: c.World, Progress: con.progress(), Warn: warnOn(con)}
	replaced, err := restore.Run(ctx)
	switch {
	case err != nil:
		return unfinished(ctx, err)
	case replaced.Name == "":
		return con.printf("restored %s into %s", c.File, c.Data)
	}
	return con.printf("restored %s into %s; the world it replaced is the save %s", c.File, c.Data, replaced.Name)
}

func (c *restoreCommand) intoCluster(ctx context.Context, con console) error {
	restore, source := host.ClusterRestore{
		NATS: c.Login.at(c.NATS), World: c.World, Partitions: c.Partitions,
		Backup: c.File, Save: c.Save, Replace: c.Replace, Progress: con.progress(), Warn: warnOn(con),
	}, cmp.Or(c.File, c.Save)
	if err := restore.Run(ctx); err != nil {
		return fmt.Errorf("restore %s: %w", source, unfinished(ctx, err))
	}
	return con.printf("restored %s as the world %s, in %s", source, c.World, counted(c.Partitions, "partition"))
}

func warnOn(con console) func(string) {
	return func(warning string) { con.note("warning: %s", warning) }
}
