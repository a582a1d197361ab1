package commands

import (
	"context"

	"github.com/throughline-engine/throughline/invoker/host/internal/names"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
)

// Names finds owners by part of their names. It reads the partitions' stores, so play does not wait for it.
type Names struct {
	page route.Call[names.Query, names.Page]
}

func newNames(r *route.Router) *Names {
	read := func(ctx context.Context, run *runner.Runner, q names.Query, _ rpc.Progress) (names.Page, error) {
		// A new owner reaches the store only with the commit under way.
		if err := run.Sync(ctx); err != nil {
			return names.Page{}, err
		}
		return q.Read(run.Store(), r.Partitions)
	}
	return &Names{route.Register(r, "names", read)}
}

// Search returns one page, from all partitions.
func (h *Names) Search(ctx context.Context, q names.Query) (names.Page, error) {
	parts, err := h.page.OnAll(ctx, q, nil)
	return names.Merge(parts, q.Limit), err
}
