package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/inspector"
	"github.com/throughline-engine/throughline/invoker/host/internal/metrics"
)

// clientWait is how long a client may take to send a request, and then to take the answer.
// A profile adds its own length.
const clientWait = 30 * time.Second

// Config says where to listen and whom to let in. host.Config describes the tokens.
type Config struct {
	Addr, Token, MetricsToken string
	Pprof                     bool
	// NATSHasLogin makes the inspector read-only unless it has a token, so that it is no way round that login.
	NATSHasLogin bool
	Logger       *slog.Logger
}

// A Server has bound its address.
type Server struct {
	*net.TCPListener
	cfg      Config
	loopback bool
}

// Listen binds the very address that it has checked, whatever its name resolves to later.
func Listen(cfg Config) (*Server, error) {
	addr, err := net.ResolveTCPAddr("tcp", cfg.Addr)
	switch {
	case err != nil:
		return nil, fmt.Errorf("serve HTTP: %w", err)
	case !addr.IP.IsLoopback() && cfg.Token == "":
		return nil, fmt.Errorf("serve HTTP on %q: beyond loopback it needs a token (--http-token)", cfg.Addr)
	case cfg.MetricsToken != "" && cfg.MetricsToken == cfg.Token:
		return nil, errors.New("serve HTTP: the metrics token must differ from the token that can repair")
	}
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("serve HTTP: %w", err)
	}
	return &Server{listener, cfg, addr.IP.IsLoopback()}, nil
}

// Serve answers requests until ctx ends.
func (s *Server) Serve(ctx context.Context, world World, meters *metrics.Meters) error {
	server := &http.Server{
		Handler:           s.routes(world, meters),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          slog.NewLogLogger(s.cfg.Logger.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: clientWait, WriteTimeout: clientWait, IdleTimeout: time.Minute,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // Serve returns any error that matters.
	if err := server.Serve(s.TCPListener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve HTTP: %w", err)
	}
	return nil
}

func (s *Server) routes(world World, meters *metrics.Meters) http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "ok\n") // It fails only if the client has gone.
	})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !world.handlers.Status.Ready() {
			http.Error(w, "not reading events", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ready\n")
	})

	access := inspector.Config{Token: s.cfg.Token, Loopback: s.loopback}
	scrapers := inspector.Config{Token: cmp.Or(s.cfg.MetricsToken, access.Token), Loopback: access.Loopback}
	routes.Handle("GET /metrics", inspector.Guard(meters.Handler(world.handlers.Status.Local, world.Counts), scrapers))
	if s.cfg.Pprof {
		// There is no cmdline, which may hold passwords.
		for name, serve := range map[string]http.HandlerFunc{"": pprof.Index, "profile": pprof.Profile, "symbol": pprof.Symbol, "trace": pprof.Trace} {
			routes.Handle("/debug/pprof/"+name, inspector.Guard(serve, access))
		}
	}
	pages := inspector.New(world, access)
	if s.cfg.Token == "" && s.cfg.NATSHasLogin {
		routes.Handle("/", readOnly(pages))
	} else {
		routes.Handle("/", pages)
	}
	return routes
}

func readOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			http.Error(w, "read-only: NATS needs a login, so changes need serve --http-token", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
