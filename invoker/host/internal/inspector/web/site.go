// Package web is what every page of the inspector shares: the frame, templates and formats,
// posted forms and their confirmations, errors, paging, and the base stylesheet and scripts.
package web

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
)

// A World is what the frame around every page shows.
type World interface {
	// Name is the head of the world's subjects.
	Name() events.World
	Status(ctx context.Context) admin.Status
}

// requestWait bounds a request's wait for the world, and then for the browser.
const requestWait = 5 * time.Second

// A Site is the pages and forms that sections have mounted. It does not check who is asking.
type Site struct {
	// Lifetime ends with the server. It is for work that outlasts its request.
	Lifetime context.Context
	// ReadOnly refuses every form that changes the world.
	ReadOnly bool

	world  World
	routes *http.ServeMux
	served map[*Bundle]bool
	// harmless has the paths to which a read-only site takes a post.
	harmless map[string]bool
}

// NewSite returns a site with no sections.
func NewSite(lifetime context.Context, world World) *Site {
	s := &Site{Lifetime: lifetime, world: world, routes: http.NewServeMux(), served: map[*Bundle]bool{}, harmless: map[string]bool{}}
	s.Page("/", Page{Bundle: base, Title: "Not found", Static: true, View: func(*Request) (any, error) {
		return nil, NotFound(errors.New("there is no page at this address"))
	}})
	return s
}

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.ReadOnly && r.Method != http.MethodGet && r.Method != http.MethodHead && !s.harmless[r.URL.Path] {
		Fail(w, ErrReadOnly)
		return
	}
	s.routes.ServeHTTP(w, r)
}

// Handle mounts what is neither a page, a form nor a download. The pattern is that of
// [http.ServeMux], with a method.
func (s *Site) Handle(pattern string, handler http.HandlerFunc) { s.routes.Handle(pattern, handler) }

func answer(w http.ResponseWriter, status int, mediaType, text string) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(requestWait)) // Not every writer has a deadline.
	w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, visible(text)) // It fails only if the browser has gone.
}
