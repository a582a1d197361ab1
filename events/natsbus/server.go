package natsbus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
)

// ServerConfig describes the embedded server.
type ServerConfig struct {
	World events.World
	// Dir holds the streams. The server does not lock it; the caller must.
	Dir string
	// Listen is host:port. Port 0 picks a free one.
	Listen string
	// SyncAlways syncs each message to disk, instead of once a second.
	SyncAlways bool
	// GamePassword and AdminPassword are those of the users "game" and "admin".
	// Give both, or on loopback neither. Each may be a bcrypt hash.
	GamePassword, AdminPassword string
	// TLSCert and TLSKey name PEM files. With them, clients must use TLS.
	TLSCert, TLSKey string
	// Logger may be nil.
	Logger *slog.Logger
}

// A Server is a NATS server with JetStream inside this process.
type Server struct {
	nats  *server.Server
	world events.World
	own   ClientConfig
	// broken has the first failure after which the server stores nothing more.
	broken chan error
}

// StartServer returns once the server accepts clients. It handles no signals.
func StartServer(cfg ServerConfig) (*Server, error) {
	s, err := startServer(cfg)
	if err == nil {
		s, err = s.withinDisk(cfg)
	}
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	return s, nil
}

func startServer(cfg ServerConfig) (*Server, error) {
	opts, err := cfg.options()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(cfg.Dir, 0o750); err != nil {
		return nil, fmt.Errorf("make stream folder %q: %w", cfg.Dir, err)
	}
	return cfg.start(opts)
}

func (cfg ServerConfig) start(opts *server.Options) (*Server, error) {
	s := &Server{world: cfg.World, own: ClientConfig{Logger: cfg.Logger}}
	if err := s.addOwnLogin(opts); err != nil {
		return nil, err
	}
	ns, err := server.NewServer(opts)
	if err != nil {
		return nil, err
	}
	log := serverLog{to: orDiscard(cfg.Logger), fatal: make(chan error, 1), broken: make(chan error, 1)}
	ns.SetLogger(log, false, false)
	s.nats, s.broken = ns, log.broken

	// Start returns when it has recovered the streams and bound the port, or
	// has told its logger why it could not.
	ns.Start()
	select {
	case err = <-log.fatal:
	default:
		if ns.ReadyForConnections(5 * time.Second) {
			return s, nil
		}
		err = errors.New("server is not accepting clients")
	}
	s.Close()
	return nil, err
}

// URL is where clients connect. It holds no password.
func (s *Server) URL() string { return s.nats.ClientURL() }

// Connect returns a connection with full rights that bypasses the network.
func (s *Server) Connect() (*nats.Conn, error) {
	cfg := s.own
	cfg.URL = "nats://embedded"
	return connect(cfg, nats.InProcessServer(s.nats))
}

// Watch returns nil when ctx ends, or before that the cause if the server could not write to its
// disk. After one such failure a stream takes no more messages until the server is restarted.
func (s *Server) Watch(ctx context.Context) error {
	select {
	case err := <-s.broken:
		return fmt.Errorf("the embedded NATS server cannot write its streams, so free or mend the disk and start again: %w", err)
	case <-ctx.Done():
		return nil
	}
}

// Close stops the server and waits until its files are written.
func (s *Server) Close() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
}

func (cfg ServerConfig) options() (*server.Options, error) {
	if err := cfg.World.Validate(); err != nil {
		return nil, err
	}
	host, portText, err := net.SplitHostPort(cfg.Listen)
	if err != nil {
		return nil, fmt.Errorf("listen on %q: want host:port", cfg.Listen)
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("listen on %q: want a port from 0 to 65535", cfg.Listen)
	}
	opts := &server.Options{
		Host:         host,
		Port:         cmp.Or(int(port), server.RANDOM_PORT),
		NoSigs:       true,
		JetStream:    true,
		StoreDir:     cfg.Dir,
		SyncInterval: time.Second,
		SyncAlways:   cfg.SyncAlways,
		// The cache holds 1,024 subjects, and each owner and each reply has its own.
		NoSublistCache: true,
	}

	both := cfg.GamePassword != "" && cfg.AdminPassword != ""
	switch {
	case !both && host != "localhost" && !net.ParseIP(host).IsLoopback():
		return nil, fmt.Errorf("listen on %q: beyond loopback it needs both a game and an admin password", cfg.Listen)
	case !both && cfg.GamePassword != cfg.AdminPassword:
		return nil, errors.New("give both a game and an admin password, or neither")
	case both && cfg.GamePassword == cfg.AdminPassword:
		return nil, errors.New("the game and admin passwords must differ")
	case both:
		if err := cfg.addLogins(opts); err != nil {
			return nil, fmt.Errorf("set up logins: %w", err)
		}
	}

	if cfg.TLSCert != "" || cfg.TLSKey != "" {
		opts.TLSConfig, err = server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cfg.TLSCert, KeyFile: cfg.TLSKey})
		if err != nil {
			return nil, fmt.Errorf("load TLS certificate: %w", err)
		}
	}
	return opts, nil
}

