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

	"github.com/throughline-engine/throughline/invoker/host/internal/inspector"
)

// httpWait is how long a client may take to send a request, and then to take the answer.
// A profile adds its own length.
const httpWait = 30 * time.Second

// listenHTTP binds the address that it has checked, whatever a name resolves to later.
func (h *Host) listenHTTP() error {
	if h.cfg.HTTP == "" {
		return nil
	}
	addr, err := net.ResolveTCPAddr("tcp", h.cfg.HTTP)
	if err != nil {
		return fmt.Errorf("serve HTTP: %w", err)
	}
	if !addr.IP.IsLoopback() && h.cfg.HTTPToken == "" {
		return fmt.Errorf("serve HTTP on %q: beyond loopback it needs a token (--http-token)", h.cfg.HTTP)
	}
	if h.cfg.MetricsToken != "" && h.cfg.MetricsToken == h.cfg.HTTPToken {
		return errors.New("serve HTTP: the metrics token must differ from the token that can repair")
	}
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return fmt.Errorf("serve HTTP: %w", err)
	}
	h.listener = listener
	h.closers = append(h.closers, func() error { _ = listener.Close(); return nil }) // Serve may have closed it
	return nil
}

func (h *Host) serveHTTP(ctx context.Context) error {
	if h.listener == nil {
		return nil
	}
	server := &http.Server{
		Handler:           h.routes(),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          slog.NewLogLogger(h.cfg.Logger.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: httpWait, WriteTimeout: httpWait, IdleTimeout: time.Minute,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // Serve reports for it
	if err := server.Serve(h.listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve HTTP: %w", err)
	}
	return nil
}

func (h *Host) routes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "ok\n") // the prober has gone
	})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !h.reading() {
			http.Error(w, "not reading events", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ready\n") // as above
	})

	addr, _ := h.listener.Addr().(*net.TCPAddr)
	access := inspector.Config{Token: h.cfg.HTTPToken, Loopback: addr.IP.IsLoopback()}
	scrapers := inspector.Config{Token: cmp.Or(h.cfg.MetricsToken, access.Token), Loopback: access.Loopback}
	routes.Handle("GET /metrics", inspector.Guard(h.metricsHandler(), scrapers))
	if h.cfg.Pprof {
		// There is no cmdline, which may hold passwords.
		for name, serve := range map[string]http.HandlerFunc{"": pprof.Index, "profile": pprof.Profile, "symbol": pprof.Symbol, "trace": pprof.Trace} {
			routes.Handle("/debug/pprof/"+name, inspector.Guard(serve, access))
		}
	}
	pages := inspector.New(h.inspected(), access)
	if h.cfg.HTTPToken == "" && h.cfg.natsNeedsLogin() {
		routes.Handle("/", readOnly(pages))
	} else {
		routes.Handle("/", pages)
	}
	return routes
}

// readOnly keeps the inspector from being a way round the logins of NATS.
func readOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			http.Error(w, "read-only: NATS needs a login, so changes need serve --http-token", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
