package host

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// chunkBytes of a save fit the smallest payload that the host accepts, even as base64.
const chunkBytes = 192 << 10

// A shelf makes and keeps a world's named saves.
type shelf interface {
	save(ctx context.Context, name string, progress Progress) (persist.Save, error)
	list(ctx context.Context) ([]persist.Save, error)
	open(ctx context.Context, name string) (*os.File, error)
	delete(ctx context.Context, name string) error
}

// Save writes a consistent picture of the world under a name, while play goes on.
func (h *Host) Save(ctx context.Context, name string, p Progress) (persist.Save, error) {
	return h.saves.save(ctx, name, p)
}

// Saves lists the saves by name.
func (h *Host) Saves(ctx context.Context) ([]persist.Save, error) { return h.saves.list(ctx) }

// DeleteSave deletes a save.
func (h *Host) DeleteSave(ctx context.Context, name string) error { return h.saves.delete(ctx, name) }

// readSave returns a piece of a save, which is empty past its end.
func (h *Host) readSave(ctx context.Context, name string, offset int64) ([]byte, error) {
	file, err := h.saves.open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	chunk := make([]byte, chunkBytes)
	n, err := file.ReadAt(chunk, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return chunk[:n], err
}

// A storeShelf keeps saves beside the store of a world that has one.
type storeShelf struct{ *partition }

func (s storeShelf) save(ctx context.Context, name string, progress Progress) (save persist.Save, err error) {
	err = s.alone(ctx, func(ctx context.Context) error {
		if err := s.catchUpClock(ctx); err != nil {
			return err
		}
		save, err = s.store.Save(name, func(visit record.Visit) error {
			if err := progress.watch(ctx, "saving", record.Named(s.cfg.World, s.store.Walk))(visit); err != nil {
				return err
			}
			return s.engine.sync(ctx) // a save holds nothing that was not committed
		})
		return err
	})
	return save, err
}

func (s storeShelf) list(context.Context) ([]persist.Save, error) { return s.store.Saves() }

func (s storeShelf) open(_ context.Context, name string) (*os.File, error) {
	return s.store.OpenSave(name)
}

func (s storeShelf) delete(_ context.Context, name string) error { return s.store.DeleteSave(name) }
