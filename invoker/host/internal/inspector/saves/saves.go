// Package saves is the page of the world's saves, and of the runs that are set aside.
package saves

import (
	"context"
	"embed"
	"fmt"

	"github.com/throughline-engine/throughline/invoker/host/internal/census"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/persist"
)

// A World is what the section shows. Its methods are called from many goroutines.
type World interface {
	Saves(ctx context.Context) ([]persist.Save, error)
	// LatestCensus returns the last count at once, and may start the next.
	LatestCensus() census.Recent
}

//go:embed *.html
var files embed.FS

var bundle = &web.Bundle{Name: "saves", Files: files}

type section struct{ world World }

// Mount adds the section to a site.
func Mount(site *web.Site, world World) {
	s := section{world}
	site.Page("/saves", web.Page{Bundle: bundle, Template: "saves.html", Tab: web.Saves, View: s.saves})
}

type savesView struct {
	Saves  []persist.Save
	Census census.Recent
}

func (s section) saves(r *web.Request) (any, error) {
	saves, err := s.world.Saves(r.Context())
	if err != nil {
		return nil, fmt.Errorf("list saves: %w", err)
	}
	return savesView{saves, s.world.LatestCensus()}, nil
}
