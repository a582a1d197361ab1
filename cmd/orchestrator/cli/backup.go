package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

type backupCommand struct {
	File   string      `arg:"" help:"Where to write it. Only a backup there is replaced, and only by a whole, verified one."`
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
	defer r.close()

	save := admin.SaveRequest{Name: "backup-" + rand.Text()}
	source := saveReader{ctx: ctx, remote: r, name: save.Name, progress: con.progress()}
	err = replaceFile(c.File, 0o600, func(file io.Writer) error {
		if _, err := sendAdmin(ctx, r, source.progress, admin.Save, save); err != nil {
			return err
		}
		defer func() {
			if _, err := sendAdmin(context.WithoutCancel(ctx), r, source.progress, admin.DeleteSave, save); err != nil {
				con.note("warning: the save %s is left on the server: %v", source.name, err)
			}
		}()
		return record.ReadArchive(io.TeeReader(&source, file), func(string, []byte) error { return nil })
	})
	if err != nil {
		return fmt.Errorf("back up to %s: %w", c.File, err)
	}
	return con.printf("backed up to %s, %s, checksums verified", c.File, size(source.offset))
}

// A saveReader pulls a save from the server, a piece at a time.
type saveReader struct {
	ctx      context.Context
	remote   *remote
	name     string
	progress host.Progress
	offset   int64
	unread   []byte
}

func (s *saveReader) Read(into []byte) (int, error) {
	if len(s.unread) == 0 {
		piece, err := sendAdmin(s.ctx, s.remote, s.progress, admin.ReadSave, admin.ReadSaveRequest{Name: s.name, Offset: s.offset})
		if err != nil {
			return 0, err
		}
		if len(piece.Data) == 0 {
			return 0, io.EOF
		}
		s.unread, s.offset = piece.Data, s.offset+int64(len(piece.Data))
		s.progress("copying bytes", int(s.offset))
	}
	n := copy(into, s.unread)
	s.unread = s.unread[n:]
	return n, nil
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
	return errors.Is(persist.ReadArchive(path)(func(string, []byte) error { return fs.SkipAll }), fs.SkipAll)
}
