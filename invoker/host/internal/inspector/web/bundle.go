package web

import (
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
)

// A Bundle is the templates, stylesheets and scripts of one package.
type Bundle struct {
	// Name is the folder under /assets/ from which the stylesheets and scripts are served.
	Name string
	// Files has them at its root. A page loads every *.css and *.js, and can call every *.html.
	Files fs.FS
	// Funcs are added to the formats that all templates have.
	Funcs template.FuncMap
	// Uses are the bundles whose templates this one calls. A page loads their files too.
	Uses []*Bundle

	once     sync.Once
	compiled compiled
}

// compiled is a bundle together with all that it uses.
type compiled struct {
	templates       *template.Template
	styles, scripts []string
}

//go:embed *.html *.css *.js *.svg
var files embed.FS

// earlyScript is no module: the frame loads it by name, ahead of the others.
const earlyScript = "/assets/web/early.js"

var base = &Bundle{Name: "web", Files: files, Funcs: formats}

// closure adds to list the bundles that b uses and then b, each once.
func (b *Bundle) closure(list []*Bundle) []*Bundle {
	if slices.Contains(list, b) {
		return list
	}
	for _, used := range b.Uses {
		list = used.closure(list)
	}
	return append(list, b)
}

func (b *Bundle) all() []*Bundle { return b.closure([]*Bundle{base}) }

// compile waits for the first request, since most runs of the program serve no page.
// It panics on a malformed template.
func (b *Bundle) compile() compiled {
	b.once.Do(func() {
		c := compiled{templates: template.New("")}
		for _, part := range b.all() {
			c.templates.Funcs(part.Funcs)
			if names := part.named("*.html"); len(names) > 0 {
				template.Must(c.templates.ParseFS(part.Files, names...))
			}
			c.styles = append(c.styles, part.addresses("*.css")...)
			c.scripts = append(c.scripts, part.addresses("*.js")...)
		}
		c.scripts = slices.DeleteFunc(c.scripts, func(address string) bool { return address == earlyScript })
		b.compiled = c
	})
	return b.compiled
}

// Render runs one of the bundle's templates, for a page of another bundle that uses this one.
func (b *Bundle) Render(name string, data any) (template.HTML, error) {
	var text strings.Builder
	err := b.compile().templates.ExecuteTemplate(&text, name, data)
	return template.HTML(text.String()), err // The template has escaped it.
}

func (b *Bundle) named(pattern string) []string {
	names, _ := fs.Glob(b.Files, pattern) // Only a malformed pattern fails.
	return names
}

func (b *Bundle) addresses(pattern string) (all []string) {
	for _, name := range b.named(pattern) {
		all = append(all, path.Join("/assets", b.Name, name))
	}
	return all
}

func (s *Site) serveAssets(b *Bundle) {
	for _, part := range b.all() {
		if s.served[part] {
			continue
		}
		s.served[part] = true
		for _, address := range slices.Concat(part.addresses("*.css"), part.addresses("*.js"), part.addresses("*.svg")) {
			s.Handle("GET "+address, func(w http.ResponseWriter, r *http.Request) {
				http.ServeFileFS(w, r, part.Files, path.Base(address))
			})
		}
	}
}
