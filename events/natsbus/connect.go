package natsbus

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events/internal/jsapi"
)

// ClientConfig says how to reach a server, in the terms of the NATS tools.
type ClientConfig struct {
	// URL is one address, or several joined by commas.
	URL                   string
	User, Password, Token string
	// Creds and NKey name a credentials file and a seed file.
	Creds, NKey string
	// TLSCert, TLSKey and TLSCA name PEM files.
	TLSCert, TLSKey, TLSCA string
	// TLSFirst shakes hands before the server's greeting.
	TLSFirst bool
	// Domain is the JetStream domain that holds the streams. It is needed only if the server at
	// URL is a leaf node outside that domain. Pass it to [JetStream].
	Domain string
	// PingInterval is a third of the silence after which a server is given up. The default is 10 s.
	PingInterval time.Duration
	// Logger may be nil.
	Logger *slog.Logger
}

// Connect fails at once if the server cannot be reached, but a connection once
// made reconnects for ever. While it is down, publishing fails: nothing is kept
// to be sent later.
func Connect(cfg ClientConfig) (*nats.Conn, error) { return connect(cfg) }

// JetStream returns the JetStream of a domain, or with none that of the server which conn has reached.
func JetStream(conn *nats.Conn, domain string, opts ...jetstream.JetStreamOpt) (jetstream.JetStream, error) {
	return jsapi.Open(conn, domain, opts...)
}

func connect(cfg ClientConfig, extra ...nats.Option) (*nats.Conn, error) {
	address := cmp.Or(cfg.URL, nats.DefaultURL)
	hosts, err := hostsOf(address)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	opts, err := cfg.options()
	if err != nil {
		return nil, fmt.Errorf("connect to NATS at %s: %w", hosts, err)
	}
	conn, err := nats.Connect(address, append(opts, extra...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS at %s: %w", hosts, err)
	}
	return conn, nil
}

// hostsOf returns the part of an address that is safe to show. Its error quotes
// nothing, since a URL that does not parse may hold a password anywhere.
func hostsOf(address string) (string, error) {
	var shown []string
	for text := range strings.SplitSeq(address, ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		if !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if err != nil || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return "", errors.New("malformed URL: want nats://host:port, with any password percent-encoded")
		}
		shown = append(shown, u.Host)
	}
	return strings.Join(shown, ","), nil
}

func (cfg ClientConfig) options() ([]nats.Option, error) {
	log := orDiscard(cfg.Logger)
	opts := []nats.Option{
		nats.Name("throughline"),
		nats.UserInfo(cfg.User, cfg.Password),
		nats.Token(cfg.Token),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(250 * time.Millisecond),
		nats.ReconnectBufSize(-1),
		nats.PingInterval(cmp.Or(cfg.PingInterval, 10*time.Second)),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("lost NATS; reconnecting", "error", err)
			}
		}),
		nats.ReconnectHandler(func(c *nats.Conn) { log.Info("reconnected to NATS", "address", c.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS error", "error", err) }),
	}
	if cfg.Creds != "" {
		opts = append(opts, nats.UserCredentials(cfg.Creds))
	}
	if cfg.NKey != "" {
		opt, err := nats.NkeyOptionFromSeed(cfg.NKey)
		if err != nil {
			return nil, err
		}
		opts = append(opts, opt)
	}
	if cfg.TLSCert != "" || cfg.TLSKey != "" {
		opts = append(opts, nats.ClientCert(cfg.TLSCert, cfg.TLSKey))
	}
	if cfg.TLSCA != "" {
		opts = append(opts, nats.RootCAs(cfg.TLSCA))
	}
	if cfg.TLSFirst {
		opts = append(opts, nats.TLSHandshakeFirst())
	}
	return opts, nil
}
