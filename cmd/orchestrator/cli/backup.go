package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

type backupCommand struct {
	File   string      `arg:"" help:"Where to write it. Only a backup there is replaced, and only by a whole, verified one."`
	Halt   bool        `env:"-" help:"Halt play first, for a move. The world stays halted until unhalt or a restore."`
	Remote remoteFlags `embed:""`
}

func (c *backupCommand) Run(ctx context.Context, con console) error {
	if info, err := os.Stat(c.File); err == nil && info.Size() > 0 && info.Mode().IsRegular() && !isArchive(c.File) {
		return fmt.Errorf("back up to %s: that file is not a backup, so it is not replaced", c.File)
	}
	r, err := c.Remote.connect()
	if err != nil {
		return err
	}
	defer r.conn.Close()

	save := admin.SaveRequest{Name: "backup-" + rand.Text()}
	progress, copied := con.progress(), int64(0)
	var halt admin.HaltAnswer
	var halting bool
	err = replaceFile(c.File, 0o600, func(file *os.File) (err error) {
		if halting = c.Halt; halting {
			if halt, err = sendAdmin(ctx, r, progress, admin.Halt, struct{}{}); err != nil {
				return fmt.Errorf("halt: %w", err)
			}
		}
		if _, err := sendAdmin(ctx, r, progress, admin.Save, save); err != nil {
			return err
		}
		defer func() {
			if _, err := sendAdmin(context.WithoutCancel(ctx), r, progress, admin.DeleteSave, save); err != nil {
				con.note("warning: the save %s is left on the server: %v", save.Name, err)
			}
		}()
		if copied, err = download(ctx, r, progress, save.Name, file); err != nil {
			return err
		}
		return verify(io.NewSectionReader(file, 0, copied), c.Halt)
	})
	switch {
	case errors.Is(err, errNotHalted):
		return fmt.Errorf("back up to %s: %w", c.File, err)
	case err != nil && halt.Sequence != 0:
		return fmt.Errorf("back up to %s: %w; there is no backup, and the world is halted at event %d: run this again, or unhalt to play on",
			c.File, err, halt.Sequence)
	case err != nil && halting:
		return fmt.Errorf("back up to %s: %w; there is no backup, and if status shows a halt, run unhalt before you try again", c.File, err)
	case err != nil:
		return fmt.Errorf("back up to %s: %w", c.File, err)
	case c.Halt:
		return con.printf("halted at event %s, and backed up to %s, %s, checksums verified", comma(int(halt.Sequence)), c.File, size(copied))
	}
	return con.printf("backed up to %s, %s, checksums verified", c.File, size(copied))
}

var errNotHalted = errors.New("someone lifted the halt before the save, so there is no backup, and the world plays on")

// verify reads a backup to its end.
func verify(backup io.Reader, wantHalted bool) error {
	halted := false
	err := record.ReadArchiveKeys(backup, func(key string, _ []byte) error {
		halted = halted || strings.HasPrefix(key, record.HaltPrefix)
		return nil
	})
	if err == nil && wantHalted && !halted {
		return errNotHalted
	}
	return err
}

type unhaltCommand struct {
	Remote remoteFlags `embed:""`
}

func (c *unhaltCommand) Run(ctx context.Context, con console) error {
	if _, err := runAdmin(ctx, con, c.Remote, admin.Unhalt, struct{}{}); err != nil {
		return fmt.Errorf("lift the halt: %w", err)
	}
	return con.printf("the world plays on")
}

// download copies a save from the server, a piece at a time, and returns its size.
func download(ctx context.Context, r *remote, progress host.Progress, name string, to io.Writer) (copied int64, _ error) {
	for {
		piece, err := sendAdmin(ctx, r, progress, admin.ReadSave, admin.ReadSaveRequest{Name: name, Offset: copied})
		if err != nil || len(piece.Data) == 0 {
			return copied, err
		}
		if _, err := to.Write(piece.Data); err != nil {
			return copied, err
		}
		copied += int64(len(piece.Data))
		progress("copying bytes", int(copied))
	}
}

