// Package api serves the game's routes under /v1/. It is a client of the streams like any other game
// server, and holds nothing that a restart could lose, so any process of a cluster can answer any request.
package api

import (
	"cmp"
	"context"
	_ "embed"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/access"
)

// Config describes the API.
type Config struct {
	World events.World
	// Domain is the JetStream domain of the world's streams.
	Domain string
	// Token, if set, must come with every request.
	Token string
	// Open says that with no Token anyone on this machine may play. Otherwise nobody may.
	Open bool
	// Patience is how long a request tries NATS before it is answered 503, five seconds by default.
	Patience time.Duration
	// MaxPolls is how many requests for commands may be held at once, 20,000 by default.
	MaxPolls int64
}

//go:embed openapi.json
var description []byte

type server struct {
	cfg Config
	// backend connects to NATS if no request has yet.
	backend func() (*backend, error)
}

// A route writes its answer, or returns an error before it has written anything.
type route func(http.ResponseWriter, *http.Request) error

// New returns the routes, which work until ctx ends. They call connect for the first request that is let in,
// so a world that has no use for them takes no connection from a NATS that limits those. They close it with ctx.
func New(ctx context.Context, connect func() (*nats.Conn, error), cfg Config) http.Handler {
	cfg.Patience, cfg.MaxPolls = cmp.Or(cfg.Patience, 5*time.Second), cmp.Or(cfg.MaxPolls, 20_000)
	s := &server{cfg, onceItWorks(func() (*backend, error) { return openBackend(ctx, connect, cfg) })}
	routes := http.NewServeMux()
	routes.Handle("/v1/events", s.handle(http.MethodPost, s.connected((*backend).postEvents)))
	routes.Handle("/v1/commands", s.handle(http.MethodGet, s.connected((*backend).getCommands)))
	routes.Handle("/v1/owners/{owner}/{query}", s.handle(http.MethodGet, s.connected((*backend).getQuery)))
	routes.Handle("/v1/zones/{id}/sense", s.handle(http.MethodPost, s.connected((*backend).postSense)))
	routes.Handle("/v1/openapi.json", s.handle(http.MethodGet, func(w http.ResponseWriter, _ *http.Request) error {
		return answer(w, http.StatusOK, description)
	}))
	routes.Handle("/", s.handle("", func(http.ResponseWriter, *http.Request) error {
		return refuse(http.StatusNotFound, "not_found", "there is no such route; /v1/openapi.json lists them")
	}))
	return routes
}

// connected makes a route of one that needs NATS.
func (s *server) connected(serve func(*backend, http.ResponseWriter, *http.Request) error) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		b, err := s.backend()
		if err != nil {
			return err
		}
		return serve(b, w, r)
	}
}

// handle guards a route. An empty method allows any.
func (s *server) handle(method string, serve route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := s.admit(r)
		switch {
		case err != nil:
		case method != "" && r.Method != method:
			w.Header().Set("Allow", method)
			err = refuse(http.StatusMethodNotAllowed, "method_not_allowed", "this route takes %s", method)
		default:
			err = serve(w, r)
		}
		if err != nil {
			refusalOf(err).write(w)
		}
	}
}

var crossOrigin = http.NewCrossOriginProtection()

func (s *server) admit(r *http.Request) error {
	// The check lets any GET through, but one here can hold commands back, so it is shown each request as a POST.
	crossSite := crossOrigin.Check(&http.Request{Method: http.MethodPost, URL: r.URL, Host: r.Host, Header: r.Header})
	switch {
	case crossSite != nil:
		return refuse(http.StatusForbidden, "forbidden", "a browser may not send this request from another site")
	case s.cfg.Token != "":
		if !access.HasToken(r, s.cfg.Token) {
			return refuse(http.StatusUnauthorized, "unauthorized", "give the game token as a bearer token")
		}
	case !s.cfg.Open:
		return refuse(http.StatusUnauthorized, "unauthorized", "this server has other tokens or logins, so these routes need serve --game-token")
	case !access.IsLoopback(r.Host): // Some site has pointed its name at this machine.
		return refuse(http.StatusForbidden, "forbidden", "unknown host: want localhost or a loopback address")
	}
	return nil
}
