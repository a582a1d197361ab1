package zones

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/npcai"
)

type zoneView struct {
	request *web.Request
	Zone    events.Owner
	Status  npcai.ZoneStatus
	// Area is the part of the zone that the map shows, as the address has it. Scene is JSON for map.js.
	Area, Scene string
	Filter      npcai.PageRequest
	NPCs        []npcai.Listed
	Cursor      cursor
	// Chosen is the id of the NPC whose panel is open. Panel is nil if the zone has no such NPC.
	Chosen string
	Panel  *panel
}

// Choose returns the address of this page with an NPC's panel open, or with none.
func (v zoneView) Choose(id string) string { return v.request.Link("npc", id) }

// Brains returns those that the list can be narrowed to.
func (v zoneView) Brains() []string {
	names := slices.Sorted(maps.Keys(v.Status.Brains))
	if v.Filter.Brain != "" && !slices.Contains(names, v.Filter.Brain) {
		names = append(names, v.Filter.Brain)
	}
	return names
}

func (s section) zone(r *web.Request) (any, error) {
	zone, err := r.Owner("name")
	if err != nil {
		return nil, err
	}
	if zone.Kind() != npcai.ZoneKind {
		return nil, web.NotFound(fmt.Errorf("%s is not a zone, whose name would begin with %q", zone, npcai.ZoneKind+"."))
	}
	ids := r.URL.Query() // An NPC's id may begin or end with a space.
	v := zoneView{
		request: r, Zone: zone, Area: r.Query("area"), Chosen: ids.Get("npc"),
		Filter: npcai.PageRequest{After: ids.Get("after"), Find: r.Query("find"), Brain: r.Query("brain"), Limit: pageSize},
	}
	if err := s.read(r.Context(), &v); err != nil && !hasCode(err, "unknown_query") { // A game with no brains has no such queries.
		return nil, fmt.Errorf("read %s: %w", zone, err)
	}
	return v, nil
}

// read asks one query at a time, so that the zone plays on between them.
func (s section) read(ctx context.Context, v *zoneView) error {
	if err := s.world.Ask(ctx, v.Zone, npcai.StatusQuery, struct{}{}, &v.Status); err != nil {
		return err
	}
	var page npcai.Listing
	if err := s.world.Ask(ctx, v.Zone, npcai.PageQuery, v.Filter, &page); err != nil {
		return err
	}
	last := ""
	if v.NPCs = page.NPCs; len(v.NPCs) > 0 {
		last = v.NPCs[len(v.NPCs)-1].ID
	}
	v.Cursor = cursorAfter(v.request, last, page.Unlisted)

	if v.Chosen != "" {
		var e npcai.Explanation
		if err := s.world.Ask(ctx, v.Zone, npcai.WhyQuery, events.Data{"npc": v.Chosen}, &e); err == nil {
			v.Panel = newPanel(e)
		} else if !hasCode(err, "bad_arguments") {
			return err
		}
	}
	return s.readScene(ctx, v)
}

// A scene is what map.js draws.
type scene struct {
	npcai.Map
	// Chosen is drawn even from within a crowd.
	Chosen *npcai.Mark `json:"chosen,omitempty"`
}

func (s section) readScene(ctx context.Context, v *zoneView) error {
	var args struct {
		Area []float64 `json:"area,omitempty"`
	}
	if json.Unmarshal([]byte("["+v.Area+"]"), &args.Area) != nil {
		return web.BadRequest(fmt.Errorf("the area %.64q is not four numbers", v.Area))
	}
	var drawn scene
	if err := s.world.Ask(ctx, v.Zone, npcai.MapQuery, args, &drawn.Map); err != nil {
		return err
	}
	if p := v.Panel; p != nil && p.Placed() {
		drawn.Chosen = &npcai.Mark{ID: p.NPC.ID, Pos: p.NPC.Pos, Dead: p.Idle == "dead", State: p.NPC.State, Target: p.NPC.Target}
	}
	text, err := json.Marshal(drawn)
	v.Scene = string(text)
	return err
}

func hasCode(err error, code string) bool {
	refusal, ok := errors.AsType[*invoker.QueryError](err)
	return ok && refusal.Code == code
}

// mood is the class that colours an NPC's state.
func mood(n npcai.Listed) string {
	switch {
	case slices.Contains([]string{"DEAD", "REMOVED", "SET_ASIDE", "FAULTED"}, n.State):
		return ""
	case n.Target != "":
		return "bad"
	}
	return "good"
}

func point(p npcai.Vec) string {
	return strings.ReplaceAll(fmt.Sprintf("%.1f, %.1f, %.1f", p.X, p.Y, p.Z), ".0", "")
}
