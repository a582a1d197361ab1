// Package overview is the first page: how the world is doing, and its definitions.
package overview

import (
	"context"
	"embed"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/census"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

// A World is what the section shows. Its methods are called from many goroutines.
type World interface {
	Status(ctx context.Context) admin.Status
	// Outlines change with a reload.
	Outlines() []invoker.Outline
	// LatestCensus returns the last count at once, and may start the next.
	LatestCensus() census.Recent
}

//go:embed *.html
var files embed.FS

var bundle = &web.Bundle{Name: "overview", Files: files}

type section struct{ world World }

// Mount adds the section to a site.
func Mount(site *web.Site, world World) {
	s := section{world}
	site.Page("/{$}", web.Page{Bundle: bundle, Template: "overview.html", Tab: web.Overview, View: s.overview})
}

type overviewView struct {
	Status admin.Status
	Census census.Recent
	Runs   int
	Groups []group
}

// A group is the definitions of one category.
type group struct {
	Title, category string
	Trees           []summary
}

type summary struct {
	Name        string
	Version     uint64
	Nodes, Runs int
}

func (s section) overview(r *web.Request) (any, error) {
	v := overviewView{Status: s.world.Status(r.Context()), Census: s.world.LatestCensus(), Groups: []group{
		{Title: "Quests", category: "quest"}, {Title: "Dialogs", category: "dialog"}, {Title: "Trees", category: "tree"}, {Title: "Brains", category: "brain"},
	}}
	runs := v.Census.Runs()
	for _, n := range runs {
		v.Runs += n
	}
	for _, o := range s.world.Outlines() {
		for i := range v.Groups {
			if g := &v.Groups[i]; g.category == drawing.CategoryOf(o) {
				g.Trees = append(g.Trees, summary{o.Name, o.Version, len(o.Nodes), runs[o.Name]})
			}
		}
	}
	return v, nil
}
