package inspector

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
)

// requestWait bounds a request's wait for the world, and then for the browser.
const requestWait = 5 * time.Second

//go:embed assets pages
var files embed.FS

var pages = template.Must(template.New("").Funcs(formats).ParseFS(files, "pages/*.html"))

type inspector struct {
	world World
}

// New returns the inspector's pages, to be mounted at "/".
func New(world World, cfg Config) http.Handler {
	in := &inspector{world}
	routes := http.NewServeMux()
	routes.Handle("GET /assets/{file}", http.FileServerFS(files))
	// Names travel in the query, since they may hold slashes and dots that a path would lose.
	routes.Handle("GET /{$}", in.page("overview", in.overview))
	routes.Handle("GET /tree", in.page("tree", in.tree))
	routes.HandleFunc("GET /owner", func(w http.ResponseWriter, r *http.Request) {
		before := strings.TrimSpace(r.URL.Query().Get("before"))
		in.page("owner", func(ctx context.Context, name string) (any, error) { return in.owner(ctx, name, before) })(w, r)
	})
	routes.Handle("GET /zones", in.page("zones", in.zones))
	routes.Handle("GET /zone", in.page("zone", in.zone))
	routes.Handle("GET /saves", in.page("saves", in.saves))
	routes.Handle("GET /", in.page("error", missing))
	routes.Handle("POST /send", change(in.send))
	routes.Handle("POST /repair", change(in.repair))
	return Guard(routes, cfg)
}

// A clientError is the fault of the request. Any other error is the world's.
type clientError struct {
	error
	status int
}

func badRequest(err error) error { return clientError{err, http.StatusBadRequest} }

func statusOf(err error) int {
	if r, ok := errors.AsType[clientError](err); ok {
		return r.status
	}
	return http.StatusServiceUnavailable
}

func missing(_ context.Context, _ string) (any, error) {
	return nil, clientError{errors.New("there is no page at this address"), http.StatusNotFound}
}

// A frame is what surrounds every page.
type frame struct {
	World      events.World
	Status     admin.Status
	Page, Name string
	Body       template.HTML
}

type failure struct {
	Title, Cause string
	// Temporary says that the same request may yet succeed.
	Temporary bool
}

// page serves a template with what view finds under the name in the query.
func (in *inspector) page(page string, view func(ctx context.Context, name string) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), requestWait)
		defer cancel()
		f := frame{World: in.world.Name(), Status: in.world.Status(ctx), Page: page, Name: r.URL.Query().Get("name")}
		status := http.StatusOK
		data, err := view(ctx, f.Name)
		if err != nil {
			status, f.Page = statusOf(err), "error"
			data = failure{http.StatusText(status), err.Error(), status == http.StatusServiceUnavailable}
		}
		text, err := f.render(data)
		if err != nil {
			answer(w, http.StatusInternalServerError, "text/plain", err.Error())
			return
		}
		answer(w, status, "text/html", text)
	}
}

func (f frame) render(data any) (string, error) {
	var body, whole bytes.Buffer
	if err := pages.ExecuteTemplate(&body, f.Page+".html", data); err != nil {
		return "", fmt.Errorf("render page: %w", err)
	}
	f.Body = template.HTML(body.String()) // The template has escaped it.
	if err := pages.ExecuteTemplate(&whole, "frame.html", f); err != nil {
		return "", fmt.Errorf("render frame: %w", err)
	}
	return whole.String(), nil
}

func answer(w http.ResponseWriter, status int, mediaType, text string) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(requestWait)) // Not every writer has a deadline.
	w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, visible(text)) // It fails only if the browser has gone.
}
