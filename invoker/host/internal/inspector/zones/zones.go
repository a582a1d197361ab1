// Package zones is the list of zones, and the map of each.
package zones

import (
	"context"
	"embed"
	"fmt"
	"math"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

// A World is what the section shows. Its methods are called from many goroutines.
type World interface {
	web.Querier
	// Zones returns those in memory, sorted.
	Zones(ctx context.Context) ([]events.Owner, error)
}

//go:embed *.html *.css
var files embed.FS

var bundle = &web.Bundle{Name: "zones", Files: files}

type section struct{ world World }

// Mount adds the section to a site.
func Mount(site *web.Site, world World) {
	s := section{world}
	site.Page("/zones", web.Page{Bundle: bundle, Template: "zones.html", Tab: web.Zones, View: s.zones})
	site.Page("/zone", web.Page{Bundle: bundle, Template: "zone.html", Tab: web.Zones, View: s.zone})
}

const (
	// maxListed bounds the rows of a table, maxPlotted the dots on a map, and
	// maxLabelled the dots that can all have a caption.
	maxListed, maxPlotted, maxLabelled = 200, 2000, 40
	// The map's size in the units of its viewBox.
	mapWidth, mapHeight, mapMargin = 1000, 600, 70
)

func (s section) zones(r *web.Request) (any, error) {
	zones, err := s.world.Zones(r.Context())
	if err != nil {
		return nil, fmt.Errorf("list zones: %w", err)
	}
	return web.Head(zones, maxListed), nil
}

type npc struct {
	ID, Brain, State, Target string
	ClaimedBy                events.Owner `json:"claimed_by"`
	Pos                      [3]float64
	Threat                   []threat
	// X and Y are its place on the map, and Foe its target if that is there too.
	X, Y int  `json:"-"`
	Foe  *npc `json:"-"`
	// Captioned says that the map has room for its name and state.
	Captioned bool `json:"-"`
}

type threat struct {
	ID              string
	Base, Effective int64
}

func (n *npc) Threats() web.Excerpt[threat] { return web.Head(n.Threat, 4) }

// Mood is the class that colours it.
func (n *npc) Mood() string {
	switch {
	case n.State == "DEAD" || n.State == "SET_ASIDE" || n.State == "FAULTED":
		return "down"
	case n.Target != "":
		return "engaged"
	}
	return "calm"
}

type zoneView struct {
	Zone            events.Owner
	Total           int
	Listed, Plotted web.Excerpt[*npc]
	Labelled        bool
	// Square is the side of one of the grid's squares, in the game's units.
	Square float64
}

func (s section) zone(r *web.Request) (any, error) {
	zone, err := r.Owner("name")
	if err != nil {
		return nil, err
	}
	var answer struct{ NPCs []*npc }
	if err := web.Query(r.Context(), s.world, zone, "npcs", &answer); err != nil {
		return nil, err
	}
	all := answer.NPCs
	v := zoneView{Zone: zone, Total: len(all), Listed: web.Head(all, maxListed), Plotted: web.Head(all, maxPlotted), Labelled: len(all) <= maxLabelled}
	v.Square = 50 * plot(v.Plotted.Items)
	if v.Labelled {
		caption(all)
	}
	return v, nil
}

// caption leaves out the captions that would be written over an earlier one.
func caption(npcs []*npc) {
	const width, height = 70, 30
	for i, n := range npcs {
		n.Captioned = !slices.ContainsFunc(npcs[:i], func(other *npc) bool {
			return other.Captioned && max(n.X-other.X, other.X-n.X) < width && max(n.Y-other.Y, other.Y-n.Y) < height
		})
	}
}

// plot fits the NPCs to the map as seen from above, and returns the game's units to one of the map's.
func plot(npcs []*npc) (scale float64) {
	left, right, bottom, top := math.Inf(1), math.Inf(-1), math.Inf(1), math.Inf(-1)
	byID := make(map[string]*npc, len(npcs))
	for _, n := range npcs {
		left, right, bottom, top = min(left, n.Pos[0]), max(right, n.Pos[0]), min(bottom, n.Pos[1]), max(top, n.Pos[1])
		byID[n.ID] = n
	}
	scale = max((right-left)/(mapWidth-2*mapMargin), (top-bottom)/(mapHeight-2*mapMargin), 0.02)
	// Going up in steps keeps the map from zooming whenever somebody moves.
	scale = math.Ceil(math.Pow(math.Sqrt2, math.Ceil(2*math.Log2(scale)))*50) / 50
	for _, n := range npcs {
		n.X = mapWidth/2 + int((n.Pos[0]-(left+right)/2)/scale)
		n.Y = mapHeight/2 - int((n.Pos[1]-(bottom+top)/2)/scale)
		n.Foe = byID[n.Target]
	}
	return scale
}
