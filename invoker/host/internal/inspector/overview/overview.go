// Package overview is the first page: how the world is doing, and the totals of each definition.
package overview

import (
	"context"
	"embed"
	"fmt"
	"html/template"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/steps"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/zones"
)

// A World is what the section shows.
type World struct {
	// Outlines change with a reload.
	Outlines func() []invoker.Outline
	*commands.Handlers
}

//go:embed *.html *.css
var files embed.FS

var bundle = &web.Bundle{Name: "overview", Files: files}

type section struct{ world World }

// Mount adds the section to a site.
func Mount(site *web.Site, world World) {
	s := section{world}
	site.Page("/{$}", web.Page{Bundle: bundle, Template: "overview.html", Tab: web.Overview, View: s.overview})
}

type view struct {
	Status admin.Status
	// Trouble is why the counts are missing. The page does without them, since the status matters most then.
	Trouble    error
	Incomplete bool
	All        steps.Totals
	Paused     []admin.PausedQuest
	// Stranded have saves that are set aside, or runs and no definition. Unpatched names those that may have.
	Stranded               []summary
	Unpatched              []string
	Quests, Trees, Dialogs table
	Brains                 template.HTML
}

type table struct {
	Title, ID string
	Counted   bool
	web.Paged[summary]
}

// A summary is one definition's row.
type summary struct {
	Name string
	// Version is zero for a tree that only saves have.
	Version   uint64
	Owners    steps.Totals
	HasFunnel bool
	Funnel    admin.Funnel
	// State is "paused", "withdrawn" or empty.
	State string
}

// Share is the part of the attempts that were completed.
func (s summary) Share() string { return steps.Share(s.Funnel.Completed.Count, s.Funnel.Started) }

// Median is the time within which half of those were.
func (s summary) Median() time.Duration {
	return time.Duration(s.Funnel.Completed.P50Seconds * float64(time.Second))
}

// pageRows is how many definitions of one category are shown at once.
const pageRows = 50

func (s section) overview(r *web.Request) (any, error) {
	v := view{Status: s.world.Status.World(r.Context())}
	rows := map[string]summary{}
	v.Trouble = s.count(r.Context(), &v, rows)
	byCategory := map[string][]summary{}
	for _, o := range s.world.Outlines() {
		row, category := rows[o.Name], drawing.Category(o)
		row.Name, row.Version, row.HasFunnel = o.Name, o.Version, steps.HasFunnel(o)
		rows[o.Name] = row
		// The engine's own trees, such as the one that offers pending rewards, matter only while they run.
		if category != "tree" || !o.Managed || row.Owners.Runs > 0 {
			byCategory[category] = append(byCategory[category], row)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		row := rows[name]
		if row.Name = name; row.Owners.SetAside > 0 || row.Version == 0 && row.Owners.Runs > 0 {
			v.Stranded = append(v.Stranded, row)
		}
		if row.Owners.Unpatched > 0 {
			v.Unpatched = append(v.Unpatched, name)
		}
	}
	tabulate := func(title, category string) table {
		return table{title, category + "s", v.Trouble == nil, web.Paginate(r, category+"s", byCategory[category], pageRows)}
	}
	v.Quests, v.Trees, v.Dialogs = tabulate("Quests", "quest"), tabulate("Trees", "tree"), tabulate("Dialogs", "dialog")
	var err error
	v.Brains, err = zones.BrainsTable(r.Context(), s.world.Zones)
	return v, err
}

// count fills in rows by the names that their trees have today. Nothing that it reads grows with the number of owners.
func (s section) count(ctx context.Context, v *view, rows map[string]summary) error {
	counts, complete, err := s.world.Index.Places(ctx, "")
	if err != nil {
		return fmt.Errorf("count the owners: %w", err)
	}
	funnels, err := s.world.Funnels.Whole(ctx, admin.FunnelRequest{})
	if err != nil {
		return fmt.Errorf("read the funnels: %w", err)
	}
	shared, err := s.world.Shared.Get(ctx, struct{}{}, nil)
	if err != nil {
		return fmt.Errorf("read the pauses: %w", err)
	}
	v.Incomplete = !complete
	for _, c := range counts {
		row := rows[c.Today]
		row.Owners.Add(c)
		v.All.Add(c)
		rows[c.Today] = row
	}
	for _, f := range funnels {
		row := rows[f.Tree]
		row.Funnel = f
		rows[f.Tree] = row
	}
	for _, p := range shared.Paused {
		row := rows[p.Quest]
		if row.State = "withdrawn"; !p.Withdrawn {
			row.State, v.Paused = "paused", append(v.Paused, p)
		}
		rows[p.Quest] = row
	}
	return nil
}
