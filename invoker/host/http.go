package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

func (h *Host) serveHTTP(ctx context.Context) error {
	if h.listener == nil {
		return nil
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "ok\n") // the prober has gone
	})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if h.bus.Load() == nil {
			http.Error(w, "not reading events", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ready\n") // as above
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 5 * time.Second, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // Serve reports for it
	if err := server.Serve(h.listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve HTTP: %w", err)
	}
	return nil
}
