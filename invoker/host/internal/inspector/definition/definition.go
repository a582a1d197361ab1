// Package definition is the page of one quest, dialog, tree or brain.
package definition

import (
	"cmp"
	"embed"
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/census"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

// A World is what the section shows. Its methods are called from many goroutines.
type World interface {
	// Outlines change with a reload.
	Outlines() []invoker.Outline
	// LatestCensus returns the last count at once, and may start the next.
	LatestCensus() census.Recent
}

//go:embed *.html
var files embed.FS

var bundle = &web.Bundle{Name: "definition", Files: files, Uses: []*web.Bundle{drawing.Bundle}}

type section struct{ world World }

// Mount adds the section to a site.
func Mount(site *web.Site, world World) {
	s := section{world}
	site.Page("/tree", web.Page{Bundle: bundle, Template: "definition.html", Tab: web.Overview, View: s.tree})
}

type treeView struct {
	invoker.Outline
	Root   *drawing.Box
	Census census.Recent
	Crowds []admin.Crowd
}

func (s section) tree(r *web.Request) (any, error) {
	name := r.Query("name")
	o, ok := drawing.Find(s.world.Outlines(), name)
	if !ok {
		return nil, web.NotFound(fmt.Errorf("no definition is named %.64q", name))
	}
	boxes := drawing.Draw(o)
	v := treeView{Outline: o, Root: boxes[0], Census: s.world.LatestCensus()}
	runs := map[string]int{}
	for _, c := range v.Census.Crowds {
		if c.Tree == name {
			runs[c.Node] += c.Runs
			if c.Node != "" {
				v.Crowds = append(v.Crowds, c)
			}
		}
	}
	slices.SortStableFunc(v.Crowds, func(a, b admin.Crowd) int { return cmp.Compare(b.Runs, a.Runs) })
	for _, b := range boxes {
		if b.ID != "" || b == v.Root {
			b.Runs = runs[b.ID]
		}
	}
	return v, nil
}
