// Package definition has the pages of one quest, dialog, tree or brain, and of the place where it is written.
package definition

import (
	"embed"
	"fmt"
	"html/template"
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/steps"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// A World is what the section shows. Its methods are called from many goroutines, and their
// answers change with a reload.
type World interface {
	Outlines() []invoker.Outline
	Extensions() map[string]nodes.Extension
}

//go:embed *.html *.css *.js
var files embed.FS

var bundle = &web.Bundle{Name: "definition", Files: files, Uses: []*web.Bundle{drawing.Bundle}}

// pageBoxes is how much of a large definition one page draws.
const pageBoxes = 200

type section struct {
	world   World
	index   steps.Index
	folders []string
}

// Mount adds the section to a site. Content files with relative names are looked for in folders.
func Mount(site *web.Site, world World, index steps.Index, folders []string) {
	s := section{world, index, folders}
	site.Page("/tree", web.Page{Bundle: bundle, Template: "tree.html", Tab: web.Overview, View: s.tree})
	site.Page("/brain", web.Page{Bundle: bundle, Template: "brain.html", Tab: web.Overview, View: s.brain, Static: true})
	site.Page("/source", web.Page{Bundle: bundle, Template: "source.html", Tab: web.Overview, Title: "Source", View: s.source, Static: true})
}

// A drawn definition is what the template "definition" shows.
type drawn struct {
	drawing.Drawing
	Tree       *drawing.Tree
	Name, Find string
}

func draw(r *web.Request, t *drawing.Tree, marks map[int]drawing.Mark) drawn {
	from, _ := strconv.Atoi(r.Query("from")) // Anything but a number is the start.
	find := r.Query("find")
	return drawn{t.Draw(drawing.View{Marks: marks, From: from, Size: pageBoxes, Find: find}), t, r.Query("name"), find}
}

// Shown returns how many of the boxes that were found are drawn.
func (d drawn) Shown() int { return min(d.Found, pageBoxes) }

type treeView struct {
	invoker.Outline
	Drawn    drawn
	Category string
	// Brain names the one that the tree is a part of, if any.
	Brain string
	// Waiting is the table of steps, unless CountErr says why there is none.
	Waiting  template.HTML
	CountErr error
}

func (s section) outline(name string) (invoker.Outline, error) {
	o, ok := drawing.Find(s.world.Outlines(), name)
	if !ok {
		return o, web.NotFound(fmt.Errorf("no definition is named %.64q", name))
	}
	return o, nil
}

func (s section) tree(r *web.Request) (any, error) {
	o, err := s.outline(r.Query("name"))
	if err != nil {
		return nil, err
	}
	v, marks := treeView{Outline: o, Category: drawing.Category(o)}, map[int]drawing.Mark{}
	if o.ForActors {
		v.Brain = s.brainOf(o.Name)
	} else {
		v.Waiting, v.CountErr = s.count(r, o, marks)
	}
	v.Drawn = draw(r, drawing.Of(o), marks)
	return v, nil
}

// count marks the nodes at which owners wait, and returns the table of them.
func (s section) count(r *web.Request, o invoker.Outline, marks map[int]drawing.Mark) (template.HTML, error) {
	table, err := steps.Read(r.Context(), s.index, o)
	if err != nil {
		return "", err
	}
	rows := map[string]steps.Row{}
	for _, row := range append(table.Containers, table.Steps...) {
		rows[row.Node] = row
	}
	marks[0] = drawing.Mark{Count: table.Runs, Link: table.At("").Link()}
	for i, n := range o.Nodes {
		if row, waits := rows[n.ID]; waits {
			marks[i] = drawing.Mark{Count: row.Owners, Link: row.Link()}
		}
	}
	return table.HTML()
}

// brainOf relies on each style naming its trees "<brain>.<part>".
func (s section) brainOf(tree string) string {
	for end := strings.LastIndexByte(tree, '.'); end > 0; end = strings.LastIndexByte(tree[:end], '.') {
		if _, known := npcai.BrainNamed(nodes.Surroundings{Extensions: s.world.Extensions()}, tree[:end]); known {
			return tree[:end]
		}
	}
	return ""
}
