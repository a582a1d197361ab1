package host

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

	"golang.org/x/sync/errgroup"

	"github.com/throughline-engine/throughline/invoker/host/internal/inspector"
	"github.com/throughline-engine/throughline/invoker/host/internal/metrics"
)

// clientWait is how long a client may take to send a request, and then to take the answer.
// A profile adds its own length, and so does a wait for commands.
const clientWait = 30 * time.Second

// listenHTTP binds the very address that it has checked, whatever its name resolves to later.
func (h *Host) listenHTTP() error {
	addr, err := net.ResolveTCPAddr("tcp", h.cfg.HTTP)
	switch {
	case err != nil:
		return fmt.Errorf("serve HTTP: %w", err)
	case !addr.IP.IsLoopback() && h.cfg.HTTPToken == "":
		return fmt.Errorf("serve HTTP on %q: beyond loopback it needs a token (--http-token)", h.cfg.HTTP)
	case h.cfg.MetricsToken != "" && h.cfg.MetricsToken == h.cfg.HTTPToken:
		return errors.New("serve HTTP: the metrics token must differ from the token that can repair")
	}
	h.http, err = h.listen(addr)
	return err
}

func (h *Host) listen(addr *net.TCPAddr) (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("serve HTTP: %w", err)
	}
	h.closers = append(h.closers, func() error { _ = listener.Close(); return nil }) // serve may have closed it.
	return listener, nil
}

func onLoopback(listener net.Listener) bool { return listener.Addr().(*net.TCPAddr).IP.IsLoopback() }

// serveHTTP answers requests on both listeners until ctx ends.
func (h *Host) serveHTTP(ctx context.Context) error {
	servers, ctx := errgroup.WithContext(ctx)
	game := h.gameRoutes(ctx)
	if h.api != h.http {
		servers.Go(func() error { return h.serve(ctx, h.api, game) })
	}
	if h.http != nil {
		routes := h.routes(ctx)
		if h.api == h.http {
			routes.Handle("/v1/", game)
		}
		servers.Go(func() error { return h.serve(ctx, h.http, routes) })
	}
	return servers.Wait()
}

func (h *Host) serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          slog.NewLogLogger(h.cfg.Logger.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: clientWait, WriteTimeout: clientWait, IdleTimeout: time.Minute,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // Serve returns any error that matters.
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve HTTP: %w", err)
	}
	return nil
}

func (h *Host) routes(ctx context.Context) *http.ServeMux {
	world := h.webWorld(ctx)
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "ok\n") // It fails only if the client has gone.
	})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := h.commands.Status.CheckReady(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ready\n")
	})

	access := inspector.Config{Token: h.cfg.HTTPToken, Loopback: onLoopback(h.http)}
	scrapers := inspector.Config{Token: cmp.Or(h.cfg.MetricsToken, access.Token), Loopback: access.Loopback}
	h.meters.Registry.MustRegister(metrics.Funnels(h.commands.Funnels.ForMetrics))
	routes.Handle("GET /metrics", inspector.Guard(h.meters.Handler(h.commands.Status.Local, world.counts), scrapers))
	if h.cfg.Pprof {
		// There is no cmdline, which may hold passwords.
		for name, serve := range map[string]http.HandlerFunc{"": pprof.Index, "profile": pprof.Profile, "symbol": pprof.Symbol, "trace": pprof.Trace} {
			routes.Handle("/debug/pprof/"+name, inspector.Guard(serve, access))
		}
	}
	routes.Handle("/", inspector.Guard(h.pages(ctx, world), access))
	return routes
}
