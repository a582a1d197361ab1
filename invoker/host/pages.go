package host

import (
	"context"
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/census"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/bulk"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/definition"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/history"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/overview"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/owner"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/players"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/preview"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/saves"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/zones"
	"github.com/throughline-engine/throughline/nodes"
)

// pages returns every section of the inspector, unguarded.
func (h *Host) pages(ctx context.Context, world webWorld) *web.Site {
	site := web.NewSite(ctx, world)
	site.ReadOnly = h.cfg.HTTPToken == "" && h.cfg.natsNeedsLogin() // Otherwise it would be a way round that login.

	overview.Mount(site, overview.World{Outlines: world.Outlines, Handlers: h.commands})
	players.Mount(site, players.World{Outlines: world.Outlines, Handlers: h.commands})
	bulk.Mount(site, bulk.World{List: h.commands.Index.Owners, Batch: h.commands.Repairs.RepairBatch})

	definition.Mount(site, world, h.commands.Index, h.cfg.SourceFolders)

	owner.Mount(site, owner.World{Game: world, Owners: h.commands.Owners, Support: h.commands.Support, Repairs: h.commands.Repairs, Shared: h.commands.Shared})

	preview.Mount(site, preview.World{Content: h.library.Current, Export: h.commands.Owners.Export, Shared: h.commands.Shared.Get})

	zones.Mount(site, h.commands.Zones)

	saves.Mount(site, saves.World{Saves: h.commands.Saves, Export: h.commands.Owners.Export, Cluster: h.cfg.Partitions > 0})

	history.Mount(site, h.commands.Support)

	return site
}

// A webWorld adds to a Host what else the inspector's sections need.
type webWorld struct {
	*Host
	// counts is for the metrics. No page takes a census.
	counts *census.Cache
}

// webWorld returns one that takes no census after ctx ends.
func (h *Host) webWorld(ctx context.Context) webWorld {
	counts := census.NewCache(func() (Census, error) { return h.Census(ctx, nil) })
	return webWorld{h, counts}
}

func (w webWorld) Extensions() map[string]nodes.Extension {
	return w.library.Current().Catalog.Extensions
}

func (w webWorld) Name() events.World             { return w.cfg.World }
func (w webWorld) Outlines() []invoker.Outline    { return w.library.Current().Outlines() }
func (w webWorld) GameVariables() []nodes.VarSpec { return w.library.Current().Catalog.GameVariables() }

func (w webWorld) Send(ctx context.Context, e events.Event) (uint64, error) {
	subject, err := w.Name().BroadcastSubject(e.Name), errors.Join(events.ValidateName(e.Name), e.Data.Validate())
	if !e.Broadcast {
		subject, err = w.Name().EventSubject(e.Owner, e.Name), errors.Join(e.Owner.Validate(), err)
	}
	if err != nil {
		return 0, err
	}
	ack, err := w.js.Publish(ctx, subject, []byte(e.Data))
	if err != nil {
		return 0, fmt.Errorf("send event: %w", err)
	}
	return ack.Sequence, nil
}
