package web

import (
	"cmp"
	"context"
	"errors"
	"html/template"
	"net/http"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
)

// A Tab is an entry of the navigation.
type Tab struct{ Label, Address string }

// The tabs, in their order.
var (
	Overview = Tab{"Overview", "/"}
	Players  = Tab{"Players", "/players"}
	Preview  = Tab{"Preview", "/preview"}
	Zones    = Tab{"Zones", "/zones"}
	Saves    = Tab{"Saves", "/saves"}
)

// A Page is a template, and the function that finds what it shows.
type Page struct {
	Bundle   *Bundle
	Template string
	// Tab is the one that is marked while the page is open.
	Tab Tab
	// Title is for the browser's tab, unless the query has a name. The default is the Tab's label.
	Title string
	// Static keeps the page from being fetched each second. It is still fetched after a form is posted.
	Static bool
	// View is called from many goroutines. Its error is shown in place of the page.
	View func(*Request) (any, error)
}

// A frame is what surrounds every page.
type frame struct {
	World            events.World
	Status           admin.Status
	Title            string
	Tab              Tab
	Static, ReadOnly bool
	Styles, Scripts  []string
	Body             template.HTML
}

func (frame) Tabs() []Tab { return []Tab{Overview, Players, Preview, Zones, Saves} }

// Now is what the script counts down from, since the browser's clock may be wrong.
func (frame) Now() int64 { return time.Now().UnixMilli() }

type failure struct {
	Title, Cause string
	// Temporary says that the same request may yet succeed.
	Temporary bool
}

// frameOnly is the header by which a static page asks for the world's status alone.
const frameOnly = "Inspector-Frame-Only"

// Page mounts a page at a path of [http.ServeMux]. Names belong in the query, since they may hold
// slashes and dots that a path would lose.
func (s *Site) Page(path string, p Page) {
	s.serveAssets(p.Bundle)
	s.Handle("GET "+path, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, p) })
}

// Download mounts a file at a path. send may return an error only before it has written. A browser is
// then shown a page with the cause, and a program is answered as [Fail] does.
func (s *Site) Download(path string, send func(http.ResponseWriter, *Request) error) {
	s.Handle("GET "+path, func(w http.ResponseWriter, r *http.Request) {
		var err error
		if r.Header.Get(frameOnly) == "" { // or else it is that page, asking for the world's status
			if err = send(w, &Request{r}); err == nil {
				return
			}
			if !strings.Contains(r.Header.Get("Accept"), "text/html") {
				Fail(w, err)
				return
			}
		}
		s.serve(w, r, Page{Bundle: base, Title: "No download", Static: true, View: func(*Request) (any, error) {
			return nil, clientError{err, statusOf(err)} // The mark keeps the page from trying again by itself.
		}})
	})
}

func (s *Site) serve(w http.ResponseWriter, r *http.Request, p Page) {
	ctx, cancel := context.WithTimeout(r.Context(), requestWait)
	defer cancel()
	status, text, err := s.render(p, &Request{r.WithContext(ctx)})
	if err != nil {
		answer(w, http.StatusInternalServerError, "text/plain", "render page: "+err.Error())
		return
	}
	answer(w, status, "text/html", text)
}

func (s *Site) render(p Page, r *Request) (status int, text string, err error) {
	c := p.Bundle.compile()
	f := frame{
		World: s.world.Name(), Status: s.world.Status(r.Context()), Title: cmp.Or(r.Query("name"), p.Title, p.Tab.Label),
		Tab: p.Tab, Static: p.Static, ReadOnly: s.ReadOnly, Styles: c.styles, Scripts: c.scripts,
	}
	status = http.StatusOK
	var body, whole strings.Builder
	if r.Header.Get(frameOnly) == "" {
		name := p.Template
		data, err := p.View(r)
		if err != nil {
			status, name = statusOf(err), "error.html"
			_, marked := errors.AsType[clientError](err)
			temporary := status == http.StatusServiceUnavailable && !marked
			data, f.Static = failure{http.StatusText(status), err.Error(), temporary}, f.Static && !temporary
		}
		if err := c.templates.ExecuteTemplate(&body, name, data); err != nil {
			return 0, "", err
		}
	}
	f.Body = template.HTML(body.String()) // The template has escaped it.
	err = c.templates.ExecuteTemplate(&whole, "frame.html", f)
	return status, whole.String(), err
}
