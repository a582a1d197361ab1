package natsbus

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nats-io/nats-server/v2/server"
)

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
