package steps

import (
	"embed"
	"fmt"
	"html/template"

	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

//go:embed *.html
var files embed.FS

var bundle = &web.Bundle{Name: "steps", Files: files}

// HTML returns the table with a link from each row to its owners, or a note that nobody waits.
func (t Table) HTML() (template.HTML, error) { return bundle.Render("table.html", t) }

// Share writes a part of a whole in percent. Only none is 0%, and only all is 100%.
func Share(part, whole uint64) string {
	if whole == 0 {
		return "–"
	}
	percent := (200*part + whole) / (2 * whole)
	switch {
	case percent == 0 && part > 0:
		return "<1%"
	case percent == 100 && part < whole:
		return ">99%"
	}
	return fmt.Sprint(percent, "%")
}