type compactCommand struct {
	Data string `required:"" placeholder:"DIR" help:"The store's folder."`
}

func (c *compactCommand) Validate() error { return needFolder(c.Data) }

func (c *compactCommand) Run(con console) error {
	con.note("compacting %s", c.Data)
	before, after, err := persist.Compact(c.Data)
	if err != nil {
		return fmt.Errorf("compact %s: %w", c.Data, err)
	}
	return con.printf("compacted %s from %s to %s", c.Data, size(before), size(after))
}

func needFolder(data string) error {
	if data == "" {
		return errors.New("--data must name a folder")
	}
	return nil
}

// isArchive reports whether a file starts as a backup does.
func isArchive(path string) bool {
	return errors.Is(persist.ReadArchiveKeys(path)(func(string, []byte) error { return fs.SkipAll }), fs.SkipAll)
}

type restoreCommand struct {
	File  string       `arg:"" optional:"" help:"A backup, or a file from a store's folder of saves."`
	Data  string       `placeholder:"DIR" help:"The folder to restore into, made if absent."`
	World events.World `default:"game" help:"The world's name. A backup of another gets a warning."`

	Partitions int        `group:"cluster" placeholder:"N" help:"Restore into a cluster instead, in this many partitions."`
	NATS       string     `group:"cluster" name:"nats" env:"THROUGHLINE_NATS,NATS_URL" placeholder:"URL" help:"The cluster's NATS."`
	Save       string     `group:"cluster" placeholder:"NAME" help:"Restore this save of the cluster's own, instead of a file."`
	Replace    bool       `group:"cluster" env:"-" help:"Replace the world that the cluster holds, which is kept as a save."`
	NoCopy     bool       `group:"cluster" env:"-" help:"With --replace, keep no such save. This is for a world that cannot be read."`
	Login      loginFlags `group:"login" embed:""`

	MaxEventBytes   byteSize         `group:"cluster" placeholder:"SIZE" help:"A size for a new event stream, if the account requires one."`
	MaxCommandBytes byteSize         `group:"cluster" placeholder:"SIZE" help:"A size for a new command stream, likewise."`
	Sizes           clusterSizeFlags `group:"cluster" embed:""`
}

func (c *restoreCommand) Validate() error {
	switch {
	case (c.File == "") == (c.Save == ""):
		return errors.New("give a file, or else a cluster's --save")
	case c.Partitions != 0 && c.NATS == "":
		return errors.New("--partitions needs --nats")
	case c.Partitions != 0:
		return nil
	case c.Save != "" || c.Replace || c.NoCopy:
		return errors.New("--save, --replace and --no-copy are for a cluster, and need --partitions")
	}
	return needFolder(c.Data)
}

func (c *restoreCommand) Run(ctx context.Context, con console) error {
	if c.Partitions != 0 {
		return c.intoCluster(ctx, con)
	}
	restore := host.FolderRestore{Backup: c.File, Data: c.Data, World: c.World, Progress: con.progress(), Warn: con.warn}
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
		NATS: c.Login.clientConfig(c.NATS), World: c.World, Partitions: c.Partitions,
		Streams: natsbus.Limits{
			MaxEventBytes: int64(c.MaxEventBytes), MaxCommandBytes: int64(c.MaxCommandBytes),
			MaxLogBytes: int64(c.Sizes.MaxLogBytes), MaxObjectBytes: int64(c.Sizes.MaxObjectBytes),
		},
		Backup: c.File, Save: c.Save, Replace: c.Replace, Progress: con.progress(), Warn: con.warn,
	}, cmp.Or(c.File, c.Save)
	var kept string
	restore.NoCopy, restore.Kept = c.NoCopy, func(save persist.Save) { kept = "; the world it replaced is the save " + save.Name }
	if err := restore.Run(ctx); err != nil {
		return fmt.Errorf("restore %s: %w", source, unfinished(ctx, err))
	}
	return con.printf("restored %s as the world %s, in %s%s", source, c.World, counted(c.Partitions, "partition"), kept)
}
