package commands

import (
	"context"
	"errors"
	"io"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/progress"
	"github.com/throughline-engine/throughline/persist"
)

// pieceBytes of a save fit the smallest payload that the host accepts, even as base64.
const pieceBytes = 192 << 10

func (h *Handlers) save(ctx context.Context, q admin.SaveRequest, p progress.Func) (persist.Save, error) {
	return h.Saves.Save(ctx, q.Name, p)
}

func (h *Handlers) listSaves(ctx context.Context, _ struct{}, _ progress.Func) (admin.ListSavesAnswer, error) {
	list, err := h.Saves.List(ctx)
	return admin.ListSavesAnswer{Saves: list}, err
}

func (h *Handlers) readSave(ctx context.Context, q admin.ReadSaveRequest, _ progress.Func) (admin.ReadSaveAnswer, error) {
	file, err := h.Saves.Open(ctx, q.Name)
	if err != nil {
		return admin.ReadSaveAnswer{}, err
	}
	defer file.Close()
	piece := make([]byte, pieceBytes)
	n, err := file.ReadAt(piece, q.Offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return admin.ReadSaveAnswer{Data: piece[:n]}, err
}

func (h *Handlers) deleteSave(ctx context.Context, q admin.SaveRequest, _ progress.Func) (struct{}, error) {
	return struct{}{}, h.Saves.Delete(ctx, q.Name)
}

func (h *Handlers) load(ctx context.Context, q admin.SaveRequest, p progress.Func) (admin.LoadAnswer, error) {
	replaced, err := h.Saves.Load(ctx, q.Name, p)
	return admin.LoadAnswer{Replaced: replaced}, err
}
