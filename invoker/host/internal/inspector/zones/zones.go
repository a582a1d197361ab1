// Package zones is the list of zones, the page of one zone with its map, and the table of brains.
package zones

import (
	"context"
	"embed"
	"fmt"
	"html/template"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

// A World is what the section shows. [commands.Zones] is one.
type World interface {
	List(ctx context.Context, q commands.ZonesRequest) (commands.ZonePage, error)
	Brains(ctx context.Context) ([]commands.BrainUse, error)
	Ask(ctx context.Context, zone events.Owner, query string, args, answer any) error
}

// pageSize is how many zones or NPCs a list shows.
const pageSize = 50

//go:embed *.html *.css *.js
var files embed.FS

var bundle = &web.Bundle{Name: "zones", Files: files, Funcs: template.FuncMap{
	"mood": mood, "point": point, "intent": intent, "millis": millis, "notThinking": notThinking,
}}

type section struct{ world World }

// Mount adds the section to a site.
func Mount(site *web.Site, world World) {
	s := section{world}
	site.Page("/zones", web.Page{Bundle: bundle, Template: "zones.html", Tab: web.Zones, View: s.zones})
	site.Page("/zone", web.Page{Bundle: bundle, Template: "zone.html", Tab: web.Zones, View: s.zone})
}

// A cursor has the links below a list that pages by the last name shown.
type cursor struct {
	First, Next string
	More        int
}

func cursorAfter(r *web.Request, last string, more int) cursor {
	c := cursor{More: more}
	if r.Query("after") != "" {
		c.First = r.Link("after", "")
	}
	if more > 0 {
		c.Next = r.Link("after", last)
	}
	return c
}

type zonesView struct {
	commands.ZonesRequest
	commands.ZonePage
	Cursor cursor
}

func (s section) zones(r *web.Request) (any, error) {
	q := commands.ZonesRequest{After: events.Owner(r.Query("after")), Find: r.Query("find"), Brain: r.Query("brain"), Limit: pageSize}
	page, err := s.world.List(r.Context(), q)
	if err != nil {
		return nil, fmt.Errorf("list zones: %w", err)
	}
	var last events.Owner
	if len(page.Zones) > 0 {
		last = page.Zones[len(page.Zones)-1].Name
	}
	return zonesView{q, page, cursorAfter(r, string(last), page.More)}, nil
}

// BrainsTable returns a section for another page, with every brain and its NPCs. It is empty in a game
// with no brains. If the NPCs cannot be counted, the section says why.
func BrainsTable(ctx context.Context, world World) (template.HTML, error) {
	brains, err := world.Brains(ctx)
	return bundle.Render("brains.html", struct {
		Brains []commands.BrainUse
		Err    error
	}{brains, err})
}
