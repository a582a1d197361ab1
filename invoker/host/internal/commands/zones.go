package commands

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/reload"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// Zones reads the zones that are in memory, which include all that have NPCs.
type Zones struct {
	owners  *Owners
	library *reload.Library
	list    route.Call[ZonesRequest, ZonePage]
	count   route.Call[struct{}, map[string]BrainUse]
}

func newZones(r *route.Router, owners *Owners, library *reload.Library) *Zones {
	// Only the inspector of an older release asks for this.
	route.Register(r, "zones", func(ctx context.Context, run *runner.Runner, _ struct{}, _ rpc.Progress) ([]events.Owner, error) {
		return run.Residents(ctx, npcai.ZoneKind)
	})
	return &Zones{owners, library, route.Register(r, "zones.page", listZones), route.Register(r, "zones.brains", countBrains)}
}

// A ZonesRequest asks for up to Limit zones after a name. If they are set, Find is a part of the
// name, and Brain is one that some NPC of the zone has.
type ZonesRequest struct {
	After       events.Owner
	Find, Brain string
	Limit       int
}

// A ZonePage has zones in order of name.
type ZonePage struct {
	Zones []Zone
	// More is how many follow. Waiting is how many of all zones wait for a full update.
	More, Waiting int
}

// A Zone is one row of a [ZonePage]. Its Brains has only the one that was asked for.
type Zone struct {
	Name events.Owner
	npcai.ZoneStatus
}

func (p *ZonePage) trim(limit int) {
	slices.SortFunc(p.Zones, func(a, b Zone) int { return cmp.Compare(a.Name, b.Name) })
	kept := min(len(p.Zones), limit)
	p.Zones, p.More = p.Zones[:kept], p.More+len(p.Zones)-kept
}

// List returns one page of the zones of all partitions.
func (z *Zones) List(ctx context.Context, q ZonesRequest) (page ZonePage, _ error) {
	parts, err := z.list.OnAll(ctx, q, nil)
	for _, part := range parts {
		page = ZonePage{append(page.Zones, part.Zones...), page.More + part.More, page.Waiting + part.Waiting}
	}
	page.trim(q.Limit)
	return page, err
}

func listZones(ctx context.Context, run *runner.Runner, q ZonesRequest, _ rpc.Progress) (page ZonePage, _ error) {
	all, err := readZones(ctx, run)
	for _, z := range all {
		if z.Waiting {
			page.Waiting++
		}
		if n := z.Brains[q.Brain]; z.Name > q.After && strings.Contains(string(z.Name), q.Find) && (q.Brain == "" || n > 0) {
			z.Brains = map[string]int{q.Brain: n}
			page.Zones = append(page.Zones, z)
		}
	}
	page.trim(q.Limit)
	return page, err
}

func readZones(ctx context.Context, run *runner.Runner) ([]Zone, error) {
	var zones []Zone
	err := run.Read(ctx, func(w *world.World) error {
		w.EachResident(func(name events.Owner, r nodes.Resident) {
			if z, ok := r.(interface{ Status() npcai.ZoneStatus }); ok {
				zones = append(zones, Zone{name, z.Status()})
			}
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return zones, nil
}

// A BrainUse is a brain, with how many NPCs have it as their own and in how many zones.
type BrainUse struct {
	Name, Style string
	Version     uint64
	NPCs, Zones int
}

// Brains returns every brain of every style, sorted by name. With an error, it returns them uncounted.
func (z *Zones) Brains(ctx context.Context) ([]BrainUse, error) {
	var all []BrainUse
	for _, x := range z.library.Current().Catalog.Extensions {
		if x, ok := x.(interface{ Brains() []npcai.Brain }); ok {
			for _, b := range x.Brains() {
				all = append(all, BrainUse{Name: b.Name, Style: b.Style, Version: b.Version})
			}
		}
	}
	if len(all) == 0 {
		return nil, nil
	}
	parts, err := z.count.OnAll(ctx, struct{}{}, nil)
	if err != nil {
		return all, err
	}
	for _, part := range parts {
		for i := range all {
			all[i].NPCs += part[all[i].Name].NPCs
			all[i].Zones += part[all[i].Name].Zones
		}
	}
	return all, nil
}

func countBrains(ctx context.Context, run *runner.Runner, _ struct{}, _ rpc.Progress) (map[string]BrainUse, error) {
	zones, err := readZones(ctx, run)
	uses := map[string]BrainUse{}
	for _, z := range zones {
		for brain, npcs := range z.Brains {
			uses[brain] = BrainUse{NPCs: uses[brain].NPCs + npcs, Zones: uses[brain].Zones + 1}
		}
	}
	return uses, err
}

// Ask puts a query to one zone, and decodes the answer.
func (z *Zones) Ask(ctx context.Context, zone events.Owner, query string, args, answer any) error {
	body, err := json.Marshal(args)
	if err != nil {
		return err
	}
	text, err := z.owners.QueryWith(ctx, zone, query, events.Body(body))
	if err != nil {
		return err
	}
	return json.Unmarshal(text, answer)
}
