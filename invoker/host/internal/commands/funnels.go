package commands

import (
	"context"
	"encoding/json"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/funnels"
	"github.com/throughline-engine/throughline/invoker/host/internal/reload"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
)

// Funnels adds up what the partitions have counted. It reads their stores, so play does not wait for it.
type Funnels struct {
	router  *route.Router
	library *reload.Library
	page    route.Call[funnels.Query, funnels.Page]
}

func newFunnels(r *route.Router, library *reload.Library) *Funnels {
	read := func(ctx context.Context, run *runner.Runner, q funnels.Query, _ rpc.Progress) (funnels.Page, error) {
		if q.Fresh && q.Resume == "" {
			if err := run.Sync(ctx); err != nil {
				return funnels.Page{}, err
			}
		}
		return q.Read(library.Current().Catalog, run.Store())
	}
	return &Funnels{r, library, route.Register(r, "funnel", read)}
}

// all returns every funnel that the request selects, with its steps.
func (h *Funnels) all(ctx context.Context, q funnels.Query) ([]admin.Funnel, error) {
	if err := funnels.Check(q.FunnelRequest); err != nil {
		return nil, err
	}
	report := funnels.NewReport(h.library.Current().Catalog, q.FunnelRequest)
	var adding sync.Mutex
	reads, ctx := errgroup.WithContext(ctx)
	for partition := range h.router.Partitions {
		reads.Go(func() error {
			for query := q; ; {
				page, err := h.page.On(ctx, partition, query, nil)
				if err == nil {
					adding.Lock()
					err = report.Add(page)
					adding.Unlock()
				}
				if query.Resume = page.Next; err != nil || page.Next == "" {
					return err
				}
			}
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return report.Funnels()
}

// ForMetrics returns the totals of every tree and step, but only in the coordinator's process.
// It waits for no commit, so that a scrape is answered while play is blocked.
func (h *Funnels) ForMetrics(ctx context.Context) ([]admin.Funnel, error) {
	if !h.router.Holds(backend.Coordinator) {
		return nil, nil
	}
	return h.all(ctx, funnels.Query{})
}

// Whole returns all that the request asks for, however large.
func (h *Funnels) Whole(ctx context.Context, q admin.FunnelRequest) ([]admin.Funnel, error) {
	all, err := h.all(ctx, funnels.Query{FunnelRequest: q, Fresh: true})
	for i := 0; q.Tree == "" && i < len(all); i++ {
		all[i].Steps = nil
	}
	return all[min(max(q.Skip, 0), len(all)):], err
}

// Page is Whole for an answer that NATS must carry.
func (h *Funnels) Page(ctx context.Context, q admin.FunnelRequest, _ rpc.Progress) (admin.FunnelAnswer, error) {
	all, err := h.Whole(ctx, q)
	room := int(h.router.Conn.MaxPayload()) - len(`{"funnels":[],"next":1000000000}`)
	for i := range all {
		encoded, _ := json.Marshal(all[i]) // Strings and finite numbers always encode.
		if room -= len(encoded) + len(","); room < 0 && i > 0 {
			return admin.FunnelAnswer{Funnels: all[:i], Next: q.Skip + i}, nil
		}
	}
	return admin.FunnelAnswer{Funnels: all}, err
}
