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
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/access"
	"github.com/throughline-engine/throughline/invoker/host/internal/census"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
)

// A World is what the inspector shows. Its methods are called from many goroutines,
// about once a second for each open page, and with valid owners only.
type World interface {
	// Name is the head of the world's subjects.
	Name() events.World
	Status(ctx context.Context) admin.Status
	// Outlines and GameVariables are the Invoker's, and change with a reload.
	Outlines() []invoker.Outline
	GameVariables() []nodes.VarSpec
	// LatestCensus returns the last count at once, and may start the next.
	LatestCensus() census.Recent
	View(ctx context.Context, owner events.Owner) (exec.View, error)
	// Query answers as [invoker.Invoker.Query] does, with its errors.
	Query(ctx context.Context, owner events.Owner, what string) ([]byte, error)
	// Why and Commands return an owner's latest events and commands, oldest first.
	// A limit of zero is the default. before is empty, or a sequence or a time as the user typed it.
	Why(ctx context.Context, owner events.Owner, limit int, before string) ([]admin.Explanation, error)
	Commands(ctx context.Context, owner events.Owner) ([]events.Command, error)
	// Zones returns those in memory, sorted.
	Zones(ctx context.Context) ([]events.Owner, error)
	Saves(ctx context.Context) ([]persist.Save, error)
	// Send and Repair return the sequence under which the stream has stored the change.
	Send(ctx context.Context, e events.Event) (uint64, error)
	Repair(ctx context.Context, owner events.Owner, r invoker.Repair) (uint64, error)
}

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
	if failure, ok := errors.AsType[*invoker.QueryError](err); ok && failure.Code == "refused" {
		return http.StatusConflict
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

// Config says who may use the inspector. Whoever may can change any owner.
type Config struct {
	// Token, if set, must come with every request: as a bearer token, or as the
	// password of basic authentication.
	Token string
	// Loopback says that the server listens only there. A request for any other host
	// then comes from a site that has pointed its name at this machine, and is refused.
	Loopback bool
}

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Guard passes on the requests that cfg allows, except changes from another origin.
// The handler of [New] is guarded already.
func Guard(next http.Handler, cfg Config) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case cfg.Loopback && !access.IsLoopback(r.Host):
			http.Error(w, "unknown host: want localhost or a loopback address", http.StatusForbidden)
		case cfg.Token != "" && !access.HasToken(r, cfg.Token):
			w.Header().Set("WWW-Authenticate", `Basic realm="Throughline", charset="UTF-8"`)
			http.Error(w, "give the token as a bearer token, or as the password", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// maxShown bounds the characters shown of one value, which may have 256 KiB.
const maxShown = 600

var formats = template.FuncMap{
	"ago":      humanize.Time,
	"bytes":    func(n int64) string { return humanize.IBytes(uint64(n)) },
	"count":    func(n int) string { return humanize.Comma(int64(n)) },
	"sequence": func(n uint64) string { return humanize.Comma(int64(n)) },
	"clock":    func(t time.Time) string { return t.UTC().Format(time.TimeOnly) },
	"date":     func(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" },
	"span":     func(d time.Duration) time.Duration { return d.Round(time.Second) },
	"seconds":  func(s float64) time.Duration { return time.Duration(s) * time.Second },
	"clip":     clip,
}

func clip(v any) string {
	text := fmt.Sprint(v)
	switch v.(type) {
	case events.Body, events.Value:
		text = rpc.AsTyped(text)
	}
	if short := fmt.Sprintf("%.*s", maxShown, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

// visible spells out the characters that would steer a terminal or turn text around.
// It writes them as JSON does, so the data in a form keeps its meaning.
func visible(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	for _, r := range text {
		if r != '\n' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// An excerpt is the head of a list that may be too long for a page.
type excerpt[T any] struct {
	Items []T
	More  int
}

func head[T any](all []T, limit int) excerpt[T] {
	n := min(len(all), limit)
	return excerpt[T]{all[:n], len(all) - n}
}