// Limits bound the event stream and the command stream.
type Limits struct {
	// DedupeWindow is how long events with one Nats-Msg-Id count once. Zero
	// leaves it to the server.
	DedupeWindow time.Duration
	// Keep is how long consumed events stay, if longer than DedupeWindow.
	Keep time.Duration
	// KeepCommands is how long commands stay. Zero is for ever.
	KeepCommands time.Duration
	// MaxEventBytes and MaxCommandBytes bound the streams; a full one refuses
	// new messages. Zero leaves only the server's limit.
	MaxEventBytes, MaxCommandBytes int64
	// MaxLogBytes bounds a cluster's log, and MaxObjectBytes its snapshots and saves, for an
	// account that requires every stream to have a size. Zero leaves a stream as it is.
	MaxLogBytes, MaxObjectBytes int64
	// FitDisk lowers a MaxEventBytes that the embedded server's disk is too small for, which is
	// otherwise refused. It has no effect on any other server.
	FitDisk bool
}

const (
	gameUser  = "game"
	adminUser = "admin"
)

// addLogins gives the game an account of its own, which imports what it may use.
//
// Permissions alone would not confine it. They do not cover the reply subject of
// a request, and the server and the orchestrator answer there with their own
// rights. Across accounts, an answer lands in the account that asked.
func (cfg ServerConfig) addLogins(opts *server.Options) error {
	// The streams stay in the global account, as with no logins. Beside a second
	// account it needs JetStream turned on, which only the parser can do before
	// the server starts, and the parser refuses that account's name.
	var parsed server.Options
	if err := parsed.ProcessConfigString("accounts { home { jetstream: enabled } }"); err != nil {
		return err
	}
	home, game := parsed.Accounts[0], server.NewAccount(gameUser)
	home.Name = server.DEFAULT_GLOBAL_ACCOUNT

	world, commands := string(cfg.World), cfg.World.CommandStream()
	services := map[string]server.ServiceRespType{
		world + ".event.>":     server.Singleton,
		world + ".broadcast.>": server.Singleton,
		world + ".sense.>":     server.Singleton,
		world + ".query.>":     server.Singleton,

		"$JS.API.STREAM.INFO." + commands:                    server.Singleton,
		"$JS.API.CONSUMER.CREATE." + commands:                server.Singleton,
		"$JS.API.CONSUMER.CREATE." + commands + ".>":         server.Singleton,
		"$JS.API.CONSUMER.DURABLE.CREATE." + commands + ".*": server.Singleton,
		"$JS.API.CONSUMER.INFO." + commands + ".*":           server.Singleton,
		"$JS.API.CONSUMER.NAMES." + commands:                 server.Singleton,
		"$JS.API.CONSUMER.LIST." + commands:                  server.Singleton,
		"$JS.API.CONSUMER.DELETE." + commands + ".*":         server.Singleton,
		"$JS.API.CONSUMER.MSG.NEXT." + commands + ".*":       server.Streamed,

		// Acks have a short form, and a long one that starts with a domain and an account.
		"$JS.ACK." + commands + ".>":     server.Singleton,
		"$JS.ACK.*.*." + commands + ".>": server.Singleton,
	}
	streams := []string{world + ".command.>", world + ".intent.>"}
	allowed := slices.Collect(maps.Keys(services))
	// Unless an account imports this, the server races each of its JetStream
	// requests with the answer that JetStream is off.
	services[server.JSApiAccountInfo] = server.Singleton

	for subject, answers := range services {
		if err := errors.Join(home.AddServiceExportWithResponse(subject, answers, nil), game.AddServiceImport(home, subject, subject)); err != nil {
			return fmt.Errorf("share %s: %w", subject, err)
		}
	}
	for _, subject := range streams {
		if err := errors.Join(home.AddStreamExport(subject, nil), game.AddStreamImport(home, subject, "")); err != nil {
			return fmt.Errorf("share %s: %w", subject, err)
		}
	}
	opts.Accounts = []*server.Account{home, game}
	opts.Users = []*server.User{
		{Username: adminUser, Password: cfg.AdminPassword, Account: home},
		// With permissions too, a stray subject gets an error instead of silence.
		{Username: gameUser, Password: cfg.GamePassword, Account: game, Permissions: &server.Permissions{
			Publish:   &server.SubjectPermission{Allow: allowed},
			Subscribe: &server.SubjectPermission{Allow: append(streams, "_INBOX.>")},
		}},
	}
	return nil
}
