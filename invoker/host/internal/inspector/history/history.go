// Package history shows what has happened to an owner: a timeline of its events and commands, and
// all that it was paid.
package history

import (
	"context"
	"embed"
	"html/template"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

// A World is what the section shows. Its methods are called from many goroutines, at each refresh.
type World interface {
	Timeline(ctx context.Context, q commands.TimelineRequest) (commands.Timeline, error)
	SavedRewards(ctx context.Context, owner events.Owner) (commands.SavedRewards, error)
}

//go:embed *.html *.css
var files embed.FS

// Bundle has the template "history", which shows a [Panel].
var Bundle = &web.Bundle{Name: "history", Files: files, Funcs: template.FuncMap{"rewardText": rewardText, "grantText": grantText}}

// Mount adds the section to a site.
func Mount(site *web.Site, world World) {
	site.Page("/history", web.Page{Bundle: Bundle, Template: "history.html", Tab: web.Players, View: func(r *web.Request) (any, error) {
		owner, err := r.Owner("name")
		if err != nil {
			return nil, err
		}
		return Read(r, world, owner), nil
	}})
	site.Page("/paid", web.Page{Bundle: Bundle, Template: "paid.html", Tab: web.Players, View: func(r *web.Request) (any, error) {
		return readPaid(r, world)
	}})
}
