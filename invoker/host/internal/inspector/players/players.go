// Package players finds owners: by part of an id, by the step at which they wait, and through the
// funnel of a quest. A quest's funnel also has the controls that pause and withdraw it.
package players

import (
	"embed"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/bulk"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

// A World is what the section shows and changes.
type World struct {
	// Outlines change with a reload.
	Outlines func() []invoker.Outline
	*commands.Handlers
}

//go:embed *.html *.css *.js
var files embed.FS

var bundle = &web.Bundle{Name: "players", Files: files, Uses: []*web.Bundle{bulk.Bundle}}

// pageOwners is how many owners a list shows at once.
const pageOwners = 50

type section struct{ world World }

// Mount adds the section to a site.
func Mount(site *web.Site, world World) {
	s := section{world}
	// The lists are static, so that a row does not move as it is clicked, and no scan is repeated.
	site.Page("/players", web.Page{Bundle: bundle, Template: "search.html", Tab: web.Players, Static: true, View: s.search})
	site.Page("/owners", web.Page{Bundle: bundle, Template: "owners.html", Tab: web.Players, Title: "Owners", Static: true, View: s.owners})
	site.Page("/funnel", web.Page{Bundle: bundle, Template: "funnel.html", Tab: web.Overview, View: s.funnel})
	site.Form("/pause", web.Form{Ask: s.askPause, Do: s.pause, Wait: pauseWait})
}

// outline has only the name of a tree that is not defined, since saves and counts may still have it.
func (s section) outline(name string) (o invoker.Outline, defined bool) {
	o, defined = drawing.Find(s.world.Outlines(), name)
	o.Name = name
	return o, defined
}

// A sequel is what the template "sequel" shows below a list that is read by a cursor.
type sequel struct {
	// List is the id of the element that has the items.
	List string
	// First and Next are addresses, and empty on the first page and on the last.
	First, Next string
	// Wanted is how many more items would fill the page. If there are more to look at, the script does so.
	Wanted int
}
