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

// openAPI returns the game's routes, which work until ctx ends. They have a connection of their own,
// so that games which fall behind in reading cannot have the server drop the one that play needs.
func (h *Host) openAPI(ctx context.Context) (routes http.Handler, release func(), err error) {
	var conn *nats.Conn
	if h.server != nil {
		conn, err = h.server.Connect()
	} else {
		conn, err = natsbus.Connect(h.cfg.NATS)
	}
	if err != nil {
		return nil, nil, err
	}
	routes, err = api.New(ctx, conn, api.Config{
		World: h.cfg.World, Domain: h.cfg.NATS.Domain, Token: h.cfg.GameToken, Open: h.cfg.anyoneMayPlay(onLoopback(h.api)),
	})
	if err != nil {
		conn.Close()
		return nil, nil, err
	}
	return routes, conn.Close, nil
}
