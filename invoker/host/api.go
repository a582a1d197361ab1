package host

import (
	"context"
	"fmt"
	"net"
	"net/http"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/api"
)

// listenAPI binds the very address that it has checked, as listenHTTP does.
func (h *Host) listenAPI() error {
	addr, err := net.ResolveTCPAddr("tcp", h.cfg.API)
	switch {
	case err != nil:
		return fmt.Errorf("serve the game API: %w", err)
	case h.cfg.GameToken == "" && !h.cfg.anyoneMayPlay(addr.IP.IsLoopback()):
		return fmt.Errorf("serve the game API on %q: it needs a token (--game-token) beyond loopback, or beside any other token or login", h.cfg.API)
	}
	h.api, err = h.listen(addr)
	return err
}

// anyoneMayPlay reports whether a listener needs no game token, since it is no way round any other guard.
func (c Config) anyoneMayPlay(loopback bool) bool {
	return loopback && c.HTTPToken == "" && !c.natsNeedsLogin()
}

// connectAPI gives the game's routes a connection of their own, so that games which fall behind in
// reading cannot have the server drop the one that play needs.
func (h *Host) connectAPI() (*nats.Conn, error) {
	if h.server != nil {
		return h.server.Connect()
	}
	return natsbus.Connect(h.cfg.NATS)
}

// gameRoutes work until ctx ends.
func (h *Host) gameRoutes(ctx context.Context) http.Handler {
	return h.meters.CountRequests(api.New(ctx, h.connectAPI, api.Config{
		World: h.cfg.World, Domain: h.cfg.NATS.Domain, Token: h.cfg.GameToken, Open: h.cfg.anyoneMayPlay(onLoopback(h.api)),
	}))
}
