package cli

import (
	"log/slog"
	"os"
	"slices"

	"github.com/alecthomas/kong"
)

// emptyVariables are the names of the environment variables that were set to nothing.
type emptyVariables []string

// unsetEmptyVariables unsets those that a flag or an argument would read, since kong takes an empty
// one for a value. Compose files and templates pass on a missing variable as an empty one.
func unsetEmptyVariables(app *kong.Application) (emptied emptyVariables) {
	_ = kong.Visit(app, func(node kong.Visitable, next kong.Next) error { // It returns only the visitor's errors.
		if value, ok := node.(*kong.Value); ok {
			for _, name := range value.Tag.Envs {
				if text, set := os.LookupEnv(name); set && text == "" && os.Unsetenv(name) == nil {
					emptied = append(emptied, name)
				}
			}
		}
		return next(nil)
	})
	return emptied
}

// typed reports whether a flag is on the command line.
func typed(parsed *kong.Context, flag *kong.Flag) bool {
	return slices.ContainsFunc(parsed.Path, func(p *kong.Path) bool { return p.Flag == flag })
}

// given reports whether a flag is on the command line or in the environment.
func given(parsed *kong.Context, flag *kong.Flag) bool {
	return typed(parsed, flag) || slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" })
}

// whenEmpty says what serve does without each of the flags that guard it.
var whenEmpty = map[string]string{
	"http-token":     "the inspector needs no token",
	"metrics-token":  "/metrics has no token of its own",
	"game-token":     "the game API has no token",
	"game-password":  "the embedded NATS needs no login",
	"admin-password": "the embedded NATS needs no login",
	"listen-cert":    "the embedded NATS has no TLS",
	"nats":           "the embedded NATS is used",
	"tlsca":          "no certificate authority of your own is required of NATS",
}

// warnOfEmptySettings warns of each guard that was set to nothing, which most often means that a
// secret failed to reach a script.
func warnOfEmptySettings(log *slog.Logger, parsed *kong.Context, emptied emptyVariables) {
	for _, flag := range parsed.Flags() {
		effect, guards := whenEmpty[flag.Name]
		if !guards || !flag.Target.IsZero() {
			continue
		}
		if typed(parsed, flag) {
			log.Warn("--" + flag.Name + " is empty, so " + effect)
		} else if i := slices.IndexFunc(flag.Envs, func(name string) bool { return slices.Contains(emptied, name) }); i >= 0 {
			log.Warn(flag.Envs[i] + " is empty, so " + effect)
		}
	}
}
