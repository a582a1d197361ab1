package saves

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	store "github.com/throughline-engine/throughline/invoker/host/internal/saves"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// A download has no time limit, but the browser must take each piece of pieceBytes within pieceWait.
	pieceBytes, pieceWait = 256 << 10, 30 * time.Second
	exportWait            = 20 * time.Second
)

// download serves a file. A read-only site lets every GET through, so the refusal is here: a backup or
// an export holds all that a login to NATS protects.
func (s section) download(send func(*attachment, *web.Request) error) func(http.ResponseWriter, *web.Request) error {
	return func(w http.ResponseWriter, r *web.Request) error {
		if s.site.ReadOnly {
			return web.ErrReadOnly
		}
		// The server's own deadline might pass while a cluster fetches the save. Not every writer has one.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
		file := &attachment{w: w}
		err := send(file, r)
		if err != nil && file.begun {
			panic(http.ErrAbortHandler) // Only a broken connection tells the browser that its file is not whole.
		}
		return err
	}
}

// An attachment sends its headers with its first bytes, so that an error before those can be answered as one.
type attachment struct {
	w               http.ResponseWriter
	name, mediaType string
	size            int64
	begun           bool
}

func (a *attachment) send(piece []byte) error {
	if !a.begun {
		a.begun = true
		a.w.Header().Set("Content-Type", a.mediaType)
		a.w.Header().Set("Content-Length", strconv.FormatInt(a.size, 10))
		a.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": a.name}))
	}
	_ = http.NewResponseController(a.w).SetWriteDeadline(time.Now().Add(pieceWait)) // Not every writer has a deadline.
	_, err := a.w.Write(piece)
	return err
}

func (s section) sendExport(file *attachment, r *web.Request) error {
	owner, err := r.Owner("name")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), exportWait)
	defer cancel()
	text, err := s.world.Export(ctx, admin.OwnerRequest{Owner: owner}, nil)
	if err != nil {
		return fmt.Errorf("export %s: %w", owner, err)
	}
	text = append(text, '\n')
	file.name, file.mediaType, file.size = string(owner)+".json", "application/json", int64(len(text))
	return file.send(text)
}

// sendBackup verifies a save as it goes out, and sends its last piece only if all of it was sound.
// That also catches a save that is replaced in the middle.
func (s section) sendBackup(file *attachment, r *web.Request) error {
	save, err := s.find(r.Context(), r.Query("name"))
	if err != nil {
		return err
	}
	file.name, file.mediaType, file.size = save.Name+".backup", "application/octet-stream", save.Bytes
	pieces := &relay{ctx: r.Context(), saves: s.world.Saves, name: save.Name, to: file}
	if err := record.ReadArchiveKeys(pieces, skipKey); err != nil {
		return fmt.Errorf("download %s: %w", save.Name, err)
	}
	return file.send(pieces.held)
}

// A relay reads a save a piece at a time, so that a slow browser keeps no save from being replaced
// or deleted. It sends each piece on once it has the next.
type relay struct {
	ctx   context.Context
	saves store.Store
	name  string
	to    *attachment

	// held is the piece that has yet to be sent, and offset is where it ends in the save.
	held, spare []byte
	offset      int64
	unread      bytes.Reader
}

func (r *relay) Read(p []byte) (int, error) {
	if r.unread.Len() == 0 {
		if err := r.advance(); err != nil {
			return 0, err
		}
	}
	return r.unread.Read(p)
}

func (r *relay) advance() error {
	next := slices.Grow(r.spare[:0], pieceBytes)[:pieceBytes]
	err := r.saves.Read(r.ctx, r.name, func(file *os.File) error {
		n, err := file.ReadAt(next, r.offset)
		if next = next[:n]; n > 0 && errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	if err == nil && len(r.held) > 0 {
		err = r.to.send(r.held)
	}
	if err != nil {
		return err
	}
	r.held, r.spare, r.offset = next, r.held, r.offset+int64(len(next))
	r.unread.Reset(next)
	return nil
}
