// Package api serves the game's routes under /v1/. It is a client of the streams like any other game
// server, and holds nothing that a restart could lose, so any process of a cluster can answer any request.
package api

import (
	"cmp"
	"context"
	_ "embed"
	"log/slog"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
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
	cfg    Config
	client *client.Client
	poller *client.Poller
	zones  *zones
	// polls counts the requests for commands, and bodies the bytes of all other requests.
	polls, bodies *semaphore.Weighted
}

// A route writes its answer, or returns an error before it has written anything.
type route func(http.ResponseWriter, *http.Request) error

// New returns the routes, which work until ctx ends. Conn stays the caller's to close.
func New(ctx context.Context, conn *nats.Conn, cfg Config) (http.Handler, error) {
	cfg.Patience, cfg.MaxPolls = cmp.Or(cfg.Patience, 5*time.Second), cmp.Or(cfg.MaxPolls, 20_000)
	// A failure that lasts is told to the game. Logged, it would come once for each request that is held.
	c, err := client.New(conn, client.Config{World: cfg.World, Domain: cfg.Domain, Patience: cfg.Patience, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, err
	}
	s := &server{
		cfg: cfg, client: c, poller: c.NewPoller(ctx), zones: newZones(conn, cfg.World),
		polls: semaphore.NewWeighted(cfg.MaxPolls), bodies: semaphore.NewWeighted(maxHeldBytes),
	}
	routes := http.NewServeMux()
	routes.Handle("/v1/events", s.handle(http.MethodPost, s.postEvents))
	routes.Handle("/v1/commands", s.handle(http.MethodGet, s.getCommands))
	routes.Handle("/v1/owners/{owner}/{query}", s.handle(http.MethodGet, s.getQuery))
	routes.Handle("/v1/zones/{id}/sense", s.handle(http.MethodPost, s.postSense))
	routes.Handle("/v1/openapi.json", s.handle(http.MethodGet, func(w http.ResponseWriter, _ *http.Request) error {
		return answer(w, http.StatusOK, description)
	}))
	routes.Handle("/", s.handle("", func(http.ResponseWriter, *http.Request) error {
		return refuse(http.StatusNotFound, "not_found", "there is no such route; /v1/openapi.json lists them")
	}))
	return routes, nil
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
